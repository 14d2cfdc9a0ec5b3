#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <iostream>
#include <stdexcept>

#include "onepath/execution.hpp"

int main(int argc, char** argv) {
  try {
    std::cout << "instruction set: " << onepath::instruction_set() << '\n';
  } catch (const std::invalid_argument& unsupported) {
    std::cout << unsupported.what() << '\n';
    return 77;  // CTest's code for a skipped test
  }
  return doctest::Context(argc, argv).run();
}
