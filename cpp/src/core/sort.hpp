// Sorting of doubles, through integers that are in the same order.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "onepath/execution.hpp"

namespace onepath {

/// Above the key of every number.
inline constexpr std::uint64_t nan_key = ~std::uint64_t{0};

/// Keys compare as their values do, and −0 has the key of 0.
inline std::uint64_t order_key(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value + 0.0);
  return value != value ? nan_key : bits ^ (-(bits >> 63) | std::uint64_t{1} << 63);
}

/// A radix sort, which needs as much memory again.
void sort_keys(std::span<std::uint64_t> keys, const Execution& execution);

}  // namespace onepath
