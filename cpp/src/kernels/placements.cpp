// The sum over all placements of a waveform, and the posterior that follows from it.
//
// With w[t] the weight of a copy at t, and c[g] the factor for neighbours at a gap g < p,
//
//   B[t] = w[t] (Σ_g c[g] B[t+L+g] + T[t+L+p])     arrangements from t on, with a copy at t
//   T[t] = T[t+1] + B[t]                           all arrangements from t on
//
// The mirrored recursion gives P[t], the weight of what may precede a copy at t. The probability
// of that copy is γ[t] = P[t] B[t] / T[0].
//
// c arises because whitened copies overlap within the first p positions of the later one, and so
// it changes where some of those are not observed.
#include "kernels/entries.hpp"
#include "kernels/rows.hpp"
#include "kernels/weight.hpp"

namespace onepath::kernels::ONEPATH_ISA {
namespace {

template <class Real>
class Placements {
  using V = Vector<Real>;
  using Int = Integer<Real>;
  using Ints = Vector<Int>;
  using W = Weight<Real>;
  static constexpr int n = lanes<Real>;
  static constexpr int any_order = -1;

 public:
  Placements(const PlacementJob<Real>& job, PlacementSums<Real>& sums)
      : job_(job),
        sums_(sums),
        reach_(job.size + job.order),
        sites_(job.length + 2 * job.halo),
        core_end_(job.halo + job.length),
        order_(job.order) {
    const Index padding = reach_ + job.memory + job.margin + overhang;
    const Index rows = sites_ + placement_padding * padding;
    V* const workspace = static_cast<V*>(job.workspace);
    weights_ = reinterpret_cast<W*>(workspace) + padding;
    suffixes_ = weights_ + rows;
    z_ = workspace + 4 * rows + padding;
    whitened_ = z_ + rows;
    unobserved_ = whitened_ + rows;
    taps_ = unobserved_ + rows;
    incomplete_ = reinterpret_cast<bool*>(taps_ + rows) + padding;
    for (int k = 0; k < n; ++k) {
      const Index origin = job.first + k * job.length - job.halo;
      const auto row_of = [&](Index position) {
        return static_cast<Int>(larger(smaller(position - origin, rows), -rows));
      };
      first_row_[k] = row_of(0);
      end_row_[k] = row_of(job.recording_length);
    }
  }

  bool run() {
    load_samples();
    if (!whiten() || !weigh()) return false;
    // The orders that a fit tries get loops of a known length.
    // clang-format off
    switch (order_) {
      case 0:  sweep<0>(); break;
      case 1:  sweep<1>(); break;
      case 2:  sweep<2>(); break;
      case 4:  sweep<4>(); break;
      case 8:  sweep<8>(); break;
      default: sweep<any_order>();
    }
    // clang-format on
    if (job_.posterior) sum_windows();
    return true;
  }

 private:
  /// Sets missing samples to zero, and `unobserved_` to 1 where the last `memory` are not all
  /// there.
  void load_samples() {
    const Index before = job_.memory + job_.margin, end = sites_ + reach_ + job_.margin + 4;
    transpose(job_.samples - before, job_.length, before + end, z_ - before);
    if (!job_.any_missing) return;
    Ints tainted = {};
    for (Index r = -before; r < end; ++r) {
      const Ints missing = z_[r] != z_[r];
      z_[r] = missing ? 0 : z_[r];
      tainted = missing ? job_.memory + 1 : larger(tainted - 1, Ints{});
      unobserved_[r] = tainted > 0 ? broadcast(Real{1}) : V{};
    }
    // Flag each row from which the next p hold a position that is unobserved and within reach.
    for (Index r = end - 1, ahead = 0; r >= 0 && order_ > 0; --r) {
      ahead = matters(r) ? order_ : ahead - 1;
      incomplete_[r] = ahead > 0;
    }
  }

  /// Whether some lane has, at this row, an unobserved position that a copy can reach.
  bool matters(Index r) const {
    const Ints row = broadcast(static_cast<Int>(r));
    return any((unobserved_[r] > 0) & (row >= first_row_) & (row < end_row_ + order_));
  }

