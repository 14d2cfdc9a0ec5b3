// Patches of a recording as group elements that act on the zero-padded signal.
//
// Patch k is the k-th whole block of the signal's size. ω[k] is the offset in it of the copy that
// starts there, or the size if none does. Equation numbers are those of the detection paper.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "onepath/execution.hpp"
#include "onepath/shape.hpp"

namespace onepath {

/// (49): the pair (ω[k − 1] mod size, ω[k]) for each patch. Throws if copies overlap or stick out.
std::vector<std::int64_t> encode(std::span<const std::int64_t> positions, std::int64_t length,
                                 std::int64_t size);

/// (55): for each patch, ω of itself, and of the patches to its left, above it and above its left.
/// The last is (0, 0) where it is empty.
std::vector<Site> encode(std::span<const Site> anchors, Shape image, Shape size);

/// (14): fills `patches` with the clean patch of each pair of shifts, taken modulo twice the size.
void decode(std::span<const std::int64_t> elements, std::span<const double> signal,
            std::span<double> patches, const Execution& execution = {});

/// (34): the same for each four shifts of an image.
void decode(std::span<const Site> elements, std::span<const double> signal, Shape size,
            std::span<double> patches, const Execution& execution = {});

}  // namespace onepath
