// Codes of samples, and counts of their pairs.
#include "kernels/entries.hpp"
#include "kernels/simd.hpp"

namespace onepath::kernels::ONEPATH_ISA {
namespace {

constexpr Index piece = 2000, streams = 8;

/// Counts index(t) for each t. Indices are formed with vectors, a piece at a time.
template <class IndexOf>
ONEPATH_INLINE void tally(Index count, std::uint32_t* counts, IndexOf index) {
  std::uint32_t indices[piece];
  for (Index begin = 0; begin < count; begin += piece) {
    const Index length = smaller(piece, count - begin);
    for (Index t = 0; t < length; ++t) indices[t] = index(begin + t);
    // Neighbours in time often fall on one entry, so take turns among distant stretches.
    const Index stretch = length / streams;
    for (Index t = 0; t < stretch; ++t) {
#pragma GCC unroll 8
      for (Index s = 0; s < streams; ++s) ++counts[indices[s * stretch + t]];
    }
    for (Index t = streams * stretch; t < length; ++t) ++counts[indices[t]];
  }
}

}  // namespace

bool whole_steps(const double* values, Index count, double lowest, std::uint32_t missing,
                 std::uint32_t* codes) {
  std::int64_t fractional = 0;
  for (Index t = 0; t < count; ++t) {
    const double steps = smaller(values[t] - lowest, static_cast<double>(missing));
    const auto code = static_cast<std::int32_t>(steps);
    fractional |= (code + lowest != values[t]) & (values[t] == values[t]);
    codes[t] = code;
  }
  return fractional == 0;
}

void count_pairs(const std::uint32_t* first, const std::uint32_t* second, Index count,
                 std::uint32_t side, std::uint32_t* counts) {
  const auto entry = [=](Index t) { return first[t] * side + second[t]; };
  // Increments of one entry wait for each other. A small table is therefore counted in its square,
  // with two distant pairs to an increment.
  constexpr std::uint32_t most_squared = 81;
  const std::uint32_t entries = side * side;
  if (entries > most_squared || count < 8 * entries * entries) return tally(count, counts, entry);
  std::uint32_t square[most_squared * most_squared];
  for (std::uint32_t i = 0; i < entries * entries; ++i) square[i] = 0;
  const Index half = count / 2;
  tally(half, square, [=](Index t) { return entry(t) * entries + entry(t + half); });
  for (std::uint32_t i = 0; i < entries; ++i) {
    for (std::uint32_t j = 0; j < entries; ++j)
      counts[i] += square[i * entries + j] + square[j * entries + i];
  }
  if (count % 2) ++counts[entry(count - 1)];
}

void count_equal(const std::uint64_t* identities, Index lag, const std::uint32_t* codes,
                 Index count, std::uint32_t* counts) {
  constexpr Index stretch = 32;  // at most lags, most stretches hold no equal pair
  for (Index begin = 0; begin < count; begin += stretch) {
    const Index end = smaller(begin + stretch, count);
    std::uint64_t found = 0;
    for (Index t = begin; t < end; ++t) found |= identities[t] == identities[t + lag];
    if (found == 0) continue;
    for (Index t = begin; t < end; ++t) counts[codes[t]] += identities[t] == identities[t + lag];
  }
}

}  // namespace onepath::kernels::ONEPATH_ISA
