// The kernel estimator. Pairs are binned on a grid, of which only the occupied tiles are kept.
#include <array>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>
#include <numeric>

#include "core/dispatch.hpp"
#include "mixing/pairs.hpp"
#include "onepath/mixing.hpp"

namespace onepath {
namespace {

using kernels::kde_tile;

/// Lags share a grid if their bandwidths are within this factor.
constexpr double bandwidth_ratio = 1.1;
/// Nodes count pairs in units this small, so that a spread pair can be shared among them.
constexpr float shares_per_pair = 1 << 14;
constexpr std::int64_t most_tiles = 512;
/// Up to this many pairs, each is spread over 3 × 3 nodes. Beyond, the errors of moving each to the
/// nearest node average out.
constexpr std::int64_t most_to_spread = 200'000;

/// Each sample's node along one axis of the grid. Empty stretches are shortened to two tiles.
struct Axis : CodedSeries {
  std::vector<float> offsets;  ///< from the node, within ±½; empty if pairs are not spread
  std::int64_t tiles = 0;
};

Axis axis_of(const Recording& chains, SampleRange range, double step, bool spread,
             const Execution& execution) {
  const char* const too_fine = "the bandwidth is too small for the range of the data";
  const double margin = 2 * kde_tile + 0.5;
  const double span = (range.highest / step - range.lowest / step) + 2 * margin;
  require(span < 0x1p28, too_fine);
  Axis axis;
  axis.size = static_cast<Code>(round_up(static_cast<std::int64_t>(span), kde_tile));
  axis.any_missing = range.count < chains.length();
  axis.codes.resize(chains.length());
  axis.offsets.resize(spread ? chains.length() : 0);
  for_each_piece(chains, execution, [&, gain = 1 / step](std::int64_t t, auto values) {
    for (const double value : values) {
      const double place = std::isnan(value) ? axis.size : (value - range.lowest) * gain + margin;
      axis.codes[t] = static_cast<Code>(place);
      if (spread) axis.offsets[t] = static_cast<float>(place - axis.codes[t] - 0.5);
      ++t;
    }
  });

  std::vector<Code> renumbered(axis.size / kde_tile + 1);
  for (const Code code : axis.codes) renumbered[code / kde_tile] = 1;
  Code next = 0;
  for (int empty = 0; Code& tile : std::span(renumbered).first(renumbered.size() - 1)) {
    empty = tile ? 0 : empty + 1;
    tile = next;
    next += empty <= 2;
  }
  renumbered.back() = next + 1;
  axis.tiles = next + 1;
  require(axis.tiles <= most_tiles, too_fine);
  for (Code& code : axis.codes) code = renumbered[code / kde_tile] * kde_tile + code % kde_tile;
  axis.size = renumbered.back() * kde_tile;
  return axis;
}

constexpr int centre_tap = kde_tile + kernels::kde_tap_padding;

/// The nodes per bandwidth, and how many of them a kernel reaches: 4 or 7 bandwidths at the least.
struct Resolution {
  double steps;
  int reach;
};
constexpr Resolution resolution_for(int order) {
  return order == 2 ? Resolution{3.6, kde_tile / 2} : Resolution{4.2, kde_tile};
}

using Taps = std::array<float, 2 * centre_tap + 1>;

/// The kernel at the nodes, less the blur that binning has already applied.
Taps kernel_taps(double bandwidth, int order, bool spread) {
  constexpr int frequencies = 128;
  std::array<double, kde_tile + 1> half{};
  for (int k = 0; k < frequencies; ++k) {
    // The kernel of order 2r has the transform e^(−s) Σ_{j<r} s^j / j!, with s = (hω)² / 2.
    const double omega = (k + 0.5) * std::numbers::pi / frequencies;
    const double s = bandwidth * omega * bandwidth * omega / 2;
    double transform = 0, term = std::exp(-s);
    for (int j = 1; j <= order / 2; term *= s / j++) transform += term;
    transform /= std::pow(std::sin(omega / 2) / (omega / 2), spread ? 3 : 1);
    const std::complex<double> turn = std::polar(1.0, omega);
    for (std::complex<double> wave = transform; double& tap : half) {
      tap += wave.real();
      wave *= turn;
    }
  }
  const int reach = resolution_for(order).reach;
  const double total = 2 * std::reduce(half.begin(), half.begin() + reach + 1) - half[0];
  Taps taps{};
  for (int i = 0; i <= reach; ++i)
    taps[centre_tap - i] = taps[centre_tap + i] = static_cast<float>(half[i] / total);
  return taps;
}

class Grid {
 public:
  void bin(const Axis& axis, const Pairs& pairs) {
    tiles_ = axis.tiles;
    directory_.assign(tiles_ * tiles_, 0);
    nodes_.assign(area, 0);  // so that no tile starts at 0
    axis.offsets.empty() ? bin_nearest(axis, pairs) : bin_spread(axis, pairs);
  }

