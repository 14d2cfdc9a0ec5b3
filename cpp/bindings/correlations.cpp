#include "onepath/correlations.hpp"

#include "common.hpp"

namespace onepath::bindings {

void bind_correlations(py::module_& module) {
  module.def("lagged_products", [](const Recording& recording, int memory, std::int64_t blocks,
                                   std::int64_t block_length, int threads) {
    auto sums = without_gil(threads, [&](const Execution& execution) {
      return lagged_products(recording, memory, blocks, block_length, execution);
    });
    return adopt(std::move(sums), {blocks, memory + 2, memory + 2});
  });
}

}  // namespace onepath::bindings
