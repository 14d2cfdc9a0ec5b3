// The row layout: lane k of vector r holds sample r of segment k.
//
// A serial recursion then advances every segment with one instruction, and a correlation needs
// only aligned loads.
#pragma once

#include "kernels/simd.hpp"

namespace onepath::kernels::ONEPATH_ISA {

/// Float sums over more rows than this are continued in double.
inline constexpr Index rows_per_sum = 128;

/// rows[r · pitch][k] = samples[k · stride + r] for r < count, rounded up to whole tiles.
template <Index pitch = 1, class Real>
void transpose(const Real* samples, Index stride, Index count, Vector<Real>* rows) {
  constexpr int n = lanes<Real>;
  for (Index r = 0; r < count; r += n) {
    Vector<Real> tile[n], next[n];
#pragma GCC unroll 16
    for (int k = 0; k < n; ++k) tile[k] = load(samples + k * stride + r);
#pragma GCC unroll 4
    for (int stage = 1; stage < n; stage *= 2) {  // log₂ n perfect shuffles transpose a square
#pragma GCC unroll 8
      for (int k = 0; k < n / 2; ++k) {
        next[2 * k] = interleave<0>(tile[k], tile[k + n / 2]);
        next[2 * k + 1] = interleave<n / 2>(tile[k], tile[k + n / 2]);
      }
#pragma GCC unroll 16
      for (int k = 0; k < n; ++k) tile[k] = next[k];
    }
#pragma GCC unroll 16
    for (int k = 0; k < n; ++k) rows[(r + k) * pitch] = tile[k];
  }
}

template <int width, class Tap, class V, class Sink>
ONEPATH_INLINE void correlate_tile(const Tap* taps, Index tap_count, const V* series, Index first,
                                   Index count, Sink& sink) {
  V sums[width] = {};
  series += first;
  Index j = 0;
  for (; j + 2 <= tap_count; j += 2) {  // two taps share all but one of their loads
#pragma GCC unroll 16
    for (int i = 0; i < width; ++i) {
      sums[i] += taps[j] * series[j + i];
      sums[i] += taps[j + 1] * series[j + i + 1];
    }
  }
  if (j < tap_count) {
#pragma GCC unroll 16
    for (int i = 0; i < width; ++i) sums[i] += taps[j] * series[j + i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < width; ++i) {
    if (first + i < count) sink(first + i, sums[i]);
  }
}

/// Calls sink(i, Σ_j taps[j] · series[i + j]) for i < count. A tap is a scalar or a vector.
/// Reads up to three rows of `series` past the last that it needs.
template <class Tap, class V, class Sink>
ONEPATH_INLINE void correlate(const Tap* taps, Index tap_count, const V* series, Index count,
                              Sink sink) {
  Index i = 0;
  for (; i + 4 < count; i += 8) correlate_tile<8>(taps, tap_count, series, i, count, sink);
  if (i < count) correlate_tile<4>(taps, tap_count, series, i, count, sink);
}

/// The same with only the taps whose indices are listed. Reads up to seven rows further.
template <class V, class Sink>
ONEPATH_INLINE void correlate_some(const V* taps, const int* indices, int tap_count,
                                   const V* series, Index count, Sink sink) {
  for (Index first = 0; first < count && tap_count > 0; first += 8) {
    V sums[8] = {};
    for (const int* j = indices; j < indices + tap_count; ++j) {
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) sums[i] += taps[*j] * series[first + *j + i];
    }
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      if (first + i < count) sink(first + i, sums[i]);
    }
  }
}

}  // namespace onepath::kernels::ONEPATH_ISA
