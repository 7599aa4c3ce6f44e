#include "analysis/sobol_indices.h"

#include <algorithm>

namespace sonde {

PairedDraws PairedDraws::Draw(const Space& space, Index count, Rng& rng) {
  const Index d = space.dimension();
  const Matrix unit = Sobol(count, 2 * d, rng.Bits());
  const PairedDraws draws{space.Encode(space.Draw(unit.leftCols(d), rng)),
                          space.Encode(space.Draw(unit.rightCols(d), rng))};
  return draws.First(count);
}

PairedDraws PairedDraws::First(Index count) const {
  count = std::min({count, a.rows(), b.rows()});
  return {a.topRows(count), b.topRows(count)};
}

Matrix PairedDraws::Crossed(Index parameter) const {
  Matrix crossed = a;
  crossed.col(parameter) = b.col(parameter);
  return crossed;
}

Effects::Effects(const Matrix& at_a, const Matrix& at_b, Index parameters)
    : mean(at_a.cols()), variance(at_a.cols()), first_order(at_a.cols(), parameters), total(at_a.cols(), parameters) {
  for (Index s = 0; s < at_a.cols(); ++s) {
    mean[s] = (at_a.col(s) + at_b.col(s)).mean() / 2;
    variance[s] = ((at_a.col(s).array() - mean[s]).square() + (at_b.col(s).array() - mean[s]).square()).mean() / 2;
  }
}

void Effects::Measure(Index parameter, const Matrix& at_a, const Matrix& at_b, const Matrix& at_crossed) {
  for (Index s = 0; s < at_a.cols(); ++s) {
    const auto change = at_crossed.col(s).array() - at_a.col(s).array();
    total(s, parameter) = change.square().mean() / 2;
    first_order(s, parameter) = std::min(((at_b.col(s).array() - mean[s]) * change).mean(), total(s, parameter));
  }
}

Effects EffectsOnMean(const Posterior& posterior, const Indices& outputs, const PairedDraws& draws, const Work& work) {
  const Matrix at_a = posterior.Mean(draws.a, work, outputs);
  const Matrix at_b = posterior.Mean(draws.b, work, outputs);
  Effects effects(at_a, at_b, draws.a.cols());
  for (Index j = 0; j < draws.a.cols(); ++j) {
    effects.Measure(j, at_a, at_b, posterior.Mean(draws.Crossed(j), work, outputs));
  }
  for (Index k = 0; k < std::ssize(outputs); ++k) {
    if (std::sqrt(effects.variance[k]) > 1e-9 * posterior.scale()[outputs[k]]) continue;
    effects.variance[k] = 0;
    effects.first_order.row(k).setZero();
    effects.total.row(k).setZero();
  }
  return effects;
}

}  // namespace sonde