  /// ∫ |f − g| = ∫ |g| + ∫ (|f − g| − |g|), and the last integrand is zero far from any pair.
  double distance(const Taps& taps, int reach) const {
    std::vector<double> rows(tiles_ * kde_tile), columns(rows.size());
    std::vector<bool> reached(directory_.size());
    for (std::int64_t tile = 0; tile < std::ssize(directory_); ++tile) {
      if (directory_[tile] == 0) continue;
      const std::int64_t top = tile / tiles_ * kde_tile, left = tile % tiles_ * kde_tile;
      for (int i = 0; i < kde_tile; ++i) {
        const std::uint32_t* const row = &nodes_[directory_[tile] + i * kde_tile];
        rows[top + i] += std::reduce(row, row + kde_tile, std::uint32_t{0});
        for (int j = 0; j < kde_tile; ++j) columns[left + j] += row[j];
      }
      for (int k = 0; k < 9; ++k) reached[tile + (k / 3 - 1) * tiles_ + k % 3 - 1] = true;
    }
    const double total = std::reduce(rows.begin(), rows.end());
    const auto first = smoothed(rows, taps, 1), second = smoothed(columns, taps, total);
    double sum = absolute_sum(first) * absolute_sum(second);
    for (std::int64_t tile = 0; tile < std::ssize(directory_); ++tile) {
      if (!reached[tile]) continue;
      const std::int64_t row = tile / tiles_, column = tile % tiles_;
      const std::uint32_t* around[9];
      for (int k = 0; k < 9; ++k) {
        const std::int64_t i = row + k / 3 - 1, j = column + k % 3 - 1;
        const bool held =
            i >= 0 && j >= 0 && i < tiles_ && j < tiles_ && directory_[i * tiles_ + j];
        around[k] = held ? &nodes_[directory_[i * tiles_ + j]] : nullptr;
      }
      sum += kernel_table().kde_excess(around, &taps[centre_tap], reach, &first[row * kde_tile],
                                       &second[column * kde_tile]);
    }
    return sum / total / 2;
  }

 private:
  static constexpr Code area = kde_tile * kde_tile;

  void bin_nearest(const Axis& axis, const Pairs& pairs) {
    const Code *const first = axis.codes.data(), *const second = first + pairs.lag;
    const Code *const directory = directory_.data(), missing = axis.size;
    const std::int64_t tiles = tiles_, stride = pairs.stride;
    for (const PairRun run : pairs.runs) {
      std::uint32_t* nodes = nodes_.data();
      for (std::int64_t t = run.begin; t < run.end; t += stride) {
        const Code i = first[t], j = second[t];
        if (i == missing || j == missing) continue;
        if (const Code start = directory[i / kde_tile * tiles + j / kde_tile]) [[likely]] {
          ++nodes[start + i % kde_tile * kde_tile + j % kde_tile];
        } else {
          ++node(i, j);
          nodes = nodes_.data();
        }
      }
    }
  }

