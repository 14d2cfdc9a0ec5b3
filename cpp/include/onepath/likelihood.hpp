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

/// z = baseline + copies of `signal` with geometric gaps + noise, where whitener ∗ noise is white
/// and Gaussian with deviation `sigma`. Copies start at 0 … length − size, and may cover missing
/// samples. Below, L is the signal's size and p the whitener's order.
struct Model {
  std::span<const double> signal;
  double activity = 0;
  double sigma = 1;
  double baseline = 0;
  std::span<const double> autoregression = {};  ///< φ; the whitener is (1, −φ₁, …, −φ_p)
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
};

/// Expectations under the posterior, where γ[t] is the probability that a copy starts at t and z
/// is measured from the baseline. Each field has one row per block; rows add up to the whole.
struct PosteriorSums {
  std::int64_t block_length = 0;
  std::vector<double> log_likelihood;
  std::vector<double> copies;     ///< Σ γ[t]
  std::vector<double> certainty;  ///< Σ γ[t]²
  /// p × p: how often position i of a copy is observed and is position L + j of the copy before.
  std::vector<double> overlaps;
  std::vector<double> window;  ///< L + 2·margin: Σ γ[t] z[t + j], from j = −margin
  /// (p + 2) × (L + p): Σ γ[t] d[t + j] over observed t + j, with d[t] = (z[t], …, z[t−p], 1).
  std::vector<double> cross;
};

double log_likelihood(const Recording& recording, const Model& model,
                      const Execution& execution = {});

PosteriorSums posterior_sums(const Recording& recording, const Model& model,
                             const PassOptions& options = {}, const Execution& execution = {});

/// Fills `out` with γ[begin], γ[begin + 1], …
void marginals(const Recording& recording, const Model& model, std::int64_t begin,
               std::span<float> out, const PassOptions& options = {},
               const Execution& execution = {});

}  // namespace onepath
