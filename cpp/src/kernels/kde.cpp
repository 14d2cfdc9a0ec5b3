// Smoothing and integration of one tile of a kernel density estimate.
#include "kernels/entries.hpp"
#include "kernels/simd.hpp"

namespace onepath::kernels::ONEPATH_ISA {

double kde_excess(const std::uint32_t* const* around, const float* taps, int reach,
                  const float* rows, const float* columns) {
  using V = Vector<float>;
  constexpr int n = lanes<float>, side = kde_tile, vectors = side / n, height = 8;

  // Down the columns, for this tile and those to its left and right.
  alignas(64) float band[side][3 * side] = {};
  for (int k = 0; k < 9; ++k) {
    if (around[k] == nullptr) continue;
    for (int top = 0; top < side; top += height) {
      const int above =
          top - (k / 3 - 1) * side;  // output row `top`, counted from this tile's first
      const int first = larger(above - reach, 0), last = smaller(above + height + reach, side);
      for (int v = 0; v < vectors && first < last; ++v) {
        const int column = (k % 3 - 1) * side + v * n;
        if (column + n <= -reach || column >= side + reach) continue;
        V sums[height] = {};
        for (int source = first; source < last; ++source) {
          const V values = __builtin_convertvector(load(around[k] + source * side + v * n), V);
#pragma GCC unroll 8
          for (int i = 0; i < height; ++i) sums[i] += taps[source - above - i] * values;
        }
        for (int i = 0; i < height; ++i) {
          float* const target = &band[top + i][k % 3 * side + v * n];
          store(target, load(target) + sums[i]);
        }
      }
    }
  }

  // Along the rows.
  double total = 0;
  for (int top = 0; top < side; top += height) {
    V excess = {};
    for (int v = 0; v < vectors; ++v) {
      V sums[height] = {};
      for (int tap = -reach; tap <= reach; ++tap) {
#pragma GCC unroll 8
        for (int i = 0; i < height; ++i)
          sums[i] += taps[tap] * load(&band[top + i][side + v * n + tap]);
      }
      for (int i = 0; i < height; ++i) {
        const V product = rows[top + i] * load(columns + v * n), difference = sums[i] - product;
        excess += larger(difference, -difference) - larger(product, -product);
      }
    }
    total += sum_lanes(excess);
  }
  return total;
}

}  // namespace onepath::kernels::ONEPATH_ISA