  /// Calls visit(begin, end) for runs of rows within [from, to) that cover every unobserved
  /// position which a copy can reach.
  template <class Visit>
  void for_unobserved_runs(Index from, Index to, Visit visit) const {
    if (!job_.any_missing) return;
    constexpr Index bridge = 8;  // a new run costs about as much as this many rows
    for (Index begin = from; begin < to; ++begin) {
      if (!matters(begin)) continue;
      Index end = begin + 1;
      for (Index r = end; r < smaller(smaller(to, end + bridge), begin + rows_per_sum); ++r) {
        if (matters(r)) end = r + 1;
      }
      visit(begin, end);
      begin = end - 1;
    }
  }

  bool whiten() {
    if (order_ == 0 && !job_.any_missing) {
      innovations_ = z_;
    } else {
      V* const y = whitened_;
      const Index count = sites_ + reach_;
      correlate(job_.whitener, order_ + 1, z_ - order_, count,
                [y](Index r, V value) { y[r] = value; });
      if (job_.any_missing) {
        for (Index r = 0; r < count; ++r) y[r] = unobserved_[r] > 0 ? 0 : y[r];
      }
      for (Index r = count; r < count + 4; ++r) y[r] = V{};
      innovations_ = y;
    }

    V lost = {};
    if (job_.any_missing) {
      for (Index r = job_.halo; r < core_end_; ++r) lost += unobserved_[r];
    }
    for (int k = 0; k < n; ++k) {
      sums_.observed[k] = static_cast<double>(job_.length) - lost[k];
      sums_.energy[k] = 0;
    }
    constexpr Index rows_per_energy = 32;  // short, as the likelihood is a difference of such sums
    for (Index begin = job_.halo; begin < core_end_; begin += rows_per_energy) {
      V energy = {};
      for (Index r = begin; r < smaller(begin + rows_per_energy, core_end_); ++r) {
        energy += innovations_[r] * innovations_[r];
      }
      add_lanes(sums_.energy, energy);
    }
    for (int k = 0; k < n; ++k) {
      if (!(sums_.energy[k] <= job_.energy_limit * sums_.observed[k])) return false;
    }
    return true;
  }

  /// Fills `weights_` with w[t]: 2^score where a copy may start, and zero elsewhere.
  bool weigh() {
    W* const weights = weights_;
    correlate(
        job_.score_taps, reach_, innovations_, sites_,
        [weights, bias = job_.score_bias](Index r, V sum) { weights[r].mantissa = sum + bias; });
    // A copy pays no energy for the positions that are not observed.
    Index paid = 0;
    for_unobserved_runs(0, sites_ + reach_ - 1, [&](Index begin, Index end) {
      const Index from = larger(paid, begin - reach_ + 1);
      paid = smaller(end, sites_);
      correlate(job_.tap_energy, reach_, unobserved_ + from, paid - from,
                [&](Index i, V sum) { weights[from + i].mantissa += sum; });
    });

    const Ints first_row = first_row_, last_row = end_row_ - job_.size;
    V highest = {};
    Ints row = {};
    for (Index r = 0; r < sites_; ++r, row += 1) {
      highest = larger(highest, weights[r].mantissa);
      W weight = power(weights[r].mantissa);
      weight.exponent = row >= first_row ? weight.exponent : W::zero().exponent;
      weight.exponent = row <= last_row ? weight.exponent : W::zero().exponent;
      weights[r] = weight;
    }
    for (int g = 0; g < order_; ++g) {
      V score = {}, bound = {};
      for (int j = 0; j + g < order_; ++j) {
        const V term = broadcast(job_.overlap_scores[g * order_ + j]);
        score += term;
        bound += larger(term, -term);
      }
      highest = larger(highest, bound);
      factors_[g] = power(score);
    }
    return job_.saturate || !any(highest > job_.score_limit);
  }

  ONEPATH_INLINE W power(V score) const {
    const V limit = broadcast(job_.score_limit);
    return W::exp2(smaller(larger(score, -limit), limit));
  }

