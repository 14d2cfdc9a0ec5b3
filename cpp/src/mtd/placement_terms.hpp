// A model, checked and brought into the form that the placement kernel takes.
#pragma once

#include <Eigen/Core>
#include <tuple>
#include <vector>

#include "kernels/table.hpp"
#include "onepath/likelihood.hpp"

namespace onepath {

class PlacementTerms {
 public:
  PlacementTerms(const Model& model, int channels);

  template <class Real>
  kernels::PlacementModel<Real> view() const;

  int size, order, channels, classes;
  bool plain;
  /// Each channel is read in units of its own entry.
  Eigen::VectorXd deviations;
  double peak;                 ///< of the signal, in those units
  double clarity;              ///< the least energy of a whitened copy of amplitude 1
  double largest_bias;         ///< in bits: how far a score lies from zero where the data is flat
  std::vector<int> near_bins;  ///< the bin of each gap at which overlaps count

 private:
  template <class Real>
  struct Arrays {
    std::vector<Real> whitener, taps, tap_energy, energy, overlap_scores, near_biases, bin_factors;
    std::vector<kernels::Variant<Real>> variants;
  };

  int amplitudes_;
  std::vector<kernels::Index> bin_firsts_;
  std::tuple<Arrays<float>, Arrays<double>> arrays_;
};

}  // namespace onepath
