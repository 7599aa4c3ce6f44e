// Posteriors with known hyperparameters, for tests against worked examples.
#pragma once

#include <cmath>
#include <numeric>

#include "surrogate/gaussian_member.h"
#include "surrogate/posterior.h"
#include "surrogate/radial_term.h"

namespace sonde::test {

// One member that models every column of `y`, with no scaling.
inline std::shared_ptr<const Posterior> PosteriorOf(std::shared_ptr<const Member> member, const Matrix& x,
                                                    const Matrix& y) {
  Block block{Indices(y.cols()), Indices(y.rows()), Vector::Zero(y.cols()), Vector::Ones(y.cols())};
  std::iota(block.outputs.begin(), block.outputs.end(), 0);
  std::iota(block.rows.begin(), block.rows.end(), 0);
  block.parts = {{"fixed", 1, std::move(member)}};
  return std::make_shared<Posterior>(std::make_shared<Data>(Data{x, y}), std::vector<Block>{block});
}

// A zero-mean process with kernel exp(−r² / (2 length²)) and the given noise variance.
inline std::shared_ptr<const Posterior> FixedRbf(const Matrix& x, const Matrix& y, double length, double noise) {
  const Inputs inputs(x.cols(), 0);
  Model model;
  const Index first = model.priors.Add({}, 3);
  KernelTerms terms;
  terms.push_back(RadialTerm({Radial::Profile::kRbf, {first}, {first + 1}}, inputs, model.priors));
  model.kernel = std::make_shared<Kernel>(std::move(terms), 0, inputs, false, model.priors);
  model.log_noise = first + 2;
  const Vector theta = Eigen::Vector3d(0, std::log(length), std::log(noise));
  return PosteriorOf(std::make_shared<GaussianMember>(model, theta, Data{x, y}, Span{}, Work()), x, y);
}

}  // namespace sonde::test
