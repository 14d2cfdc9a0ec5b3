// Extents and places in two dimensions. A trace is an image of one row.
#pragma once

#include <compare>
#include <cstdint>

namespace onepath {

struct Shape {
  std::int64_t rows = 1;
  std::int64_t columns = 1;

  constexpr std::int64_t area() const { return rows * columns; }
  friend constexpr bool operator==(const Shape&, const Shape&) = default;
};

/// A pixel, or the displacement between two. A copy's anchor is the site of its first pixel.
struct Site {
  std::int64_t row = 0;
  std::int64_t column = 0;

  friend constexpr auto operator<=>(const Site&, const Site&) = default;
};

}  // namespace onepath
