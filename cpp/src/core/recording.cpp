#include "onepath/recording.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "core/scratch.hpp"

namespace onepath {

Trace Trace::of(std::span<const double> samples) {
  return {samples.data(), std::ssize(samples), sizeof(double), SampleType::float64};
}

Trace Trace::of(std::span<const float> samples) {
  return {samples.data(), std::ssize(samples), sizeof(float), SampleType::float32};
}

Recording::Recording(std::vector<Trace> traces, std::int64_t gap, Units units)
    : traces_(std::move(traces)), length_(gap), units_(units) {
  require(gap >= 0, "the gap between traces must not be negative");
  require(std::isfinite(units.offset) && std::isnormal(units.scale) && units.scale > 0,
          "the offset must be finite and the scale positive");
  for (const Trace& trace : traces_) {
    require(trace.length == 0 || (trace.length > 0 && trace.data), "a trace has no samples");
    starts_.push_back(length_);
    length_ += trace.length + gap;
  }
}

template <class Real>
bool Recording::read(std::int64_t begin, std::span<Real> out, double centre, double spread) const {
  const double offset = units_.offset + centre * units_.scale;
  const double gain = 1 / (units_.scale * spread);
  const std::int64_t end = begin + std::ssize(out);
  bool any_missing = false;
  std::int64_t filled = begin;
  const auto skip_to = [&](std::int64_t position) {
    any_missing |= position > filled;
    std::fill_n(out.data() + (filled - begin), position - filled,
                std::numeric_limits<Real>::quiet_NaN());
  };

  const auto later = std::ranges::upper_bound(starts_, begin) - starts_.begin();
  for (auto i = std::max<std::ptrdiff_t>(later - 1, 0); i < std::ssize(traces_) && starts_[i] < end;
       ++i) {
    const Trace& trace = traces_[i];
    const std::int64_t from = std::max(begin, starts_[i]);
    const std::int64_t to = std::min(end, starts_[i] + trace.length);
    if (from >= to) continue;
    skip_to(from);
    const std::int64_t skipped = from - starts_[i];
    const kernels::StoredSamples samples{
        .data = static_cast<const unsigned char*>(trace.data) + skipped * trace.stride,
        .count = to - from,
        .stride = trace.stride,
        .type = trace.type,
        .byte_swapped = trace.byte_swapped,
        .valid = trace.valid ? trace.valid + skipped * trace.valid_stride : nullptr,
        .valid_stride = trace.valid_stride};
    any_missing |= kernels_for<Real>().convert(samples, offset, gain, out.data() + (from - begin));
    filled = to;
  }
  skip_to(end);
  return any_missing;
}

template bool Recording::read(std::int64_t, std::span<float>, double, double) const;
template bool Recording::read(std::int64_t, std::span<double>, double, double) const;

std::span<const unsigned char> Recording::storage(std::int64_t begin, std::int64_t count) const {
  const auto i = std::ranges::upper_bound(starts_, begin) - starts_.begin() - 1;
  if (i < 0) return {};
  const Trace& trace = traces_[i];
  const std::int64_t skipped = begin - starts_[i];
  if (skipped >= trace.length || trace.stride <= 0 || trace.stride > 16) return {};
  const auto bytes = (std::min(count, trace.length - skipped) - 1) * trace.stride + 1;
  return {static_cast<const unsigned char*>(trace.data) + skipped * trace.stride,
          static_cast<std::size_t>(std::max<std::int64_t>(bytes, 0))};
}

SampleRange sample_range(const Recording& recording, const Execution& execution) {
  constexpr std::int64_t chunk = 1 << 14;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  SampleRange range{0, infinity, -infinity};
  map_reduce<Scratch>(
      divide_up(recording.length(), chunk), execution,
      [&](std::int64_t task, Scratch& scratch) {
        const auto samples = scratch.take<double>(chunk);
        recording.read(task * chunk, samples);
        return kernel_table().extremes(samples.data(), chunk);
      },
      [&](std::int64_t, const kernels::Extremes& part) {
        range.count += part.count;
        range.lowest = std::min(range.lowest, part.lowest);
        range.highest = std::max(range.highest, part.highest);
      });
  return range;
}

}  // namespace onepath
