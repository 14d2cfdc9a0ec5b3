#include "onepath/correlations.hpp"

#include "common.hpp"

namespace onepath::bindings {

void bind_correlations(py::module_& module) {
  module.def("lagged_products",
             [](const std::vector<Recording>& channels, int memory, std::int64_t blocks,
                std::int64_t block_length, std::int64_t begin, int threads) {
               auto sums = without_gil(threads, [&](const Execution& execution) {
                 return lagged_products(channels, memory, blocks, block_length, begin, execution);
               });
               const py::ssize_t side = (memory + 1) * std::ssize(channels) + 1;
               return adopt(std::move(sums), {blocks, side, side});
             });
}

}  // namespace onepath::bindings
