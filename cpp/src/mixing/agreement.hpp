// Whether the parts of a series look alike, as they must if it is stationary and has mixed.
#pragma once

#include "mixing/cells.hpp"

namespace onepath {

struct Agreement {
  double drift = 0;  ///< see WitnessEstimates
  bool chains_disagree = false;
};

Agreement agreement_of(const Recording& chains, const Cells& cells);

}  // namespace onepath
