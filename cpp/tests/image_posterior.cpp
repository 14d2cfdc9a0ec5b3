#include "onepath/image_posterior.hpp"

#include <doctest/doctest.h>

#include <stdexcept>

#include "onepath/simulate.hpp"

using namespace onepath;

TEST_CASE("clear copies are drawn where they are") {
  constexpr Shape shape{70, 90}, size{3, 4};
  const std::vector<double> signal{9, -7, 8, 12, -11, 6, 10, -9, 7, 13, -8, 9}, whitener{1};
  const std::vector<Site> anchors{{0, 0}, {0, 4}, {20, 31}, {23, 33}, {67, 86}};
  std::vector<float> pixels(shape.area());
  render(std::span(pixels), shape, signal, size, anchors, 1.0, 0);

  const ImageModel model{size, 0, whitener, signal, signal, {}, 1e-3, 0};
  HardCore chain(sites_around(shape, size), size, 0);
  const auto sums = sample_copies({pixels, shape}, model, chain, {.sweeps = 3});
  CHECK(sums.anchors == anchors);
  CHECK(sums.observed == shape.area());
  CHECK(sums.energy / sums.observed == doctest::Approx(1).epsilon(0.06));
  CHECK_THROWS_AS(sample_copies({pixels, {70, 91}}, model, chain), std::invalid_argument);
}
