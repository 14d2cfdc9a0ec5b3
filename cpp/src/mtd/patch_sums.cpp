// A task takes a run of patches and a slice of the third tensor, so that its sums stay in cache.
#include <algorithm>

#include "core/checks.hpp"
#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "core/scratch.hpp"
#include "onepath/moments.hpp"

namespace onepath {
namespace {

constexpr std::int64_t entries_per_slice = 1 << 15, products_per_task = 1 << 27;
/// With fewer patches in a task, adding up its sums would cost a tenth as much as forming them.
constexpr std::int64_t shortest_run = 512;

/// The blocks j = begin … end − 1 of the third tensor.
struct Slice {
  std::int64_t begin, end, offset, entries;
};

std::vector<Slice> slices_of(std::int64_t d) {
  std::vector<Slice> slices{{}};
  for (std::int64_t j = 0; j < d; ++j) {
    const Slice last = slices.back();
    if (last.entries >= entries_per_slice) slices.push_back({j, j, last.offset + last.entries, 0});
    ++slices.back().end;
    slices.back().entries += (j + 1) * (d - j);
  }
  return slices;
}

void add_diagonals(const PatchSums& part, Slice slice, std::int64_t d, double* sums,
                   double* counts) {
  for (const double value : part.first) sums[0] += value;
  for (std::int64_t i = 0; i < std::ssize(part.first); ++i) {
    add_to(sums + 1, std::span(part.second).subspan(i * d + i, d - i));
    for (std::int64_t b = i; b < d; ++b) *counts++ += static_cast<double>(part.count * (d - b));
  }
  const double* row = part.third.data();
  for (std::int64_t j = slice.begin; j < slice.end; ++j) {
    for (std::int64_t a = j; a >= 0; --a, row += d - j) {
      add_to(sums + 1 + d + a * d - a * (a - 1) / 2, std::span(row, d - j));
    }
  }
}

}  // namespace

PatchSums patch_sums(const Recording& recording, std::int64_t dimension, int order,
                     std::int64_t most_folds, const Execution& execution) {
  const std::int64_t d = dimension;
  require(d >= 1 && recording.length() % d == 0, "the recording must consist of whole patches");
  require(order >= 1 && order <= 3, "the order must be 1, 2 or 3");
  require(d <= std::int64_t{1} << 36 / order, "the tensor is too large");
  const std::int64_t patches = recording.length() / d;
  const auto slices = slices_of(order == 3 ? d : 0);
  const std::int64_t slice_count = std::ssize(slices), square = order >= 2 ? d * d : 0;
  if (order < 3) most_folds = 0;

  std::int64_t run = products_per_task / (slices[0].entries + square + 64 * d);
  run = std::min(run, patches / std::max<std::int64_t>(most_folds, 8));
  run = std::max<std::int64_t>(run / shortest_run, 1) * shortest_run;
  const std::int64_t runs = divide_up(patches, run), folds = std::min(most_folds, runs);
  const std::int64_t triples = d * (d + 1) / 2, entries = 1 + d + triples;
  using Sums = std::vector<double>;
  PatchSums total{0,
                  Sums(d),
                  Sums(square),
                  Sums(slices.back().offset + slices.back().entries),
                  {folds, Sums(folds * entries), Sums(folds * triples)}};

  const std::int64_t lanes = kernels_for<double>().lanes, block = lanes * kernels::patch_vectors;
  const std::int64_t vectors_per_read = d <= 32 ? 8 : 1, read_length = vectors_per_read * lanes * d;
  struct Buffers {
    Scratch samples, workspace;
  };
  map_reduce<Buffers>(
      runs * slice_count, execution,
      [&](std::int64_t task, Buffers& buffers) {
        const Slice slice = slices[task % slice_count];
        const bool lower_orders = slice.begin == 0;
        PatchSums part{0,
                       Sums(lower_orders ? d : 0),
                       Sums(lower_orders ? square : 0),
                       Sums(slice.entries),
                       {}};
        const auto samples = buffers.samples.take<double>(read_length + kernels::overhang);
        const auto workspace = buffers.workspace.take<double>((d + kernels::overhang) *
                                                              (kernels::patch_vectors + 1) * lanes);
        std::ranges::fill(samples, 0.0);
        const std::int64_t begin = task / slice_count * run, end = std::min(begin + run, patches);
        for (std::int64_t first = begin; first < end; first += block) {
          const kernels::PatchBlock patch_block{workspace.data(), d,
                                                divide_up(std::min(block, end - first), lanes)};
          bool missing = false;
          for (std::int64_t v = 0; v < patch_block.vectors; ++v) {
            const std::int64_t place = (v & (vectors_per_read - 1)) * lanes * d;
            if (place == 0)
              missing = recording.read((first + v * lanes) * d, samples.first(read_length));
            const int whole =
                kernel_table().patches.place(patch_block, v, &samples[place], missing);
            if (lower_orders) part.count += whole;
          }
          if (lower_orders) kernel_table().patches.first(patch_block, part.first.data());
          if (!part.second.empty()) kernel_table().patches.second(patch_block, part.second.data());
          const auto upcoming = recording.storage((first + block) * d, block * d);
          kernel_table().patches.third(patch_block, slice.begin, slice.end,
                                       {upcoming.data(), std::ssize(upcoming)}, part.third.data());
        }
        return part;
      },
      [&](std::int64_t task, const PatchSums& part) {
        const Slice slice = slices[task % slice_count];
        total.count += part.count;
        add_to(total.first.data(), part.first);
        add_to(total.second.data(), part.second);
        add_to(total.third.data() + slice.offset, part.third);
        if (folds == 0) return;
        const std::int64_t fold = task / slice_count * folds / runs;
        add_diagonals(part, slice, d, &total.diagonals.sums[fold * entries],
                      &total.diagonals.counts[fold * triples]);
      });
  for (std::int64_t i = 0; square && i < d; ++i) {
    for (std::int64_t k = 0; k < i; ++k) total.second[i * d + k] = total.second[k * d + i];
  }
  return total;
}

}  // namespace onepath
