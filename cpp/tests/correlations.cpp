#include "onepath/correlations.hpp"

#include <doctest/doctest.h>

#include "onepath/simulate.hpp"

using namespace onepath;

TEST_CASE("triple products match their definition") {
  constexpr int lags = 5;
  std::vector<double> z(9001);
  render(std::span(z), {}, {}, 1.0, 3);
  const auto sums = triple_products(Recording({Trace::of(z)}), lags, {2, {}});
  for (int a = 0; a < lags; ++a) {
    for (int b = 0; b < lags; ++b) {
      double expected = 0;
      for (std::size_t t = 0; t + std::max(a, b) < z.size(); ++t) {
        expected += z[t] * z[t + a] * z[t + b];
      }
      CHECK(sums[a * lags + b] == doctest::Approx(expected).scale(100));
    }
  }
}
