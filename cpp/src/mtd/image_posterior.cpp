#include "onepath/image_posterior.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/checks.hpp"
#include "core/dispatch.hpp"
#include "core/scratch.hpp"

namespace onepath {
namespace {

using kernels::max_lanes;
using Floats = std::vector<float>;
constexpr double log2e = std::numbers::log2e;
constexpr std::int64_t gram_samples = 600;

/// Small images, each with its rows padded by zeros to whole vectors.
struct Windows {
  Shape shape;
  std::int64_t pitch;
  Floats values;

  Windows(std::int64_t count, Shape extent, std::span<const double> source = {})
      : shape(extent),
        pitch(round_up(extent.columns, max_lanes)),
        values(count * extent.rows * pitch) {
    for (std::int64_t row = 0; row * shape.columns < std::ssize(source); ++row) {
      std::copy_n(&source[row * shape.columns], shape.columns, &values[row * pitch]);
    }
  }

  kernels::Window operator[](std::int64_t index) {
    return {&values[index * shape.rows * pitch], pitch, shape.rows, shape.columns};
  }

  std::vector<double> unpadded() const {
    std::vector<double> out;
    for (auto row = values.begin(); row != values.end(); row += pitch) {
      out.insert(out.end(), row, row + shape.columns);
    }
    return out;
  }
};

/// The working copies of one image, each with room for every copy that touches it.
class Planes {
 public:
  Planes(const Image& image, const ImageModel& model, Shape margin)
      : image_(image.shape),
        corner_{model.size.rows + std::max<std::int64_t>(margin.rows, model.order),
                round_up(model.size.columns + std::max<std::int64_t>(margin.columns, model.order),
                         max_lanes)},
        pitch_(round_up(2 * corner_.column + image_.columns + model.order, 2 * max_lanes) +
               max_lanes),
        length_((2 * corner_.row + image_.rows + kernels::filter_rows + 1) * pitch_) {
    const auto memory = scratch_.take<float>(4 * length_);
    residual = memory.data();
    innovations = residual + length_;
    observed = innovations + length_;
    ratios = observed + length_;
    std::fill_n(residual, 2 * length_, std::numeric_limits<float>::quiet_NaN());
    const auto baseline = static_cast<float>(model.baseline);
    for (std::int64_t r = 0; r < image_.rows; ++r) {
      std::ranges::transform(image.pixels.subspan(r * image_.columns, image_.columns),
                             residual + at({r, 0}), [=](float value) { return value - baseline; });
    }
    const Floats taps(model.whitener.rbegin(), model.whitener.rend());
    const float bias = 0;
    filter({.source = residual + at({-model.order, -model.order}),
            .out = innovations + at({0, 0}),
            .taps = taps.data(),
            .biases = &bias},
           image_, {model.order + 1, 2 * model.order + 1}, 1);
    kernel_table().images.fill_missing(residual, innovations, observed, length_);
  }

  float *residual, *innovations, *observed, *ratios;

  std::int64_t pitch() const { return pitch_; }
  std::int64_t at(Site pixel) const {
    return (corner_.row + pixel.row) * pitch_ + corner_.column + pixel.column;
  }
  /// The rows of the image itself, with their margins.
  std::int64_t begin() const { return corner_.row * pitch_; }
  std::int64_t count() const { return image_.rows * pitch_; }

  void filter(kernels::ImageFilter job, Shape out, Shape taps, std::int64_t filters) {
    job.pitch = pitch_;
    job.rows = out.rows;
    job.columns = out.columns;
    job.tap_rows = taps.rows;
    job.tap_columns = taps.columns;
    job.filters = filters;
    job.workspace = outputs_.take<float>(filters * kernels::filter_rows * max_lanes).data();
    kernel_table().images.filter(job);
  }

