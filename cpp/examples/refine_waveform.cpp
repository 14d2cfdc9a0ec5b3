// Refines a rough waveform by expectation-maximisation, in white noise of a known level. Prints
// the waveform, and then the activity and the log-likelihood.
#include <iomanip>
#include <iostream>
#include <onepath/likelihood.hpp>
#include <onepath/simulate.hpp>
#include <vector>

int main() {
  const std::vector<double> truth{2, -1, 1, 3, -2};
  std::vector<float> samples(200'000);
  const auto starts = onepath::geometric_positions(std::ssize(samples), std::ssize(truth), 0.05, 2);
  onepath::render(std::span(samples), truth, starts, 1.0, 2);
  const onepath::Recording recording({onepath::Trace::of(samples)});

  std::vector<double> signal{1, -1, 1, 1, -1};
  onepath::Model model{.signal = signal, .activity = 0.02, .sigma = {1.0}};
  const auto size = static_cast<double>(signal.size()),
             length = static_cast<double>(samples.size());
  for (int step = 0; step < 30; ++step) {
    const onepath::PosteriorSums sums = onepath::posterior_sums(recording, model);
    const double copies = sums.copies[0];
    for (std::size_t j = 0; j < signal.size(); ++j) signal[j] = sums.window[j] / copies;
    model.activity = copies / (length - (size - 1) * copies);
  }

  std::cout << std::setprecision(17);
  for (const double value : signal) std::cout << value << ' ';
  std::cout << '\n' << model.activity << ' ' << onepath::log_likelihood(recording, model) << '\n';
}
