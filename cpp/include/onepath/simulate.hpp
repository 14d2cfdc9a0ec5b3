// Simulated recordings. A seed gives the same numbers on every instruction set.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "onepath/execution.hpp"
#include "onepath/shape.hpp"

namespace onepath {

/// Starts of copies of `size` samples within `length`, with P(gap = k) = (1 − activity)^k activity.
std::vector<std::int64_t> geometric_positions(std::int64_t length, std::int64_t size,
                                              double activity, std::uint64_t seed,
                                              const Execution& execution = {});

/// Fills `out` with white Gaussian noise plus `signal` at each of the ascending `positions`.
template <class Real>
void render(std::span<Real> out, std::span<const double> signal,
            std::span<const std::int64_t> positions, double sigma, std::uint64_t seed,
            const Execution& execution = {});

/// The same for an image, with a copy at each of the ascending `anchors`.
template <class Real>
void render(std::span<Real> out, Shape image, std::span<const double> signal, Shape size,
            std::span<const Site> anchors, double sigma, std::uint64_t seed,
            const Execution& execution = {});

}  // namespace onepath
