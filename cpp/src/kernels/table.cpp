#include "kernels/entries.hpp"
#include "kernels/simd.hpp"

namespace onepath::kernels::ONEPATH_ISA {

constinit const Table table{
    .float32 = {lanes<float>, convert<float>, placements<float>},
    .float64 = {lanes<double>, convert<double>, placements<double>},
    .extremes = extremes,
    .dot = dot,
    .triple_products = triple_products,
    .normals = normals,
    .exponentials = exponentials,
};

}  // namespace onepath::kernels::ONEPATH_ISA
