// The witness estimator's tables and sets, for all blocks at once: one block to a lane.
//
// With C the counts of pairs of cells, r and s their row and column sums, and w their total, the
// excess is C − r sᵀ / w. Lane b + 1 holds the excess of all blocks but b, on which it chooses its
// set, and block b's share of the whole excess, on which it measures it. Lane 0 holds the whole
// excess twice.
#include "kernels/entries.hpp"
#include "kernels/rows.hpp"

namespace onepath::kernels::ONEPATH_ISA {
namespace {

using V = Vector<float>;
using Counts = Vector<std::uint32_t>;
constexpr int n = lanes<float>;

/// The parts of one group's memory.
struct Group {
  explicit Group(WitnessTables tables) : cells(tables.cells), first_lane(tables.group * n) {
    const Index area = cells * cells, own = 2 * area + 2 * witness_rank * cells;
    training = static_cast<V*>(tables.memory) + tables.group * own;
    test = training + area;
    left = test + area;
    right = left + witness_rank * cells;
    work = static_cast<V*>(tables.memory) + tables.groups * own;
  }

  Index cells;
  int first_lane;
  V *training, *test;
  V *left, *right;  ///< training ≈ Σ_k left[k] right[k]ᵀ
  V* work;
};

/// Sums `test` where the score is positive. scores(i, sink) calls sink(j, score) for row i.
template <class Scores>
ONEPATH_INLINE void measure(const Group& g, WitnessValues out, Scores scores) {
  double* const values = out.values + g.first_lane;
  for (int k = 0; k < n; ++k) values[k] = 0;
  for (Index i = 0, cells = g.cells; i < cells; ++i) {
    const V* const test = g.test + i * cells;
    std::uint8_t* const set = out.set + i * cells;
    V sum = {}, other_sum = {};  // taken in turn, so that one addition need not wait for the last
    scores(i, [&](Index j, V score) ONEPATH_INLINE_LAMBDA {
      const V next = score > 0 ? sum + test[j] : sum;
      sum = other_sum;
      other_sum = next;
      set[j] = score[0] > 0;
    });
    add_lanes(values, sum + other_sum);
  }
}

template <class Score>
ONEPATH_INLINE void measure_each(const Group& g, WitnessValues out, Score score) {
  measure(g, out, [&](Index i, auto sink) {
    for (Index j = 0; j < g.cells; ++j) sink(j, score(i, j));
  });
}

constexpr int tile = 8;

/// Calls sink(c, Σ_k bands(row, k) · source[k · stride + c]) for c < width. Reads whole tiles.
template <class Sink>
ONEPATH_INLINE void combine(Bands bands, Index row, const V* source, Index stride, Index width,
                            Sink sink) {
  const float* const weights = bands.weights + bands.offsets[row];
  const int count = bands.offsets[row + 1] - bands.offsets[row];
  source += bands.firsts[row] * stride;
  for (Index c = 0; c < width; c += tile) {
    V sums[tile] = {};
    for (int k = 0; k < count; ++k) {
#pragma GCC unroll 8
      for (int i = 0; i < tile; ++i) sums[i] += weights[k] * source[k * stride + c + i];
    }
#pragma GCC unroll 8
    for (int i = 0; i < tile; ++i) {
      if (c + i < width) sink(c + i, sums[i]);
    }
  }
}

ONEPATH_INLINE V inner(const V* a, const V* b, Index count) {
  V sum = {};
  for (Index i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

/// Gram and Schmidt, on `witness_rank` vectors of this length.
void orthonormalise(V* vectors, Index length) {
  for (int k = 0; k < witness_rank; ++k) {
    V* const vector = vectors + k * length;
    const V before = inner(vector, vector, length);
    for (const V* earlier = vectors; earlier < vector; earlier += length) {
      const V overlap = inner(earlier, vector, length);
      for (Index i = 0; i < length; ++i) vector[i] -= overlap * earlier[i];
    }
    V norm = inner(vector, vector, length);
    const auto independent = norm > before * 1e-8f + 1e-25f;
    for (int lane = 0; lane < n; ++lane) norm[lane] = __builtin_sqrtf(norm[lane]);
    const V gain = independent ? 1 / norm : 0;
    for (Index i = 0; i < length; ++i) vector[i] *= gain;
  }
}

/// target[k] = D T D source[k], where D = diag(scale) and T is the training table or its transpose.
void multiply(const Group& g, bool transposed, const V* scale, const V* source, V* target) {
  const Index cells = g.cells;
  V* const scaled = g.work + cells;
  for (Index i = 0; i < cells; ++i) {
    for (int k = 0; k < witness_rank; ++k)
      scaled[i * witness_rank + k] = source[k * cells + i] * scale[i];
  }
  const Index along = transposed ? cells : 1, across = transposed ? 1 : cells;
  for (Index i = 0; i < cells; ++i) {
    V sums[witness_rank] = {};
    for (Index j = 0; j < cells; ++j) {
      const V entry = g.training[i * across + j * along];
#pragma GCC unroll 8
      for (int k = 0; k < witness_rank; ++k) sums[k] += entry * scaled[j * witness_rank + k];
    }
    for (int k = 0; k < witness_rank; ++k) target[k * cells + i] = sums[k] * scale[i];
  }
}

}  // namespace

void witness_build(WitnessTables tables, const std::uint32_t* counts, Index stride,
                   const float* repeats) {
  const Group g(tables);
  const Index cells = g.cells, side = cells + 1;
  const auto as_float = [](Counts values) { return __builtin_convertvector(values, V); };
  Counts* const own = reinterpret_cast<Counts*>(g.work);
  Counts* const own_columns = own + side + max_lanes;
  V* const columns = reinterpret_cast<V*>(own_columns + cells);
  V* const all_columns = columns + cells;
  V* const other_columns = all_columns + cells;

  // The lanes of the total, as opposed to a block, leave nothing out of their training table.
  Counts left_out;
  for (int k = 0; k < n; ++k) left_out[k] = g.first_lane + k == 0 ? 0 : ~0u;
  const auto row_of = [&](Index i) {
    transpose(counts + g.first_lane * stride + i * side, stride, cells, own);
  };
  std::uint32_t* const whole_columns = reinterpret_cast<std::uint32_t*>(other_columns + cells);
  for (Index j = 0; j < cells; ++j) own_columns[j] = Counts{}, whole_columns[j] = 0;
  for (Index i = 0; i < cells; ++i) {
    row_of(i);
    for (Index j = 0; j < cells; ++j) own_columns[j] += own[j];
    for (Index j = 0; j < cells; ++j) whole_columns[j] += counts[i * side + j];
  }
  Counts own_total = {}, total = {};
  for (Index j = 0; j < cells; ++j) own_total += own_columns[j], total += whole_columns[j];
  const V share = as_float(own_total) / as_float(total);
  const V others = larger(as_float(total - (own_total & left_out)), broadcast(1.f));
  for (Index j = 0; j < cells; ++j) {
    columns[j] = as_float(own_columns[j]) / as_float(total);
    all_columns[j] = static_cast<float>(whole_columns[j]) / as_float(total);
    // A training table needs its own marginals: those of the whole would leak its test block.
    other_columns[j] = as_float(whole_columns[j] - (own_columns[j] & left_out)) / others;
  }

  for (Index i = 0; i < cells; ++i) {
    row_of(i);
    const std::uint32_t* const whole = counts + i * side;
    Counts own_row = {};
    std::uint32_t whole_row = 0;
    for (Index j = 0; j < cells; ++j) own_row += own[j];
    for (Index j = 0; j < cells; ++j) whole_row += whole[j];
    const V all_row = broadcast(static_cast<float>(whole_row));
    const V surplus = as_float(own_row) - share * all_row;
    const V other_row = as_float(whole_row - (own_row & left_out));
    V* const training = g.training + i * cells;
    V* const test = g.test + i * cells;
    for (Index j = 0; j < cells; ++j) {
      training[j] = as_float(whole[j] - (own[j] & left_out)) - other_row * other_columns[j];
      test[j] = as_float(own[j]) - surplus * all_columns[j] - all_row * columns[j];
    }
    const V equal = load(repeats + i * max_lanes + g.first_lane);
    training[i] -= repeats[i * max_lanes] - (left_out != 0 ? equal : 0);
    test[i] -= equal;
  }
}

void witness_blurred(WitnessTables tables, Bands project, Bands expand, WitnessValues out) {
  const Group g(tables);
  const Index cells = g.cells;
  // Eight bumps at a time: down the columns onto them, and along their rows there and back.
  V *const down = g.work, *const both = down + cells * tile, *const blurred = both + cells * tile;
  for (Index first = 0; first < project.rows; first += tile) {
    const Index count = smaller<Index>(tile, project.rows - first);
    for (Index i = 0; count < tile && i < cells * tile; ++i) down[i] = V{};
    for (Index r = 0; r < count; ++r) {
      combine(project, first + r, g.training, cells, cells,
              [=](Index j, V sum) { down[j * tile + r] = sum; });
    }
    for (Index p = 0; p < project.rows; ++p) {
      combine(project, p, down, tile, tile, [=](Index r, V sum) { both[p * tile + r] = sum; });
    }
    for (Index j = 0; j < cells; ++j) {
      combine(expand, j, both, tile, count,
              [=](Index r, V sum) { blurred[(first + r) * cells + j] = sum; });
    }
  }
  measure(g, out, [&](Index i, auto sink) ONEPATH_INLINE_LAMBDA {
    combine(expand, i, blurred, cells, cells, sink);
  });
}

// Orthogonal iteration for the leading singular vectors of the excess over √(mass_i mass_j).
void witness_factorise(WitnessTables tables, const double* mass) {
  constexpr int iterations = 3;
  const Group g(tables);
  const Index cells = g.cells;
  V* const scale = g.work;
  for (Index i = 0; i < cells; ++i)
    scale[i] = broadcast(static_cast<float>(1 / __builtin_sqrt(mass[i])));
  std::uint32_t state = 1;
  for (Index i = 0; i < witness_rank * cells; ++i) {
    state = state * 1664525 + 1013904223;
    g.right[i] = broadcast(static_cast<float>(state >> 8) * 0x1p-24f - 0.5f);
  }
  for (int iteration = 0; iteration < iterations; ++iteration) {
    orthonormalise(g.right, cells);
    multiply(g, false, scale, g.right, g.left);
    orthonormalise(g.left, cells);
    multiply(g, true, scale, g.left, g.right);
  }
  for (Index i = 0; i < witness_rank * cells; ++i) {
    g.left[i] /= scale[i % cells];
    g.right[i] /= scale[i % cells];
  }
}

void witness_low_rank(WitnessTables tables, int rank, WitnessValues out) {
  const Group g(tables);
  const Index cells = g.cells;
  measure(g, out, [&](Index i, auto sink) {
    V weights[witness_rank];
    for (int k = 0; k < rank; ++k) weights[k] = g.left[k * cells + i];
    for (Index j = 0; j < cells; ++j) {
      V score = {};
      for (int k = 0; k < rank; ++k) score += weights[k] * g.right[k * cells + j];
      sink(j, score);
    }
  });
}

void witness_plain(WitnessTables tables, WitnessValues out) {
  const Group g(tables);
  measure_each(g, out, [&](Index i, Index j) { return g.training[i * g.cells + j]; });
}

void witness_diagonal(WitnessTables tables, WitnessValues out) {
  const Group g(tables);
  V trace = {};
  for (Index i = 0; i < g.cells; ++i) trace += g.training[i * (g.cells + 1)];
  measure_each(g, out, [&](Index i, Index j) { return i == j ? trace : -trace; });
}

void witness_given(WitnessTables tables, WitnessValues out) {
  const Group g(tables);
  measure_each(g, out,
               [&](Index i, Index j) { return broadcast<float>(out.set[i * g.cells + j]); });
}

}  // namespace onepath::kernels::ONEPATH_ISA
