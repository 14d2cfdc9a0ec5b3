// The functions behind this instruction set's table. table.hpp documents them.
#pragma once

#include "kernels/table.hpp"

namespace onepath::kernels::ONEPATH_ISA {

template <class Real>
bool convert(const StoredSamples& samples, double offset, double gain, Real* out);
template <class Real>
bool subtract_rows(const WeightedRows& rows, double gain, Real* out);
template <class Real>
bool placements(const PlacementJob<Real>& job, PlacementSums<Real>& sums);

Extremes extremes(const double* samples, Index count);
double dot(const double* a, const double* b, Index count);
void lagged_sums(const LaggedTiles& job, double* first, double* pairs, double* triples);
int patches_place(PatchBlock, Index vector, const double* samples, bool any_missing);
void patches_first(PatchBlock, double* sums);
void patches_second(PatchBlock, double* sums);
void patches_third(PatchBlock, Index begin, Index end, Upcoming, double* sums);
void heat_bath_rebin(const CellRow& from, const CellRow& to);
void heat_bath_uniform(const CellRow&, float empty_weight);
CellSums heat_bath_weighted(const CellRow&, const SiteField&, void* workspace);
void image_filter(const ImageFilter&);
void image_fill_missing(float* residual, float* innovations, float* observed, Index count);
void image_variant_weights(const float* innovations, const float* observed, Index pitch,
                           const Variants&, float* weights);
void image_subtract(float* plane, Index pitch, Window);
void image_gather(const float* plane, const float* observed, Index pitch, Window sums);
ImageTotals image_products(const float* innovations, const float* observed, const float* residual,
                           Index count, const Index* offsets, Index offset_count, double* lagged);
void uniforms(RandomStream stream, std::uint64_t first_group, Index groups, float* out);
void normals(RandomStream stream, std::uint64_t first_group, Index groups, float* out);
void exponentials(RandomStream stream, std::uint64_t first_group, Index groups, float* out);

bool whole_steps(const double* values, Index count, double lowest, std::uint32_t missing,
                 std::uint32_t* codes);
void count_pairs(const std::uint32_t* first, const std::uint32_t* second, Index count,
                 std::uint32_t side, std::uint32_t* counts);
void count_equal(const std::uint64_t* identities, Index lag, const std::uint32_t* codes,
                 Index count, std::uint32_t* counts);
void witness_build(WitnessTables, const std::uint32_t* counts, Index stride, const float* repeats);
void witness_blurred(WitnessTables, Bands project, Bands expand, WitnessValues);
void witness_factorise(WitnessTables, const double* mass);
void witness_low_rank(WitnessTables, int rank, WitnessValues);
void witness_plain(WitnessTables, WitnessValues);
void witness_diagonal(WitnessTables, WitnessValues);
void witness_given(WitnessTables, WitnessValues);
double kde_excess(const std::uint32_t* const* around, const float* taps, int reach,
                  const float* rows, const float* columns);

}  // namespace onepath::kernels::ONEPATH_ISA
