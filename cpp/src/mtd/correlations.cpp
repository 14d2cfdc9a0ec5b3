#include "onepath/correlations.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "core/scratch.hpp"
#include "onepath/likelihood.hpp"

namespace onepath {
namespace {

using Matrix = Eigen::MatrixXd;

/// Adds Σ d[t] d[t]ᵀ for t = 0 … count − 1 to the upper triangle. Channel c starts at
/// samples[c · pitch], and is readable `memory` before that.
void add_lagged_run(const double* samples, std::int64_t pitch, int channels, std::int64_t count,
                    int memory, Matrix& sums) {
  const auto last = sums.cols() - 1;
  for (int a = 0; a < channels; ++a) {
    const double* const z = samples + a * pitch;
    // Each entry differs from the one a lag before it by a term at either end of the run.
    for (int later = a; later < (memory + 1) * channels; ++later) {
      const int lag = later / channels;
      const double* const y = samples + later % channels * pitch - lag;
      double sum = kernel_table().dot(z, y, count);
      for (int i = 0; i + lag <= memory; ++i) {
        if (i > 0) sum += z[-i] * y[-i] - z[count - i] * y[count - i];
        sums(i * channels + a, i * channels + later) += sum;
      }
    }
    double sum = Eigen::Map<const Eigen::VectorXd>(z, count).sum();
    for (int i = 0; i <= memory; ++i) {
      if (i > 0) sum += z[-i] - z[count - i];
      sums(i * channels + a, last) += sum;
    }
  }
  sums(last, last) += static_cast<double>(count);
}

}  // namespace

std::vector<double> lagged_products(Channels channels, int memory, std::int64_t blocks,
                                    std::int64_t block_length, std::int64_t first,
                                    const Execution& execution) {
  require(memory >= 0 && memory <= max_noise_order, "memory must lie between 0 and 32");
  require(blocks >= 1 && block_length >= 1, "blocks and their length must be positive");
  constexpr std::int64_t chunk = 1 << 13;
  const std::int64_t chunks = divide_up(block_length, chunk);
  const int count = static_cast<int>(channels.size()), side = (memory + 1) * count + 1;
  std::vector<double> result(blocks * side * side);
  map_reduce<Scratch>(
      blocks * chunks, execution,
      [&](std::int64_t task, Scratch& scratch) {
        const std::int64_t within = task % chunks * chunk;
        const std::int64_t pitch = memory + std::min(chunk, block_length - within);
        const auto all = scratch.take<double>(count * pitch), z = all.first(pitch);
        bool any_missing = false;
        for (int c = 0; c < count; ++c) {
          const auto own = all.subspan(c * pitch, pitch);
          if (!channels[c].read(first + task / chunks * block_length + within - memory, own))
            continue;
          any_missing = true;
          for (std::int64_t t = 0; c > 0 && t < pitch; ++t) z[t] += 0 * own[t];
        }
        Matrix sums = Matrix::Zero(side, side);
        const auto missing = [](double value) { return std::isnan(value); };
        for (auto begin = z.begin(); begin != z.end();) {
          const auto end = any_missing ? std::find_if(begin, z.end(), missing) : z.end();
          if (end - begin > memory)
            add_lagged_run(&begin[memory], pitch, count, end - begin - memory, memory, sums);
          begin = std::find_if_not(end, z.end(), missing);
        }
        return Matrix(sums.selfadjointView<Eigen::Upper>());
      },
      [&](std::int64_t task, const Matrix& sums) {
        Eigen::Map<Matrix>(&result[task / chunks * side * side], side, side) += sums;
      });
  return result;
}

}  // namespace onepath