 private:
  Shape image_;
  Site corner_;
  std::int64_t pitch_, length_;
  Scratch scratch_, outputs_;
};

/// Of the whitened copy at site (0, 0).
Site first_pixel(const ImageModel& model) {
  return {1 - model.size.rows, 1 - model.size.columns - model.order};
}

/// A variant's chance, over what it would be if all were equally likely.
double weight_of(const ImageModel& model, std::int64_t variant) {
  if (model.shares.empty()) return 1;
  return model.shares[variant / model.variants_per_class()] *
         static_cast<double>(model.class_count());
}

/// Padded to whole vectors.
Floats log2_weights(const ImageModel& model) {
  Floats bits(round_up(model.variant_count(), max_lanes));
  for (std::int64_t k = 0; k < model.variant_count(); ++k) {
    bits[k] = static_cast<float>(std::log2(weight_of(model, k)));
  }
  return bits;
}

/// The mean whitened variant, scaled so that its products are in bits. Empty in white noise.
Floats mean_form(const ImageModel& model) {
  if (model.order == 0) return {};
  Floats form(model.support().area());
  const double gain = std::sqrt(log2e) / static_cast<double>(model.variant_count());
  for (std::int64_t k = 0, i = 0; k < model.variant_count(); ++k) {
    const double weight = gain * weight_of(model, k);
    for (float& value : form) value += static_cast<float>(weight * model.whitened[i++]);
  }
  return form;
}

/// A copy's log-likelihood ratio is Σ (e − u/2) u over its observed pixels, with u its whitened
/// form.
void score_sites(Planes& planes, const ImageModel& model, Shape sites) {
  const std::int64_t area = model.support().area();
  Floats taps(model.whitened.size()), costs(taps.size()), biases(model.variant_count());
  for (std::size_t i = 0; i < taps.size(); ++i) {
    taps[i] = static_cast<float>(log2e * model.whitened[i]);
    costs[i] = static_cast<float>(-log2e * model.whitened[i] * model.whitened[i] / 2);
    biases[i / area] += costs[i];
  }
  const std::int64_t first = planes.at(first_pixel(model));
  const Floats weights = log2_weights(model);
  planes.filter({.source = planes.innovations + first,
                 .out = planes.ratios,
                 .taps = taps.data(),
                 .biases = biases.data(),
                 .presence = planes.observed + first,
                 .presence_taps = costs.data(),
                 .log2_weights = weights.data()},
                sites, model.support(), model.variant_count());
}

/// In an empty lattice a poor match could come first, and keep a clear copy out for many sweeps.
void admit_best_first(HardCore& chain, SiteWeights weights, const ImageModel& model) {
  std::vector<double> handicaps;
  const std::int64_t length = std::ssize(model.whitened) / model.class_count();
  for (auto forms = model.whitened.begin(); forms != model.whitened.end(); forms += length) {
    const double energy = std::inner_product(forms, forms + length, forms, 0.0);
    const double usual_bits = log2e * energy / 2 / static_cast<double>(model.variants_per_class());
    if (usual_bits < 30) continue;
    for (const double share : {0.95, 0.8, 0.4}) handicaps.push_back(share * usual_bits);
  }
  std::ranges::sort(handicaps, std::greater{});
  for (const double handicap : handicaps) {
    weights.handicap = handicap;
    chain.sweep(weights);
  }
}

void draw_variants(const Planes& planes, const ImageModel& model, const HardCore& chain,
                   ImageSums& sums) {
  const auto& anchors = sums.anchors;
  auto& drawn = sums.variants;
  drawn.resize(anchors.size());
  const std::int64_t count = model.variant_count(), pitch = round_up(count, max_lanes);
  if (count == 1) return;
  const Shape support = model.support();
  Floats taps(support.area() * pitch), weights(pitch);
  for (std::int64_t i = 0; i < std::ssize(model.whitened); ++i) {
    taps[i % support.area() * pitch + i / support.area()] = static_cast<float>(model.whitened[i]);
  }
  const Floats bits = log2_weights(model);
  const std::int64_t each = model.variants_per_class();
  const kernels::Variants variants{taps.data(), bits.data(),  pitch,
                                   count,       support.rows, support.columns};
  const Floats uniforms = chain.uniforms(std::ssize(anchors));
  for (std::size_t i = 0; i < anchors.size(); ++i) {
    const std::int64_t first = planes.at({anchors[i].row, anchors[i].column - model.order});
    kernel_table().images.variant_weights(planes.innovations + first, planes.observed + first,
                                          planes.pitch(), variants, weights.data());
    std::partial_sum(weights.begin(), weights.begin() + count, weights.begin());
    const float target = uniforms[i] * weights[count - 1];
    drawn[i] = std::count_if(weights.begin(), weights.begin() + count - 1,
                             [=](float sum) { return sum < target; });
    if (each == count) continue;
    const std::int64_t begin = drawn[i] / each * each;
    const float own = weights[begin + each - 1] - (begin > 0 ? weights[begin - 1] : 0);
    sums.surprise -= std::log(std::max(own / weights[count - 1], 1e-9f));
  }
}

void add_noise_sums(Planes& planes, int order, ImageSums& sums) {
  std::vector<std::int64_t> offsets;
  for (std::int64_t row = 0; row <= order; ++row) {
    for (int column = -order; column <= order; ++column)
      offsets.push_back(-row * planes.pitch() - column);
  }
  const std::int64_t taps = std::ssize(offsets), begin = planes.begin();
  sums.lagged.resize(taps);
  const auto totals = kernel_table().images.products(
      planes.innovations + begin, planes.observed + begin, planes.residual + begin, planes.count(),
      offsets.data(), taps, sums.lagged.data());
  sums.observed = totals.observed;
  sums.residual = totals.residual;
  sums.power = totals.power;
  sums.energy = totals.energy;

  sums.gram.resize(taps * taps);
  std::vector<double> near(taps);
  const auto step =
      std::max(static_cast<std::int64_t>(sums.observed) / gram_samples, std::int64_t{1}) | 1;
  double count = 0;
  for (std::int64_t t = begin; order > 0 && t < begin + planes.count(); t += step) {
    if (planes.observed[t] == 0) continue;
    ++count;
    for (std::int64_t i = 0; i < taps; ++i) near[i] = planes.residual[t + offsets[i]];
    for (std::int64_t i = 0; i < taps; ++i) {
      for (std::int64_t j = i; j < taps; ++j) sums.gram[i * taps + j] += near[i] * near[j];
    }
  }
  for (std::int64_t i = 0; i < taps; ++i) {
    for (std::int64_t j = i; j < taps; ++j) {
      sums.gram[j * taps + i] = sums.gram[i * taps + j] /= std::max(count, 1.0);
    }
  }
}

void check(const Image& image, const ImageModel& model) {
  const Shape size = model.size;
  require(std::min({image.shape.rows, image.shape.columns, size.rows, size.columns}) >= 1 &&
              std::ssize(image.pixels) == image.shape.area(),
          "the image and the copies must have their shapes, and not be empty");
  require(
      model.order >= 0 && std::ssize(model.whitener) == (model.order + 1) * (2 * model.order + 1),
      "the whitener must have the shape that its order gives");
}

void check(const Image& image, const ImageModel& model, const HardCore& chain,
           const ImagePassOptions& options) {
  check(image, model);
  const Shape size = model.size, support = model.support(), sites = sites_around(image.shape, size);
  const std::int64_t count = model.variant_count();
  require(count >= 1 && std::ssize(model.variants) == count * size.area() &&
              std::ssize(model.whitened) == count * support.area(),
          "there must be a whitened form for each variant");
  require(count % model.class_count() == 0 &&
              std::ranges::all_of(model.shares, [](double share) { return share > 0; }),
          "each class must have a positive share, and as many variants as the others");
  require(chain.sites() == sites && chain.size() == size, "the chain is one of another image");
  require(options.sweeps >= 0 && options.margin.rows >= 0 && options.margin.columns >= 0,
          "the sweeps and the margin must not be negative");
  require(options.log2_ratios.empty() || std::ssize(options.log2_ratios) == sites.area(),
          "there must be one likelihood ratio for each site");
}

}  // namespace

Shape sites_around(Shape image, Shape size) {
  return {image.rows + size.rows - 1, image.columns + size.columns - 1};
}

std::vector<float> innovations(const Image& image, const ImageModel& model) {
  check(image, model);
  const Planes planes(image, model, {0, 0});
  std::vector<float> out(image.pixels.size());
  for (std::int64_t r = 0; r < image.shape.rows; ++r) {
    for (std::int64_t c = 0, t = planes.at({r, 0}); c < image.shape.columns; ++c, ++t) {
      out[r * image.shape.columns + c] =
          planes.observed[t] != 0 ? planes.innovations[t] : std::numeric_limits<float>::quiet_NaN();
    }
  }
  return out;
}

ImageSums sample_copies(const Image& image, const ImageModel& model, HardCore& chain,
                        const ImagePassOptions& options) {
  check(image, model, chain, options);
  const Shape size = model.size, support = model.support(), margin = options.margin;
  Planes planes(image, model, margin);
  Floats repulsion(model.overlaps.size());
  std::ranges::transform(model.overlaps, repulsion.begin(),
                         [](double overlap) { return static_cast<float>(log2e * overlap); });
  SiteWeights weights{options.log2_ratios, chain.sites().columns, model.activity, repulsion,
                      support};
  const Floats form = mean_form(model);
  weights.form = form;
  weights.presence = planes.observed + planes.at(first_pixel(model));
  weights.presence_pitch = planes.pitch();
  if (options.log2_ratios.empty()) {
    score_sites(planes, model, chain.sites());
    weights.log2_ratios = std::span(planes.ratios, chain.sites().rows * planes.pitch());
    weights.pitch = planes.pitch();
  }

  if (options.sweeps > 0 && chain.count() == 0) admit_best_first(chain, weights, model);
  ImageSums sums;
  const auto anchors = [&] {
    auto found = chain.anchors();
    for (Site& anchor : found)
      anchor = {anchor.row + 1 - size.rows, anchor.column + 1 - size.columns};
    return found;
  };
  for (int left = options.sweeps; left > 0; --left) {
    sums.sweep = chain.sweep(weights);
    if (left <= options.kept) std::ranges::copy(anchors(), std::back_inserter(sums.history));
  }
  sums.anchors = anchors();
  const std::int64_t count = model.variant_count();
  Windows variants(count, size, model.variants), whitened(count, support, model.whitened);
  draw_variants(planes, model, chain, sums);

  const auto& images = kernel_table().images;
  const auto for_each_copy = [&](auto visit) {
    for (std::size_t i = 0; i < sums.anchors.size(); ++i)
      visit(planes.at(sums.anchors[i]), sums.variants[i]);
  };
  for_each_copy([&](std::int64_t first, std::int64_t variant) {
    images.subtract(planes.residual + first, planes.pitch(), variants[variant]);
    images.subtract(planes.innovations + first - model.order, planes.pitch(), whitened[variant]);
  });
  add_noise_sums(planes, model.order, sums);

  const std::int64_t classes = model.class_count(), each = model.variants_per_class();
  Windows windows(count, support), seen(classes, support);
  Windows around(margin.area() > 0 ? classes : 0,
                 {size.rows + 2 * margin.rows, size.columns + 2 * margin.columns});
  for_each_copy([&](std::int64_t first, std::int64_t variant) {
    const auto gather = [&](const float* plane, std::int64_t from, kernels::Window target) {
      images.gather(plane + from, planes.observed + from, planes.pitch(), target);
    };
    gather(planes.innovations, first - model.order, windows[variant]);
    gather(planes.observed, first - model.order, seen[variant / each]);
    if (margin.area() > 0)
      gather(planes.residual, first - margin.rows * planes.pitch() - margin.columns,
             around[variant / each]);
  });
  sums.windows = windows.unpadded();
  sums.seen = seen.unpadded();
  sums.surroundings = around.unpadded();
  return sums;
}

}  // namespace onepath
