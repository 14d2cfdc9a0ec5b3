#include "onepath/recording.hpp"

#include <doctest/doctest.h>

#include <cmath>

using namespace onepath;

TEST_CASE("traces are laid out with gaps, masks and units") {
  const std::int16_t counts[] = {10, 0, 20, 0, 30, 0};
  const std::uint8_t valid[] = {1, 0, 1};
  const std::vector<float> more{50, 60};
  const Recording recording({{counts, 3, 4, SampleType::int16, false, valid}, Trace::of(more)}, 1,
                            {.offset = 10, .scale = 10});
  REQUIRE(recording.length() == 8);

  std::vector<double> out(10);
  CHECK(recording.read(-1, std::span(out)));
  for (double& value : out) value = std::isnan(value) ? -1 : value;
  CHECK(out == std::vector<double>{-1, -1, 0, -1, 2, -1, 4, 5, -1, -1});

  const SampleRange range = sample_range(recording);
  CHECK(range.count == 4);
  CHECK(range.lowest == 0);
  CHECK(range.highest == 5);
}