  template <int order>
  void sweep() {
    const auto both = [&]<bool masked>(std::bool_constant<masked>) {
      const W total = sweep_backward<order, masked>();
      if (job_.posterior) sweep_forward<order, masked>(total);
    };
    order != 0 && job_.any_missing ? both(std::bool_constant<order != 0>{})
                                   : both(std::false_type{});
  }

  /// c[g], where the later of the two copies starts at row `later`.
  template <bool masked>
  ONEPATH_INLINE W factor(int g, int order, Index later) const {
    if (!masked || !incomplete_[later]) return factors_[g];
    V score = {};
    for (int j = 0; j + g < order; ++j) {
      score += job_.overlap_scores[g * order + j] * (1 - unobserved_[later + j]);
    }
    return power(score);
  }

  /// distant + Σ_g near(g): the weight of all that can lie to one side of a copy. Leaves the terms
  /// of the sum in `terms`, on the scale of the result's mantissa.
  template <class Near>
  static ONEPATH_INLINE W beside(W distant, int order, Near near, V* terms) {
    if (order == 0) return distant;
    W nearby[max_order];
    Ints common = distant.exponent;
#pragma GCC unroll 8
    for (int g = 0; g < order; ++g) {
      nearby[g] = near(g);
      common = larger(common, nearby[g].exponent);
    }
    V total = distant.over(common);
#pragma GCC unroll 8
    for (int g = 0; g < order; ++g) total += terms[g] = nearby[g].over(common);
    return {total, common};
  }

  /// Fills `suffixes_` with B, and returns T[0].
  template <int fixed_order, bool masked>
  W sweep_backward() {
    const int order = fixed_order == any_order ? order_ : fixed_order;
    V terms[max_order];
    const W* const weights = weights_;
    W* const suffixes = suffixes_;
    const Index reach = reach_, size = job_.size;
    for (Index r = sites_; r < sites_ + reach; ++r) suffixes[r] = W::zero();

    // T runs `reach` rows behind B: after the step for row r, `tail` is T[r + reach].
    W tail = W::one();
    Index r = sites_;
    const auto tail_at = [&](Index row) {
      while (r + reach > row) {
        --r;
        tail = tail + suffixes[r + reach];
        if (r < 0) continue;
        const Index next = r + size;
        const auto near = [&](int g) ONEPATH_INLINE_LAMBDA {
          return factor<masked>(g, order, next + g) * suffixes[next + g];
        };
        suffixes[r] = (weights[r] * beside(tail, order, near, terms)).normalised();
      }
      return tail;
    };
    const bool long_core = job_.length > job_.halo;
    const Index stops[4] = {core_end_, larger(job_.length, job_.halo),
                            smaller(job_.length, job_.halo), 0};
    const int slots[4] = {3, long_core ? 2 : 1, long_core ? 1 : 2, 0};
    W tails[4];
    for (int i = 0; i < 4; ++i) {
      tails[i] = tail_at(stops[i]);
      for (int k = 0; k < n; ++k) sums_.log2_weight[slots[i]][k] = tails[i].log2_ratio(tails[0], k);
    }
    return tails[3];
  }

