// Sums of products of the coordinates of patches. Each lane holds another patch, so a tensor's
// symmetry costs no padding.
#include "kernels/entries.hpp"
#include "kernels/rows.hpp"

namespace onepath::kernels::ONEPATH_ISA {
namespace {

using V = Vector<double>;
constexpr int n = lanes<double>;
/// The spare vector keeps the rows out of each other's cache sets.
constexpr Index pitch = patch_vectors + 1;
/// A tile's sums and one vector of each of its rows fill the registers.
constexpr int tile_rows = vector_bytes == 64 ? 5 : 3, tile_columns = vector_bytes == 64 ? 5 : 4;

/// Leaves the sum of the lanes of vector i in lane i mod n of vector i / n.
template <int count, int width = n>
ONEPATH_INLINE void sum_each(V* vectors) {
  if constexpr (width > 1) {
#pragma GCC unroll 16
    for (int i = 0; i < count; i += 2) {
      const V a = vectors[i], b = vectors[smaller(i + 1, count - 1)];
      vectors[i / 2] = alternate<0>(a, b) + alternate<1>(a, b);
    }
    sum_each<(count + 1) / 2, width / 2>(vectors);
  }
}

/// Entry (i, k) of a matrix lies at i · down + k · across.
struct Target {
  double* entries;
  Index down, across;

  Target from(Index i, Index k) const { return {entries + i * down + k * across, down, across}; }
};

/// out(i, k) += ⟨row i of a, row k of b⟩. With a `factor`, a is first multiplied by it, and those
/// products are left in `scaled` for the tiles that follow.
template <int rows, int columns, bool scaling>
void add_tile(const V* a, const V* b, Index vectors, const V* factor, V* scaled, Target out,
              Upcoming& upcoming) {
  V sums[rows * columns] = {};
  Upcoming ahead = upcoming;
  Index t = 0;
  do {
    V left[rows];
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) left[i] = a[i * pitch + t];
    if constexpr (scaling) {
      const V common = factor[t];
#pragma GCC unroll 8
      for (int i = 0; i < rows; ++i) scaled[i * pitch + t] = left[i] *= common;
      fetch_line(ahead);
    }
#pragma GCC unroll 8
    for (int k = 0; k < columns; ++k) {
#pragma GCC unroll 8
      for (int i = 0; i < rows; ++i) sums[i * columns + k] += left[i] * b[k * pitch + t];
    }
  } while (++t < vectors);
  upcoming = ahead;
  sum_each<rows * columns>(sums);
#pragma GCC unroll 32
  for (int i = 0; i < rows * columns; ++i) {
    *out.from(i / columns, i % columns).entries += sums[i / n][i % n];
  }
}

/// The first of as few and as even parts of `count` as are at most `most` long.
ONEPATH_INLINE Index first_part(Index count, int most) {
  return count > 2 * most ? most : count > most ? (count + 1) / 2 : count;
}

/// out(i, k) += Σ a[i] · factor · b[k] over the block's patches. The factor may be null.
void add_products(PatchBlock block, const V* a, Index rows, const V* factor, const V* b,
                  Index columns, Target out, Upcoming& upcoming) {
  V* const scaled = static_cast<V*>(block.memory) + (block.dimension + 1) * pitch;
  for (Index i = 0; i < rows;) {
    with_constant<tile_rows>(first_part(rows - i, tile_rows), [&]<int height>() {
      Index k = 0;
      while (k < columns) {
        with_constant<tile_columns>(first_part(columns - k, tile_columns), [&]<int width>() {
          const auto add =
              factor && k == 0 ? add_tile<height, width, true> : add_tile<height, width, false>;
          add(factor && k > 0 ? scaled : a + i * pitch, b + k * pitch, block.vectors, factor,
              scaled, out.from(i, k), upcoming);
          k += width;
        });
      }
      i += height;
    });
  }
}

}  // namespace

int patches_place(PatchBlock block, Index vector, const double* samples, bool any_missing) {
  V* const x = static_cast<V*>(block.memory) + vector;
  transpose<pitch>(samples, block.dimension, block.dimension, x);
  if (!any_missing) return n;
  Vector<std::int64_t> whole = broadcast<std::int64_t>(-1);
  for (Index i = 0; i < block.dimension; ++i) whole &= x[i * pitch] == x[i * pitch];
  for (Index i = 0; i < block.dimension; ++i) x[i * pitch] = whole ? x[i * pitch] : 0;
  return static_cast<int>(-total_of(whole));
}

void patches_first(PatchBlock block, double* sums) {
  const V* const x = static_cast<V*>(block.memory);
  V* const ones = static_cast<V*>(block.memory) + block.dimension * pitch;
  for (Index t = 0; t < block.vectors; ++t) ones[t] = broadcast(1.0);
  Upcoming nothing{};
  add_products(block, ones, 1, nullptr, x, block.dimension, {sums, 0, 1}, nothing);
}

void patches_second(PatchBlock block, double* sums) {
  const V* const x = static_cast<V*>(block.memory);
  const Index d = block.dimension;
  Upcoming nothing{};
  for (Index i = 0; i < d; i += tile_rows) {
    add_products(block, x + i * pitch, smaller<Index>(tile_rows, d - i), nullptr, x + i * pitch,
                 d - i, {sums + i * d + i, d, 1}, nothing);
  }
}

void patches_third(PatchBlock block, Index begin, Index end, Upcoming upcoming, double* sums) {
  const V* const x = static_cast<V*>(block.memory);
  for (Index j = begin; j < end; ++j) {
    const V* const middle = x + j * pitch;
    const Index before = j + 1, after = block.dimension - j;
    // The shorter side takes the extra multiplication.
    if (before <= after) {
      add_products(block, x, before, middle, middle, after, {sums, after, 1}, upcoming);
    } else {
      add_products(block, middle, after, middle, x, before, {sums, 1, after}, upcoming);
    }
    sums += before * after;
  }
}

}  // namespace onepath::kernels::ONEPATH_ISA
