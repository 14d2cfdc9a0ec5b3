#include "onepath/image_posterior.hpp"

#include <optional>

#include "common.hpp"

namespace onepath::bindings {
namespace {

/// whitener, variants, whitened, overlaps, activity, shares
using ModelTuple =
    std::tuple<Array<double>, Array<double>, Array<double>, Array<double>, double, Array<double>>;

py::dict sample(const Array<float>& pixels, const ModelTuple& parts, double baseline,
                HardCore& chain, int sweeps, int kept, Pair margin,
                const std::optional<Array<float>>& log2_ratios) {
  const auto& [whitener, variants, whitened, overlaps, activity, shares] = parts;
  const Image image{view(pixels), shape_of(pixels)};
  const ImageModel model{chain.size(),   static_cast<int>(shape_of(whitener).rows - 1),
                         view(whitener), view(variants),
                         view(whitened), view(overlaps),
                         activity,       baseline,
                         view(shares)};
  ImagePassOptions options{sweeps, kept, shape_of(margin)};
  if (log2_ratios) options.log2_ratios = view(*log2_ratios);
  auto sums =
      without_gil(1, [&](const Execution&) { return sample_copies(image, model, chain, options); });
  const auto& [posterior, prior, prior_variance] = sums.sweep;
  std::vector totals{sums.observed, sums.residual, sums.power,     sums.energy,
                     posterior,     prior,         prior_variance, sums.surprise};
  return py::dict("history"_a = pairs(std::move(sums.history)), "variants"_a = flat(sums.variants),
                  "totals"_a = flat(totals), "lagged"_a = flat(sums.lagged),
                  "gram"_a = flat(sums.gram), "windows"_a = flat(sums.windows),
                  "seen"_a = flat(sums.seen), "surroundings"_a = flat(sums.surroundings));
}

}  // namespace

void bind_image_posterior(py::module_& module) {
  module.def("sample_copies", sample);
  module.def("innovations", [](const Array<float>& pixels, const Array<double>& whitener,
                               double baseline) {
    const Image image{view(pixels), shape_of(pixels)};
    const ImageModel model{
        {}, static_cast<int>(shape_of(whitener).rows - 1), view(whitener), {}, {}, {}, 0, baseline};
    return adopt(without_gil(1, [&](const Execution&) { return innovations(image, model); }),
                 {image.shape.rows, image.shape.columns});
  });
}

}  // namespace onepath::bindings
