// As many multiply-adds on doubles as one core can issue. Returns how many it did.
extern "C" double fma_peak() {
  typedef double Vector __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));
  constexpr int chains = 12, steps = 1 << 22;
  volatile double unknown = 0.5;
  const Vector factor = unknown - Vector{};
  Vector sums[chains];
  for (Vector& sum : sums) sum = unknown - Vector{};
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  for (const Vector& sum : sums) {
    for (unsigned k = 0; k < sizeof(Vector) / sizeof(double); ++k) unknown = unknown + sum[k];
  }
  return 1.0 * chains * steps * sizeof(Vector) / sizeof(double);
}
