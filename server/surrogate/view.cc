#include "surrogate/view.h"

#include <numeric>

#include "numeric/linalg.h"
#include "numeric/pairwise.h"
#include "numeric/selection.h"
#include "surrogate/mixture.h"

namespace sonde {
namespace {

constexpr Index kCandidatesPerTask = 192;
constexpr Index kMostPending = 2048;  // the latest; their cost is cubic
constexpr Index kDisagreeingOutputs = 4;
constexpr Index kMostBlocks = 16;  // the largest; each holds megabytes

// Points under one block, whose outputs share one covariance: the members' average, plus their disagreement, less
// what pending trials will explain. Each output's variance shrinks in step with it.
struct Points {
  std::vector<Member::Projection> parts;
  Prediction prediction;  // before any pending trial
  Matrix spread;
  Vector initial_variance;
  Vector variance;
  Matrix explained;  // one column a pending trial

  Index size() const { return variance.size(); }
};

Points RowOf(const Points& points, Index i) {
  Points row{
      .spread = points.spread.row(i), .variance = points.variance.segment(i, 1), .explained = points.explained.row(i)};
  for (const auto& part : points.parts) {
    row.parts.push_back({part.x.row(i), part.mean.row(i), part.variance.segment(i, 1), part.features.row(i),
                         part.gain.size() > 0 ? Vector(part.gain.segment(i, 1)) : Vector()});
  }
  return row;
}

class BlockView {
 public:
  BlockView(const Block& block, const Matrix& candidates, const Matrix& reference, const Matrix& pending,
            const Work& work)
      : block_(block), work_(work), weights_(LeaderShares(block)) {
    for (std::size_t m = 0; m < weights_.size(); ++m) weights_[m] *= block.parts[m].member->column_variances().mean();
    for (const Block::Part& part : block.parts) noise_ += part.weight * part.member->noise();

    std::vector<Matrix> sets = {reference, pending};
    for (Index first = 0; first < candidates.rows(); first += kCandidatesPerTask) {
      sets.emplace_back(candidates.middleRows(first, std::min(kCandidatesPerTask, candidates.rows() - first)));
    }
    sets_ = Project(sets);
    if (pending.rows() > 0) AwaitPending();
    sets_.erase(sets_.begin() + 1);
    cross_.resize(sets_.size());
    if (reference.rows() > 0)
      work.ForEach(chunks(), [&](Index c) { cross_[c + 1] = Covariance(sets_[c + 1], sets_[0]); });
  }

  // Write this block's columns, in the user's units.
  void WriteMeans(Prediction& candidates, Prediction& reference) const {
    ForEachColumn(candidates.mean, reference.mean, [&](const Points& points, Index k, auto out) {
      out = block_.offset[k] + block_.scale[k] * points.prediction.mean.col(k).array();
    });
  }
  void WriteVariances(Prediction& candidates, Prediction& reference) const {
    ForEachColumn(candidates.variance, reference.variance, [&](const Points& points, Index k, auto out) {
      out = block_.scale[k] * block_.scale[k] * points.prediction.variance.col(k).array() *
            (points.variance.array() / points.initial_variance.array());
    });
  }

  Matrix Cross() const { return std::accumulate(cross_.begin() + 1, cross_.end(), Matrix(), Stack); }

  Vector Column(Index candidate) const {
    const Points pick = Candidate(candidate);
    Matrix column;
    for (Index c = 0; c < chunks(); ++c) column = Stack(column, Covariance(sets_[c + 1], pick));
    return column;
  }

  void AddVarianceReduction(const Vector& weights, Vector& out) const {
    work_.ForEach(chunks(), [&](Index c) {
      const Points& points = sets_[c + 1];
      const Vector sum = RowSquares(cross_[c + 1], weights);
      out.segment(c * kCandidatesPerTask, points.size()).array() +=
          sum.array() / (points.variance.array() + Noise(points));
    });
  }

