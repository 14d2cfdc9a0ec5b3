#include "onepath/simulate.hpp"

#include "common.hpp"

namespace onepath::bindings {
namespace {

template <class Real>
void bind_render(py::module_& module) {
  module.def(
      "render",
      [](Array<Real> out, const Array<double>& signal, const Array<std::int64_t>& positions,
         double sigma, std::uint64_t seed, int threads) {
        const auto samples = mutable_view(out);
        const Shape image = shape_of(out), size = shape_of(signal);
        without_gil(threads, [&](const Execution& execution) {
          if (signal.ndim() == 2) {
            render(samples, image, view(signal), size, sites_of(positions), sigma, seed, execution);
          } else {
            render(samples, view(signal), view(positions), sigma, seed, execution);
          }
        });
      },
      "out"_a.noconvert(), "signal"_a, "positions"_a, "sigma"_a, "seed"_a, "threads"_a);
}

}  // namespace

void bind_simulate(py::module_& module) {
  module.def("geometric_positions",
             [](std::int64_t length, std::int64_t size, double activity, std::uint64_t seed) {
               auto positions = without_gil(1, [&](const Execution& execution) {
                 return geometric_positions(length, size, activity, seed, execution);
               });
               return flat(positions);
             });
  bind_render<float>(module);
  bind_render<double>(module);
}

}  // namespace onepath::bindings
