// What every binding file shares: views of arrays, and running without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>
#include <vector>

#include "onepath/execution.hpp"

namespace onepath::bindings {

namespace py = pybind11;
using namespace py::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<T> mutable_view(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

/// An array that takes over the vector's memory.
template <class T>
Array<T> adopt(std::vector<T> values, std::vector<py::ssize_t> shape) {
  auto* owned = new std::vector<T>(std::move(values));
  const py::capsule owner(owned, [](void* held) { delete static_cast<std::vector<T>*>(held); });
  return Array<T>(std::move(shape), owned->data(), owner);
}

/// The same, in one dimension. Leaves the vector empty.
template <class T>
Array<T> flat(std::vector<T>& values) {
  const py::ssize_t count = std::ssize(values);
  return adopt(std::move(values), {count});
}

/// Calls work(execution) with the GIL released, and lets Ctrl-C interrupt it.
template <class Work>
auto without_gil(int threads, Work work) {
  const auto check_signals = [] {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  };
  const py::gil_scoped_release released;
  return work(Execution{threads, check_signals});
}

void bind_correlations(py::module_& module);
void bind_likelihood(py::module_& module);
void bind_mixing(py::module_& module);
void bind_recording(py::module_& module);
void bind_simulate(py::module_& module);

}  // namespace onepath::bindings
