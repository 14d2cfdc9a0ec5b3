// The functions behind this instruction set's table. table.hpp documents them.
#pragma once

#include "kernels/table.hpp"

namespace onepath::kernels::ONEPATH_ISA {

template <class Real>
bool convert(const StoredSamples& samples, double offset, double gain, Real* out);
template <class Real>
bool placements(const PlacementJob<Real>& job, PlacementSums<Real>& sums);

Extremes extremes(const double* samples, Index count);
double dot(const double* a, const double* b, Index count);
void triple_products(const float* samples, Index length, int lags, void* workspace, double* sums);
void normals(RandomStream stream, std::uint64_t first_group, Index groups, float* out);
void exponentials(RandomStream stream, std::uint64_t first_group, Index groups, float* out);

}  // namespace onepath::kernels::ONEPATH_ISA
