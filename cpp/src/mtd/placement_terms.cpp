#include "mtd/placement_terms.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/checks.hpp"

namespace onepath {
namespace {

using std::numbers::log2e;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using View = Eigen::Map<const Matrix>;

/// In bits. The kernel's differences of running totals would lose a bin that is less likely, per
/// gap and against the geometric law, by more than this.
constexpr double widest_odds = 20;
/// Below the first, one amplitude cannot stand in for all where whitened copies overlap. Below the
/// second, counting those overlaps is not worth its time.
constexpr double least_paired_amplitude = 0.8, least_paired_share = 0.01;

static_assert(max_noise_order <= kernels::max_order && max_gap_bins <= kernels::max_bins &&
              max_classes * max_amplitudes <= kernels::max_variants);

void check(const Model& model, std::int64_t channels) {
  const auto finite = [](double value) { return std::isfinite(value); };
  const auto is_share = [](double value) { return value > 0 && value <= 1; };
  const std::int64_t rows = channels * std::ssize(model.shares), values = std::ssize(model.signal);
  require(
      rows > 0 && model.shares.size() <= max_classes && std::ranges::all_of(model.shares, is_share),
      "there must be between 1 and 8 classes, each with a share above 0");
  require(values > 0 && values % rows == 0 && values / rows <= max_signal_size,
          "the signal must have between 1 and 16384 samples, for each class and channel");
  require(std::ranges::all_of(model.signal, finite), "the signal must be finite");
  require(model.activity > 0 && model.activity < 1, "activity must lie strictly between 0 and 1");
  require(std::ssize(model.sigma) == channels * channels &&
              std::ssize(model.baseline) == channels &&
              std::ssize(model.autoregression) % (channels * channels) == 0,
          "sigma, the baseline and the noise model must have entries for each channel");
  require(std::ranges::all_of(model.sigma, finite) &&
              View(model.sigma.data(), channels, channels).diagonal().minCoeff() > 0,
          "sigma must be positive and finite");
  require(std::ranges::all_of(model.baseline, finite) &&
              std::ranges::all_of(model.autoregression, finite),
          "the baseline and the noise model must be finite");
  require(std::ssize(model.autoregression) / (channels * channels) <=
              std::min<std::int64_t>(values / rows, max_noise_order),
          "the noise order must not exceed the signal's size, or 32");
  require(!model.amplitudes.empty() && model.amplitudes.size() <= max_amplitudes &&
              std::ranges::all_of(model.amplitudes,
                                  [&](const Amplitude& a) {
                                    return finite(a.mean) && finite(a.variance) &&
                                           a.variance >= 0 && is_share(a.share);
                                  }),
          "there must be between 1 and 8 amplitudes, each finite and with a share above 0");
  require(
      !model.gaps.empty() && model.gaps.size() <= max_gap_bins && model.gaps[0].first == 0 &&
          std::ranges::adjacent_find(model.gaps, std::greater_equal{}, &GapBin::first) ==
              model.gaps.end() &&
          std::ranges::all_of(model.gaps, is_share, &GapBin::share),
      "there must be between 1 and 48 bins of gaps, ascending from 0, each with a share above 0");
}

/// log₂ of each bin's share over the one that the geometric law gives it.
Eigen::ArrayXd log2_odds(const Model& model) {
  const double decay = std::log1p(-model.activity);
  Eigen::ArrayXd odds(model.gaps.size());
  for (Eigen::Index b = 0; b < odds.size(); ++b) {
    const auto [first, share] = model.gaps[b];
    odds[b] = std::log(share) - decay * static_cast<double>(first);
    if (b + 1 == odds.size()) break;
    odds[b] -= std::log(-std::expm1(decay * static_cast<double>(model.gaps[b + 1].first - first)));
  }
  return (odds * log2e).max(odds.maxCoeff() * log2e - widest_odds);
}

template <class Real>
std::vector<Real> rounded(const Matrix& values) {
  return {values.data(), values.data() + values.size()};
}

}  // namespace

PlacementTerms::PlacementTerms(const Model& model, int channel_count) : channels(channel_count) {
  check(model, channels);
  classes = static_cast<int>(model.shares.size());
  amplitudes_ = static_cast<int>(model.amplitudes.size());
  size = static_cast<int>(model.signal.size()) / (classes * channels);
  order = static_cast<int>(model.autoregression.size()) / (channels * channels);
  const Amplitude& first = model.amplitudes[0];
  plain = classes * amplitudes_ == 1 && first.mean == 1 && first.variance == 0;

  const View sigma(model.sigma.data(), channels, channels);
  deviations = sigma.diagonal();
  Matrix filter(channels, (order + 1) * channels), whitener(channels * channels, order + 1);
  filter.leftCols(channels).setIdentity();
  filter.rightCols(order * channels) =
      -View(model.autoregression.data(), channels, order * channels);
  sigma.triangularView<Eigen::Lower>().solveInPlace(filter);
  Matrix u = Matrix::Zero(classes * channels, size + order), tap_energy(classes, size + order);
  peak = 0;
  for (int k = 0; k < classes; ++k) {
    const View signal(&model.signal[k * channels * size], channels, size);
    peak = std::max(peak, (deviations.cwiseInverse().asDiagonal() * signal).cwiseAbs().maxCoeff());
    for (int i = 0; i <= order; ++i) {
      const auto lag = filter.middleCols(i * channels, channels);
      u.block(k * channels, i, channels, size) += lag * signal;
      whitener.col(order - i) = (lag * deviations.asDiagonal()).reshaped<Eigen::RowMajor>();
    }
    tap_energy.row(k) = u.middleRows(k * channels, channels).colwise().squaredNorm();
  }
  const Matrix energy = tap_energy.rowwise().sum();
  clarity = energy.minCoeff();

  const double least = std::ranges::min(model.amplitudes, {}, &Amplitude::mean).mean;
  double adjacent = 0;
  for (const GapBin& bin : model.gaps) adjacent += bin.first < order ? bin.share : 0;
  const int paired =
      classes == 1 && least > least_paired_amplitude && adjacent > least_paired_share ? order : 0;
  const Eigen::ArrayXd odds = log2_odds(model), factors = odds - odds.minCoeff();
  Matrix overlaps = Matrix::Zero(order, order), near_biases(1, order);
  for (int g = 0, n = order; g < paired; ++g, --n) {
    const auto own = u.topRows(channels);
    overlaps.row(g).head(n) =
        -log2e * own.leftCols(n).cwiseProduct(own.rightCols(n)).colwise().sum();
    const auto after = std::ranges::upper_bound(model.gaps, g, {}, &GapBin::first);
    near_bins.push_back(static_cast<int>(after - model.gaps.begin()) - 1);
    near_biases(0, g) = factors[near_bins.back()];
  }
  for (const GapBin& bin : model.gaps)
    bin_firsts_.push_back(std::max<std::int64_t>(bin.first - order, 0));

  // Taking (1 − λ) out of every sample leaves each copy the weight λ / (1 − λ)^L.
  const double bias =
      (std::log(model.activity) - size * std::log1p(-model.activity)) * log2e + odds.minCoeff();
  largest_bias = std::abs(bias) + energy.maxCoeff() * log2e / 2;
  const auto fill = [&]<class Real>(Arrays<Real>& arrays) {
    arrays = {rounded<Real>(whitener),
              rounded<Real>(u),
              rounded<Real>(tap_energy),
              rounded<Real>(energy),
              rounded<Real>(overlaps),
              rounded<Real>(near_biases),
              rounded<Real>((factors / log2e).exp().matrix()),
              {}};
    for (int k = 0; k < classes; ++k) {
      for (const auto& [mean, variance, share] : model.amplitudes) {
        const double damping = 1 / (1 + variance * energy(k, 0));
        arrays.variants.push_back({Real(mean), Real(variance),
                                   Real(bias + std::log2(share * model.shares[k])), Real(damping),
                                   Real(std::sqrt(damping))});
      }
    }
  };
  fill(std::get<0>(arrays_));
  fill(std::get<1>(arrays_));
}

template <class Real>
kernels::PlacementModel<Real> PlacementTerms::view() const {
  const Arrays<Real>& arrays = std::get<Arrays<Real>>(arrays_);
  return {.size = size,
          .order = order,
          .channels = channels,
          .classes = classes,
          .amplitudes = amplitudes_,
          .bins = static_cast<int>(bin_firsts_.size()),
          .paired = static_cast<int>(near_bins.size()),
          .plain = plain,
          .whitener = arrays.whitener.data(),
          .taps = arrays.taps.data(),
          .tap_energy = arrays.tap_energy.data(),
          .energy = arrays.energy.data(),
          .variants = arrays.variants.data(),
          .overlap_scores = arrays.overlap_scores.data(),
          .near_biases = arrays.near_biases.data(),
          .bin_firsts = bin_firsts_.data(),
          .bin_factors = arrays.bin_factors.data()};
}

template kernels::PlacementModel<float> PlacementTerms::view() const;
template kernels::PlacementModel<double> PlacementTerms::view() const;

}  // namespace onepath
