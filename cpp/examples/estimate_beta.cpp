// Prints a lag, β and its 95% interval on each line, for a simulated recording.
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <onepath/mixing.hpp>
#include <onepath/simulate.hpp>
#include <vector>

int main() {
  const std::vector<double> pulse{3, 3, 3, 3, 3, 3};
  std::vector<double> series(100'000);
  const auto starts = onepath::geometric_positions(std::ssize(series), std::ssize(pulse), 0.05, 1);
  onepath::render(std::span(series), pulse, starts, 1.0, 1);

  const std::vector<std::int64_t> lags{1, 2, 4, 8, 16};
  const onepath::Recording chain({onepath::Trace::of(series)});
  const auto found = onepath::witness_beta(chain, lags, false, {.threads = 2});

  std::cout << std::setprecision(17);
  for (std::size_t i = 0; i < lags.size(); ++i) {
    std::cout << lags[i] << ' ' << found.beta[i] << ' ' << found.lower[i] << ' ' << found.upper[i]
              << '\n';
  }
}
