// Heat-bath updates of a row of cells. With S the activity of a cell's free sites, it stays empty
// with probability 1 / (1 + S), and takes site t with probability activity[t] / (1 + S).
#include "kernels/entries.hpp"
#include "kernels/simd.hpp"
#include "kernels/weight.hpp"

namespace onepath::kernels::ONEPATH_ISA {
namespace {

using V = Vector<float>;
using Ints = Vector<std::int32_t>;
constexpr int n = lanes<float>;
constexpr float infinity = __builtin_inff();

struct Anchors {
  Ints row, column;
};

/// Of cell `first`, and of every second one after it.
ONEPATH_INLINE Anchors alternate_anchors(const CellRow& cells, Index first) {
  return {alternate<0>(load(cells.rows + first), load(cells.rows + first + n)),
          alternate<0>(load(cells.columns + first), load(cells.columns + first + n))};
}

/// A missing anchor lies far above and to the left. This moves it far below and to the right.
ONEPATH_INLINE Ints far_ahead(Ints coordinate) {
  return coordinate == no_anchor ? -coordinate : coordinate;
}

/// Updates cell `first` and every second one after it, one per lane.
ONEPATH_INLINE void update_alternate(const CellRow& cells, Index first, V uniforms,
                                     float empty_weight) {
  const auto at = [&](int down, int across) ONEPATH_INLINE_LAMBDA {
    return alternate_anchors(cells, first + down * cells.pitch + across);
  };
  const std::int32_t height = cells.height, width = cells.width;
  const Anchors up_left = at(-1, -1), up_right = at(-1, 1), right = at(0, 1);
  const Anchors down_left = at(1, -1), down_right = at(1, 1);
  const Ints index = smaller(2 * lane_indices<std::int32_t>() + static_cast<std::int32_t>(first),
                             broadcast(cells.count));
  const Ints left = cells.left + index * width;

  // The anchors beside the cell bound its free sites, and those at its corners cut notches.
  const Ints top = at(-1, 0).row + height, bottom = far_ahead(at(1, 0).row) - height;
  const Ints begin = larger(larger(left, at(0, -1).column + width), Ints{});
  const Ints end = smaller(smaller(left + width, far_ahead(right.column) - width + 1),
                           broadcast(cells.site_columns));
  const auto for_each_row = [&](auto visit) ONEPATH_INLINE_LAMBDA {
    const std::int32_t last = smaller(cells.top + height, cells.site_rows);
    for (std::int32_t r = larger(cells.top, 0); r < last; ++r) {
      Ints from = r < up_left.row + height ? larger(begin, up_left.column + width) : begin;
      from = r > down_left.row - height ? larger(from, down_left.column + width) : from;
      Ints to = r < up_right.row + height ? smaller(end, up_right.column - width + 1) : end;
      to = r > far_ahead(down_right.row) - height ? smaller(to, down_right.column - width + 1) : to;
      visit(r, from, ((r >= top) & (r <= bottom)) ? larger(to - from, Ints{}) : 0);
    }
  };

  Ints free = {};
  for_each_row([&](std::int32_t, Ints, Ints count) ONEPATH_INLINE_LAMBDA { free += count; });
  const V sites = __builtin_convertvector(free, V);
  Ints rank = __builtin_convertvector(smaller(uniforms * (sites + empty_weight), sites), Ints);
  const Ints occupied = rank < free;
  Anchors drawn{};
  for_each_row([&](std::int32_t r, Ints from, Ints count) ONEPATH_INLINE_LAMBDA {
    drawn.row = rank >= 0 ? r : drawn.row;
    drawn.column = rank >= 0 ? from + rank : drawn.column;
    rank -= count;
  });

  const auto put = [&](std::int32_t* target, Ints own, Ints between) ONEPATH_INLINE_LAMBDA {
    own = occupied ? own : no_anchor;
    store(target + first, interleave<0>(own, between));
    store(target + first + n, interleave<n / 2>(own, between));
  };
  put(cells.rows, drawn.row, right.row);
  put(cells.columns, drawn.column, right.column);
}

/// The sites of one cell that lie on the lattice. A row of them takes `vectors` vectors.
struct Box {
  std::int32_t top, left, height, width, vectors;
};

/// Gives back what the repulsion of an anchor took for pixels that are absent. The box begins
/// `below` and `right` of the anchor.
void restore_absent(const CellRow& cells, Box box, const SiteField& field, Index below, Index right,
                    V* out) {
  const Index stride = field.repulsion_stride;
  const Index last_row = smaller(field.reach_rows, below + box.height + field.reach_rows - 1);
  const Index last_column =
      smaller(field.reach_columns, right + box.width + field.reach_columns - 1);
  const float* const presence =
      field.presence + (box.top - below) * field.presence_pitch + box.left - right;
  for (Index i = larger<Index>(below, 0); i < last_row; ++i) {
    for (Index j = larger<Index>(right, 0); j < last_column; ++j) {
      // Only the rim of a form can meet a copy that does not overlap it.
      const bool inner_row = i >= field.reach_rows - cells.height && i < cells.height;
      if (inner_row && j >= field.reach_columns - cells.width && j < cells.width) {
        j = cells.width - 1;
      } else if (presence[i * field.presence_pitch + j] == 0) {
        const float own = field.mirrored[-i * stride - j];
        const float* const other = field.mirrored + (below - i) * stride + right - j;
        for (Index r = 0; r < box.height; ++r) {
          for (Index v = 0; v < box.vectors; ++v)
            out[r * box.vectors + v] += own * load(other + r * stride + v * n);
        }
      }
    }
  }
}

struct Conditional {
  float peak;  ///< the largest value
  float free;  ///< the number of sites that are allowed
};

/// Fills `out` with log₂ of each site's ratio, given the other anchors.
ONEPATH_INLINE Conditional conditional_field(const CellRow& cells, Index cell, Box box,
                                             const SiteField& field, V* out) {
  constexpr int most = (2 * cell_border + 1) * (2 * cell_border + 1);
  const float* repulsions[most];
  Index others[most];
  int count = 0;
  for (int down = -field.cells_down; down <= field.cells_down; ++down) {
    for (int across = -field.cells_across; across <= field.cells_across; ++across) {
      const Index other = cell + down * cells.pitch + across;
      const Index below = box.top - Index{cells.rows[other]},
                  right = box.left - Index{cells.columns[other]};
      const bool reaches =
          (below < field.reach_rows) & (below + box.height > 1 - field.reach_rows) &
          (right < field.reach_columns) & (right + box.width > 1 - field.reach_columns);
      repulsions[count] = field.repulsion + reaches * (below * field.repulsion_stride + right);
      others[count] = other;
      count += reaches;
    }
  }

  V peak = broadcast(-infinity), *next = out;
  Ints free = {};
  for (Index r = 0; r < box.height; ++r) {
    for (std::int32_t c = 0; c < box.width; c += n) {
      const Index site = (box.top + r) * field.pitch + box.left + c;
      V value = {};
      if (site + n <= field.length) [[likely]] {
        value = load(field.log2_ratios + site);
      } else {
        float rest[n] = {};
        __builtin_memcpy(rest, field.log2_ratios + site, (field.length - site) * sizeof(float));
        value = load(rest);
      }
      for (int k = 0; k < count; ++k) value -= load(repulsions[k] + r * field.repulsion_stride + c);
      value = lane_indices<std::int32_t>() < box.width - c ? value : -infinity;
      peak = larger(value, peak);
      free -= value > -infinity;
      *next++ = value;
    }
  }
  if (field.mirrored && count > 0 &&
      !all_ones(field.presence + box.top * field.presence_pitch + box.left, field.presence_pitch,
                box.height + field.reach_rows - 1, box.width + field.reach_columns - 1)) {
    for (int k = 0; k < count; ++k) {
      restore_absent(cells, box, field, box.top - cells.rows[others[k]],
                     box.left - cells.columns[others[k]], out);
    }
    peak = broadcast(-infinity);
    while (out < next) peak = larger(*out++, peak);
  }
  return {fold_lanes(peak, [](auto a, auto b) { return larger(a, b); }),
          static_cast<float>(total_of(free))};
}

/// The index at which the running sum of the weights passes `target`, which loses those before it.
ONEPATH_INLINE int pick(const float* weights, int count, int stride, float& target) {
  int found = 0;
  float before = 0, sum = 0;
  for (int i = 0; i < count; ++i) {
    const float weight = weights[i * stride];
    const bool reached = (sum <= target) & (weight > 0);
    found = reached ? i : found;
    before = reached ? sum : before;
    sum += weight;
  }
  target -= before;
  return found;
}

ONEPATH_INLINE void update_cell(const CellRow& cells, Index cell, Box box, const SiteField& field,
                                V* weights, CellSums& sums) {
  const Conditional found = conditional_field(cells, cell, box, field, weights);
  const float empty_if_unweighted = 1 / (1 + field.activity * found.free);
  const float unweighted = field.activity * found.free * empty_if_unweighted;
  sums.unweighted += unweighted;
  sums.unweighted_slope += unweighted * empty_if_unweighted;

  // Weights are kept relative to the largest, the empty cell's included.
  const float peak = larger(found.peak, -field.log2_activity);
  const int count = box.height * box.vectors;
  V lane_totals = {};
  for (int i = 0; i < count; ++i) lane_totals += weights[i] = small_power(weights[i] - peak);
  const float total = total_of(lane_totals);
  const float with_empty = total + small_power(broadcast(-field.log2_activity - peak))[0];
  sums.weighted += total / with_empty;

  float target = cells.uniforms[cell] * with_empty;
  if (target >= total) return;
  float totals[n];
  store(totals, lane_totals);
  const int lane = pick(totals, smaller(n, box.width), 1, target);
  const int index = pick(reinterpret_cast<const float*>(weights) + lane, count, n, target);
  cells.rows[cell] = box.top + index / box.vectors;
  cells.columns[cell] = box.left + index % box.vectors * n + lane;
}

}  // namespace

void heat_bath_rebin(const CellRow& from, const CellRow& to) {
  // A new cell meets the old one of its own index, and the next ones in the shift's direction.
  const Index down = to.top > from.top ? from.pitch : -from.pitch;
  const Index across = to.left > from.left ? 1 : -1;
  const Index neighbours[] = {0, across, down, down + across};
  for (std::int32_t first = 0; first < to.count; first += n) {
    const Ints index = smaller(lane_indices<std::int32_t>() + first, broadcast(to.count));
    const Ints left = to.left + index * to.width;
    Anchors found{broadcast(no_anchor), broadcast(no_anchor)};
    for (const Index other : neighbours) {
      const Ints row = load(from.rows + first + other), column = load(from.columns + first + other);
      const Ints inside = (row >= to.top) & (row < to.top + to.height) & (column >= left) &
                          (column < left + to.width);
      found = {inside ? row : found.row, inside ? column : found.column};
    }
    store(to.rows + first, found.row);
    store(to.columns + first, found.column);
  }
}

void heat_bath_uniform(const CellRow& row, float empty_weight) {
  const CellRow cells = row;  // the stores cannot change a copy
  const auto update = [&]<int parity>() ONEPATH_INLINE_LAMBDA {
    for (Index first = 0; first + parity < cells.count; first += 2 * n) {
      const float* const draws = cells.uniforms + first;
      update_alternate(cells, first + parity, alternate<parity>(load(draws), load(draws + n)),
                       empty_weight);
    }
  };
  update.operator()<0>();
  update.operator()<1>();
}

CellSums heat_bath_weighted(const CellRow& cells, const SiteField& field, void* workspace) {
  CellSums sums{};
  const std::int32_t top = larger(cells.top, 0);
  const std::int32_t height = smaller(cells.top + cells.height, cells.site_rows) - top;
  for (std::int32_t cell = 0; cell < cells.count; ++cell) {
    const std::int32_t edge = cells.left + cell * cells.width, left = larger(edge, 0);
    const std::int32_t width = smaller(edge + cells.width, cells.site_columns) - left;
    if (height <= 0 || width <= 0) continue;
    cells.rows[cell] = cells.columns[cell] = no_anchor;
    update_cell(cells, cell, {top, left, height, width, (width + n - 1) / n}, field,
                static_cast<V*>(workspace), sums);
  }
  return sums;
}

}  // namespace onepath::kernels::ONEPATH_ISA
