// The sets among which the witness estimator chooses, and their values on the blocks of one lag.
#pragma once

#include <array>
#include <vector>

#include "core/scratch.hpp"
#include "kernels/table.hpp"
#include "mixing/cells.hpp"
#include "mixing/pairs.hpp"
#include "mixing/sparse.hpp"

namespace onepath {

using kernels::witness_blocks;
using BlockValues = std::array<double, witness_blocks>;

/// What a rule for choosing a set A gives for P(A) − (π × π)(A). Blocks add up to the whole.
struct Candidate {
  BlockValues held_out{};         ///< on each block, with A chosen on the others: biased down
  double in_sample = 0;           ///< on all blocks, with A chosen on all: biased up
  std::vector<std::uint8_t> set;  ///< that last A, for each pair of cells
  double handicap = 0;            ///< by how much it must lead to be chosen, in units of 1/√pairs
  bool blurred = false;

  /// Known after DenseCandidates::complete.
  BlockValues in_sample_blocks{};
  double product_mass = 0;  ///< (π × π)(A)
};

/// A blur across cells, as a projection on a few bumps and an expansion from them.
struct Blur {
  /// A Gaussian one, on the cells' normal scores.
  Blur(const std::vector<double>& scores, double bandwidth);
  /// One that pools the cells between neighbouring edges, the first of which is 0.
  Blur(const std::vector<int>& edges, int cells);

  struct Sparse {
    std::vector<int> firsts, offsets{0};
    std::vector<float> weights;
    kernels::Bands view() const;
  };
  Sparse project, expand;
};

/// Sets of pairs of cells. An object keeps its memory from one lag to the next.
class DenseCandidates {
 public:
  /// Counts the pairs, which must be cut into blocks.
  void load(const Cells& cells, const Pairs& pairs);

  /// Where the blurred excess of pairs over the product of the marginals is positive.
  Candidate blurred(const Blur& blur);
  /// Where the excess's best approximation of this rank is positive.
  Candidate low_rank(int rank);
  /// Where the excess itself is positive.
  Candidate plain();
  /// The diagonal, or its complement if that has the excess.
  Candidate diagonal();

  void complete(Candidate& candidate) const;

 private:
  using LaneValues = std::array<double, kernels::max_lanes>;

  void count_repeats(const Pairs& pairs);
  kernels::WitnessTables group(int index) const;
  template <class Evaluate>
  Candidate evaluate(Evaluate evaluate_group) const;

  const Cells* cells_ = nullptr;
  double total_ = 0;
  int groups_ = 0;
  bool factorised_ = false;
  std::vector<std::uint32_t> counts_;
  std::vector<float> repeats_;  ///< per cell and lane: equal pairs beyond chance
  LaneValues all_repeats_{};
  Scratch memory_;
  std::span<float> tables_;
};

/// The plain excess among all labels, however rare. It is complete, and has no `set`.
Candidate sparse_candidate(const LabelIndex& index, const Pairs& pairs);

}  // namespace onepath
