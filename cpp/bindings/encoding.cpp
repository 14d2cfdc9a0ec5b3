#include "onepath/encoding.hpp"

#include "common.hpp"

namespace onepath::bindings {

void bind_encoding(py::module_& module) {
  module.def("encode_trace",
             [](const Array<std::int64_t>& positions, std::int64_t length, std::int64_t size) {
               auto elements = without_gil(
                   1, [&](const Execution&) { return encode(view(positions), length, size); });
               return flat(elements);
             });
  module.def("encode_image", [](const Array<std::int64_t>& anchors, Pair image, Pair size) {
    return pairs(without_gil(1, [&](const Execution&) {
      return encode(sites_of(anchors), shape_of(image), shape_of(size));
    }));
  });

  module.def("decode", [](const Array<std::int64_t>& elements, const Array<double>& signal,
                          Array<double> out, int threads) {
    const auto patches = mutable_view(out);
    const Shape size = shape_of(signal);
    const bool image = signal.ndim() == 2;
    without_gil(threads, [&](const Execution& execution) {
      if (image) return decode(sites_of(elements), view(signal), size, patches, execution);
      decode(view(elements), view(signal), patches, execution);
    });
  });
}

}  // namespace onepath::bindings
