#include "onepath/recording.hpp"

#include <map>
#include <optional>

#include "common.hpp"

namespace onepath::bindings {
namespace {

SampleType sample_type(const py::dtype& dtype) {
  using enum SampleType;
  static const std::map<std::pair<char, py::ssize_t>, SampleType> types{
      {{'b', 1}, uint8},  {{'i', 1}, int8},    {{'i', 2}, int16},   {{'i', 4}, int32},
      {{'i', 8}, int64},  {{'u', 1}, uint8},   {{'u', 2}, uint16},  {{'u', 4}, uint32},
      {{'u', 8}, uint64}, {{'f', 2}, float16}, {{'f', 4}, float32}, {{'f', 8}, float64}};
  const auto found = types.find({dtype.kind(), dtype.itemsize()});
  if (found == types.end()) throw py::type_error("samples must be real numbers of at most 64 bits");
  return found->second;
}

/// An image gives one trace for each of its rows.
void add_traces(const py::array& samples, const std::optional<py::array>& valid,
                std::vector<Trace>& traces) {
  const Shape shape = shape_of(samples);
  const py::ssize_t last = samples.ndim() - 1;
  if (valid &&
      (valid->dtype().kind() != 'b' || !valid->attr("shape").equal(samples.attr("shape")))) {
    throw py::value_error("a mask must be boolean and have the shape of its samples");
  }
  Trace trace{nullptr, shape.columns, samples.strides(last), sample_type(samples.dtype()),
              !samples.dtype().attr("isnative").cast<bool>()};
  for (std::int64_t row = 0; row < shape.rows; ++row) {
    const auto start = [&](const py::array& array) {
      return static_cast<const std::uint8_t*>(array.data()) + row * array.strides(0);
    };
    trace.data = start(samples);
    if (valid) {
      trace.valid = start(*valid);
      trace.valid_stride = valid->strides(last);
    }
    traces.push_back(trace);
  }
}

template <class Real>
Array<Real> read(const Recording& recording, std::int64_t begin, std::int64_t end) {
  Array<Real> out(end - begin);
  const auto samples = mutable_view(out);
  without_gil(1, [&](const Execution&) { recording.read(begin, samples); });
  return out;
}

}  // namespace

void bind_recording(py::module_& module) {
  py::class_<Recording>(module, "Recording")
      .def(py::init([](const py::tuple& pairs, std::int64_t gap, double offset, double scale) {
             std::vector<Trace> traces;
             for (const py::handle pair : pairs) {
               const auto [samples, valid] =
                   pair.cast<std::pair<py::array, std::optional<py::array>>>();
               add_traces(samples, valid, traces);
             }
             return Recording(std::move(traces), gap, {offset, scale});
           }),
           "traces"_a, "gap"_a = 0, "offset"_a = 0.0, "scale"_a = 1.0, py::keep_alive<1, 2>())
      .def_property_readonly("length", &Recording::length)
      .def("read", read<double>)
      .def("read_floats", read<float>)
      .def("sample_range", [](const Recording& recording, int threads) {
        const auto range = without_gil(threads, [&](const Execution& execution) {
          return sample_range(recording, execution);
        });
        return std::tuple(range.count, range.lowest, range.highest);
      });
}

}  // namespace onepath::bindings
