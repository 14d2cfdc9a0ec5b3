#include "onepath/moments.hpp"

#include "common.hpp"

namespace onepath::bindings {
namespace {

py::tuple by_fold(LaggedSums& lagged) {
  const auto table = [&](std::vector<double>& values) {
    const py::ssize_t columns = std::ssize(values) / std::max<std::int64_t>(lagged.folds, 1);
    return adopt(std::move(values), {lagged.folds, columns});
  };
  return py::make_tuple(table(lagged.sums), table(lagged.counts));
}

}  // namespace

void bind_moments(py::module_& module) {
  module.def("fold_edges", fold_edges);
  module.def("triple_lags", [](Pair size) {
    auto triples = triple_lags(shape_of(size));
    const py::ssize_t count = std::ssize(triples);
    return adopt_as<std::int64_t>(std::move(triples), {count, 2, 2});
  });

  module.def("lagged_sums", [](const Recording& recording, std::int64_t columns, Pair size,
                               std::int64_t most_folds, int threads) {
    auto lagged = without_gil(threads, [&](const Execution& execution) {
      return lagged_sums(recording, columns, shape_of(size), most_folds, execution);
    });
    return by_fold(lagged);
  });

  module.def("patch_sums", [](const Recording& recording, std::int64_t dimension, int order,
                              std::int64_t most_folds, int threads) {
    auto sums = without_gil(threads, [&](const Execution& execution) {
      return patch_sums(recording, dimension, order, most_folds, execution);
    });
    return py::make_tuple(sums.count, flat(sums.first), flat(sums.second), flat(sums.third),
                          by_fold(sums.diagonals));
  });
}

}  // namespace onepath::bindings
