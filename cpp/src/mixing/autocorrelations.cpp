#include <Eigen/Core>
#include <cmath>

#include "core/dispatch.hpp"
#include "mixing/pairs.hpp"
#include "onepath/mixing.hpp"

namespace onepath {

Autocorrelations autocorrelations(const Recording& chains, std::span<const std::int64_t> lags,
                                  const Execution& execution) {
  const auto pairs = pair_counts(chains, lags, 0, execution);
  const SampleRange range = sample_range(chains, execution);
  // In these units no square overflows or vanishes, whatever the data's.
  const double centre = range.lowest / 2 + range.highest / 2;
  const double spread = range.highest / 2 - range.lowest / 2;
  Autocorrelations result{0, std::vector(lags.size(), std::nan(""))};
  if (!std::isnormal(spread)) return result;

  Eigen::ArrayXd z(chains.length());
  chains.read(0, std::span(z.data(), z.size()), centre, spread);
  const auto count = static_cast<double>(range.count);
  const double mean = z.isNaN().select(0, z).sum() / count;
  z = z.isNaN().select(0, z - mean);
  const double variance = z.square().sum() / count;
  result.deviation = spread * std::sqrt(variance);

  // A task takes several lags through each piece of a chain, while that is in the cache.
  constexpr std::int64_t group = 16, piece = 2048;
  parallel_for(divide_up(std::ssize(lags), group), execution, [&](std::int64_t task, int) {
    const std::int64_t first = task * group, last = std::min(first + group, std::ssize(lags));
    double sums[group] = {};
    for (std::int64_t chain = 0; chain < chains.trace_count(); ++chain) {
      const auto [begin, length] = chains.extent(chain);
      for (std::int64_t t = 0; t < length; t += piece) {
        for (std::int64_t i = first; i < last; ++i) {
          const std::int64_t terms = std::min(piece, length - lags[i] - t);
          if (terms <= 0) continue;
          sums[i - first] += kernel_table().dot(&z[begin + t], &z[begin + t + lags[i]], terms);
        }
      }
    }
    for (std::int64_t i = first; i < last; ++i) {
      result.values[i] = sums[i - first] / static_cast<double>(pairs[i]) / variance;
    }
  });
  return result;
}

}  // namespace onepath