  void AddStddevReduction(const Vector& weights, Vector& out) const {
    const Points& reference = sets_[0];
    work_.ForEach(chunks(), [&](Index c) {
      const Points& points = sets_[c + 1];
      const Eigen::ArrayXd precision = (points.variance.array() + Noise(points)).inverse();
      for (Index j = 0; j < reference.size(); ++j) {
        const double now = reference.variance[j];
        const auto after = (now - cross_[c + 1].col(j).array().square() * precision).max(0);
        out.segment(c * kCandidatesPerTask, points.size()).array() +=
            weights[j] / std::sqrt(reference.initial_variance[j]) * (std::sqrt(now) - after.sqrt());
      }
    });
  }

  void Condition(Index candidate) {
    const Points pick = Candidate(candidate);
    const double stddev = std::sqrt(pick.variance[0] + noise_ + 1e-9 * pick.parts[0].variance[0]);
    work_.ForEach(std::ssize(sets_), [&](Index s) {
      if (sets_[s].size() > 0) Explain(Covariance(sets_[s], pick) / stddev, sets_[s]);
    });
    if (sets_[0].size() == 0) return;
    work_.ForEach(chunks(), [&](Index c) {
      cross_[c + 1].noalias() -= sets_[c + 1].explained.rightCols<1>() * sets_[0].explained.rightCols<1>().transpose();
    });
  }

 private:
  Index chunks() const { return std::ssize(sets_) - 1; }

  Points Candidate(Index i) const { return RowOf(sets_[1 + i / kCandidatesPerTask], i % kCandidatesPerTask); }

  // Never so small that rounding error in a spent variance looks like information.
  Eigen::ArrayXd Noise(const Points& points) const { return noise_ + 1e-9 * points.initial_variance.array(); }

  std::vector<Points> Project(const std::vector<Matrix>& sets) const {
    const Index members = std::ssize(block_.parts);
    std::vector<Points> all(sets.size());
    for (Points& points : all) points.parts.resize(members);
    work_.ForEach(std::ssize(sets) * members, [&](Index task) {
      const Matrix& x = sets[task / members];
      if (x.rows() > 0) all[task / members].parts[task % members] = ProjectPart(block_, task % members, x);
    });
    const Indices columns = Midpoints(block_.scale.size(), kDisagreeingOutputs);
    work_.ForEach(std::ssize(sets), [&](Index s) {
      if (sets[s].rows() == 0) return;
      Points& points = all[s];
      points.prediction = MixProjections(block_, points.parts);
      points.spread = Disagreement(block_, points.parts, columns);
      points.parts.resize(weights_.size());
      points.variance = points.spread.rowwise().squaredNorm().array() + 1e-100;
      for (std::size_t m = 0; m < weights_.size(); ++m) points.variance += weights_[m] * points.parts[m].variance;
      points.initial_variance = points.variance;
      points.explained.resize(points.size(), 0);
    });
    return all;
  }

  Matrix Covariance(const Points& a, const Points& b) const {
    Matrix covariance = a.spread * b.spread.transpose();
    for (std::size_t m = 0; m < weights_.size(); ++m) {
      covariance += weights_[m] * block_.parts[m].member->Covariance(a.parts[m], b.parts[m]);
    }
    if (a.explained.cols() > 0) covariance.noalias() -= a.explained * b.explained.transpose();
    return covariance;
  }

  static void Explain(const Matrix& columns, Points& points) {
    points.explained.conservativeResize(Eigen::NoChange, points.explained.cols() + columns.cols());
    points.explained.rightCols(columns.cols()) = columns;
    points.variance = (points.variance - columns.rowwise().squaredNorm()).cwiseMax(0);
  }

  void AwaitPending() {
    const Points& pending = sets_[1];
    Matrix factor = Covariance(pending, pending);
    factor.diagonal().array() = pending.variance.array() + Noise(pending);
    factor = JitteredCholesky(factor);
    work_.ForEach(std::ssize(sets_), [&](Index s) {
      if (s != 1 && sets_[s].size() > 0)
        Explain(SolveLower(factor, Covariance(pending, sets_[s])).transpose(), sets_[s]);
    });
  }

  template <typename Write>
  void ForEachColumn(Matrix& candidates, Matrix& reference, Write write) const {
    for (Index s = 0; s < std::ssize(sets_); ++s) {
      Matrix& out = s == 0 ? reference : candidates;
      const Index first = s == 0 ? 0 : (s - 1) * kCandidatesPerTask;
      for (Index k = 0; sets_[s].size() > 0 && k < block_.scale.size(); ++k) {
        write(sets_[s], k, out.col(block_.outputs[k]).segment(first, sets_[s].size()));
      }
    }
  }

