#include "onepath/moments.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <stdexcept>

#include "onepath/simulate.hpp"

using namespace onepath;

TEST_CASE("an image's lagged sums match their definition") {
  constexpr Shape image{37, 150};
  std::vector<double> z(image.area());
  render(std::span(z), {}, {}, 1.0, 3);
  const auto triples = triple_lags({3, 4});
  const auto found = lagged_sums(Recording({Trace::of(z)}), image.columns, {3, 4}, 1, {2, {}});
  const auto sums = std::span(found.sums).last(triples.size());
  for (std::size_t i = 0; i < triples.size(); ++i) {
    const auto [a, b] = triples[i];
    double expected = 0, count = 0;
    for (std::int64_t t = 0; t < (image.rows - b.row) * image.columns; ++t) {
      const auto [left, right] = std::minmax(a.column, b.column);
      if (t % image.columns + left < 0 || t % image.columns + right >= image.columns) continue;
      expected +=
          z[t] * z[t + a.row * image.columns + a.column] * z[t + b.row * image.columns + b.column];
      ++count;
    }
    CHECK(sums[i] == doctest::Approx(expected).scale(100));
    CHECK(found.counts[i] == count);
  }
}

TEST_CASE("the packed third tensor matches its definition") {
  constexpr int d = 11;
  std::vector<double> y(700 * d);
  render(std::span(y), {}, {}, 1.0, 4);
  const auto found = patch_sums(Recording({Trace::of(y)}), d, 3);
  auto entry = found.third.begin();
  for (int j = 0; j < d; ++j) {
    for (int i = 0; i <= j; ++i) {
      for (int k = j; k < d; ++k) {
        double expected = 0;
        for (std::size_t t = 0; t < y.size(); t += d) expected += y[t + i] * y[t + j] * y[t + k];
        CHECK(*entry++ == doctest::Approx(expected).epsilon(1e-11));
      }
    }
  }
  CHECK_THROWS_AS(patch_sums(Recording({Trace::of(y)}), 13, 3), std::invalid_argument);
}
