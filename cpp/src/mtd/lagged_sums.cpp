// Each lane of a vector takes one tile of the data, with a halo for the lags.
#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "core/scratch.hpp"
#include "onepath/moments.hpp"

namespace onepath {
namespace {

/// Tasks and folds are the same on every instruction set.
constexpr std::int64_t tiles_per_task = kernels::max_lanes;
using Triples = std::vector<std::array<Site, 2>>;

/// What a tile's rows take while they are in use should fit in the first cache.
constexpr std::int64_t widest_trace_tile = 384, widest_image_tile = 64, tallest_tile = 16;

struct Tiling {
  Shape data, size, tile;
  std::int64_t across, count;
  std::int64_t left_halo, pitch, stride;  ///< the layout of a tile with its halo

  Tiling(Shape data_shape, Shape window, std::int64_t wanted) : data(data_shape), size(window) {
    const bool flat = size.rows == 1;
    const std::int64_t widest =
        flat ? std::clamp<std::int64_t>(data.area() / wanted, 32, widest_trace_tile)
             : widest_image_tile;
    tile.columns = round_up(divide_up(data.columns, divide_up(data.columns, widest)), 4);
    across = divide_up(data.columns, tile.columns);
    tile.rows = flat ? 1 : std::clamp<std::int64_t>(data.rows * across / wanted, 1, tallest_tile);
    count = across * divide_up(data.rows, tile.rows);
    left_halo = flat ? 0 : size.columns - 1;
    pitch = left_halo + tile.columns + size.columns - 1;
    stride = round_up((tile.rows + size.rows - 1) * pitch, kernels::max_lanes);
  }

  Site origin(std::int64_t index) const {
    return {index / across * tile.rows, index % across * tile.columns};
  }
  std::int64_t offset(Site lag) const { return lag.row * pitch + lag.column; }

  /// Fills `out` with a tile and its halo, or with ones if `presence`, and with zero where there is
  /// no sample. Returns whether any is missing within the data.
  bool read(const Recording& recording, std::int64_t index, std::span<float> out,
            bool presence) const {
    const Site corner = origin(index);
    const std::int64_t first = corner.column - left_halo;
    const std::int64_t begin = std::max<std::int64_t>(first, 0);
    const std::int64_t end = std::min(first + pitch, data.columns);
    const std::int64_t rows = std::min(tile.rows + size.rows - 1, data.rows - corner.row);
    bool any_missing = false;
    auto filled = out.begin();
    for (std::int64_t r = 0; r < rows; ++r) {
      const auto row = out.subspan(r * pitch + begin - first, end - begin);
      std::fill(filled, row.begin(), 0.f);
      filled = row.end();
      const bool missing = recording.read((corner.row + r) * data.columns + begin, row);
      if (missing || presence) {
        for (float& value : row) value = std::isnan(value) ? 0 : presence ? 1 : value;
      }
      any_missing |= missing;
    }
    std::fill(filled, out.end(), 0.f);
    return any_missing;
  }

