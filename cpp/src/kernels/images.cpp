// Filters over images, and sums over the windows of their copies.
#include "kernels/entries.hpp"
#include "kernels/simd.hpp"
#include "kernels/weight.hpp"

namespace onepath::kernels::ONEPATH_ISA {
namespace {

using V = Vector<float>;
constexpr int n = lanes<float>;
/// A block of outputs is one vector wide and this tall, so that each load serves several taps.
constexpr int block_rows = vector_bytes == 64 ? filter_rows : filter_rows / 2;
constexpr int taps_at_once = 4;

/// out[r] += Σ taps[i][j] · source[r + i][j]
void add_correlation(const ImageFilter& job, const float* source, const float* taps, V* out) {
  V sums[block_rows];
#pragma GCC unroll 16
  for (int r = 0; r < block_rows; ++r) sums[r] = out[r];
  const Index pitch = job.pitch, columns = job.tap_columns;
  const auto add_rows = [&]<int count>() ONEPATH_INLINE_LAMBDA {
    for (Index j = 0; j < columns; ++j) {
      const float* pixels = source + j;
      V weights[count];
#pragma GCC unroll 4
      for (int i = 0; i < count; ++i) weights[i] = broadcast(taps[i * columns + j]);
#pragma GCC unroll 20
      for (int row = 0; row < block_rows + count - 1; ++row, pixels += pitch) {
        const V values = load(pixels);
#pragma GCC unroll 4
        for (int i = 0; i < count; ++i) {
          if (row - i >= 0 && row - i < block_rows) sums[row - i] += weights[i] * values;
        }
      }
    }
    source += count * pitch;
    taps += count * columns;
  };
  Index left = job.tap_rows;
  for (; left > taps_at_once + 1 || left == taps_at_once; left -= taps_at_once) {
    add_rows.operator()<taps_at_once>();
  }
  if (left % 2 == 1 && left >= 3) add_rows.operator()<3>(), left -= 3;
  if (left == 2) add_rows.operator()<2>();
  if (left == 1) add_rows.operator()<1>();
#pragma GCC unroll 16
  for (int r = 0; r < block_rows; ++r) out[r] = sums[r];
}

/// log₂ of the mean of 2^value, over values that lie `block_rows` apart.
ONEPATH_INLINE V log_mean_exp(const V* values, Index count) {
  V peak = values[0], total = {};
  for (Index k = 1; k < count; ++k) peak = larger(peak, values[k * block_rows]);
  for (Index k = 0; k < count; ++k) total += small_power(values[k * block_rows] - peak);
  return peak - 1.44269504f * minus_log(total / static_cast<float>(count));
}

/// Calls visit(offset in the plane, place in the window) for each vector of a window.
template <class Visit>
ONEPATH_INLINE void for_each_vector(Window window, Index pitch, Visit visit) {
  for (Index c = 0; c < window.columns; c += n) {
    for (Index r = 0; r < window.rows; ++r)
      visit(r * pitch + c, window.values + r * window.pitch + c);
  }
}

}  // namespace

void image_filter(const ImageFilter& job) {
  V* const outputs = static_cast<V*>(job.workspace);
  const Index area = job.tap_rows * job.tap_columns;
  for (Index top = 0; top < job.rows; top += block_rows) {
    for (Index first = top * job.pitch; first < top * job.pitch + job.columns; first += n) {
      const bool whole =
          !job.presence || all_ones(job.presence + first, job.pitch, block_rows + job.tap_rows - 1,
                                    n + job.tap_columns - 1);
      for (Index k = 0; k < job.filters; ++k) {
        V* const out = outputs + k * block_rows;
        const float bias =
            (whole ? job.biases[k] : 0) + (job.log2_weights ? job.log2_weights[k] : 0);
        for (int r = 0; r < block_rows; ++r) out[r] = broadcast(bias);
        add_correlation(job, job.source + first, job.taps + k * area, out);
        if (!whole) add_correlation(job, job.presence + first, job.presence_taps + k * area, out);
      }
      for (int r = 0; r < block_rows; ++r) {
        store(job.out + first + r * job.pitch,
              job.filters == 1 ? outputs[r] : log_mean_exp(outputs + r, job.filters));
      }
    }
  }
}

void image_fill_missing(float* residual, float* innovations, float* observed, Index count) {
  for (Index t = 0; t < count; t += n) {
    const V plain = load(residual + t), whitened = load(innovations + t);
    store(residual + t, plain == plain ? plain : 0);
    store(innovations + t, whitened == whitened ? whitened : 0);
    store(observed + t, whitened == whitened ? broadcast(1.f) : 0);
  }
}

void image_variant_weights(const float* innovations, const float* observed, Index pitch,
                           const Variants& variants, float* weights) {
  V peak = broadcast(-__builtin_inff());
  for (Index k = 0; k < variants.count; k += n) {
    V matches = {}, energies = {};
    const float* taps = variants.taps + k;
    for (Index r = 0; r < variants.rows; ++r) {
      for (Index t = r * pitch; t < r * pitch + variants.columns; ++t, taps += variants.pitch) {
        const V tap = load(taps);
        matches += innovations[t] * tap;
        energies += observed[t] * tap * tap;
      }
    }
    const auto exists =
        lane_indices<std::int32_t>() < static_cast<std::int32_t>(variants.count - k);
    const V bits = 1.44269504f * (matches - energies / 2) + load(variants.log2_weights + k);
    const V scores = exists ? bits : -__builtin_inff();
    store(weights + k, scores);
    peak = larger(peak, scores);
  }
  const float highest = fold_lanes(peak, [](auto a, auto b) { return larger(a, b); });
  for (Index k = 0; k < variants.count; k += n)
    store(weights + k, small_power(load(weights + k) - highest));
}

void image_subtract(float* plane, Index pitch, Window window) {
  for_each_vector(window, pitch, [&](Index t, const float* values) ONEPATH_INLINE_LAMBDA {
    store(plane + t, load(plane + t) - load(values));
  });
}

void image_gather(const float* plane, const float* observed, Index pitch, Window window) {
  for_each_vector(window, pitch, [&](Index t, float* sums) ONEPATH_INLINE_LAMBDA {
    store(sums, load(sums) + load(plane + t) * load(observed + t));
  });
}

ImageTotals image_products(const float* innovations, const float* observed, const float* residual,
                           Index count, const Index* offsets, Index offset_count, double* lagged) {
  constexpr Index chunk = 128;  // vectors; float sums are continued in double
  constexpr int lags_at_once = 7;
  ImageTotals totals{};
  for (Index begin = 0; begin < count; begin += chunk * n) {
    const Index vectors = smaller(chunk, (count - begin) / n);
    V kept[chunk], present = {}, plain = {}, power = {}, energy = {};
    for (Index v = 0, t = begin; v < vectors; ++v, t += n) {
      kept[v] = load(innovations + t) * load(observed + t);
      present += load(observed + t);
      const V left = load(residual + t) * load(observed + t);
      plain += left;
      power += left * left;
      energy += kept[v] * kept[v];
    }
    totals = {totals.observed + total_of(present), totals.residual + total_of(plain),
              totals.power + total_of(power), totals.energy + total_of(energy)};
    for (Index i = 0; i < offset_count; i += lags_at_once) {
      with_constant<lags_at_once>(offset_count - i, [&]<int lags>() {
        V sums[lags] = {};
        for (Index v = 0; v < vectors; ++v) {
#pragma GCC unroll 8
          for (int k = 0; k < lags; ++k)
            sums[k] += kept[v] * load(residual + begin + v * n + offsets[i + k]);
        }
        for (int k = 0; k < lags; ++k) lagged[i + k] += total_of(sums[k]);
      });
    }
  }
  return totals;
}

}  // namespace onepath::kernels::ONEPATH_ISA
