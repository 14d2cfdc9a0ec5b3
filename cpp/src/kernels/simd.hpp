// Vectors of the native width, through the vector extensions of GCC and Clang.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "kernels/table.hpp"

#define ONEPATH_INLINE_LAMBDA __attribute__((always_inline))
#define ONEPATH_INLINE inline ONEPATH_INLINE_LAMBDA

namespace onepath::kernels::ONEPATH_ISA {

#if defined(__AVX512F__)
inline constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
inline constexpr int vector_bytes = 32;
#else
inline constexpr int vector_bytes = 16;
#endif

template <class T>
struct VectorOf {
  typedef T type __attribute__((vector_size(vector_bytes)));
};

template <class T>
using Vector = typename VectorOf<T>::type;

template <class T>
inline constexpr int lanes = vector_bytes / sizeof(T);

/// The integer as wide as a Real. Comparing vectors of Reals gives a vector of these: 0 or −1.
template <class Real>
using Integer = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;

template <class T>
ONEPATH_INLINE Vector<T> broadcast(T value) {
  return value - Vector<T>{};
}

template <class T>
ONEPATH_INLINE Vector<T> load(const T* source) {
  Vector<T> vector;
  __builtin_memcpy(&vector, source, sizeof vector);
  return vector;
}

template <class T>
ONEPATH_INLINE void store(T* target, Vector<T> vector) {
  __builtin_memcpy(target, &vector, sizeof vector);
}

template <class To, class From>
ONEPATH_INLINE To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

/// For scalars and vectors alike. If `a` is NaN, both return `b`.
template <class T>
ONEPATH_INLINE T larger(T a, T b) {
  return a > b ? a : b;
}

template <class T>
ONEPATH_INLINE T smaller(T a, T b) {
  return a < b ? a : b;
}

template <class V>
ONEPATH_INLINE V square_root(V values) {
  for (unsigned k = 0; k < sizeof values / sizeof values[0]; ++k) {
    if constexpr (sizeof values[0] == 4) {
      values[k] = __builtin_sqrtf(values[k]);
    } else {
      values[k] = __builtin_sqrt(values[k]);
    }
  }
  return values;
}

/// The vector of `count` lanes whose lane k is lane source(k) of a followed by b.
template <int count, class V, class Source>
ONEPATH_INLINE auto shuffle(V a, V b, Source) {
  return [&]<int... k>(std::integer_sequence<int, k...>) ONEPATH_INLINE_LAMBDA {
    return __builtin_shufflevector(a, b, Source{}(k)...);
  }(std::make_integer_sequence<int, count>{});
}

template <class V>
inline constexpr int lanes_of = sizeof(V) / sizeof(V{}[0]);

/// a[offset], b[offset], a[offset + 1], b[offset + 1], …
template <int offset, class V>
ONEPATH_INLINE V interleave(V a, V b) {
  return shuffle<lanes_of<V>>(a, b, [](int k) { return offset + k / 2 + k % 2 * lanes_of<V>; });
}

/// Every second lane of a and then of b, from lane `first` on.
template <int first, class V>
ONEPATH_INLINE V alternate(V a, V b) {
  return shuffle<lanes_of<V>>(a, b, [](int k) { return first + 2 * k; });
}

template <class T>
ONEPATH_INLINE Vector<T> lane_indices() {
  return []<int... k>(std::integer_sequence<int, k...>) ONEPATH_INLINE_LAMBDA {
    return Vector<T>{k...};
  }(std::make_integer_sequence<int, lanes<T>>{});
}

/// Combines all lanes into one value, by halves.
template <class V, class Combine>
ONEPATH_INLINE auto fold_lanes(V vector, Combine combine) {
  constexpr int half = lanes_of<V> / 2;
  if constexpr (half == 1) {
    return combine(vector[0], vector[1]);
  } else {
    return fold_lanes(combine(shuffle<half>(vector, vector, [](int k) { return k; }),
                              shuffle<half>(vector, vector, [](int k) { return k + half; })),
                      combine);
  }
}

/// In the vector's own precision.
template <class V>
ONEPATH_INLINE auto total_of(V vector) {
  return fold_lanes(vector, [](auto a, auto b) { return a + b; });
}

/// Calls body<n>() with n = `value`, brought within 1 … most.
template <int most, class Body>
ONEPATH_INLINE void with_constant(Index value, Body body) {
  if constexpr (most > 1) {
    if (value < most) return with_constant<most - 1>(value, body);
  }
  body.template operator()<most>();
}

ONEPATH_INLINE void fetch_line(Upcoming& upcoming) {
  constexpr Index line = 64;
  if (upcoming.bytes < line) return;
  __builtin_prefetch(upcoming.next, 0, 2);
  upcoming = {upcoming.next + line, upcoming.bytes - line};
}

template <class Mask>
ONEPATH_INLINE bool any(Mask mask) {
  std::uint64_t words[sizeof mask / 8];
  __builtin_memcpy(words, &mask, sizeof mask);
  std::uint64_t merged = 0;
  for (const std::uint64_t word : words) merged |= word;
  return merged != 0;
}

/// Whether a rectangle of zeros and ones has no zero. It may look up to a vector further right.
ONEPATH_INLINE bool all_ones(const float* first, Index pitch, Index rows, Index columns) {
  Vector<float> least = broadcast(1.f);
  for (Index c = 0; c < columns; c += lanes<float>) {
    const float* values = first + larger<Index>(smaller(c, columns - lanes<float>), 0);
    for (Index r = 0; r < rows; ++r, values += pitch) least = smaller(least, load(values));
  }
  return !any(least == 0);
}

/// totals[k] += vector[k]
template <class V>
ONEPATH_INLINE void add_lanes(double* totals, V vector) {
  for (unsigned k = 0; k < sizeof vector / sizeof vector[0]; ++k) totals[k] += vector[k];
}

template <class V>
ONEPATH_INLINE double sum_lanes(V vector) {
  double total = 0;
  for (unsigned k = 0; k < sizeof vector / sizeof vector[0]; ++k) total += vector[k];
  return total;
}

}  // namespace onepath::kernels::ONEPATH_ISA
