// The interface between the drivers and the kernels of each instruction set.
//
// Only pointers, numbers and plain structs cross it, and kernels call no inline function of the
// standard library: the linker keeps one copy of such a function, which could be a wide one.
#pragma once

#include <cstdint>

#include "kernels/placement_job.hpp"
#include "onepath/sample_type.hpp"

namespace onepath::kernels {

/// Kernels work in whole tiles, so they read up to this many samples past what they need.
inline constexpr Index overhang = 48;
/// Random numbers come in groups of this many.
inline constexpr Index random_group = 64;

struct StoredSamples {
  const unsigned char* data;
  Index count;
  Index stride;
  SampleType type;
  bool byte_swapped;
  const unsigned char* valid;
  Index valid_stride;
};

struct Extremes {
  Index count;
  double lowest;
  double highest;
  double sum;
};

struct WeightedRows {
  const double* values;
  Index pitch, count, length;
  const double* weights;
};

/// Each use of a seed has a stream of its own.
enum class Purpose : std::uint32_t { gaps, noise, grid_offsets, cells, marks };

struct RandomStream {
  std::uint64_t seed;
  Purpose purpose;
};

/// Memory that the next call will read. A kernel asks for a line of it now and then.
struct Upcoming {
  const unsigned char* next;
  Index bytes;
};

/// The triples (0, first, second + i) for i < length, as offsets within a tile.
struct LagRun {
  Index first;
  Index second;
  int length;
  bool new_pair;  ///< whether `first` differs from that of the run before
};

inline constexpr int longest_run = 12;

/// One tile per lane, `stride` apart. Each has rows × columns places from `origin` on, and a halo.
struct LaggedTiles {
  const float* samples;
  Index stride;  ///< a multiple of max_lanes
  Index origin;
  Index rows;
  Index columns;  ///< a multiple of 4
  Index pitch;
  const LagRun* runs;
  Index run_count;
  void* workspace;  ///< `stride` vectors
  Upcoming upcoming;
};

inline constexpr Index patch_vectors = 32;

/// Up to `patch_vectors` vectors of patches, in (dimension + overhang) · (patch_vectors + 1)
/// vectors.
struct PatchBlock {
  void* memory;
  Index dimension;
  Index vectors;
};

struct PatchTable {
  /// Takes in one patch per lane, as zeros if it has a NaN. Returns the number that have none.
  int (*place)(PatchBlock, Index vector, const double* samples, bool any_missing);
  void (*first)(PatchBlock, double* sums);
  /// Adds to the upper triangle, and to some entries below it.
  void (*second)(PatchBlock, double* sums);
  /// Adds to the blocks j = begin … end − 1 of the packed tensor.
  void (*third)(PatchBlock, Index begin, Index end, Upcoming, double* sums);
};

/// Both coordinates of an empty cell's anchor.
inline constexpr std::int32_t no_anchor = -(1 << 30);

inline constexpr int cell_border = 2;

/// The anchors of a row of cells. The rows above and below lie `pitch` away, and all are bordered
/// by empty cells: `cell_border` on the left, and two vectors more on the right.
struct CellRow {
  std::int32_t* rows;
  std::int32_t* columns;
  Index pitch;
  std::int32_t count;
  std::int32_t top, left;  ///< the first site of the first cell; it may lie off the lattice
  std::int32_t height, width;
  std::int32_t site_rows, site_columns;
  const float* uniforms;  ///< one per cell, border included
};

struct SiteField {
  const float* log2_ratios;
  Index length;
  Index pitch;
  float activity, log2_activity;
  /// What an anchor takes from log₂ of the activity at each displacement: ∞ where copies overlap.
  const float* repulsion;
  Index repulsion_stride;
  Index reach_rows, reach_columns;  ///< from here on it is zero
  int cells_down, cells_across;     ///< the same in cells, up to `cell_border`
  /// Null, or the form of `SiteWeights` at minus each displacement, laid out as the repulsion is.
  const float* mirrored;
  const float* presence;
  Index presence_pitch;
};

/// See `SweepSums`.
struct CellSums {
  double weighted, unweighted, unweighted_slope;
};

/// Filters work in blocks of up to this many rows and of whole vectors, and so overrun.
inline constexpr int filter_rows = 12;

/// out[t] = log₂ mean_k 2^y_k[t], with y_k[t] = Σ_j taps[k][j] · source[t + j] + biases[k].
/// Where a `presence` is zero, Σ_j presence_taps[k][j] · presence[t + j] replaces the bias.
/// Any `log2_weights` are added to the y_k everywhere.
struct ImageFilter {
  const float* source;
  float* out;
  const float* taps;
  const float* biases;
  const float* presence = nullptr;
  const float* presence_taps = nullptr;
  const float* log2_weights = nullptr;
  Index pitch = 0, rows = 0, columns = 0;
  Index tap_rows = 0, tap_columns = 0, filters = 0;
  void* workspace = nullptr;  ///< filters · filter_rows vectors
};

/// A small image whose rows are padded to whole vectors.
struct Window {
  float* values;
  Index pitch, rows, columns;
};

/// Whitened variants, with pixel j of variant k at taps[j · pitch + k]. The pitch is whole vectors.
struct Variants {
  const float* taps;
  const float* log2_weights;
  Index pitch, count, rows, columns;
};

struct ImageTotals {
  double observed, residual, power, energy;
};

/// See `ImageSums`. Counts are multiples of max_lanes.
struct ImageTable {
  void (*filter)(const ImageFilter&);
  /// Replaces NaN by zero, and marks with 1 or 0 where the innovations had none.
  void (*fill_missing)(float* residual, float* innovations, float* observed, Index count);
  /// The variants' weighted likelihoods at one site, relative to the largest.
  void (*variant_weights)(const float* innovations, const float* observed, Index pitch,
                          const Variants&, float* weights);
  void (*subtract)(float* plane, Index pitch, Window);
  void (*gather)(const float* plane, const float* observed, Index pitch, Window sums);
  ImageTotals (*products)(const float* innovations, const float* observed, const float* residual,
                          Index count, const Index* offsets, Index offset_count, double* lagged);
};

struct HeatBathTable {
  /// Fills a row of a grid from the grid at another offset.
  void (*rebin)(const CellRow& from, const CellRow& to);
  /// The weight of an empty cell is the reciprocal of the activity.
  void (*uniform)(const CellRow&, float empty_weight);
  /// The workspace holds a cell's sites, with each row rounded up to whole vectors.
  CellSums (*weighted)(const CellRow&, const SiteField&, void* workspace);
};

inline constexpr int witness_blocks = 10;
inline constexpr int witness_rank = 8;

/// One group of lanes of the witness estimator's tables. See witness.cpp.
struct WitnessTables {
  /// For each group 2 · cells · (cells + witness_rank) vectors, and then as many again plus
  /// `overhang` to work in.
  void* memory;
  int cells;
  int groups;
  int group;
};

/// A matrix whose row r has weights[offsets[r] … offsets[r + 1]) from column firsts[r] on.
struct Bands {
  int rows;
  const int* firsts;
  const int* offsets;
  const float* weights;
};

struct WitnessValues {
  double* values;     ///< per lane: its test table, summed over its set
  std::uint8_t* set;  ///< cells²: the set of the group's first lane
};

struct WitnessTable {
  /// `counts` holds a table of (cells + 1)² per lane, `stride` apart; `repeats` is cells ×
  /// max_lanes.
  void (*build)(WitnessTables, const std::uint32_t* counts, Index stride, const float* repeats);
  void (*blurred)(WitnessTables, Bands project, Bands expand, WitnessValues);
  void (*factorise)(WitnessTables, const double* mass);
  void (*low_rank)(WitnessTables, int rank, WitnessValues);
  void (*plain)(WitnessTables, WitnessValues);
  void (*diagonal)(WitnessTables, WitnessValues);
  /// Every lane takes the set that is passed in.
  void (*given)(WitnessTables, WitnessValues);
};

inline constexpr int kde_tile = 32;
/// The taps of the density's kernel have this many zeros on either side.
inline constexpr int kde_tap_padding = 8;

template <class Real>
struct RealTable {
  int lanes;
  /// out = (sample − offset) · gain, or NaN if it is missing. Returns whether any is.
  bool (*convert)(const StoredSamples& samples, double offset, double gain, Real* out);
  /// out −= gain · Σ weight · row. Returns whether a weight is NaN.
  bool (*subtract_rows)(const WeightedRows& rows, double gain, Real* out);
  /// Returns false, with `sums` unfinished, if a score or the energy passes its limit.
  bool (*placements)(const PlacementJob<Real>& job, PlacementSums<Real>& sums);
};

struct Table {
  RealTable<float> float32;
  RealTable<double> float64;
  /// Ignores NaN.
  Extremes (*extremes)(const double* samples, Index count);
  double (*dot)(const double* a, const double* b, Index count);
  /// Adds to Σ z[t], to Σ z[t] z[t+a] for each new pair, and to Σ z[t] z[t+a] z[t+b] for each
  /// triple.
  void (*lagged_sums)(const LaggedTiles& job, double* first, double* pairs, double* triples);
  PatchTable patches;
  HeatBathTable heat_bath;
  ImageTable images;
  /// Strictly between 0 and 1.
  void (*uniforms)(RandomStream stream, std::uint64_t first_group, Index groups, float* out);
  void (*normals)(RandomStream stream, std::uint64_t first_group, Index groups, float* out);
  void (*exponentials)(RandomStream stream, std::uint64_t first_group, Index groups, float* out);

  /// codes = values − lowest, or `missing` for NaN. Returns whether every difference was whole.
  bool (*whole_steps)(const double* values, Index count, double lowest, std::uint32_t missing,
                      std::uint32_t* codes);
  /// ++counts[first[t] · side + second[t]]
  void (*count_pairs)(const std::uint32_t* first, const std::uint32_t* second, Index count,
                      std::uint32_t side, std::uint32_t* counts);
  /// counts[codes[t]] += identities[t] == identities[t + lag]
  void (*count_equal)(const std::uint64_t* identities, Index lag, const std::uint32_t* codes,
                      Index count, std::uint32_t* counts);
  WitnessTable witness;
  /// Σ |f − g| − |g| over a tile, where g = rows · columnsᵀ, and f is the 3 × 3 tiles `around` it
  /// (null if empty), smoothed along both axes by taps[−reach … reach].
  double (*kde_excess)(const std::uint32_t* const* around, const float* taps, int reach,
                       const float* rows, const float* columns);
};

namespace baseline {
extern const Table table;
}
namespace avx2 {
extern const Table table;
}
namespace avx512 {
extern const Table table;
}

}  // namespace onepath::kernels
