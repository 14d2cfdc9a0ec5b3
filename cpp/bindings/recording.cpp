#include "onepath/recording.hpp"

#include <algorithm>
#include <array>
#include <atomic>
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

/// The samples that a thread last took from a stored trace. Each call for more needs the GIL.
struct Run {
  std::uint64_t trace = 0;
  std::int64_t first = 0;
  std::vector<char> bytes;
};

constexpr std::int64_t read_ahead = 1 << 16;

/// A 1-D view from onepath._stored, which must outlive the trace.
Trace stored_trace(py::handle view, const std::optional<py::array>& valid) {
  const auto dtype = view.attr("dtype").cast<py::dtype>();
  Trace trace{nullptr, static_cast<std::int64_t>(py::len(view)), dtype.itemsize(),
              sample_type(dtype), !dtype.attr("isnative").cast<bool>()};
  if (valid) {
    if (valid->dtype().kind() != 'b' || valid->ndim() != 1 || valid->size() != trace.length)
      throw py::value_error("a mask must be boolean and have the shape of its samples");
    trace.valid = static_cast<const std::uint8_t*>(valid->data());
    trace.valid_stride = valid->strides(0);
  }
  static std::atomic<std::uint64_t> traces_made = 0;
  trace.load = [view, id = ++traces_made, stride = trace.stride, length = trace.length](
                   std::int64_t begin, std::int64_t count, void* out) {
    thread_local std::array<Run, 64> runs;  // channels are read in turn
    Run& run = runs[id % runs.size()];
    for (std::int64_t at = begin, end = begin + count; at < end;) {
      if (run.trace != id || at < run.first || at >= run.first + std::ssize(run.bytes) / stride) {
        const std::int64_t wanted = std::min(std::max(end - at, read_ahead), length - at);
        const py::gil_scoped_acquire gil;
        const auto values = view.attr("run")(at, wanted).cast<py::array>();
        if (values.size() < 1 || values.itemsize() != stride)
          throw py::value_error("the array has changed while it was being read");
        const auto* const bytes = static_cast<const char*>(values.data());
        run.bytes.assign(bytes, bytes + values.nbytes());
        run.trace = id;
        run.first = at;
      }
      const std::int64_t taken = std::min(end, run.first + std::ssize(run.bytes) / stride) - at;
      std::copy_n(&run.bytes[(at - run.first) * stride], taken * stride,
                  static_cast<char*>(out) + (at - begin) * stride);
      at += taken;
    }
  };
  return trace;
}

/// `layout` has each trace's lead and origin. `correction` has the arrays of a Correction, which
/// are viewed and so must need no conversion.
Recording recording_of(const py::tuple& pairs, std::int64_t gap, double offset, double scale,
                       const std::optional<Array<std::int64_t>>& layout,
                       const std::optional<py::tuple>& correction) {
  std::vector<Trace> traces;
  for (const py::handle pair : pairs) {
    const auto [samples, valid] = pair.cast<std::pair<py::object, std::optional<py::array>>>();
    if (py::isinstance<py::array>(samples)) {
      add_traces(samples.cast<py::array>(), valid, traces);
    } else {
      traces.push_back(stored_trace(samples, valid));
    }
  }
  for (py::ssize_t i = 0; layout && i < std::ssize(traces); ++i) {
    traces[i].lead = layout->at(i, 0);
    traces[i].origin = layout->at(i, 1);
  }
  if (!correction) return Recording(std::move(traces), gap, {offset, scale});
  const auto field = [&]<class T>(int index, T) {
    if (!py::isinstance<Array<T>>((*correction)[index]))
      throw py::type_error("a correction's array has another type");
    return view((*correction)[index].cast<Array<T>>());
  };
  return Recording(std::move(traces), gap, {offset, scale},
                   {shape_of((*correction)[0].cast<py::array>()).columns, field(0, 0.0),
                    field(1, 0.0), field(2, std::int64_t{}), field(3, 0.0)});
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
      .def(py::init(&recording_of), "traces"_a, "gap"_a = 0, "offset"_a = 0.0, "scale"_a = 1.0,
           "layout"_a = py::none(), "correction"_a = py::none(), py::keep_alive<1, 2>(),
           py::keep_alive<1, 7>())
      .def_property_readonly("length", &Recording::length)
      .def("read", read<double>)
      .def("read_floats", read<float>)
      .def("cell_ranges",
           [](const Recording& recording, std::int64_t cell, int threads) {
             const auto ranges = without_gil(threads, [&](const Execution& execution) {
               return cell_ranges(recording, cell, execution);
             });
             std::vector<double> table;
             for (const auto& [count, lowest, highest, sum] : ranges) {
               table.insert(table.end(), {static_cast<double>(count), lowest, highest, sum});
             }
             return adopt(std::move(table), {std::ssize(ranges), 4});
           })
      .def("sample_range", [](const Recording& recording, int threads) {
        const auto range = without_gil(threads, [&](const Execution& execution) {
          return sample_range(recording, execution);
        });
        return std::tuple(range.count, range.lowest, range.highest);
      });
}

}  // namespace onepath::bindings
