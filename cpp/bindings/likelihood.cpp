#include "onepath/likelihood.hpp"

#include "common.hpp"

namespace onepath::bindings {
namespace {

/// Signal, activity, sigma, baseline and autoregression.
using ModelFields = std::tuple<Array<double>, double, double, double, Array<double>>;

Model model_of(const ModelFields& fields) {
  const auto& [signal, activity, sigma, baseline, autoregression] = fields;
  return {view(signal), activity, sigma, baseline, view(autoregression)};
}

}  // namespace

void bind_likelihood(py::module_& module) {
  module.attr("max_noise_order") = max_noise_order;

  module.def("log_likelihood",
             [](const Recording& recording, const ModelFields& fields, int threads) {
               const Model model = model_of(fields);
               return without_gil(threads, [&](const Execution& execution) {
                 return log_likelihood(recording, model, execution);
               });
             });

  module.def(
      "posterior_sums",
      [](const Recording& recording, const ModelFields& fields, int memory, int margin,
         std::int64_t blocks, bool verify, int threads) {
        const Model model = model_of(fields);
        auto sums = without_gil(threads, [&](const Execution& execution) {
          return posterior_sums(recording, model, {memory, margin, blocks, verify}, execution);
        });
        const py::ssize_t size = std::ssize(model.signal), order = std::ssize(model.autoregression);
        const py::ssize_t window = std::ssize(sums.window) / blocks;
        return py::make_tuple(sums.block_length, adopt(std::move(sums.log_likelihood), {blocks}),
                              adopt(std::move(sums.copies), {blocks}),
                              adopt(std::move(sums.certainty), {blocks}),
                              adopt(std::move(sums.overlaps), {blocks, order, order}),
                              adopt(std::move(sums.window), {blocks, window}),
                              adopt(std::move(sums.cross), {blocks, order + 2, size + order}));
      },
      "recording"_a, "model"_a, py::kw_only(), "memory"_a = 0, "margin"_a = 0, "blocks"_a = 1,
      "verify"_a = true, "threads"_a = 1);

  module.def(
      "marginals",
      [](const Recording& recording, const ModelFields& fields, std::int64_t begin,
         std::int64_t end, bool verify, int threads) {
        const Model model = model_of(fields);
        Array<float> result(end - begin);
        const auto out = mutable_view(result);
        without_gil(threads, [&](const Execution& execution) {
          marginals(recording, model, begin, out, {.verify = verify}, execution);
        });
        return result;
      },
      "recording"_a, "model"_a, "begin"_a, "end"_a, py::kw_only(), "verify"_a = true,
      "threads"_a = 1);
}

}  // namespace onepath::bindings
