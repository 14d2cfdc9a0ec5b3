// The witness estimator's view of a series: each value replaced by one of a few cells.
#pragma once

#include <optional>
#include <vector>

#include "mixing/series.hpp"

namespace onepath {

struct Cells : CodedSeries {
  bool ordered = false;   ///< the cells are intervals of numbers, from the lowest up
  bool labelled = false;  ///< the cells are single values, but for one that pools rare labels
  std::int64_t distinct = 0;
  std::vector<double> mass;
  /// The cells at which the values of one of several chains begin, or which follow their end.
  std::vector<int> chain_edges;
  /// For a cell of several values, the chance that two draws without replacement are the same
  /// value in it. Negative for a cell of one value.
  std::vector<double> coincidence;
  /// A number per position that is equal where the values are. Empty unless a value repeats within
  /// a cell of several.
  std::vector<std::uint64_t> identities;
  /// The labels before any were pooled, if some were.
  std::optional<CodedSeries> unpooled;
};

/// Cells depend on the values' ranks alone. Equal values always share a cell.
Cells numeric_cells(const Recording& chains, const Execution& execution);

/// Cells in order of frequency and then of first appearance, so that names do not matter.
Cells label_cells(const Recording& chains, const Execution& execution);

/// Φ⁻¹ of each cell's middle rank.
std::vector<double> normal_scores(const Cells& cells);

}  // namespace onepath
