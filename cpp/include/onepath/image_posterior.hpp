// Draws of where the copies in an image lie, and the sums that a fit needs from them.
//
// Given the image, the anchors again follow a hard-core law, with the activity at each site
// multiplied by the likelihood ratio of a copy there.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "onepath/hard_core.hpp"
#include "onepath/shape.hpp"

namespace onepath {

/// Pixels row by row. NaN marks a missing one.
struct Image {
  std::span<const float> pixels;
  Shape shape;
};

/// image = baseline + copies + noise, where whitener ∗ noise is white with variance 1. A copy is
/// of one of C classes, and is any one of that class's K / C variants with equal chance.
///
/// With p the order, the whitener is (p + 1) × (2p + 1), and its entry (0, p) takes the pixel
/// itself. A pixel is *observed* if all that the whitener takes are present. A copy may cover
/// missing pixels and cross the edges: site (0, 0) is the one that shares only a corner pixel.
struct ImageModel {
  Shape size;
  int order = 0;
  std::span<const double> whitener;
  std::span<const double> variants;  ///< K × size
  std::span<const double> whitened;  ///< K × support(): whitener ∗ variant
  /// (2 · support() − 1), centred: the product of two whitened copies at each displacement.
  std::span<const double> overlaps;
  double activity = 0;
  double baseline = 0;
  /// C, positive and with a sum of 1. The variants come class by class. Empty means one class.
  std::span<const double> shares = {};

  Shape support() const { return {size.rows + order, size.columns + 2 * order}; }
  std::int64_t variant_count() const { return std::ssize(variants) / size.area(); }
  std::int64_t class_count() const { return shares.empty() ? 1 : std::ssize(shares); }
  std::int64_t variants_per_class() const { return variant_count() / class_count(); }
};

Shape sites_around(Shape image, Shape size);

struct ImagePassOptions {
  /// With none, the anchors stay where they are.
  int sweeps = 1;
  /// `ImageSums::history` holds the anchors of so many of the last sweeps.
  int kept = 0;
  /// `ImageSums::surroundings` reaches this far to each side of a copy; 0 leaves it out.
  Shape margin{0, 0};
  /// For each site, log₂ of the likelihood ratio, if the caller has it. By default the variants are
  /// correlated with the image directly, which suits up to a few hundred pixels each.
  std::span<const float> log2_ratios = {};
};

/// For the last sweep's copies. n is what they and the baseline leave, and e = whitener ∗ n.
struct ImageSums {
  std::vector<Site> anchors;  ///< in the image's coordinates, so they may be negative
  std::vector<std::int64_t> variants;
  std::vector<Site> history;
  SweepSums sweep;
  double surprise = 0;  ///< −Σ ln P(the class that was drawn | the anchor)
  double observed = 0;
  double residual = 0;               ///< Σ n over the observed pixels, as are all below
  double power = 0;                  ///< Σ n²
  double energy = 0;                 ///< Σ e²
  std::vector<double> lagged;        ///< Σ e[t] n[t − lag], for each entry of the whitener
  std::vector<double> gram;          ///< the mean of n[t − lag] n[t − lag′], over a sample of the t
  std::vector<double> windows;       ///< K × support(): Σ e under the copies of each variant
  std::vector<double> seen;          ///< C × support(): how many copies have each pixel observed
  std::vector<double> surroundings;  ///< C × (size + 2 · margin): Σ n around the copies
};

/// whitener ∗ (image − baseline), and NaN where a pixel is not observed. Needs no copies in the
/// model.
std::vector<float> innovations(const Image& image, const ImageModel& model);

/// Moves `chain`, which must be one on `sites_around` the image, by heat-bath on the posterior.
ImageSums sample_copies(const Image& image, const ImageModel& model, HardCore& chain,
                        const ImagePassOptions& options = {});

}  // namespace onepath