  /// Overwrites `weights_` with w P, and `whitened_` with γ, which is zero outside the core.
  template <int fixed_order, bool masked>
  void sweep_forward(W total) {
    const int order = fixed_order == any_order ? order_ : fixed_order;
    V terms[max_order], pair_counts[max_order];
    V pairs_lost[fixed_order == any_order ? max_order * max_order : fixed_order * fixed_order + 1];
    W* const prefixes = weights_;
    const W* const suffixes = suffixes_;
    V* const marginals = whitened_;
    const Index reach = reach_, size = job_.size;
    for (Index r = -reach; r < 0; ++r) prefixes[r] = W::zero();

    const W normaliser = total.reciprocal();
    W head = W::one();
    const auto step = [&](Index r) ONEPATH_INLINE_LAMBDA {
      head = head + prefixes[r - reach];
      const auto near = [&](int g) ONEPATH_INLINE_LAMBDA {
        return factor<masked>(g, order, r) * prefixes[r - size - g];
      };
      const W before = beside(head, order, near, terms);
      prefixes[r] = (prefixes[r] * before).normalised();
      return before;
    };
    for (Index r = 0; r < job_.halo; ++r) step(r);

    for (int k = 0; k < n; ++k) sums_.copies[k] = sums_.certainty[k] = 0;
    for (int i = 0; i < order * order * n; ++i) sums_.overlaps[i] = 0;
    for (Index begin = job_.halo; begin < core_end_; begin += rows_per_sum) {
      V copies = {}, certainty = {};
      for (int g = 0; g < order; ++g) pair_counts[g] = V{};
      for (int i = 0; masked && i < order * order; ++i) pairs_lost[i] = V{};
      for (Index r = begin, end = smaller(begin + rows_per_sum, core_end_); r < end; ++r) {
        const W before = step(r);
        const V rest = (suffixes[r] * normaliser).over(-before.exponent);
        const V marginal = before.mantissa * rest;
        marginals[r] = marginal;
        copies += marginal;
        certainty += marginal * marginal;
        for (int g = 0; g < order; ++g) pair_counts[g] += terms[g] * rest;
        for (int j = 0; masked && j < order && incomplete_[r]; ++j) {
          const V hidden = rest * unobserved_[r + j];
          for (int g = 0; j + g < order; ++g) pairs_lost[j * order + g] += terms[g] * hidden;
        }
      }
      add_lanes(sums_.copies, copies);
      add_lanes(sums_.certainty, certainty);
      for (int j = 0; j < order; ++j) {
        for (int g = 0; j + g < order; ++g) {
          add_lanes(sums_.overlaps + (j * order + j + g) * n,
                    masked ? pair_counts[g] - pairs_lost[j * order + g] : pair_counts[g]);
        }
      }
    }
    for (Index r = 1; r <= reach + 4; ++r) {
      marginals[job_.halo - r] = marginals[core_end_ - 1 + r] = V{};
    }
    sums_.marginals = reinterpret_cast<const Real*>(marginals + job_.halo);
  }

  void sum_windows() {
    const V* const marginals = whitened_;
    const Index width = job_.size + 2 * job_.margin;
    double* const window = sums_.window;
    for (Index i = 0; i < width * n; ++i) window[i] = 0;
    for (Index r = job_.halo; r < core_end_; r += rows_per_sum) {
      correlate(marginals + r, smaller(rows_per_sum, core_end_ - r), z_ + r - job_.margin, width,
                [window](Index j, V sum) { add_lanes(window + j * n, sum); });
    }

    if (!job_.any_missing) return;
    for (Index i = 0; i < (order_ + 2) * reach_ * n; ++i) sums_.unobserved[i] = 0;
    for_unobserved_runs(job_.halo, core_end_ + reach_ - 1, [&](Index begin, Index end) {
      for (int lag = 0; lag < order_ + 2; ++lag) {
        for (Index r = begin; r < end; ++r) {
          taps_[r - begin] = lag <= order_ ? unobserved_[r] * z_[r - lag] : unobserved_[r];
        }
        double* const last = sums_.unobserved + ((lag + 1) * reach_ - 1) * n;
        correlate(taps_, end - begin, marginals + begin - (reach_ - 1), reach_,
                  [last](Index i, V sum) { add_lanes(last - i * n, sum); });
      }
    });
  }

  const PlacementJob<Real> job_;
  PlacementSums<Real>& sums_;
  const Index reach_;  ///< the length of a whitened copy
  const Index sites_;
  const Index core_end_;
  const int order_;
  Ints first_row_, end_row_;  ///< where the recording lies in each lane
  W factors_[max_order];
  W *weights_, *suffixes_;
  bool* incomplete_;
  V *z_, *whitened_, *unobserved_, *taps_;
  const V* innovations_ = nullptr;
};

}  // namespace

template <class Real>
bool placements(const PlacementJob<Real>& job, PlacementSums<Real>& sums) {
  return Placements<Real>(job, sums).run();
}

template bool placements(const PlacementJob<float>&, PlacementSums<float>&);
template bool placements(const PlacementJob<double>&, PlacementSums<double>&);

}  // namespace onepath::kernels::ONEPATH_ISA
