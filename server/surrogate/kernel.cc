#include "surrogate/kernel.h"

#include "surrogate/bend.h"

namespace sonde {
namespace {

class ProductTerm final : public KernelTerm {
 public:
  ProductTerm(std::unique_ptr<const KernelTerm> left, std::unique_ptr<const KernelTerm> right)
      : left_(std::move(left)), right_(std::move(right)) {}

  Index width() const override { return left_->width() + right_->width(); }

  void Embed(const Vector& theta, const Matrix& x, Eigen::Ref<Matrix> features) const override {
    left_->Embed(theta, x, features.leftCols(left_->width()));
    right_->Embed(theta, x, features.rightCols(right_->width()));
  }

  void Add(const Vector& theta, const Features& a, const Features& b, Matrix& out) const override {
    out += Fill(*left_, theta, Left(a), Left(b)).cwiseProduct(Fill(*right_, theta, Right(a), Right(b)));
  }

  Vector Diagonal(const Vector& theta, const Features& features) const override {
    return left_->Diagonal(theta, Left(features)).cwiseProduct(right_->Diagonal(theta, Right(features)));
  }

  void Differentiate(const Vector& theta, const Matrix& x, const Features& features, const Matrix& weights,
                     Vector& by_theta, Matrix& by_x) const override {
    const Features left = Left(features);
    const Features right = Right(features);
    left_->Differentiate(theta, x, left, weights.cwiseProduct(Fill(*right_, theta, right, right)), by_theta, by_x);
    right_->Differentiate(theta, x, right, weights.cwiseProduct(Fill(*left_, theta, left, left)), by_theta, by_x);
  }

 private:
  static Matrix Fill(const KernelTerm& term, const Vector& theta, const Features& a, const Features& b) {
    Matrix out = Matrix::Zero(a.rows(), b.rows());
    term.Add(theta, a, b, out);
    return out;
  }
  Features Left(const Features& features) const { return features.leftCols(left_->width()); }
  Features Right(const Features& features) const { return features.rightCols(right_->width()); }

  std::unique_ptr<const KernelTerm> left_;
  std::unique_ptr<const KernelTerm> right_;
};

// A point this far outside the bounds is unrelated to any inside, and squaring it cannot overflow.
constexpr double kFarthest = 1e9;

}  // namespace

std::unique_ptr<const KernelTerm> Product(std::unique_ptr<const KernelTerm> left,
                                          std::unique_ptr<const KernelTerm> right) {
  return std::make_unique<ProductTerm>(std::move(left), std::move(right));
}

Kernel::Kernel(KernelTerms terms, double constant, const Inputs& inputs, bool bend_inputs, Priors& priors)
    : terms_(std::move(terms)), constant_(constant) {
  for (const auto& term : terms_) {
    first_columns_.push_back(width_);
    width_ += term->width();
  }
  for (Index j = 0; bend_inputs && j < std::ssize(inputs); ++j) {
    if (inputs[j] == 0) bent_inputs_.push_back(j);
  }
  bends_ = priors.Add({0, 1.2}, std::ssize(bent_inputs_));
}

Matrix Kernel::Bent(const Vector& theta, const Matrix& x, Matrix* by_bend) const {
  Matrix bent = x.cwiseMax(-kFarthest).cwiseMin(kFarthest);
  for (Index k = 0; k < std::ssize(bent_inputs_); ++k) {
    const Bend bend(theta[bends_ + k], /*margin=*/0);
    for (Index i = 0; i < x.rows(); ++i) {
      const Bend::Value at = bend(bent(i, bent_inputs_[k]));
      bent(i, bent_inputs_[k]) = at.value;
      if (by_bend != nullptr) (*by_bend)(i, k) = at.value_by_a;
    }
  }
  return bent;
}

Matrix Kernel::Embed(const Vector& theta, const Matrix& x) const {
  const Matrix bent = Bent(theta, x);
  Matrix features(x.rows(), width_);
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    terms_[t]->Embed(theta, bent, features.middleCols(first_columns_[t], terms_[t]->width()));
  }
  return features;
}

Matrix Kernel::Covariance(const Vector& theta, const Features& a, const Features& b) const {
  Matrix out = Filled(a.rows(), b.rows(), constant_);
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    const Index width = terms_[t]->width();
    terms_[t]->Add(theta, a.middleCols(first_columns_[t], width), b.middleCols(first_columns_[t], width), out);
  }
  return out;
}

Vector Kernel::Diagonal(const Vector& theta, const Features& features) const {
  Vector out = Vector::Constant(features.rows(), constant_);
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    out += terms_[t]->Diagonal(theta, features.middleCols(first_columns_[t], terms_[t]->width()));
  }
  return out;
}

void Kernel::Differentiate(const Vector& theta, const Matrix& x, const Matrix& features, const Matrix& weights,
                           Vector& by_theta) const {
  Matrix by_bend(x.rows(), std::ssize(bent_inputs_));
  const Matrix bent = Bent(theta, x, &by_bend);
  Matrix by_x = Matrix::Zero(x.rows(), x.cols());
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    terms_[t]->Differentiate(theta, bent, features.middleCols(first_columns_[t], terms_[t]->width()), weights, by_theta,
                             by_x);
  }
  for (Index k = 0; k < by_bend.cols(); ++k) by_theta[bends_ + k] += by_x.col(bent_inputs_[k]).dot(by_bend.col(k));
}

bool Kernel::Start(const Hints& hints, Vector& theta) const {
  bool any = false;
  for (const auto& term : terms_) any |= term->Start(hints, theta);
  return any;
}

}  // namespace sonde
