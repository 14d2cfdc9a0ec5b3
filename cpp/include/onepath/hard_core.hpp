// The hard-core law: copies that do not overlap, each weighted by the activity at its anchor.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "onepath/execution.hpp"
#include "onepath/shape.hpp"

namespace onepath {

namespace kernels {
struct CellRow;
}

/// A Markov chain of anchors, by block heat-bath. It starts with none.
///
/// A sweep lays a grid of cells, each the size of a copy, at a random offset. A cell holds at most
/// one anchor, and gets it afresh from its law given all the others.
class HardCore {
 public:
  HardCore(Shape sites, Shape size, std::uint64_t seed);

  /// With one activity for all sites, a seed gives the same anchors on every instruction set.
  void sweep(double activity, const Execution& execution = {});
  /// With log₂ of each site's activity, row by row. −∞ forbids a site.
  void sweep(std::span<const float> log2_activity, const Execution& execution = {});

  std::int64_t count() const;
  /// In ascending order.
  std::vector<Site> anchors() const;

 private:
  /// The anchor of each cell, inside a border of empty cells.
  struct Grid {
    Site offset;
    std::vector<std::int32_t> rows, columns;
  };
  using Update = std::function<void(const kernels::CellRow&, int worker)>;

  kernels::CellRow cell_row(Grid& grid, std::int64_t index) const;
  void shift_grid(std::int64_t rows_per_task, const Execution& execution);
  void visit_cells(std::int64_t cells_per_task, const Execution& execution, const Update& update);

  Shape sites_, size_, cells_;
  std::int64_t pitch_;
  std::uint64_t seed_, sweeps_ = 0;
  Grid grid_, spare_;
  std::vector<float> repulsion_;
};

}  // namespace onepath
