#include "onepath/simulate.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/checks.hpp"
#include "core/dispatch.hpp"
#include "core/parallel.hpp"

namespace onepath {
namespace {

using kernels::Purpose;

constexpr std::int64_t batch_groups = 32;
constexpr std::int64_t batch = batch_groups * kernels::random_group;

/// Row r of the signal goes to each position + r · pitch.
template <class Real>
void render_rows(std::span<Real> out, std::int64_t pitch, std::span<const double> signal,
                 Shape size, std::span<const std::int64_t> positions, double sigma,
                 std::uint64_t seed, const Execution& execution) {
  require(sigma >= 0 && std::isfinite(sigma), "sigma must be finite and not negative");
  require(std::ranges::is_sorted(positions), "positions must ascend");
  const std::int64_t length = std::ssize(out);
  constexpr std::int64_t task_length = 32 * batch;
  parallel_for(divide_up(length, task_length), execution, [&](std::int64_t task, int) {
    std::array<float, batch> draws;
    std::array<double, batch> values;
    const std::int64_t task_end = std::min(length, (task + 1) * task_length);
    for (std::int64_t begin = task * task_length; begin < task_end; begin += batch) {
      const std::int64_t end = std::min(begin + batch, task_end);
      kernel_table().normals({seed, Purpose::noise}, begin / kernels::random_group, batch_groups,
                             draws.data());
      for (std::int64_t i = 0; i < batch; ++i) values[i] = sigma * draws[i] + 0.0;  // no −0
      for (std::int64_t r = 0; r < size.rows; ++r) {
        auto copy = std::ranges::upper_bound(positions, begin - r * pitch - size.columns);
        for (; copy != positions.end() && *copy + r * pitch < end; ++copy) {
          const std::int64_t start = *copy + r * pitch, stop = std::min(end, start + size.columns);
          for (std::int64_t t = std::max(begin, start); t < stop; ++t) {
            values[t - begin] += signal[r * size.columns + t - start];
          }
        }
      }
      for (std::int64_t t = begin; t < end; ++t) out[t] = static_cast<Real>(values[t - begin]);
    }
  });
}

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
    kernel_table().exponentials({seed, Purpose::gaps}, index * batch_groups, batch_groups,
                                draws.data());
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
  require(positions.empty() || (positions.front() >= 0 && positions.back() <= length - size),
          "every copy must lie within the recording");
  render_rows(out, length, signal, {1, size}, positions, sigma, seed, execution);
}

template <class Real>
void render(std::span<Real> out, Shape image, std::span<const double> signal, Shape size,
            std::span<const Site> anchors, double sigma, std::uint64_t seed,
            const Execution& execution) {
  require(std::ssize(out) == image.area() && std::ssize(signal) == size.area(),
          "the image and the signal must have the given shapes");
  std::vector<std::int64_t> positions;
  positions.reserve(anchors.size());
  for (const auto [row, column] : anchors) {
    require(row >= 0 && row <= image.rows - size.rows && column >= 0 &&
                column <= image.columns - size.columns,
            "every copy must lie within the image");
    positions.push_back(row * image.columns + column);
  }
  render_rows(out, image.columns, signal, size, positions, sigma, seed, execution);
}

template void render(std::span<float>, Shape, std::span<const double>, Shape, std::span<const Site>,
                     double, std::uint64_t, const Execution&);
template void render(std::span<double>, Shape, std::span<const double>, Shape,
                     std::span<const Site>, double, std::uint64_t, const Execution&);
template void render(std::span<float>, std::span<const double>, std::span<const std::int64_t>,
                     double, std::uint64_t, const Execution&);
template void render(std::span<double>, std::span<const double>, std::span<const std::int64_t>,
                     double, std::uint64_t, const Execution&);

}  // namespace onepath
