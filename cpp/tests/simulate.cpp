#include "onepath/simulate.hpp"

#include <doctest/doctest.h>

#include <stdexcept>

using namespace onepath;

TEST_CASE("noise has the moments of a Gaussian") {
  std::vector<float> noise(1 << 18);
  render(std::span(noise), {}, {}, 2.0, 1);
  double second = 0, fourth = 0;
  for (const double value : noise) {
    second += value * value / static_cast<double>(noise.size());
    fourth += value * value * value * value / static_cast<double>(noise.size());
  }
  CHECK(second == doctest::Approx(4).epsilon(0.012));  // five standard errors
  CHECK(fourth == doctest::Approx(48).epsilon(0.032));
}

TEST_CASE("a copy outside the recording is refused") {
  std::vector<double> out(10);
  const std::vector<double> signal{1, 2, 3};
  const std::vector<std::int64_t> positions{8};
  CHECK_THROWS_AS(render(std::span(out), signal, positions, 1.0, 0), std::invalid_argument);
}
