// Stored samples of any type to working precision.
#include "kernels/entries.hpp"
#include "kernels/simd.hpp"

namespace onepath::kernels::ONEPATH_ISA {
namespace {

struct Half {
  std::uint16_t bits;
};

template <class Stored>
ONEPATH_INLINE double widen(Stored value) {
  return static_cast<double>(value);
}

ONEPATH_INLINE double widen(Half value) {
  // Moved into a double's fields, the bits are the value over 2^1008, subnormal halves included.
  const std::uint64_t magnitude = value.bits & 0x7fffu;
  const std::uint64_t sign = static_cast<std::uint64_t>(value.bits >> 15) << 63;
  const std::uint64_t not_finite = magnitude >= 0x7c00 ? std::uint64_t{0x7ff} << 52 : 0;
  return bit_cast<double>(sign | not_finite | magnitude << 42) * 0x1p1008;
}

template <class Stored, bool swapped>
ONEPATH_INLINE double fetch(const unsigned char* address) {
  Stored value;
  __builtin_memcpy(&value, address, sizeof value);
  if constexpr (swapped && sizeof value == 2) {
    value = bit_cast<Stored>(__builtin_bswap16(bit_cast<std::uint16_t>(value)));
  } else if constexpr (swapped && sizeof value == 4) {
    value = bit_cast<Stored>(__builtin_bswap32(bit_cast<std::uint32_t>(value)));
  } else if constexpr (swapped && sizeof value == 8) {
    value = bit_cast<Stored>(__builtin_bswap64(bit_cast<std::uint64_t>(value)));
  }
  return widen(value);
}

template <class Stored, class Real>
bool convert_from(const StoredSamples& samples, double offset, double gain, Real* __restrict out) {
  const unsigned char* const data = samples.data;
  const Index count = samples.count;
  Integer<Real> any_missing = 0;
  const auto run = [&]<bool swapped>(std::bool_constant<swapped>, Index stride) {
    for (Index i = 0; i < count; ++i) {
      out[i] = static_cast<Real>((fetch<Stored, swapped>(data + i * stride) - offset) * gain);
      if constexpr (!std::is_integral_v<Stored>) any_missing |= out[i] != out[i];
    }
  };
  if (samples.byte_swapped) {
    run(std::true_type{}, samples.stride);
  } else if (samples.stride == sizeof(Stored)) {
    run(std::false_type{}, sizeof(Stored));
  } else {
    run(std::false_type{}, samples.stride);
  }

  if (const unsigned char* const valid = samples.valid) {
    const Index stride = samples.valid_stride;
    any_missing = 0;
    for (Index i = 0; i < count; ++i) {
      out[i] = valid[i * stride] ? out[i] : static_cast<Real>(__builtin_nan(""));
      any_missing |= out[i] != out[i];
    }
  }
  return any_missing != 0;
}

}  // namespace

template <class Real>
bool convert(const StoredSamples& samples, double offset, double gain, Real* out) {
  const auto from = [&]<class Stored>(Stored) {
    return convert_from<Stored>(samples, offset, gain, out);
  };
  // clang-format off
  switch (samples.type) {
    case SampleType::int8:    return from(std::int8_t{});
    case SampleType::int16:   return from(std::int16_t{});
    case SampleType::int32:   return from(std::int32_t{});
    case SampleType::int64:   return from(std::int64_t{});
    case SampleType::uint8:   return from(std::uint8_t{});
    case SampleType::uint16:  return from(std::uint16_t{});
    case SampleType::uint32:  return from(std::uint32_t{});
    case SampleType::uint64:  return from(std::uint64_t{});
    case SampleType::float16: return from(Half{});
    case SampleType::float32: return from(float{});
    case SampleType::float64: return from(double{});
  }
  // clang-format on
  __builtin_unreachable();
}

template bool convert(const StoredSamples&, double, double, float*);
template bool convert(const StoredSamples&, double, double, double*);

template <class Real>
bool subtract_rows(const WeightedRows& rows, double gain, Real* __restrict out) {
  bool any_missing = false;
  for (Index r = 0; r < rows.count; ++r) {
    const double weight = rows.weights[r] * gain, *const row = rows.values + r * rows.pitch;
    any_missing |= weight != weight;
    if (weight == 0) continue;
    for (Index i = 0; i < rows.length; ++i) out[i] = static_cast<Real>(out[i] - weight * row[i]);
  }
  return any_missing;
}

template bool subtract_rows(const WeightedRows&, double, float*);
template bool subtract_rows(const WeightedRows&, double, double*);

Extremes extremes(const double* samples, Index count) {
  constexpr int n = lanes<double>;
  Vector<double> lowest = broadcast(__builtin_inf()), highest = -lowest, sum = {};
  Vector<std::int64_t> present = {};
  const auto take = [&](Vector<double> values) {
    lowest = smaller(values, lowest);
    highest = larger(values, highest);
    sum += values == values ? values : 0;
    present -= values == values;
  };
  Index i = 0;
  for (; i + n <= count; i += n) take(load(samples + i));
  if (i < count) {
    Vector<double> rest = broadcast(__builtin_nan(""));
    for (int k = 0; i + k < count; ++k) rest[k] = samples[i + k];
    take(rest);
  }
  return {total_of(present), fold_lanes(lowest, [](auto a, auto b) { return smaller(a, b); }),
          fold_lanes(highest, [](auto a, auto b) { return larger(a, b); }), total_of(sum)};
}

}  // namespace onepath::kernels::ONEPATH_ISA
