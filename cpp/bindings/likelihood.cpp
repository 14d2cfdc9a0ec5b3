#include "onepath/likelihood.hpp"

#include "common.hpp"

namespace onepath::bindings {
namespace {

/// The signal, the activity, and then the other fields of a Model in order: the amplitudes as rows
/// of three, and the bins of gaps as their firsts and their shares.
using ModelFields = std::tuple<Array<double>, double, Array<double>, Array<double>, Array<double>,
                               Array<double>, Array<double>, Array<std::int64_t>, Array<double>>;

Model model_of(const ModelFields& fields) {
  const auto& [signal, activity, sigma, baseline, phi, shares, amplitudes, firsts, bins] = fields;
  const auto copy = [](const Array<double>& array) {
    return std::vector(array.data(), array.data() + array.size());
  };
  Model model{view(signal), activity, copy(sigma), copy(baseline), copy(phi), copy(shares), {}, {}};
  for (py::ssize_t i = 0; i < amplitudes.shape(0); ++i) {
    model.amplitudes.push_back({amplitudes.at(i, 0), amplitudes.at(i, 1), amplitudes.at(i, 2)});
  }
  for (py::ssize_t i = 0; i < firsts.size(); ++i) model.gaps.push_back({firsts.at(i), bins.at(i)});
  return model;
}

}  // namespace

void bind_likelihood(py::module_& module) {
  module.attr("max_noise_order") = max_noise_order;
  module.attr("max_classes") = max_classes;

  module.def("log_likelihood",
             [](const std::vector<Recording>& channels, const ModelFields& fields, int threads) {
               const Model model = model_of(fields);
               return without_gil(threads, [&](const Execution& execution) {
                 return log_likelihood(channels, model, execution);
               });
             });

  module.def(
      "posterior_sums",
      [](const std::vector<Recording>& channels, const ModelFields& fields, int memory, int margin,
         std::int64_t blocks, bool verify, std::int64_t begin, std::int64_t positions,
         int threads) {
        const Model model = model_of(fields);
        auto sums = without_gil(threads, [&](const Execution& execution) {
          return posterior_sums(channels, model, {memory, margin, blocks, verify, begin, positions},
                                execution);
        });
        const py::ssize_t count = std::ssize(channels), classes = std::ssize(model.shares);
        const py::ssize_t order = std::ssize(model.autoregression) / (count * count);
        const py::ssize_t window = std::ssize(sums.window) / (blocks * classes * count);
        const py::ssize_t reach = std::ssize(model.signal) / (classes * count) + order;
        return py::make_tuple(
            sums.block_length, flat(sums.log_likelihood), flat(sums.copies), flat(sums.certainty),
            adopt(std::move(sums.gaps), {blocks, std::ssize(model.gaps)}),
            adopt(std::move(sums.variants), {blocks, classes, std::ssize(model.amplitudes), 3}),
            adopt(std::move(sums.overlaps), {blocks, order, order}),
            adopt(std::move(sums.window), {blocks, classes, count, window}),
            adopt(std::move(sums.cross), {blocks, (order + 1) * count + 2, classes * reach}));
      },
      "channels"_a, "model"_a, py::kw_only(), "memory"_a = 0, "margin"_a = 0, "blocks"_a = 1,
      "verify"_a = true, "begin"_a = 0, "count"_a = -1, "threads"_a = 1);

  module.def("pass_halo", [](const std::vector<Recording>& channels, const ModelFields& fields,
                             int memory, int margin) {
    return pass_halo(channels, model_of(fields),
                     {.memory = memory, .margin = margin, .verify = false});
  });

  module.def(
      "marginals",
      [](const std::vector<Recording>& channels, const ModelFields& fields, std::int64_t begin,
         std::int64_t end, bool verify, int threads) {
        const Model model = model_of(fields);
        auto found = without_gil(threads, [&](const Execution& execution) {
          return marginals(channels, model, begin, end - begin, {.verify = verify}, execution);
        });
        const std::vector<py::ssize_t> shape{std::ssize(model.shares), end - begin};
        return std::pair(adopt(std::move(found.probability), shape),
                         adopt(std::move(found.weighted), shape));
      },
      "channels"_a, "model"_a, "begin"_a, "end"_a, py::kw_only(), "verify"_a = true,
      "threads"_a = 1);
}

}  // namespace onepath::bindings
