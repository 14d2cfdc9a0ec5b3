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

/// The activity at site t is `activity` · 2^log2_ratios[t], and −∞ forbids the site.
struct SiteWeights {
  std::span<const float> log2_ratios;
  std::int64_t pitch = 0;  ///< from one row of them to the next
  double activity = 1;
  /// Optional, (2 · reach − 1) and centred: what two copies that lie this far apart, and do not
  /// overlap, take from log₂ of an arrangement's weight. The reach is at most twice the size
  /// plus 1.
  std::span<const float> repulsion = {};
  Shape reach = {};
  /// Optional. If the repulsion is the product of two shifted copies of this `form` (of the reach's
  /// shape), then pixels at which `presence` is zero are left out of that product. Entry (0, 0) is
  /// the first pixel of a copy at site (0, 0), and a vector past any copy must be readable.
  std::span<const float> form = {};
  const float* presence = nullptr;
  std::int64_t presence_pitch = 0;
  /// Taken from log₂ of every activity.
  double handicap = 0;
};

/// Sums over a sweep's cells. The first two agree on average if the common activity is right.
struct SweepSums {
  double weighted = 0;          ///< the chance of an anchor
  double unweighted = 0;        ///< that chance if every free site had the common activity alone
  double unweighted_slope = 0;  ///< its derivative in the logarithm of that activity
};

/// A Markov chain of anchors, by block heat-bath. It starts with none.
///
/// A sweep lays a grid of cells, each the size of a copy, at a random offset. A cell holds at most
/// one anchor, and gets it afresh from its law given all the others.
class HardCore {
 public:
  HardCore(Shape sites, Shape size, std::uint64_t seed);

  /// With one activity for all sites, a seed gives the same anchors on every instruction set.
  void sweep(double activity, const Execution& execution = {});
  SweepSums sweep(const SiteWeights& weights, const Execution& execution = {});

  /// Draws on (0, 1) that belong to the last sweep, for marks on its anchors.
  std::vector<float> uniforms(std::int64_t count) const;
  Shape sites() const { return sites_; }
  Shape size() const { return size_; }
  std::int64_t count() const;
  /// In ascending order.
  std::vector<Site> anchors() const;

 private:
  /// The anchor of each cell, inside a border of empty cells.
  struct Grid {
    Site offset;
    std::vector<std::int32_t> rows, columns;
  };
  using Update = std::function<void(const kernels::CellRow&, std::int64_t index, int worker)>;

  kernels::CellRow cell_row(Grid& grid, std::int64_t index) const;
  void shift_grid(std::int64_t rows_per_task, const Execution& execution);
  void visit_cells(std::int64_t cells_per_task, std::int64_t period, const Execution& execution,
                   const Update& update);

  Shape sites_, size_, cells_;
  std::int64_t pitch_;
  std::uint64_t seed_, sweeps_ = 0;
  Grid grid_, spare_;
};

}  // namespace onepath
