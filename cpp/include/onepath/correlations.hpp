// Sums of products of a recording with shifted copies of itself.
#pragma once

#include <cstdint>
#include <vector>

#include "onepath/execution.hpp"
#include "onepath/recording.hpp"

namespace onepath {

/// Σ_t d[t] d[t]ᵀ with d[t] = (z[t], z[t−1], …, z[t−memory], 1), over the t at which all of those
/// are present. Each z has an entry for each channel. Returns one matrix for each of `blocks` runs
/// of `block_length`, from `begin` on.
std::vector<double> lagged_products(Channels channels, int memory, std::int64_t blocks,
                                    std::int64_t block_length, std::int64_t begin = 0,
                                    const Execution& execution = {});

}  // namespace onepath
