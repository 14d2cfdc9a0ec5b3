#include "onepath/hard_core.hpp"

#include <doctest/doctest.h>

#include <stdexcept>

#include "onepath/encoding.hpp"

using namespace onepath;

TEST_CASE("both sweeps have the mean count that enumeration gives") {
  constexpr int sweeps = 20000;
  const std::vector<float> log2_activity(25, -1);
  HardCore uniform({5, 5}, {2, 2}, 0), weighted({5, 5}, {2, 2}, 1);
  double totals[2] = {};
  for (int i = 0; i < sweeps; ++i) {
    uniform.sweep(0.5);
    weighted.sweep(SiteWeights{log2_activity, 5});
    totals[0] += static_cast<double>(uniform.count());
    totals[1] += static_cast<double>(weighted.count());
  }
  for (const double total : totals) CHECK(total / sweeps == doctest::Approx(3.5493).epsilon(0.01));
  CHECK_THROWS_AS(uniform.sweep(-1.0), std::invalid_argument);
}

TEST_CASE("sampled anchors can be encoded, and overlapping ones cannot") {
  HardCore chain({200, 300}, {3, 5}, 0);
  for (int i = 0; i < 20; ++i) chain.sweep(1.0);
  auto anchors = chain.anchors();
  CHECK(encode(anchors, {202, 304}, {3, 5}).size() == 4 * 67 * 60);
  anchors.push_back({anchors[0].row + 2, anchors[0].column + 4});
  CHECK_THROWS_AS(encode(anchors, {202, 304}, {3, 5}), std::invalid_argument);
}
