// Counter-based random numbers: the value at an index depends on nothing that was drawn before.
#include "kernels/entries.hpp"
#include "kernels/simd.hpp"
#include "kernels/weight.hpp"

namespace onepath::kernels::ONEPATH_ISA {
namespace {

using V = Vector<float>;
using Words = Vector<std::uint32_t>;
using Ints = Vector<std::int32_t>;

struct Block {
  Words word[4];
};

ONEPATH_INLINE void mix(Words& a, Words& b, int rotation) {
  a += b;
  b = (b << rotation | b >> (32 - rotation)) ^ a;
}

/// Threefry-4×32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011).
ONEPATH_INLINE Block threefry(Block x, RandomStream stream) {
  constexpr int rotations[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5},
                                   {6, 20},  {17, 11}, {25, 10}, {18, 20}};
  std::uint32_t key[5] = {static_cast<std::uint32_t>(stream.seed),
                          static_cast<std::uint32_t>(stream.seed >> 32),
                          static_cast<std::uint32_t>(stream.purpose), 0};
  key[4] = 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3];
  for (int i = 0; i < 4; ++i) x.word[i] += key[i];
#pragma GCC unroll 20
  for (int round = 0; round < 20; ++round) {
    mix(x.word[0], x.word[round % 2 ? 3 : 1], rotations[round % 8][0]);
    mix(x.word[2], x.word[round % 2 ? 1 : 3], rotations[round % 8][1]);
    if (round % 4 == 3) {
      const std::uint32_t injection = round / 4 + 1;
      for (int i = 0; i < 4; ++i) x.word[i] += key[(injection + i) % 5];
      x.word[3] += injection;
    }
  }
  return x;
}

/// Calls emit(block, out) so that word w of counter (c, group) belongs at
/// out[group · 64 + 16 w + c], whatever the width of a vector.
template <class Emit>
ONEPATH_INLINE void generate(RandomStream stream, std::uint64_t first_group, Index groups,
                             float* out, Emit emit) {
  const Words lane = lane_indices<std::uint32_t>();
  for (Index g = 0; g < groups; ++g) {
    const std::uint64_t group = first_group + g;
    const Words low = broadcast(static_cast<std::uint32_t>(group));
    const Words high = broadcast(static_cast<std::uint32_t>(group >> 32));
    for (std::uint32_t c = 0; c < max_lanes; c += lanes<float>) {
      emit(threefry({lane + c, low, high, Words{}}, stream), out + g * random_group + c);
    }
  }
}

/// On (0, 1], in steps of 2⁻³¹.
ONEPATH_INLINE V uniform(Words word) {
  return (__builtin_convertvector(bit_cast<Ints>(word >> 1), V) + 0.5f) * 0x1p-31f;
}

ONEPATH_INLINE V exponential(Words word) { return minus_log(uniform(word)); }

/// Box and Muller's pair of normals.
ONEPATH_INLINE void normal_pair(Words radial, Words angular, float* first, float* second) {
  V radius = 2 * exponential(radial);
  for (int k = 0; k < lanes<float>; ++k) radius[k] = __builtin_sqrtf(radius[k]);
  // An angle within ±π/4; the two lowest bits then choose among the four quarters of the circle.
  const V x = __builtin_convertvector(bit_cast<Ints>(angular | 3), V) * (0.78539816f * 0x1p-31f);
  const V x2 = x * x;
  const V sine =
      x * ((((x2 * (1.f / 362880) - 1.f / 5040) * x2 + 1.f / 120) * x2 - 1.f / 6) * x2 + 1);
  const V cosine = (((x2 * (1.f / 40320) - 1.f / 720) * x2 + 1.f / 24) * x2 - 0.5f) * x2 + 1;
  radius = (angular & 1) != 0 ? radius : -radius;
  const auto swap = (angular & 2) != 0;
  store(first, radius * (swap ? sine : cosine));
  store(second, radius * (swap ? cosine : sine));
}

}  // namespace

void normals(RandomStream stream, std::uint64_t first_group, Index groups, float* out) {
  generate(stream, first_group, groups, out, [](const Block& block, float* at) {
    normal_pair(block.word[0], block.word[1], at, at + max_lanes);
    normal_pair(block.word[2], block.word[3], at + 2 * max_lanes, at + 3 * max_lanes);
  });
}

void uniforms(RandomStream stream, std::uint64_t first_group, Index groups, float* out) {
  generate(stream, first_group, groups, out, [](const Block& block, float* at) {
    const V below_one = broadcast(1 - 0x1p-24f);
    for (int w = 0; w < 4; ++w)
      store(at + w * max_lanes, smaller(uniform(block.word[w]), below_one));
  });
}

void exponentials(RandomStream stream, std::uint64_t first_group, Index groups, float* out) {
  generate(stream, first_group, groups, out, [](const Block& block, float* at) {
    for (int w = 0; w < 4; ++w) store(at + w * max_lanes, exponential(block.word[w]));
  });
}

}  // namespace onepath::kernels::ONEPATH_ISA