  const Block& block_;
  const Work& work_;
  std::vector<double> weights_;
  double noise_ = 0;
  std::vector<Points> sets_;   // the reference, then the candidates in chunks
  std::vector<Matrix> cross_;  // each chunk's covariance with the reference
};

}  // namespace

struct View::State {
  const Posterior& posterior;
  Matrix candidate_points;
  Matrix reference_points;
  std::vector<std::unique_ptr<BlockView>> blocks;
  Prediction candidates;
  Prediction reference;

  // Null if its block is not followed.
  const BlockView* BlockOf(Index output) const {
    const Index block = &posterior.block_of(output) - posterior.blocks().data();
    return block < std::ssize(blocks) ? blocks[block].get() : nullptr;
  }

  Vector Reduction(void (BlockView::*add)(const Vector&, Vector&) const, const Matrix& weights) const {
    const Index points = reference.mean.rows();
    Vector reduction = Vector::Zero(candidates.mean.rows());
    for (std::size_t b = 0; points > 0 && b < blocks.size(); ++b) {
      const Indices& outputs = posterior.blocks()[b].outputs;
      Vector summed = Vector::Constant(points, weights.size() == 0 ? outputs.size() : 0);
      for (std::size_t k = 0; weights.size() > 0 && k < outputs.size(); ++k) summed += weights.col(outputs[k]);
      (*blocks[b].*add)(summed / (points * posterior.outputs()), reduction);
    }
    return reduction;
  }
};

View::View(const Posterior& posterior, const Matrix& candidates, const Matrix& reference, const Matrix& pending,
           const Work& work)
    : state_(new State{posterior, candidates, reference}) {
  // Outputs beyond the first blocks keep their predictions, whatever is pending.
  const Matrix latest = pending.bottomRows(std::min(pending.rows(), kMostPending));
  state_->blocks.resize(std::min(std::ssize(posterior.blocks()), kMostBlocks));
  work.ForEach(std::ssize(state_->blocks), [&](Index b) {
    state_->blocks[b] = std::make_unique<BlockView>(posterior.blocks()[b], candidates, reference, latest, work);
  });
  const auto zeros = [&](const Matrix& points) -> Matrix { return Matrix::Zero(points.rows(), posterior.outputs()); };
  const bool whole = state_->blocks.size() == posterior.blocks().size();
  state_->candidates = whole ? Prediction{zeros(candidates), zeros(candidates)} : posterior.Predict(candidates, work);
  state_->reference = whole ? Prediction{zeros(reference), zeros(reference)} : posterior.Predict(reference, work);
  for (const auto& block : state_->blocks) {
    block->WriteMeans(state_->candidates, state_->reference);
    block->WriteVariances(state_->candidates, state_->reference);
  }
}

View::~View() = default;

const Posterior& View::posterior() const { return state_->posterior; }
const Prediction& View::candidates() const { return state_->candidates; }
const Prediction& View::reference() const { return state_->reference; }

Matrix View::Covariance(Index output) const {
  const BlockView* block = state_->BlockOf(output);
  if (block == nullptr) return posterior().Covariance(output, state_->candidate_points, state_->reference_points);
  return std::pow(posterior().scale()[output], 2) * block->Cross();
}

Vector View::Covariance(Index output, Index candidate) const {
  const BlockView* block = state_->BlockOf(output);
  const Matrix& points = state_->candidate_points;
  if (block == nullptr) return posterior().Covariance(output, points, points.row(candidate));
  return std::pow(posterior().scale()[output], 2) * block->Column(candidate);
}

Vector View::VarianceReduction(const Matrix& weights) const {
  return state_->Reduction(&BlockView::AddVarianceReduction, weights);
}

Vector View::StddevReduction(const Matrix& weights) const {
  return state_->Reduction(&BlockView::AddStddevReduction, weights);
}

void View::Condition(Index candidate) {
  for (const auto& block : state_->blocks) {
    block->Condition(candidate);
    block->WriteVariances(state_->candidates, state_->reference);
  }
}

}  // namespace sonde
