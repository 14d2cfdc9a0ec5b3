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

constexpr std::int64_t border = kernels::cell_border;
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

void HardCore::visit_cells(std::int64_t cells_per_task, std::int64_t period,
                           const Execution& execution, const Update& update) {
  const std::int64_t rows_per_task = divide_up(cells_per_task, cells_.columns);
  shift_grid(2 * rows_per_task, execution);
  const std::int64_t groups = divide_up(pitch_, kernels::random_group);
  // Rows of cells that lie `period` apart are independent, given the rest.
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
        update(row, i, worker);
      }
    });
  }
  ++sweeps_;
}

void HardCore::sweep(double activity, const Execution& execution) {
  require(activity >= 0 && std::isfinite(activity), "activity must be finite and not negative");
  const auto empty_weight = static_cast<float>(1 / std::max(activity, 1e-30));
  visit_cells(uniform_cells_per_task, 2, execution,
              [&](const kernels::CellRow& row, std::int64_t, int) {
                kernel_table().heat_bath.uniform(row, empty_weight);
              });
}

SweepSums HardCore::sweep(const SiteWeights& weights, const Execution& execution) {
  require(weights.pitch >= sites_.columns &&
              std::ssize(weights.log2_ratios) >= (sites_.rows - 1) * weights.pitch + sites_.columns,
          "there must be one weight for each site");
  require(weights.activity > 0 && std::isfinite(weights.activity), "activity must be positive");
  const Shape reach = weights.repulsion.empty() ? size_ : weights.reach;
  require(reach.rows >= size_.rows && reach.rows <= 2 * size_.rows + 1 &&
              reach.columns >= size_.columns && reach.columns <= 2 * size_.columns + 1,
          "the reach must lie between the size and twice the size plus 1");
  require(weights.repulsion.empty() ||
              std::ssize(weights.repulsion) == (2 * reach.rows - 1) * (2 * reach.columns - 1),
          "the repulsion must have the shape that its reach gives");

  // The table serves any cell that an anchor reaches, and a vector beyond.
  const Site centre{reach.rows + size_.rows, reach.columns + size_.columns};
  const std::int64_t stride = 2 * centre.column + kernels::max_lanes;
  std::vector<float> table(2 * centre.row * stride);
  float* const repulsion = &table[centre.row * stride + centre.column];
  for (std::int64_t r = 1 - reach.rows, i = 0; r < reach.rows; ++r) {
    for (std::int64_t c = 1 - reach.columns; c < reach.columns; ++c, ++i) {
      const bool overlap = std::abs(r) < size_.rows && std::abs(c) < size_.columns;
      repulsion[r * stride + c] =
          overlap ? std::numeric_limits<float>::infinity() : weights.repulsion[i];
    }
  }
  require(weights.form.empty() || (std::ssize(weights.form) == reach.area() && weights.presence),
          "a form must have the shape of the reach, and come with a presence");
  std::vector<float> mirrored(weights.form.empty() ? 0 : table.size());
  for (std::int64_t i = 0; i < std::ssize(weights.form); ++i) {
    mirrored[(centre.row - i / reach.columns) * stride + centre.column - i % reach.columns] =
        weights.form[i];
  }
  const kernels::SiteField field{
      .log2_ratios = weights.log2_ratios.data(),
      .length = std::ssize(weights.log2_ratios),
      .pitch = weights.pitch,
      .activity = static_cast<float>(weights.activity),
      .log2_activity = static_cast<float>(std::log2(weights.activity) - weights.handicap),
      .repulsion = repulsion,
      .repulsion_stride = stride,
      .reach_rows = reach.rows,
      .reach_columns = reach.columns,
      .cells_down = reach.rows > size_.rows + 1 ? 2 : 1,
      .cells_across = reach.columns > size_.columns + 1 ? 2 : 1,
      .mirrored = mirrored.empty() ? nullptr : &mirrored[centre.row * stride + centre.column],
      .presence = weights.presence,
      .presence_pitch = weights.presence_pitch};

  std::vector<Scratch> scratch(worker_count(cells_.rows, execution));
  std::vector<kernels::CellSums> rows(cells_.rows);
  const std::int64_t room = size_.rows * round_up(size_.columns, kernels::max_lanes);
  visit_cells(divide_up(weighted_sites_per_task, size_.area()), field.cells_down + 1, execution,
              [&](const kernels::CellRow& row, std::int64_t index, int worker) {
                rows[index] = kernel_table().heat_bath.weighted(
                    row, field, scratch[worker].take<float>(room).data());
              });
  SweepSums sums;
  for (const auto& row : rows) {
    sums = {sums.weighted + row.weighted, sums.unweighted + row.unweighted,
            sums.unweighted_slope + row.unweighted_slope};
  }
  return sums;
}

std::vector<float> HardCore::uniforms(std::int64_t count) const {
  const std::int64_t groups = divide_up(count, kernels::random_group);
  std::vector<float> draws(groups * kernels::random_group);
  kernel_table().uniforms({seed_, kernels::Purpose::marks}, sweeps_ << 32, groups, draws.data());
  draws.resize(count);
  return draws;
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
