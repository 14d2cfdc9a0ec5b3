// Argument checks and index arithmetic shared by the drivers.
#pragma once

#include <cstdint>
#include <stdexcept>

namespace onepath {

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t divisor) {
  return (count + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t count, std::int64_t multiple) {
  return divide_up(count, multiple) * multiple;
}

}  // namespace onepath
