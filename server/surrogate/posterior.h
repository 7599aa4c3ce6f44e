// What is known about every output, in the user's units.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/work.h"
#include "surrogate/member.h"

namespace sonde {

// Outputs that were measured on the same runs, and the mixture that models them.
struct Block {
  struct Part {
    std::string name;
    double weight = 1;
    std::shared_ptr<const Member> member;
    Indices slips;  // the block's results that this member ignores
  };

  Indices outputs;  // columns of Data::y
  Indices rows;     // rows of Data::y
  Vector offset;    // an output is `offset + scale * standardised`
  Vector scale;
  std::vector<Part> parts;  // heaviest first; the weights add to 1
};

// Immutable and thread-safe. Points are encoded. Variances are those of the noise-free function, and include the
// members' disagreement. An output with no result has mean 0 and variance 0, and is not known().
class Posterior {
 public:
  Posterior(std::shared_ptr<const Data> data, std::vector<Block> blocks);

  const Data& data() const { return *data_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  Index outputs() const { return data_->y.cols(); }
  bool known(Index output) const { return places_[output].block >= 0; }
  // Needs a known() output, as do all methods that take one.
  const Block& block_of(Index output) const { return blocks_[places_[output].block]; }
  // Each output's typical spread, above 0, by which outputs in different units become comparable.
  const Vector& scale() const { return scale_; }
  // Each output's noise variance.
  const Vector& noise() const { return noise_; }

  // One column for each of `outputs`, or for all if it is empty. Both work in blocks, at any size.
  Prediction Predict(const Matrix& x, const Work& work, const Indices& outputs = {}) const;
  Matrix Mean(const Matrix& x, const Work& work, const Indices& outputs = {}) const;

  Matrix Covariance(Index output, const Matrix& a, const Matrix& b) const;
  Matrix PriorCovariance(Index output, const Matrix& a, const Matrix& b) const;
  // Each result's prediction from the others, with the noise in its variance. Shaped like Data::y.
  Prediction LeaveOneOut() const;
  // What one part of an output's block believes of that block alone. It is normal even if the part bends the response:
  // the bend is replaced by its tangent at `level`, which keeps the chance of passing that level.
  Posterior Hypothesis(Index output, Index part, double level) const;
  // See Member::Basis.
  Matrix Basis(Index output, const Matrix& x) const { return block_of(output).parts[0].member->Basis(x); }

 private:
  struct Place {
    Index block = -1;
    Index column = 0;
  };

  Prediction Evaluate(const Matrix& x, const Work& work, Indices outputs, bool with_variance) const;

  std::shared_ptr<const Data> data_;
  std::vector<Block> blocks_;
  std::vector<Place> places_;
  Vector scale_;
  Vector noise_;
};

}  // namespace sonde
