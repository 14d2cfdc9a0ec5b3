// Sums of lagged products.
#include "kernels/entries.hpp"
#include "kernels/rows.hpp"

namespace onepath::kernels::ONEPATH_ISA {

double dot(const double* a, const double* b, Index count) {
  constexpr int n = lanes<double>, chains = 4;
  Vector<double> sums[chains] = {};
  Index i = 0;
  for (; i + chains * n <= count; i += chains * n) {
    for (int c = 0; c < chains; ++c) sums[c] += load(a + i + c * n) * load(b + i + c * n);
  }
  double total = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; i < count; ++i) total += a[i] * b[i];
  return total;
}

void triple_products(const float* samples, Index length, int lags, void* workspace, double* sums) {
  using V = Vector<float>;
  const Index rows = length + lags + overhang;
  V* const z = static_cast<V*>(workspace);
  V* const products = z + rows;
  V* const totals = products + rows;

  transpose(samples, length, length + lags + 4, z);
  for (Index r = 0; r < length + lags; ++r) z[r] = z[r] == z[r] ? z[r] : 0;
  for (int a = 0; a < lags; ++a) {
    for (int b = a; b < lags; ++b) totals[b] = V{};
    for (Index r = 0; r < length; r += rows_per_sum) {
      const Index count = smaller(rows_per_sum, length - r);
      for (Index i = 0; i < count; ++i) products[i] = z[r + i] * z[r + i + a];
      correlate(products, count, z + r + a, lags - a,
                [&](Index i, V sum) { totals[a + i] += sum; });
    }
    for (int b = a; b < lags; ++b) sums[a * lags + b] += sum_lanes(totals[b]);
  }
}

}  // namespace onepath::kernels::ONEPATH_ISA
