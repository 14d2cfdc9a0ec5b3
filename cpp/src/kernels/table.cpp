#include "kernels/entries.hpp"
#include "kernels/simd.hpp"

namespace onepath::kernels::ONEPATH_ISA {

constinit const Table table{
    .float32 = {lanes<float>, convert<float>, subtract_rows<float>, placements<float>},
    .float64 = {lanes<double>, convert<double>, subtract_rows<double>, placements<double>},
    .extremes = extremes,
    .dot = dot,
    .lagged_sums = lagged_sums,
    .patches = {patches_place, patches_first, patches_second, patches_third},
    .heat_bath = {heat_bath_rebin, heat_bath_uniform, heat_bath_weighted},
    .images = {image_filter, image_fill_missing, image_variant_weights, image_subtract,
               image_gather, image_products},
    .uniforms = uniforms,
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
