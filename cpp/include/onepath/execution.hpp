// How a call runs: threads, interruption and the instruction set.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace onepath {

struct Execution {
  /// Results have the same bits for any number of threads.
  int threads = 1;
  /// Called on the calling thread about every 50 ms. It may throw to abandon the call.
  std::function<void()> poll = {};
};

/// The instruction sets that this build and this processor share, narrowest first.
std::vector<std::string_view> supported_instruction_sets();

/// The set in use: the widest supported one, unless the variable ONEPATH_ISA names another.
std::string_view instruction_set();

}  // namespace onepath
