// Non-owning views of recorded samples, in whatever form they are stored.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "onepath/execution.hpp"
#include "onepath/sample_type.hpp"

namespace onepath {

/// One uninterrupted run of samples. NaN marks a missing one.
struct Trace {
  const void* data = nullptr;
  std::int64_t length = 0;
  std::int64_t stride = 0;  ///< in bytes; may be negative
  SampleType type = SampleType::float64;
  bool byte_swapped = false;
  const std::uint8_t* valid = nullptr;  ///< optional; zero marks a missing sample
  std::int64_t valid_stride = 1;

  static Trace of(std::span<const double> samples);
  static Trace of(std::span<const float> samples);
};

/// Passes see each sample as (value − offset) / scale.
struct Units {
  double offset = 0;
  double scale = 1;
};

/// Traces laid along one axis, with `gap` missing samples before, between and after them.
/// An edge of a trace is thus no special case: it is where the samples start to be missing.
class Recording {
 public:
  explicit Recording(std::vector<Trace> traces, std::int64_t gap = 0, Units units = {});

  std::int64_t length() const { return length_; }
  std::int64_t trace_count() const { return std::ssize(traces_); }
  /// Where a trace begins on the axis, and its length.
  std::pair<std::int64_t, std::int64_t> extent(std::int64_t trace) const {
    return {starts_[trace], traces_[trace].length};
  }

  /// Fills `out` with (sample − centre) / spread from position `begin` on, and with NaN where a
  /// sample is missing or lies outside the recording. Returns whether any is NaN.
  template <class Real>
  bool read(std::int64_t begin, std::span<Real> out, double centre = 0, double spread = 1) const;

  /// The memory that holds up to `count` samples from `begin` on, so that a pass can have it
  /// fetched while it computes. It ends with the trace, and is empty unless the samples lie close
  /// together.
  std::span<const unsigned char> storage(std::int64_t begin, std::int64_t count) const;

 private:
  std::vector<Trace> traces_;
  std::vector<std::int64_t> starts_;
  std::int64_t length_;
  Units units_;
};

struct SampleRange {
  std::int64_t count = 0;  ///< samples that are not missing
  double lowest = 0;
  double highest = 0;
};

SampleRange sample_range(const Recording& recording, const Execution& execution = {});

}  // namespace onepath
