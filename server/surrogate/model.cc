#include "surrogate/model.h"

#include <cmath>

#include "surrogate/radial_term.h"
#include "surrogate/trend_term.h"

namespace sonde {
namespace {

using Profile = Radial::Profile;
using Extra = RadialOptions::Extra;
using ProcessOptions = v1::Surrogate::GaussianProcess;

Prior Fixed(double value) { return {value, 1, value, value}; }

class Builder {
 public:
  Builder(std::string name, const Inputs& inputs) : inputs_(inputs) { model_.name = std::move(name); }

  // Distances in the unit cube grow with the root of the dimension, and rougher kernels need longer lengths.
  Prior UsualLength(Profile profile) const {
    return {std::log(0.45 * std::sqrt(inputs_.size()) * (profile == Profile::kRbf ? 1 : 1.4)), 1};
  }

  Builder& Full(Profile profile, Extra extra = Extra::kNone, double log_variance = 0) {
    return Add(RadialTerm({profile, {Common({log_variance, 2.5})}, {Common(UsualLength(profile)), 1}, extra}, inputs_,
                          model_.priors));
  }

  // What a structured term leaves unexplained.
  Builder& Remainder(Profile profile = Profile::kMatern52) { return Full(profile, Extra::kNone, -3); }

  Builder& EachInput(Profile profile) {
    const Shared variance{Common({-std::log(inputs_.size()) + 0.5, 2}), 1.5};
    const Shared length{Common({std::log(profile == Profile::kRbf ? 0.4 : 0.6), 0.8}), 0.7};
    for (Index j = 0; j < std::ssize(inputs_); ++j) {
      Add(RadialTerm({profile, variance, length, Extra::kNone, j}, inputs_, model_.priors));
    }
    return *this;
  }

  Builder& Peak() {
    return Add(RadialTerm({Profile::kRbf, {Common({1, 1.5})}, {Common({std::log(0.2), 0.8}), 0.3}, Extra::kWindow},
                          inputs_, model_.priors));
  }

  Builder& Trend(TrendOptions options) {
    options.log_variance = {-std::log(inputs_.size()) - 0.5, 1.5};
    options.degree = std::clamp<int>(120 / inputs_.size(), 2, options.degree);
    return Add(TrendTerm(options, inputs_, model_.priors));
  }

  Builder& BendInputs() {
    bend_inputs_ = true;
    return *this;
  }

  Builder& BendResponse() {
    model_.bend = model_.priors.Add({0, 2, -6, 6});
    model_.evenness = model_.priors.Add({0.5, 0.5, 0, 1});
    return *this;
  }

  Builder& Robust() {
    model_.robust = true;
    return *this;
  }

  Builder& Add(std::unique_ptr<const Term> term) {
    terms_.push_back(std::move(term));
    return *this;
  }

  Index Common(const Prior& prior) { return model_.priors.Add(prior); }
  Priors& priors() { return model_.priors; }

  std::shared_ptr<const Model> Build(const Prior& log_noise = {-4, 4, -20, 1}, bool use_priors = true) {
    model_.log_noise = Common(log_noise);
    model_.use_priors = use_priors;
    model_.kernel = std::make_shared<Kernel>(std::move(terms_), use_priors ? 4 : 0, inputs_, bend_inputs_, priors());
    return std::make_shared<const Model>(std::move(model_));
  }

 private:
  const Inputs& inputs_;
  Model model_;
  Terms terms_;
  bool bend_inputs_ = false;
};

Profile ProfileOf(int kernel) {
  switch (kernel) {
    case ProcessOptions::RBF:
      return Profile::kRbf;
    case ProcessOptions::MATERN_1_2:
      return Profile::kMatern12;
    case ProcessOptions::MATERN_3_2:
      return Profile::kMatern32;
    case ProcessOptions::RATIONAL_QUADRATIC:
      return Profile::kRationalQuadratic;
    default:
      return Profile::kMatern52;
  }
}

std::shared_ptr<const Model> Single(const ProcessOptions& options, const Inputs& inputs) {
  Builder builder("gaussian_process", inputs);
  const double spread = options.shared_length_scale() ? 0 : 1;
  std::unique_ptr<const Term> product;
  for (const int kernel : options.kernels()) {
    const Prior first = options.has_signal_variance() ? Fixed(std::log(options.signal_variance())) : Prior{0, 2.5};
    const Prior variance = product ? Fixed(0) : first;
    std::unique_ptr<const Term> factor;
    if (kernel == ProcessOptions::DOT_PRODUCT) {
      factor = TrendTerm({.degree = 1, .interactions = false, .log_variance = variance, .input_spread = spread}, inputs,
                         builder.priors());
    } else {
      const Profile profile = ProfileOf(kernel);
      factor = RadialTerm({profile, {builder.Common(variance)}, {builder.Common(builder.UsualLength(profile)), spread}},
                          inputs, builder.priors());
    }
    product = product ? Product(std::move(product), std::move(factor)) : std::move(factor);
  }
  const Prior noise =
      options.has_noise_variance() ? Fixed(std::log(std::max(options.noise_variance(), 1e-30))) : Prior{-4, 4, -20, 1};
  return builder.Add(std::move(product)).Build(noise, !options.maximum_likelihood());
}

}  // namespace

std::vector<std::shared_ptr<const Model>> ModelsFor(const v1::Surrogate& options, const Inputs& inputs, Index outputs) {
  if (options.has_gaussian_process()) return {Single(options.gaussian_process(), inputs)};
  const auto named = [&](const char* name) { return Builder(name, inputs); };
  const bool few_inputs = inputs.size() <= 12;
  std::vector<std::shared_ptr<const Model>> models = {
      named("matern_5_2").Full(Profile::kMatern52).Build(),
      named("smooth").Full(Profile::kRbf).Build(),
      named("rough").Full(Profile::kMatern12).Build(),
      named("polynomial").Trend({}).Remainder().Build(),
  };
  if (few_inputs) models.push_back(named("additive").EachInput(Profile::kRbf).Remainder(Profile::kRbf).Build());
  if (outputs > 1) return models;
  models.push_back(named("multiplicative").Trend({}).Remainder().BendResponse().Build());
  models.push_back(named("with_slips").Full(Profile::kMatern52).Robust().Build());
  if (few_inputs) {
    models.push_back(named("peak").Full(Profile::kRbf).Peak().Build());
    models.push_back(named("front").Full(Profile::kMatern52, Extra::kFront).Build());
  }
  return models;
}

}  // namespace sonde
