#include "onepath/likelihood.hpp"

#include <algorithm>
#include <array>

#include "core/checks.hpp"
#include "core/parallel.hpp"
#include "mtd/segments.hpp"

namespace onepath {
namespace {

struct BlockSums {
  std::int64_t block_length;
  std::vector<double> rows;
};

/// Cuts `count` positions from `begin` on into blocks of whole segments, and sums each block. The
/// last may run past the end, or if `within` stop short of it.
BlockSums sum_blocks(const SegmentRunner& runner, std::int64_t begin, std::int64_t count,
                     std::int64_t blocks, Marginals* marginals, const Execution& execution,
                     bool within = false) {
  // Longer segments waste less on halos; shorter ones keep a batch in the second-level cache.
  const std::int64_t target = std::clamp<std::int64_t>(
      8 * runner.halo(), 1024, std::max<std::int64_t>(2 * runner.halo(), 1 << 16));
  std::int64_t per_block = divide_up(count, blocks * target);
  if (blocks == 1) {  // fill every lane, and give two threads the same work
    per_block =
        round_up(per_block, per_block > batch_segments / 2 ? 2 * batch_segments : batch_segments);
  }
  if (within && count < per_block * runner.halo())
    per_block = std::max<std::int64_t>(count / (runner.halo() + 1), 1);
  const std::int64_t segments = blocks * per_block;
  const std::int64_t length = within ? count / segments : divide_up(count, segments);
  const std::int64_t width = runner.layout().width;

  BlockSums sums{per_block * length, std::vector<double>(blocks * width)};
  map_reduce<SegmentBuffers>(
      divide_up(segments, batch_segments), execution,
      [&](std::int64_t task, SegmentBuffers& buffers) {
        const std::int64_t first = task * batch_segments;
        std::array<int, batch_segments> rows;
        for (int k = 0; k < batch_segments; ++k) {
          rows[k] = static_cast<int>((first + k) / per_block - first / per_block);
        }
        return runner.run({.first = begin + first * length,
                           .length = length,
                           .rows = std::span(rows).first(
                               std::min<std::int64_t>(batch_segments, segments - first)),
                           .marginals = marginals,
                           .marginals_first = begin},
                          buffers);
      },
      [&](std::int64_t task, const std::vector<double>& rows) {
        double* const total = &sums.rows[task * batch_segments / per_block * width];
        for (std::size_t i = 0; i < rows.size(); ++i) total[i] += rows[i];
      });
  return sums;
}

BlockSums sum_range(const SegmentRunner& runner, std::int64_t begin, std::int64_t count,
                    const Execution& execution) {
  BlockSums total{0, std::vector<double>(runner.layout().width)};
  while (total.block_length < count) {
    const BlockSums part = sum_blocks(runner, begin + total.block_length,
                                      count - total.block_length, 1, {}, execution, true);
    add_to(total.rows.data(), part.rows);
    total.block_length += part.block_length;
  }
  return total;
}

}  // namespace

std::int64_t pass_halo(Channels channels, const Model& model, const PassOptions& options) {
  return SegmentRunner(channels, model, options, true).reach();
}

double log_likelihood(Channels channels, const Model& model, const Execution& execution) {
  const SegmentRunner runner(channels, model, {}, false);
  return sum_blocks(runner, 0, channels.length(), 1, {}, execution).rows[0];
}

PosteriorSums posterior_sums(Channels channels, const Model& model, const PassOptions& options,
                             const Execution& execution) {
  const SegmentRunner runner(channels, model, options, true);
  require(options.blocks >= 1 && options.blocks <= channels.length(),
          "blocks must lie between 1 and the recording's length");
  require(options.count < 0 || options.blocks == 1, "a range is summed as one block");
  const BlockSums sums =
      options.count < 0 ? sum_blocks(runner, 0, channels.length(), options.blocks, {}, execution)
                        : sum_range(runner, options.begin, options.count, execution);
  const RowLayout& layout = runner.layout();
  const auto columns = [&](std::int64_t begin, std::int64_t end) {
    std::vector<double> field;
    field.reserve(options.blocks * (end - begin));
    for (auto row = sums.rows.begin(); row != sums.rows.end(); row += layout.width) {
      field.insert(field.end(), row + begin, row + end);
    }
    return field;
  };
  return {.block_length = sums.block_length,
          .log_likelihood = columns(layout.log_likelihood, layout.copies),
          .copies = columns(layout.copies, layout.certainty),
          .certainty = columns(layout.certainty, layout.gaps),
          .gaps = columns(layout.gaps, layout.variants),
          .variants = columns(layout.variants, layout.overlaps),
          .overlaps = columns(layout.overlaps, layout.window),
          .window = columns(layout.window, layout.cross),
          .cross = columns(layout.cross, layout.width)};
}

Marginals marginals(Channels channels, const Model& model, std::int64_t begin, std::int64_t count,
                    const PassOptions& options, const Execution& execution) {
  const SegmentRunner runner(channels, model, options, true);
  require(count >= 0, "the count must not be negative");
  const std::size_t size = count * model.shares.size();
  Marginals found{std::vector<float>(size), std::vector<float>(size)};
  if (count > 0) sum_blocks(runner, begin, count, 1, &found, execution);
  return found;
}

}  // namespace onepath
