// The baseline for the block sampler: heat-bath on one site at a time, in raster order.
//
// Each site keeps the number of anchors that block it, so most visits cost one load.
#include <cstdint>
#include <vector>

extern "C" void single_site(int side, int size, double activity, int sweeps, double* counts) {
  const int pitch = side + 2 * size;
  std::vector<std::uint8_t> blocked(pitch * pitch), occupied(pitch * pitch);
  const auto threshold = static_cast<std::uint64_t>(activity / (1 + activity) * 0x1p64);
  std::uint64_t state = 88172645463325252;
  int count = 0;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (int row = size; row < size + side; ++row) {
      for (int site = row * pitch + size; site < row * pitch + size + side; ++site) {
        if (blocked[site] != occupied[site]) continue;  // an anchor blocks its own site too
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        const int change = (state < threshold) - occupied[site];
        if (change == 0) continue;
        occupied[site] ^= 1;
        count += change;
        for (int down = 1 - size; down < size; ++down) {
          std::uint8_t* const near = &blocked[site + down * pitch];
          for (int across = 1 - size; across < size; ++across) near[across] += change;
        }
      }
    }
    counts[sweep] = count;
  }
}
