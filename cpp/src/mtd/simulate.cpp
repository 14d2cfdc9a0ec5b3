#include "onepath/simulate.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/checks.hpp"
#include "core/dispatch.hpp"
#include "core/parallel.hpp"

namespace onepath {
namespace {

enum Purpose : std::uint32_t { gaps, noise };

constexpr std::int64_t batch_groups = 32;
constexpr std::int64_t batch = batch_groups * kernels::random_group;

}  // namespace

std::vector<std::int64_t> geometric_positions(std::int64_t length, std::int64_t size,
                                              double activity, std::uint64_t seed,
                                              const Execution& execution) {
  require(size >= 1 && length >= size, "the signal must fit in the recording");
  require(activity >= 0 && activity <= 1, "activity must lie between 0 and 1");
  std::vector<std::int64_t> positions;
  if (activity == 0) return positions;
  const auto room = static_cast<double>(length);
  const double expected = room / (static_cast<double>(size) + 1 / activity - 1);
  positions.reserve(static_cast<std::size_t>(expected + 6 * std::sqrt(expected)) + 1);

  // ⌊E / −ln(1 − λ)⌋ is geometric when E is exponential.
  const double stretch = -1 / std::log1p(-activity);
  std::array<float, batch> draws;
  for (std::int64_t index = 0, next = 0;; ++index) {
    if (index % 1024 == 1023 && execution.poll) execution.poll();
    kernel_table().exponentials({seed, gaps}, index * batch_groups, batch_groups, draws.data());
    for (const float draw : draws) {
      next += static_cast<std::int64_t>(std::min(room, draw * stretch));
      if (next > length - size) return positions;
      positions.push_back(std::int64_t{next});
      next += size;
    }
  }
}

template <class Real>
void render(std::span<Real> out, std::span<const double> signal,
            std::span<const std::int64_t> positions, double sigma, std::uint64_t seed,
            const Execution& execution) {
  const std::int64_t length = std::ssize(out), size = std::ssize(signal);
  require(sigma >= 0 && std::isfinite(sigma), "sigma must be finite and not negative");
  require(std::ranges::is_sorted(positions), "positions must ascend");
  require(positions.empty() || (positions.front() >= 0 && positions.back() <= length - size),
          "every copy must lie within the recording");

  constexpr std::int64_t task_length = 32 * batch;
  parallel_for(divide_up(length, task_length), execution, [&](std::int64_t task, int) {
    std::array<float, batch> draws;
    std::array<double, batch> values;
    const std::int64_t task_end = std::min(length, (task + 1) * task_length);
    auto first = std::ranges::upper_bound(positions, task * task_length - size);
    for (std::int64_t begin = task * task_length; begin < task_end; begin += batch) {
      const std::int64_t end = std::min(begin + batch, task_end);
      kernel_table().normals({seed, noise}, begin / kernels::random_group, batch_groups,
                             draws.data());
      for (std::int64_t i = 0; i < batch; ++i) values[i] = sigma * draws[i] + 0.0;  // no −0
      while (first != positions.end() && *first + size <= begin) ++first;
      for (auto copy = first; copy != positions.end() && *copy < end; ++copy) {
        const std::int64_t start = *copy, stop = std::min(end, start + size);
        for (std::int64_t t = std::max(begin, start); t < stop; ++t) {
          values[t - begin] += signal[t - start];
        }
      }
      for (std::int64_t t = begin; t < end; ++t) out[t] = static_cast<Real>(values[t - begin]);
    }
  });
}

template void render(std::span<float>, std::span<const double>, std::span<const std::int64_t>,
                     double, std::uint64_t, const Execution&);
template void render(std::span<double>, std::span<const double>, std::span<const std::int64_t>,
                     double, std::uint64_t, const Execution&);

}  // namespace onepath
