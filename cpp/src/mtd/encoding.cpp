#include "onepath/encoding.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/checks.hpp"
#include "core/parallel.hpp"

namespace onepath {
namespace {

/// ω of every patch.
class Offsets {
 public:
  Offsets(Shape image, Shape size) : image_(image), size_(size), empty_{size.rows, size.columns} {
    require(size.rows >= 1 && size.columns >= 1, "the size must be positive");
    require(image.rows >= size.rows && image.columns >= size.columns,
            "the signal must fit in the recording");
    patches_ = {image.rows / size.rows, image.columns / size.columns};
    offsets_.assign(patches_.area(), empty_);
  }

  Shape patches() const { return patches_; }
  Site empty() const { return empty_; }

  Site at(std::int64_t row, std::int64_t column) const {
    const bool inside = row >= 0 && row < patches_.rows && column >= 0 && column < patches_.columns;
    return inside ? offsets_[row * patches_.columns + column] : empty_;
  }

  void add(Site anchor) {
    require(anchor.row >= 0 && anchor.row <= image_.rows - size_.rows && anchor.column >= 0 &&
                anchor.column <= image_.columns - size_.columns,
            "a position is out of range: every copy must lie within the recording");
    const Site patch{anchor.row / size_.rows, anchor.column / size_.columns};
    const Site offset{anchor.row % size_.rows, anchor.column % size_.columns};
    for (int down = -1; down <= 1; ++down) {
      for (int across = -1; across <= 1; ++across) {
        const Site other = at(patch.row + down, patch.column + across);
        require(
            other == empty_ || std::abs(other.row + down * size_.rows - offset.row) >= size_.rows ||
                std::abs(other.column + across * size_.columns - offset.column) >= size_.columns,
            "two positions are closer than the size, so their copies overlap");
      }
    }
    offsets_[patch.row * patches_.columns + patch.column] = offset;
  }

 private:
  Shape image_, size_, patches_;
  Site empty_;
  std::vector<Site> offsets_;
};

/// Where the signal begins, seen from half `half` of a circle of twice its size.
std::int64_t start_within(std::int64_t shift, std::int64_t half, std::int64_t size) {
  if (shift < 0 || shift >= 2 * size) shift = (shift % (2 * size) + 2 * size) % (2 * size);
  const std::int64_t start = shift - half * size;
  return start > size ? start - 2 * size : start;
}

/// Patch k is the sum over i of block `blocks[i]` of the padded signal, moved by shift(k, i).
template <std::size_t parts, class Shift>
void project(std::array<Site, parts> blocks, Shift shift, std::size_t shifts,
             std::span<const double> signal, Shape size, std::span<double> patches,
             const Execution& execution) {
  require(size.rows >= 1 && size.columns >= 1 && std::ssize(signal) == size.area(),
          "the signal must have the given size");
  require(shifts % parts == 0 && patches.size() == shifts / parts * signal.size(),
          "there must be room for one patch for each element");
  const std::int64_t count = shifts / parts, per_task = divide_up(1 << 16, size.area());
  parallel_for(divide_up(count, per_task), execution, [&](std::int64_t task, int) {
    for (std::int64_t k = task * per_task; k < std::min(count, (task + 1) * per_task); ++k) {
      double* const patch = &patches[k * size.area()];
      std::fill_n(patch, size.area(), 0.0);
      for (std::size_t i = 0; i < parts; ++i) {
        const Site moved = shift(k * parts + i);
        const std::int64_t top = start_within(moved.row, blocks[i].row, size.rows);
        const std::int64_t left = start_within(moved.column, blocks[i].column, size.columns);
        const std::int64_t bottom = std::min(size.rows, top + size.rows);
        const std::int64_t right = std::min(size.columns, left + size.columns);
        for (auto r = std::max<std::int64_t>(top, 0); r < bottom; ++r) {
          for (auto c = std::max<std::int64_t>(left, 0); c < right; ++c) {
            patch[r * size.columns + c] += signal[(r - top) * size.columns + c - left];
          }
        }
      }
    }
  });
}

}  // namespace

std::vector<std::int64_t> encode(std::span<const std::int64_t> positions, std::int64_t length,
                                 std::int64_t size) {
  Offsets offsets({1, length}, {1, size});
  for (const std::int64_t position : positions) offsets.add({0, position});
  std::vector<std::int64_t> elements(2 * offsets.patches().columns);
  for (std::int64_t k = 0; k < offsets.patches().columns; ++k) {
    const std::int64_t before = offsets.at(0, k - 1).column;
    elements[2 * k] = before == size ? 0 : before;
    elements[2 * k + 1] = offsets.at(0, k).column;
  }
  return elements;
}

std::vector<Site> encode(std::span<const Site> anchors, Shape image, Shape size) {
  Offsets offsets(image, size);
  for (const Site anchor : anchors) offsets.add(anchor);
  std::vector<Site> elements(4 * offsets.patches().area());
  auto next = elements.begin();
  for (std::int64_t r = 0; r < offsets.patches().rows; ++r) {
    for (std::int64_t c = 0; c < offsets.patches().columns; ++c) {
      const Site corner = offsets.at(r - 1, c - 1);
      *next++ = offsets.at(r, c);
      *next++ = offsets.at(r, c - 1);
      *next++ = offsets.at(r - 1, c);
      *next++ = corner == offsets.empty() ? Site{} : corner;
    }
  }
  return elements;
}

void decode(std::span<const std::int64_t> elements, std::span<const double> signal,
            std::span<double> patches, const Execution& execution) {
  const auto shift = [&](std::size_t i) { return Site{0, elements[i]}; };
  project<2>({Site{0, 1}, Site{0, 0}}, shift, elements.size(), signal, {1, std::ssize(signal)},
             patches, execution);
}

void decode(std::span<const Site> elements, std::span<const double> signal, Shape size,
            std::span<double> patches, const Execution& execution) {
  const auto shift = [&](std::size_t i) { return elements[i]; };
  project<4>({Site{0, 0}, Site{0, 1}, Site{1, 0}, Site{1, 1}}, shift, elements.size(), signal, size,
             patches, execution);
}

}  // namespace onepath
