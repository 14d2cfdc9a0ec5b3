// Chains as the estimators hold them: one small code per sample.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/checks.hpp"
#include "core/parallel.hpp"
#include "onepath/recording.hpp"

namespace onepath {

using Code = std::uint32_t;

struct CodedSeries {
  std::vector<Code> codes;  ///< one per position of the recording
  Code size = 0;            ///< codes are below this, except that a missing sample has it
  bool any_missing = false;
};

/// A code for each different value, in order of first appearance.
struct Labels : CodedSeries {
  std::vector<std::uint64_t> keys;  ///< the order_key of each code's value
};

/// Gives up once there are more than `most` different values.
std::optional<Labels> find_labels(const Recording& recording, std::int64_t most,
                                  const Execution& execution);

/// Codes that tell the values apart, in no particular order and not all of them used.
CodedSeries distinct_codes(const Recording& recording, const Execution& execution);

/// Replaces each code c by replacement[c], for a series of `size` codes.
void recode(CodedSeries& series, std::vector<Code> replacement, Code size);

/// How often each code occurs, and then how many samples are missing.
std::vector<std::int64_t> code_counts(const CodedSeries& series);

/// Calls visit(begin, values) on consecutive pieces of the recording, from several threads.
template <class Visit>
void for_each_piece(const Recording& recording, const Execution& execution, Visit visit) {
  constexpr std::int64_t piece = 1 << 12, task_length = 16 * piece;
  require(recording.length() < std::int64_t{1} << 31, "β is estimated from fewer than 2³¹ samples");
  parallel_for(divide_up(recording.length(), task_length), execution, [&](std::int64_t task, int) {
    double buffer[piece];
    const std::int64_t end = std::min(recording.length(), (task + 1) * task_length);
    for (std::int64_t begin = task * task_length; begin < end; begin += piece) {
      const std::span<double> values(buffer, std::min(piece, end - begin));
      recording.read(begin, values);
      visit(begin, std::span<const double>(values));
    }
  });
}

}  // namespace onepath
