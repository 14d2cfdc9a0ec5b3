#include "onepath/mixing.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/sort.hpp"
#include "onepath/simulate.hpp"

using namespace onepath;

namespace {

std::vector<double> autoregression(std::size_t length, double phi) {
  std::vector<double> x(length);
  render(std::span(x), {}, {}, 1.0, 11);
  for (std::size_t t = 1; t < length; ++t) x[t] += phi * x[t - 1];
  return x;
}

const std::vector<std::int64_t> lags{1, 3};
const double exact[] = {0.184608, 0.040238};  // β at those lags for φ = ½

}  // namespace

TEST_CASE("keys sort as their values do") {
  auto x = autoregression(150'000, 0);
  for (std::size_t t = 0; t < x.size(); t += 3)
    x[t] = t % 2 ? std::round(x[t]) : std::sinh(100 * x[t]);
  std::vector<std::uint64_t> keys(x.size()), expected(x.size());
  std::ranges::transform(x, keys.begin(), order_key);
  sort_keys(keys, {2, {}});
  std::ranges::sort(x);
  std::ranges::transform(x, expected.begin(), order_key);
  CHECK(keys == expected);
}

TEST_CASE("the witness and kernel estimators find the β of an autoregression") {
  const auto x = autoregression(40'000, 0.5);
  const Recording chain({Trace::of(x)});
  const auto witness = witness_beta(chain, lags, false, {2, {}});
  const auto kde = kde_beta(chain, lags, std::vector{0.2, 0.2});
  for (int i = 0; i < 2; ++i) {
    CHECK(witness.lower[i] < exact[i]);
    CHECK(witness.upper[i] > exact[i]);
    CHECK(witness.upper[i] - witness.lower[i] < 0.03);
    CHECK(std::abs(kde.beta[i] - exact[i]) < 0.015);
  }
}

TEST_CASE("a cycle through k labels has β = 1 − 1/k") {
  for (const int states : {2, 7, 500}) {
    std::vector<double> x(30'000);
    for (std::size_t t = 0; t < x.size(); ++t) x[t] = static_cast<double>(t % states);
    const Recording chain({Trace::of(x)});
    CHECK(counts_beta(chain, lags).beta[0] == doctest::Approx(1 - 1.0 / states));
    CHECK(witness_beta(chain, lags, true).beta[0] ==
          doctest::Approx(1 - 1.0 / states).epsilon(1e-3));
  }
}

TEST_CASE("a lag below 1 is refused") {
  const auto x = autoregression(100, 0);
  CHECK_THROWS_AS(witness_beta(Recording({Trace::of(x)}), std::vector<std::int64_t>{0}),
                  std::invalid_argument);
}
