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
    .whole_steps = whole_steps,
    .count_pairs = count_pairs,
    .count_equal = count_equal,
    .witness = {witness_build, witness_blurred, witness_factorise, witness_low_rank, witness_plain,
                witness_diagonal, witness_given},
    .kde_excess = kde_excess,
};

}  // namespace onepath::kernels::ONEPATH_ISA
