// Sums of lagged products.
#include "kernels/entries.hpp"
#include "kernels/rows.hpp"

namespace onepath::kernels::ONEPATH_ISA {
namespace {

using V = Vector<float>;

/// Adds the run's triple sums, and returns the sum of its pairs.
template <int length>
double add_run(const LaggedTiles& job, const V* z, LagRun run, Upcoming& upcoming,
               double* triples) {
  // Four steps share their loads. Short runs take turns on two sets of sums, to hide latency.
  constexpr int steps = 4, sets = length < 6 ? 2 : 1;
  V sums[sets][length] = {}, pairs[2] = {};
  for (Index r = 0; r < job.rows; ++r, z += job.pitch) {
    for (Index c = 0; c < job.columns; c += steps) {
      fetch_line(upcoming);
#pragma GCC unroll 4
      for (int step = 0; step < steps; ++step) {
        const V product = z[c + step] * z[c + step + run.first];
        pairs[step % 2] += product;
#pragma GCC unroll 16
        for (int i = 0; i < length; ++i) {
          sums[step % sets][i] += product * z[c + run.second + step + i];
        }
      }
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < length; ++i) {
    triples[i] += total_of(sets == 1 ? sums[0][i] : sums[0][i] + sums[sets - 1][i]);
  }
  return total_of(pairs[0] + pairs[1]);
}

}  // namespace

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

void lagged_sums(const LaggedTiles& job, double* first, double* pairs, double* triples) {
  transpose(job.samples, job.stride, job.stride, static_cast<V*>(job.workspace));
  const V* const z = static_cast<V*>(job.workspace) + job.origin;
  V sum = {};
  for (const V* row = z; row < z + job.rows * job.pitch; row += job.pitch) {
    for (Index c = 0; c < job.columns; c += 4) sum += row[c] + row[c + 1] + row[c + 2] + row[c + 3];
  }
  *first += total_of(sum);
  Upcoming upcoming = job.upcoming;
  for (const LagRun* run = job.runs; run < job.runs + job.run_count; ++run) {
    with_constant<longest_run>(run->length, [&]<int length>() {
      const double pair = add_run<length>(job, z, *run, upcoming, triples);
      if (run->new_pair) *pairs++ += pair;
    });
    triples += run->length;
  }
}

}  // namespace onepath::kernels::ONEPATH_ISA