  /// Adds each triple's number of places within the data, for the tiles from `first` to `end`.
  void count_places(std::int64_t first, std::int64_t end, const Triples& triples,
                    std::span<double> counts) const {
    const auto within = [](std::int64_t begin, std::int64_t length, std::int64_t low,
                           std::int64_t high) {
      return std::max<std::int64_t>(std::min(begin + length, high) - std::max(begin, low), 0);
    };
    std::int64_t inner = 0;
    for (std::int64_t index = first; index < end; ++index) {
      const auto [top, left] = origin(index);
      if (left >= left_halo && left - left_halo + pitch <= data.columns &&
          top + tile.rows + size.rows - 1 <= data.rows) {
        inner += tile.area();
        continue;
      }
      for (std::size_t i = 0; i < triples.size(); ++i) {
        const auto [a, b] = triples[i];
        const auto [least, most] = std::minmax({std::int64_t{0}, a.column, b.column});
        counts[i] += static_cast<double>(within(top, tile.rows, 0, data.rows - b.row) *
                                         within(left, tile.columns, -least, data.columns - most));
      }
    }
    for (double& total : counts) total += static_cast<double>(inner);
  }
};

/// Triples with the same a, whose b follow one another in a row.
std::vector<kernels::LagRun> runs_of(const Triples& triples, const Tiling& tiling) {
  std::vector<kernels::LagRun> runs;
  for (std::size_t i = 0; i < triples.size(); ++i) {
    const auto [a, b] = triples[i];
    const bool new_pair = i == 0 || a != triples[i - 1][0];
    if (new_pair || b.row != triples[i - 1][1].row || runs.back().length == kernels::longest_run) {
      runs.push_back({tiling.offset(a), tiling.offset(b), 0, new_pair});
    }
    ++runs.back().length;
  }
  return runs;
}

}  // namespace

Triples triple_lags(Shape size) {
  require(size.rows >= 1 && size.columns >= 1, "the size must be positive");
  require(size.rows <= 4096 && size.columns <= 4096 && size.area() <= 4096,
          "a window must not exceed 4096 samples");
  std::vector<Site> lags;
  for (std::int64_t row = 0; row < size.rows; ++row) {
    for (std::int64_t column = row ? 1 - size.columns : 0; column < size.columns; ++column) {
      lags.push_back({row, column});
    }
  }
  Triples triples;
  for (auto a = lags.begin(); a != lags.end(); ++a) {
    for (auto b = a; b != lags.end(); ++b) {
      if (std::abs(b->column - a->column) < size.columns) triples.push_back({*a, *b});
    }
  }
  return triples;
}

std::vector<std::int64_t> fold_edges(std::int64_t length, std::int64_t size,
                                     std::int64_t most_folds) {
  require(length >= 1 && size >= 1 && most_folds >= 1,
          "the length, size and folds must be positive");
  const Tiling tiling({1, length}, {1, size}, tiles_per_task * most_folds);
  const std::int64_t tasks = divide_up(tiling.count, tiles_per_task),
                     folds = std::min(most_folds, tasks);
  std::vector<std::int64_t> edges;
  for (std::int64_t fold = 0; fold <= folds; ++fold) {
    edges.push_back(
        std::min(divide_up(fold * tasks, folds) * tiles_per_task * tiling.tile.columns, length));
  }
  return edges;
}

LaggedSums lagged_sums(const Recording& recording, std::int64_t columns, Shape size,
                       std::int64_t most_folds, const Execution& execution) {
  require(columns >= 1 && recording.length() >= 1 && recording.length() % columns == 0,
          "the recording must consist of whole rows");
  require(most_folds >= 1, "there must be a fold");
  const Triples triples = triple_lags(size);
  const std::int64_t lanes = kernels_for<float>().lanes;
  const Tiling tiling({recording.length() / columns, columns}, size, tiles_per_task * most_folds);
  const auto runs = runs_of(triples, tiling);
  const std::int64_t triple_count = std::ssize(triples);
  const std::int64_t pair_count = std::ranges::count(runs, true, &kernels::LagRun::new_pair);
  const std::int64_t entries = 1 + pair_count + triple_count;
  const std::int64_t tasks = divide_up(tiling.count, tiles_per_task);

  const std::int64_t folds = std::min(most_folds, tasks);
  LaggedSums result{folds, std::vector<double>(folds * entries),
                    std::vector<double>(folds * triple_count)};
  map_reduce<Scratch>(
      tasks, execution,
      [&](std::int64_t task, Scratch& scratch) {
        const auto samples = scratch.take<float>(2 * lanes * tiling.stride);
        // Another worker may take the next task, so this one's own next is a guess.
        const Site next = tiling.origin((task + worker_count(tasks, execution)) * tiles_per_task);
        const auto upcoming = recording.storage(next.row * columns + next.column,
                                                tiles_per_task * tiling.tile.area());
        const kernels::LaggedTiles job{.samples = samples.data(),
                                       .stride = tiling.stride,
                                       .origin = tiling.left_halo,
                                       .rows = tiling.tile.rows,
                                       .columns = tiling.tile.columns,
                                       .pitch = tiling.pitch,
                                       .runs = runs.data(),
                                       .run_count = std::ssize(runs),
                                       .workspace = &samples[lanes * tiling.stride],
                                       .upcoming = {upcoming.data(), std::ssize(upcoming)}};
        // The counts are the same sums, of ones in place of the samples.
        std::vector<double> sums(2 * entries);
        const auto add = [&](std::int64_t first, bool presence) {
          bool any_missing = false;
          for (std::int64_t k = 0; k < lanes; ++k) {
            const auto tile = samples.subspan(k * tiling.stride, tiling.stride);
            any_missing |= tiling.read(recording, first + k, tile, presence);
          }
          double* const out = &sums[presence ? entries : 0];
          kernel_table().lagged_sums(job, out, out + 1, out + 1 + pair_count);
          return any_missing;
        };
        const std::int64_t end = std::min(tiling.count, (task + 1) * tiles_per_task);
        for (std::int64_t first = task * tiles_per_task; first < end; first += lanes) {
          if (add(first, false)) {
            add(first, true);
          } else {
            tiling.count_places(first, std::min(first + lanes, end), triples,
                                std::span(sums).last(triple_count));
          }
        }
        return sums;
      },
      [&](std::int64_t task, std::span<const double> sums) {
        const std::int64_t fold = task * folds / tasks;
        add_to(&result.sums[fold * entries], sums.first(entries));
        add_to(&result.counts[fold * triple_count], sums.last(triple_count));
      });
  return result;
}

}  // namespace onepath
