#include "onepath/hard_core.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "core/scratch.hpp"

namespace onepath {
namespace {

constexpr std::int64_t border = 1;
constexpr std::int64_t longest_side = 1 << 28;
/// A smaller task would cost less than the start of its thread.
constexpr std::int64_t uniform_cells_per_task = 1 << 15, weighted_sites_per_task = 1 << 16;

}  // namespace

HardCore::HardCore(Shape sites, Shape size, std::uint64_t seed)
    : sites_(sites), size_(size), seed_(seed) {
  require(std::min({sites.rows, sites.columns, size.rows, size.columns}) >= 1,
          "the lattice and the copies must not be empty");
  require(std::max(sites.rows, sites.columns) <= longest_side,
          "a side of the lattice must not exceed 2^28");
  // A copy excludes no more by being larger than the lattice.
  size_ = {std::min(size.rows, sites.rows), std::min(size.columns, sites.columns)};
  require(size_.area() <= 1 << 22, "a copy must not exceed 2^22 pixels");
  cells_ = {divide_up(sites.rows, size_.rows) + 1, divide_up(sites.columns, size_.columns) + 1};
  pitch_ = cells_.columns + 2 * border + 2 * kernels::max_lanes;
  grid_.rows.assign((cells_.rows + 2 * border) * pitch_, kernels::no_anchor);
  grid_.columns = grid_.rows;
  spare_ = grid_;
}

kernels::CellRow HardCore::cell_row(Grid& grid, std::int64_t index) const {
  const auto narrow = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
  const std::int64_t first = (index + border) * pitch_ + border;
  return {.rows = &grid.rows[first],
          .columns = &grid.columns[first],
          .pitch = pitch_,
          .count = narrow(cells_.columns),
          .top = narrow((index - 1) * size_.rows + grid.offset.row),
          .left = narrow(grid.offset.column - size_.columns),
          .height = narrow(size_.rows),
          .width = narrow(size_.columns),
          .site_rows = narrow(sites_.rows),
          .site_columns = narrow(sites_.columns),
          .uniforms = nullptr};
}

void HardCore::shift_grid(std::int64_t rows_per_task, const Execution& execution) {
  std::array<float, kernels::random_group> draws;
  kernel_table().uniforms({seed_, kernels::Purpose::grid_offsets}, sweeps_, 1, draws.data());
  const auto below = [](float uniform, std::int64_t limit) {
    return static_cast<std::int64_t>(uniform * static_cast<double>(limit));
  };
  spare_.offset = {below(draws[0], size_.rows), below(draws[1], size_.columns)};
  parallel_for(divide_up(cells_.rows, rows_per_task), execution, [&](std::int64_t task, int) {
    const std::int64_t end = std::min(cells_.rows, (task + 1) * rows_per_task);
    for (std::int64_t i = task * rows_per_task; i < end; ++i) {
      kernel_table().heat_bath.rebin(cell_row(grid_, i), cell_row(spare_, i));
    }
  });
  std::swap(grid_, spare_);
}

void HardCore::visit_cells(std::int64_t cells_per_task, const Execution& execution,
                           const Update& update) {
  const std::int64_t rows_per_task = divide_up(cells_per_task, cells_.columns);
  shift_grid(2 * rows_per_task, execution);
  const std::int64_t groups = divide_up(pitch_, kernels::random_group);
  // Rows of cells that are not neighbours are independent, given the rest.
  constexpr std::int64_t period = border + 1;
  const std::int64_t band = period * rows_per_task;
  for (std::int64_t phase = 0; phase < period; ++phase) {
    parallel_for(divide_up(cells_.rows, band), execution, [&](std::int64_t task, int worker) {
      std::vector<float> uniforms(groups * kernels::random_group);
      const std::int64_t end = std::min(cells_.rows, (task + 1) * band);
      for (std::int64_t i = task * band + phase; i < end; i += period) {
        kernel_table().uniforms({seed_, kernels::Purpose::cells},
                                (sweeps_ * cells_.rows + i) * groups, groups, uniforms.data());
        auto row = cell_row(grid_, i);
        row.uniforms = uniforms.data();
        update(row, worker);
      }
    });
  }
  ++sweeps_;
}

void HardCore::sweep(double activity, const Execution& execution) {
  require(activity >= 0 && std::isfinite(activity), "activity must be finite and not negative");
  const auto empty_weight = static_cast<float>(1 / std::max(activity, 1e-30));
  visit_cells(uniform_cells_per_task, execution, [&](const kernels::CellRow& row, int) {
    kernel_table().heat_bath.uniform(row, empty_weight);
  });
}

void HardCore::sweep(std::span<const float> log2_activity, const Execution& execution) {
  require(std::ssize(log2_activity) == sites_.area(), "there must be one activity for each site");
  // From an anchor to any site of a neighbouring cell, and a vector further.
  const Site centre{2 * size_.rows, 2 * size_.columns};
  const std::int64_t stride = 2 * centre.column + kernels::max_lanes;
  if (repulsion_.empty()) {
    repulsion_.resize(2 * centre.row * stride);
    for (std::int64_t r = 1 - size_.rows; r < size_.rows; ++r) {
      std::fill_n(&repulsion_[(centre.row + r) * stride + centre.column + 1 - size_.columns],
                  2 * size_.columns - 1, std::numeric_limits<float>::infinity());
    }
  }
  const kernels::SiteField field{.log2_activity = log2_activity.data(),
                                 .repulsion = &repulsion_[centre.row * stride + centre.column],
                                 .repulsion_stride = stride};
  std::vector<Scratch> scratch(worker_count(cells_.rows, execution));
  const std::int64_t room = size_.rows * round_up(size_.columns, kernels::max_lanes);
  visit_cells(divide_up(weighted_sites_per_task, size_.area()), execution,
              [&](const kernels::CellRow& row, int worker) {
                kernel_table().heat_bath.weighted(row, field,
                                                  scratch[worker].take<float>(room).data());
              });
}

std::int64_t HardCore::count() const {
  return std::ssize(grid_.rows) - std::ranges::count(grid_.rows, kernels::no_anchor);
}

std::vector<Site> HardCore::anchors() const {
  std::vector<Site> found;
  for (std::size_t begin = 0; begin < grid_.rows.size(); begin += pitch_) {
    const auto earlier = std::ssize(found);
    for (std::size_t i = begin; i < begin + pitch_; ++i) {
      if (grid_.rows[i] != kernels::no_anchor) found.push_back({grid_.rows[i], grid_.columns[i]});
    }
    std::sort(found.begin() + earlier, found.end());
  }
  return found;
}

}  // namespace onepath