  /// A quadratic spline adds the same variance wherever the sample lies.
  void bin_spread(const Axis& axis, const Pairs& pairs) {
    const auto spline = [&](std::int64_t t) {
      const float x = axis.offsets[t];
      return std::array{(0.5f - x) * (0.5f - x) / 2, 0.75f - x * x, (0.5f + x) * (0.5f + x) / 2};
    };
    pairs.for_each([&](std::int64_t t, int) {
      const Code i = axis.codes[t], j = axis.codes[t + pairs.lag];
      if (i == axis.size || j == axis.size) return;
      const auto down = spline(t), across = spline(t + pairs.lag);
      const bool one_tile = (i - 1) % kde_tile < kde_tile - 2 && (j - 1) % kde_tile < kde_tile - 2;
      std::uint32_t* const corner = &node(i - 1, j - 1);
      for (Code a = 0; a < 3; ++a) {
        for (Code b = 0; b < 3; ++b) {
          const auto share =
              static_cast<std::int32_t>(down[a] * across[b] * shares_per_pair + 0.5f);
          (one_tile ? corner[a * kde_tile + b] : node(i + a - 1, j + b - 1)) += share;
        }
      }
    });
  }

  std::uint32_t& node(Code i, Code j) {
    Code& start = directory_[i / kde_tile * tiles_ + j / kde_tile];
    if (start == 0) [[unlikely]] {
      start = static_cast<Code>(nodes_.size());
      nodes_.resize(nodes_.size() + area);
    }
    return nodes_[start + i % kde_tile * kde_tile + j % kde_tile];
  }

  static std::vector<float> smoothed(const std::vector<double>& counts, const Taps& taps,
                                     double divisor) {
    std::vector<float> result(counts.size());
    for (std::size_t i = kde_tile; i + kde_tile < counts.size(); ++i) {
      const auto count = static_cast<float>(counts[i] / divisor);
      for (std::size_t k = 0; k <= 2 * kde_tile; ++k)
        result[i + k - kde_tile] += count * taps[kernels::kde_tap_padding + k];
    }
    return result;
  }

  static double absolute_sum(const std::vector<float>& values) {
    return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{},
                                 [](double value) { return std::abs(value); });
  }

  std::int64_t tiles_ = 0;
  std::vector<Code> directory_;  ///< where each tile starts in `nodes_`
  std::vector<std::uint32_t> nodes_;
};

}  // namespace

BetaEstimates kde_beta(const Recording& chains, std::span<const std::int64_t> lags,
                       std::span<const double> bandwidths, const KdeOptions& options,
                       const Execution& execution) {
  require(bandwidths.size() == lags.size(), "there must be one bandwidth per lag");
  require(std::ranges::all_of(bandwidths, [](double h) { return h > 0 && std::isnormal(h); }),
          "bandwidths must be positive and finite");
  const int order = options.kernel_order;
  require(order >= 2 && order <= 8 && order % 2 == 0, "kernel_order must be 2, 4, 6 or 8");
  const SampleRange range = sample_range(chains, execution);
  require(std::isfinite(range.lowest) && std::isfinite(range.highest),
          "the kernel estimator needs finite data");
  BetaEstimates result{std::vector(lags.size(), std::nan("")),
                       pair_counts(chains, lags, options.spacing, execution)};

  std::multimap<double, std::size_t> by_bandwidth;
  for (std::size_t i = 0; i < lags.size(); ++i) {
    if (result.pairs[i] > 0) by_bandwidth.emplace(bandwidths[i], i);
  }
  const auto is_spread = [&](std::size_t i) { return result.pairs[i] <= most_to_spread; };
  std::vector<Grid> grids(worker_count(std::ssize(lags), execution));
  for (auto entry = by_bandwidth.begin(); entry != by_bandwidth.end();) {
    const double narrowest = entry->first, step = narrowest / resolution_for(order).steps;
    std::vector<std::size_t> group;
    const bool spread = is_spread(entry->second);
    for (; entry != by_bandwidth.end() && entry->first <= narrowest * bandwidth_ratio &&
           is_spread(entry->second) == spread;
         ++entry) {
      group.push_back(entry->second);
    }
    const Axis axis = axis_of(chains, range, step, spread, execution);
    parallel_for(std::ssize(group), execution, [&](std::int64_t task, int worker) {
      const std::size_t i = group[task];
      grids[worker].bin(axis, pairs_at(chains, axis, lags[i], options.spacing));
      result.beta[i] = grids[worker].distance(kernel_taps(bandwidths[i] / step, order, spread),
                                              resolution_for(order).reach);
    });
  }
  return result;
}

}  // namespace onepath
