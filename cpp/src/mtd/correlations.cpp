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

/// Adds Σ d[t] d[t]ᵀ for t = 0 … count − 1 to the upper triangle. z[−memory] is readable.
void add_lagged_run(const double* z, std::int64_t count, int memory, Matrix& sums) {
  // Each entry differs from the one before it on its diagonal by a term at either end of the run.
  for (int lag = 0; lag <= memory; ++lag) {
    double sum = kernel_table().dot(z, z - lag, count);
    for (int i = 0; i + lag <= memory; ++i) {
      if (i > 0) sum += z[-i] * z[-i - lag] - z[count - i] * z[count - i - lag];
      sums(i, i + lag) += sum;
    }
  }
  double sum = Eigen::Map<const Eigen::VectorXd>(z, count).sum();
  for (int i = 0; i <= memory; ++i) {
    if (i > 0) sum += z[-i] - z[count - i];
    sums(i, memory + 1) += sum;
  }
  sums(memory + 1, memory + 1) += static_cast<double>(count);
}

}  // namespace

std::vector<double> lagged_products(const Recording& recording, int memory, std::int64_t blocks,
                                    std::int64_t block_length, const Execution& execution) {
  require(memory >= 0 && memory <= max_noise_order, "memory must lie between 0 and 32");
  require(blocks >= 1 && block_length >= 1, "blocks and their length must be positive");
  constexpr std::int64_t chunk = 1 << 13;
  const std::int64_t chunks = divide_up(block_length, chunk);
  const int side = memory + 2;
  std::vector<double> result(blocks * side * side);
  map_reduce<Scratch>(
      blocks * chunks, execution,
      [&](std::int64_t task, Scratch& scratch) {
        const std::int64_t within = task % chunks * chunk;
        const auto z = scratch.take<double>(memory + std::min(chunk, block_length - within));
        const bool any_missing = recording.read(task / chunks * block_length + within - memory, z);
        Matrix sums = Matrix::Zero(side, side);
        const auto missing = [](double value) { return std::isnan(value); };
        for (auto begin = z.begin(); begin != z.end();) {
          const auto end = any_missing ? std::find_if(begin, z.end(), missing) : z.end();
          if (end - begin > memory)
            add_lagged_run(&begin[memory], end - begin - memory, memory, sums);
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
