// Access to the kernels of the instruction set in use.
#pragma once

#include <type_traits>

#include "kernels/table.hpp"

namespace onepath {

const kernels::Table& kernel_table();

template <class Real>
const kernels::RealTable<Real>& kernels_for() {
  if constexpr (std::is_same_v<Real, float>) {
    return kernel_table().float32;
  } else {
    return kernel_table().float64;
  }
}

}  // namespace onepath
