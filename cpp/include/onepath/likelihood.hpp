// The exact likelihood of a 1-D recording, summed over all placements of a waveform.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "onepath/execution.hpp"
#include "onepath/recording.hpp"

namespace onepath {

inline constexpr int max_signal_size = 1 << 14;
inline constexpr int max_noise_order = 32;

inline constexpr int max_classes = 8, max_amplitudes = 8, max_gap_bins = 48;

/// One part of the law of amplitudes, which is a mixture of Gaussians.
struct Amplitude {
  double mean = 1;
  double variance = 0;
  double share = 1;
};

/// The gaps from `first` up to the next bin's; the last bin has no end. Within a bin they are
/// geometric.
struct GapBin {
  std::int64_t first = 0;
  double share = 1;
};

/// z = baseline + copies + noise, in C channels. A copy is one of K signals of L samples, times an
/// amplitude. Copies start at 0 … length − L, and may cover missing samples. The noise is
/// n[t] = Σ φ[i] n[t−1−i] + sigma · e[t] over i < p, with e white and Gaussian.
///
/// Neighbours at a gap below p overlap once they are whitened. That is counted as if both had the
/// amplitude 1. Such gaps are ruled out if there are classes, if a mean amplitude is below 0.8, or
/// if their bins have a share below 1%.
struct Model {
  std::span<const double> signal;           ///< K × C × L
  double activity = 0;                      ///< λ: the geometric law has P(gap = g) = (1 − λ)^g λ
  std::vector<double> sigma = {1};          ///< C × C, lower triangular
  std::vector<double> baseline = {0};       ///< C
  std::vector<double> autoregression = {};  ///< φ, as C × p × C
  std::vector<double> shares = {1};         ///< K
  std::vector<Amplitude> amplitudes = {{}};
  /// The first starts at 0. The stretches before the first copy and after the last are weighed
  /// like the gaps of the last bin.
  std::vector<GapBin> gaps = {{}};
};

struct PassOptions {
  /// Position t is *observed* if samples t − max(memory, p) … t are present. Models of different
  /// orders have comparable likelihoods when they share a memory.
  int memory = 0;
  /// `PosteriorSums::window` extends this far, and at least p, to each side of a copy.
  int margin = 0;
  /// Sums are returned for this many consecutive blocks of equal length.
  std::int64_t blocks = 1;
  /// The recursion runs on many segments at once, each started a halo early. If true, halos grow
  /// until neighbouring segments agree, and the pass throws where they never do or where a score
  /// passes 2⁴⁸ bits. If false, as suits the steps of a fit, it goes on with what it has.
  bool verify = true;
  /// If `count` is not negative, one block sums over that many positions from `begin` on. Sums over
  /// adjacent ranges add, provided that each recording reaches `pass_halo` beyond its range.
  std::int64_t begin = 0, count = -1;
};

/// Expectations under the posterior. γ[t] is the probability that a copy starts at t, γ[k, t] that
/// it is of class k, a is its amplitude, and z is measured from the baseline. Each field has one
/// row per block; rows add up to the whole.
struct PosteriorSums {
  std::int64_t block_length = 0;
  std::vector<double> log_likelihood;
  std::vector<double> copies;     ///< Σ γ[t]
  std::vector<double> certainty;  ///< Σ γ[t]²
  std::vector<double> gaps;       ///< for each bin, the copies that follow such a gap
  /// K × amplitudes × 3: the copies of each kind, and the log-likelihood's derivatives along that
  /// amplitude's mean and variance. The derivatives are left out if there is one, fixed kind.
  std::vector<double> variants;
  /// p × p: how often position i of a copy is observed and is position L + j of the copy before.
  std::vector<double> overlaps;
  /// K × C × (L + 2·margin): Σ γ[k, t] a z[t + j], from j = −margin
  std::vector<double> window;
  /// ((p + 1) C + 2) × K × (L + p): Σ γ[k, t] a d[t + j] over observed t + j, with
  /// d[t] = (z[t], …, z[t−p], 1, a).
  std::vector<double> cross;
};

/// Each is K × count.
struct Marginals {
  std::vector<float> probability;  ///< γ[k, t]
  std::vector<float> weighted;     ///< γ[k, t] a
};

double log_likelihood(Channels channels, const Model& model, const Execution& execution = {});

PosteriorSums posterior_sums(Channels channels, const Model& model, const PassOptions& options = {},
                             const Execution& execution = {});

/// How far beyond its range a pass reads, unless it is to `verify`.
std::int64_t pass_halo(Channels channels, const Model& model, const PassOptions& options);

/// For t = begin … begin + count − 1.
Marginals marginals(Channels channels, const Model& model, std::int64_t begin, std::int64_t count,
                    const PassOptions& options = {}, const Execution& execution = {});

}  // namespace onepath
