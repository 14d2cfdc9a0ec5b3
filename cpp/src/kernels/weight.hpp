// Positive numbers with an exponent as wide as an integer.
//
// Weights of arrangements are products of exp(score) with scores in the thousands. Keeping the
// exponent apart gives the range of logarithms without their cost or their cancellation.
#pragma once

#include <utility>

#include "kernels/simd.hpp"

namespace onepath::kernels::ONEPATH_ISA {

/// mantissa · 2^exponent in each lane. The mantissa is at least ½, and may grow by addition.
template <class Real>
struct Weight {
  using V = Vector<Real>;
  using Int = Integer<Real>;
  using Ints = Vector<Int>;

  static constexpr bool single = sizeof(Real) == 4;
  static constexpr int fraction_bits = single ? 23 : 52;
  static constexpr Int exponent_bias = single ? 127 : 1023;
  /// Ratios are not taken below 2^−negligible, so no product of two is a slow denormal.
  static constexpr Int negligible = single ? 44 : 120;

  V mantissa;
  Ints exponent;

  static ONEPATH_INLINE Weight one() { return {broadcast(Real{1}), Ints{}}; }

  /// Smaller than any weight that arises, and safe to multiply by a few of them.
  static ONEPATH_INLINE Weight zero() {
    return {broadcast(Real{1}), broadcast<Int>(-(Int{1} << (8 * sizeof(Int) - 4)))};
  }

  /// 2^power, for |power| < 2^(fraction_bits − 1).
  static ONEPATH_INLINE Weight exp2(V power) {
    // Adding 1.5 · 2^fraction_bits rounds to an integer and leaves it in the low bits.
    const V shifter = broadcast(Real{1.5} * static_cast<Real>(Int{1} << fraction_bits));
    const V rounded = power + shifter;
    const V rest = power - (rounded - shifter);
    constexpr int degree = single ? 7 : 12;  // Taylor's remainder at ½: 5e-9 and 2e-16
    V series = broadcast(taylor<degree>);
    [&]<int... k>(std::integer_sequence<int, k...>) {
      ((series = series * rest + taylor<degree - 1 - k>), ...);
    }(std::make_integer_sequence<int, degree>{});
    return {series, bit_cast<Ints>(rounded) - bit_cast<Ints>(shifter)};
  }

  /// The value divided by 2^reference, as a plain number. The exponents must not differ upward
  /// by more than a Real can hold.
  ONEPATH_INLINE V over(Ints reference) const {
    const Ints shift = larger(exponent - reference, broadcast<Int>(-negligible));
    return bit_cast<V>(bit_cast<Ints>(mantissa) + (shift << fraction_bits));
  }

  /// The same value with a mantissa in [1, 2).
  ONEPATH_INLINE Weight normalised() const {
    const Ints bits = bit_cast<Ints>(mantissa);
    const Ints fraction = bits & ((Int{1} << fraction_bits) - 1);
    const auto biased = bit_cast<Vector<std::make_unsigned_t<Int>>>(bits) >> fraction_bits;
    return {bit_cast<V>(fraction | (exponent_bias << fraction_bits)),
            exponent + (bit_cast<Ints>(biased) - exponent_bias)};
  }

  ONEPATH_INLINE Weight reciprocal() const {
    const Weight unit = normalised();
    return {1 / unit.mantissa, -unit.exponent};
  }

  ONEPATH_INLINE Weight operator*(const Weight& other) const {
    return {mantissa * other.mantissa, exponent + other.exponent};
  }

  ONEPATH_INLINE Weight operator+(const Weight& other) const {
    const Ints common = larger(exponent, other.exponent);
    return {over(common) + other.over(common), common};
  }

  /// log₂(this / other) in one lane.
  double log2_ratio(const Weight& other, int lane) const {
    return static_cast<double>(exponent[lane] - other.exponent[lane]) +
           __builtin_log2(static_cast<double>(mantissa[lane]) / other.mantissa[lane]);
  }

 private:
  static constexpr double taylor_term(int k) {
    return k == 0 ? 1 : taylor_term(k - 1) * 0.693147180559945309417 / k;
  }
  template <int k>
  static constexpr Real taylor = static_cast<Real>(taylor_term(k));
};

/// 2^power for a power of at most 0, and zero where that is negligible.
template <class V>
ONEPATH_INLINE V small_power(V power) {
  using W = Weight<std::remove_cvref_t<decltype(power[0])>>;
  const V least = -W::negligible - V{};
  return power > least ? W::exp2(larger(power, least)).over(typename W::Ints{}) : 0;
}

/// −ln x, for a positive and normal x.
ONEPATH_INLINE Vector<float> minus_log(Vector<float> x) {
  using V = Vector<float>;
  // x = m · 2^e with m in [√½, √2), and ln m = 2 atanh((m − 1) / (m + 1)).
  constexpr std::int32_t root_half = 0x3f3504f3;
  const auto shifted = bit_cast<Vector<std::int32_t>>(x) - root_half;
  const V m = bit_cast<V>((shifted & 0x7fffff) + root_half);
  const V s = (1 - m) / (m + 1), s2 = s * s;
  const V series = (((s2 * (2.f / 9) + 2.f / 7) * s2 + 2.f / 5) * s2 + 2.f / 3) * s2 + 2;
  return s * series - __builtin_convertvector(shifted >> 23, V) * 0.69314718f;
}

}  // namespace onepath::kernels::ONEPATH_ISA
