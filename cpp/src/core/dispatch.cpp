#include "core/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "onepath/execution.hpp"

namespace onepath {
namespace {

struct InstructionSet {
  std::string_view name;
  const kernels::Table* table;
};

std::vector<InstructionSet> supported() {
  std::vector<InstructionSet> sets{{"baseline", &kernels::baseline::table}};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets.push_back({"avx2", &kernels::avx2::table});
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
      sets.push_back({"avx512", &kernels::avx512::table});
    }
  }
#endif
  return sets;
}

InstructionSet choose() {
  const auto sets = supported();
  const char* forced = std::getenv("ONEPATH_ISA");
  if (forced == nullptr || *forced == '\0') return sets.back();
  std::string names;
  for (const auto& set : sets) {
    if (set.name == forced) return set;
    names.append(" ").append(set.name);
  }
  throw std::invalid_argument(std::string("ONEPATH_ISA is '") + forced +
                              "', but this processor offers only:" + names);
}

const InstructionSet& chosen() {
  static const InstructionSet set = choose();
  return set;
}

}  // namespace

const kernels::Table& kernel_table() { return *chosen().table; }

std::string_view instruction_set() { return chosen().name; }

std::vector<std::string_view> supported_instruction_sets() {
  std::vector<std::string_view> names;
  for (const auto& set : supported()) names.push_back(set.name);
  return names;
}

}  // namespace onepath
