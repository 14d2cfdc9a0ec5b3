#include "mtd/segments.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/checks.hpp"
#include "core/dispatch.hpp"

namespace onepath {
namespace {

using std::numbers::ln2, std::numbers::log2e, std::numbers::pi;

/// Beyond these, float rounding would move a marginal by 10⁻³ or the log-likelihood by 10⁻⁵ a
/// sample, and the segments are run in double. Scores are in bits.
constexpr double float_score_limit = 2048, float_energy_limit = 32;
/// In innovations. The M-step subtracts sums that grow with the square of the signal's peak.
constexpr double float_peak_limit = 200;
constexpr double double_score_limit = 0x1p48;

/// Two segments must agree to this many bits on the weight of the stretch that they share.
constexpr double seam_tolerance = 1e-4;
constexpr std::int64_t max_halo = 1 << 18;

static_assert(max_noise_order <= kernels::max_order);

void check(const Recording& recording, const Model& model, const PassOptions& options) {
  const auto finite = [](double value) { return std::isfinite(value); };
  require(!model.signal.empty() && std::ssize(model.signal) <= max_signal_size,
          "the signal must have between 1 and 16384 samples");
  require(recording.length() > 0, "the recording is empty");
  require(std::ranges::all_of(model.signal, finite), "the signal must be finite");
  require(model.activity > 0 && model.activity < 1, "activity must lie strictly between 0 and 1");
  require(model.sigma > 0 && finite(model.sigma), "sigma must be positive and finite");
  require(finite(model.baseline) && std::ranges::all_of(model.autoregression, finite),
          "the baseline and the noise model must be finite");
  require(model.autoregression.size() <= model.signal.size() &&
              std::ssize(model.autoregression) <= max_noise_order,
          "the noise order must not exceed the signal's size, or 32");
  require(options.memory >= 0 && options.memory <= max_noise_order,
          "memory must lie between 0 and 32");
  require(options.margin >= 0 && options.margin <= max_signal_size,
          "margin must lie between 0 and 16384");
}

template <class Real>
std::vector<Real> rounded(const Eigen::VectorXd& values) {
  std::vector<Real> result(values.size());
  Eigen::Map<Eigen::VectorX<Real>>(result.data(), values.size()) = values.cast<Real>();
  return result;
}

}  // namespace

struct SegmentRunner::Attempt {
  const Batch& batch;
  SegmentBuffers& buffers;
  std::int64_t halo;
  std::vector<double> rows;
  /// The bits gained over the halo before each segment, and over as much at the segment's end.
  std::array<double, batch_segments> gain_before{}, gain_at_end{};
};

SegmentRunner::SegmentRunner(const Recording& recording, const Model& model,
                             const PassOptions& options, bool posterior)
    : recording_(recording),
      model_(model),
      size_(static_cast<int>(model.signal.size())),
      order_(static_cast<int>(model.autoregression.size())),
      memory_(std::max(options.memory, order_)),
      margin_(std::max(options.margin, order_)),
      verify_(options.verify),
      posterior_(posterior) {
  check(recording, model, options);
  // Copies packed more tightly remember their phase for longer.
  const double coverage = size_ * model.activity / (1 + (size_ - 1) * model.activity);
  const double halo_in_copies = verify_ ? 6 + 12 * coverage : 2 + 6 * coverage;
  halo_ = std::min(static_cast<std::int64_t>(halo_in_copies * size_) + 2 * order_ + 16,
                   recording.length());

  layout_.window = RowLayout::overlaps + order_ * order_;
  layout_.cross = layout_.window + size_ + 2 * margin_;
  layout_.width = posterior ? layout_.cross + (order_ + 2) * (size_ + order_) : 1;

  Eigen::VectorXd whitener(order_ + 1);
  whitener << 1, -Eigen::Map<const Eigen::VectorXd>(model.autoregression.data(), order_);
  const Eigen::Map<const Eigen::VectorXd> signal(model.signal.data(), size_);
  peak_ = signal.cwiseAbs().maxCoeff() / model.sigma;
  Eigen::VectorXd u = Eigen::VectorXd::Zero(size_ + order_);
  for (int i = 0; i <= order_; ++i) u.segment(i, size_) += whitener[i] * (signal / model.sigma);
  Eigen::VectorXd overlaps = Eigen::VectorXd::Zero(order_ * order_);
  for (int g = 0, n = order_; g < order_; ++g, --n) {
    overlaps.segment(g * order_, n) = -log2e * u.head(n).cwiseProduct(u.tail(n));
  }
  const Eigen::VectorXd energy = u.cwiseAbs2() * (log2e / 2);

  // Taking (1 − λ) out of every sample leaves each copy the weight λ / (1 − λ)^L.
  score_bias_ =
      (std::log(model.activity) - size_ * std::log1p(-model.activity)) * log2e - energy.sum();
  const auto fill = [&]<class Real>(Taps<Real>& taps) {
    taps = {rounded<Real>(whitener.reverse()), rounded<Real>(u * log2e), rounded<Real>(energy),
            rounded<Real>(overlaps)};
  };
  fill(std::get<0>(taps_));
  fill(std::get<1>(taps_));
}

std::vector<double> SegmentRunner::run(const Batch& batch, SegmentBuffers& buffers) const {
  const int segments = static_cast<int>(batch.rows.size());
  for (std::int64_t halo = halo_;; halo = std::min(3 * halo, recording_.length())) {
    if (halo > std::max(max_halo, halo_)) {
      throw std::domain_error("the copies are packed too tightly for their phase to be forgotten");
    }
    Attempt attempt{batch, buffers, halo,
                    std::vector<double>((batch.rows.back() + 1) * layout_.width)};
    const int float_lanes = kernels_for<float>().lanes;
    for (int first = 0; first < segments; first += float_lanes) {
      if (run_lanes<float>(attempt, first)) continue;
      for (int part = first; part < std::min(segments, first + float_lanes);
           part += kernels_for<double>().lanes) {
        require(
            run_lanes<double>(attempt, part),
            "the data is infinite, or too large against sigma for its likelihood to be computed");
      }
    }
    bool settled = true;
    for (int k = 1; k < segments; ++k) {
      const double gain = attempt.gain_before[k];
      settled &= std::abs(gain - attempt.gain_at_end[k - 1]) <= seam_tolerance + 1e-12 * gain;
    }
    if (settled || !verify_ || halo == recording_.length()) return std::move(attempt.rows);
  }
}

template <class Real>
bool SegmentRunner::run_lanes(Attempt& attempt, int first_segment) const {
  constexpr bool single = std::is_same_v<Real, float>;
  const Batch& batch = attempt.batch;
  const auto& kernel = kernels_for<Real>();
  const std::int64_t lanes = kernel.lanes, halo = attempt.halo, reach = size_ + order_;
  const std::int64_t sites = batch.length + 2 * halo;
  // Exponents add up along a segment, and must stay well within their integers.
  const double score_limit = std::min(single ? float_score_limit : double_score_limit,
                                      (single ? 0x1p25 : 0x1p57) / double(sites / size_ + 1));
  const bool saturate = !single && !verify_;
  if (std::abs(score_bias_) > score_limit && !saturate) return false;
  if (single && peak_ > float_peak_limit) return false;

  const std::int64_t first = batch.first + first_segment * batch.length;
  const std::int64_t before = memory_ + margin_;
  const std::int64_t padding = reach + before + kernels::overhang;
  const auto samples =
      attempt.buffers.samples.take<Real>(before + (lanes - 1) * batch.length + sites + padding);
  const bool any_missing =
      recording_.read(first - halo - before, samples, model_.baseline, model_.sigma);

  const auto workspace = attempt.buffers.workspace.take<Real>(
      kernels::placement_arrays * (sites + kernels::placement_padding * padding) * lanes);
  const Taps<Real>& taps = std::get<Taps<Real>>(taps_);
  const kernels::PlacementJob<Real> job{
      .samples = samples.data() + before,
      .any_missing = any_missing,
      .first = first,
      .length = batch.length,
      .halo = halo,
      .recording_length = recording_.length(),
      .size = size_,
      .order = order_,
      .memory = memory_,
      .margin = margin_,
      .whitener = taps.whitener.data(),
      .score_taps = taps.score.data(),
      .tap_energy = taps.energy.data(),
      .score_bias = static_cast<Real>(score_bias_),
      .overlap_scores = taps.overlaps.data(),
      .score_limit = static_cast<Real>(score_limit),
      .saturate = saturate,
      .energy_limit = static_cast<Real>(single ? float_energy_limit : 1e290),
      .posterior = posterior_,
      .workspace = workspace.data()};
  kernels::PlacementSums<Real> sums{};
  if (posterior_) {
    double* const lane_sums = attempt.buffers.lane_sums.take<double>(layout_.width * lanes).data();
    sums.overlaps = lane_sums + RowLayout::overlaps * lanes;
    sums.window = lane_sums + layout_.window * lanes;
    sums.unobserved = lane_sums + layout_.cross * lanes;
  }
  if (!kernel.placements(job, sums)) return false;

  for (int lane = 0; lane < lanes && first_segment + lane < std::ssize(batch.rows); ++lane) {
    const int segment = first_segment + lane;
    const std::int64_t begin = segment * batch.length;
    attempt.gain_before[segment] = sums.log2_weight[0][lane] - sums.log2_weight[1][lane];
    attempt.gain_at_end[segment] = sums.log2_weight[2][lane];
    const auto positions =
        std::clamp<std::int64_t>(recording_.length() - batch.first - begin, 0, batch.length);
    add_lane(sums, lane, any_missing, positions,
             &attempt.rows[batch.rows[segment] * layout_.width]);
    for (std::int64_t r = 0; r < std::min(batch.length, std::ssize(batch.marginals) - begin); ++r) {
      batch.marginals[begin + r] = static_cast<float>(sums.marginals[r * lanes + lane]);
    }
  }
  return true;
}

template <class Real>
void SegmentRunner::add_lane(const kernels::PlacementSums<Real>& sums, int lane, bool any_missing,
                             std::int64_t positions, double* row) const {
  const double sigma = model_.sigma;
  row[RowLayout::log_likelihood] += ln2 * sums.log2_weight[1][lane] +
                                    static_cast<double>(positions) * std::log1p(-model_.activity) -
                                    sums.energy[lane] / 2 -
                                    sums.observed[lane] * (std::log(sigma) + std::log(2 * pi) / 2);
  if (!posterior_) return;

  const std::int64_t lanes = kernels_for<Real>().lanes, reach = size_ + order_;
  const auto of_lane = [&](const double* field, std::int64_t i) { return field[i * lanes + lane]; };
  row[RowLayout::copies] += sums.copies[lane];
  row[RowLayout::certainty] += sums.certainty[lane];
  for (int i = 0; i < order_ * order_; ++i)
    row[RowLayout::overlaps + i] += of_lane(sums.overlaps, i);
  for (int j = 0; j < size_ + 2 * margin_; ++j) {
    row[layout_.window + j] += sigma * of_lane(sums.window, j);
  }
  for (int lag = 0; lag < order_ + 2; ++lag) {
    const bool constant = lag > order_;
    for (std::int64_t j = 0; j < reach; ++j) {
      const double all = constant ? sums.copies[lane] : of_lane(sums.window, margin_ + j - lag);
      const double lost = any_missing ? of_lane(sums.unobserved, lag * reach + j) : 0;
      row[layout_.cross + lag * reach + j] += (all - lost) * (constant ? 1 : sigma);
    }
  }
}

}  // namespace onepath
