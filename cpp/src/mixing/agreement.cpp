#include "mixing/agreement.hpp"

#include <Eigen/Core>

#include "mixing/pairs.hpp"
#include "onepath/mixing.hpp"

namespace onepath {
namespace {

constexpr int parts = 5;

/// The share of each cell (row) in each of the stretches (columns) that the runs belong to.
Eigen::MatrixXd shares(const Cells& cells, const Pairs& samples, Eigen::Index stretches) {
  Eigen::MatrixX<std::uint32_t> counts =
      Eigen::MatrixX<std::uint32_t>::Zero(cells.size + 1, stretches);
  samples.for_each([&](std::int64_t t, int stretch) { ++counts(cells.codes[t], stretch); });
  const Eigen::MatrixXd present = counts.topRows(cells.size).cast<double>();
  return present.array().rowwise() / present.colwise().sum().array();
}

/// One-way analysis of variance, with groups of `parts` columns and mean squares summed over rows.
double f_statistic(const Eigen::MatrixXd& means) {
  const Eigen::Index groups = means.cols() / parts;
  const Eigen::VectorXd overall = means.rowwise().mean();
  double between = 0, within = 0;
  for (Eigen::Index group = 0; group < groups; ++group) {
    const auto members = means.middleCols(group * parts, parts);
    const Eigen::VectorXd centre = members.rowwise().mean();
    between += parts * (centre - overall).squaredNorm() / static_cast<double>(groups - 1);
    within +=
        (members.colwise() - centre).squaredNorm() / static_cast<double>(groups * (parts - 1));
  }
  return between / (within + 1e-20);
}

/// For numbers, the larger F of their level and of their spread. For labels, that of all shares.
double disagreement(const Cells& cells, const Eigen::MatrixXd& shares) {
  if (!cells.ordered) return f_statistic(shares);
  const auto scores = normal_scores(cells);
  const Eigen::Map<const Eigen::RowVectorXd> z(scores.data(), cells.size);
  return std::max(f_statistic(z * shares), f_statistic(z.cwiseAbs() * shares));
}

}  // namespace

Agreement agreement_of(const Recording& chains, const Cells& cells) {
  constexpr int groups = 10;
  constexpr std::int64_t most_chains = 1000;
  const Pairs samples = pairs_at(chains, cells, 0);
  Agreement agreement;
  if (samples.count < groups * parts) return agreement;
  Pairs along = samples;
  cut_into_blocks(along, cells, groups * parts, false);
  agreement.drift = disagreement(cells, shares(cells, along, groups * parts));

  Pairs by_chain{0, 1, {}};
  int count = 0;
  for (auto run = samples.runs.begin(); run != samples.runs.end() && count < most_chains; ++run) {
    Pairs chain{0, 1, {*run}};
    cut_into_blocks(chain, cells, parts, true);
    if (chain.runs.size() < parts) continue;
    for (const auto [begin, end, part] : chain.runs)
      by_chain.runs.push_back({begin, end, count * parts + part});
    ++count;
  }
  if (count < 2) return agreement;
  // The 0.999 quantiles of F(C − 1, 4C) for C = 2 … 5 chains. Later ones lie below the drift limit.
  constexpr double quantiles[] = {25.41, 12.97, 9.01, 7.10};
  const double limit = count <= 5 ? quantiles[count - 2] : drift_limit;
  agreement.chains_disagree = disagreement(cells, shares(cells, by_chain, count * parts)) > limit;
  return agreement;
}

}  // namespace onepath
