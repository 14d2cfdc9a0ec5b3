// Sums for the moments of a recording up to order 3: over all shifts, or over its patches.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "onepath/execution.hpp"
#include "onepath/recording.hpp"
#include "onepath/shape.hpp"

namespace onepath {

/// Each (a, b) with 0 ≤ a ≤ b for which 0, a and b fit together in a window, in ascending order.
/// Those with a = 0 come first, and their b are the lags of the pairs.
std::vector<std::array<Site, 2>> triple_lags(Shape size);

/// Sums for each of `folds` consecutive stretches of the data, whose scatter tells their error.
struct LaggedSums {
  std::int64_t folds = 0;
  /// Per fold: Σ z[t], then Σ z[t] z[t+b] for each pair, then Σ z[t] z[t+a] z[t+b] for each triple.
  std::vector<double> sums;
  /// Per fold and triple: the number of t at which all three samples are present.
  std::vector<double> counts;
};

/// Over every t of the recording's axis, cut into rows of `columns`. Products are formed in float.
LaggedSums lagged_sums(const Recording& recording, std::int64_t columns, Shape size,
                       std::int64_t most_folds = 1, const Execution& execution = {});

/// Where each of those folds begins in a trace of this length, and then the length.
std::vector<std::int64_t> fold_edges(std::int64_t length, std::int64_t size,
                                     std::int64_t most_folds);

struct PatchSums {
  std::int64_t count = 0;      ///< the patches with no missing sample; the others are left out
  std::vector<double> first;   ///< d
  std::vector<double> second;  ///< d × d
  /// For j = 0, 1, … the (j + 1) × (d − j) matrix of the entries with i ≤ j ≤ k.
  std::vector<double> third;
  /// The sums along the tensors' diagonals, as if each patch were a trace.
  LaggedSums diagonals;
};

/// Σ y, Σ y⊗y and Σ y⊗y⊗y, up to `order`, over the consecutive runs y of `dimension` samples.
/// `diagonals` is filled if the order is 3 and `most_folds` is positive.
PatchSums patch_sums(const Recording& recording, std::int64_t dimension, int order,
                     std::int64_t most_folds = 0, const Execution& execution = {});

}  // namespace onepath
