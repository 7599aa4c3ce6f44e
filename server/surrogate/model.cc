#include "surrogate/model.h"

#include <algorithm>
#include <cmath>

#include "surrogate/radial_term.h"
#include "surrogate/trend_term.h"

namespace sonde {
namespace {

using Profile = Radial::Profile;
using Extra = RadialOptions::Extra;
using ProcessOptions = v1::Surrogate::GaussianProcess;

// How much the priors leave to the data. Variances and lengths are logarithms, on the standardised scale.
struct Outlook {
  double variance_stddev;
  double length_stddev;
  double length_spread;  // between inputs
  double remainder;      // the variance that a structured term leaves unexplained
  Prior noise;
};

// Anything from an exact simulator to pure noise, with inputs that may be inert.
constexpr Outlook kOpen = {2.5, 1, 1, -3, {-4, 4, -20, 1}};
// A usual laboratory: some noise, and inputs that all matter. It wins while results are few.
constexpr Outlook kUsual = {1, 0.6, 0.5, -1, {-2.5, 1.5, -12, 1}};

// The prior variance of a response's level.
constexpr double kLevelVariance = 4;

Prior Fixed(double value) { return {value, 1, value, value}; }

class Builder {
 public:
  Builder(std::string name, const Inputs& inputs, const Outlook& outlook = kOpen)
      : model_{std::move(name), inputs}, outlook_(outlook), dimension_(inputs.size()) {}

  // A function of the distance over all inputs.
  Builder& Full(Profile profile, Extra extra = Extra::kNone, double log_variance = 0.5) {
    model_.local |= extra == Extra::kFront;
    return Add(Distance({profile, Common({log_variance, outlook_.variance_stddev}), Length(profile), extra}));
  }

  Builder& Remainder(Profile profile) { return Full(profile, Extra::kNone, outlook_.remainder); }

  // A function of each input by itself.
  Builder& Additive(Profile profile) {
    const double freedom = outlook_.length_spread;
    const Shared variance = Common({0.5 - std::log(dimension_), 2 * freedom}, 1.5 * freedom);
    const Shared length = Common({std::log(profile == Profile::kRbf ? 0.4 : 0.6), 0.8 * freedom}, 0.7 * freedom);
    for (Index j = 0; j < dimension_; ++j) Add(Distance({profile, variance, length, Extra::kNone, j}));
    return *this;
  }

  Builder& Peak() {
    model_.local = true;
    return Add(Distance({Profile::kRbf, Common({1, 1.5}), Common({std::log(0.2), 0.8}, 0.3), Extra::kWindow}));
  }

  Builder& Trend(TrendOptions options) {
    options.log_variance = {-0.5 - std::log(dimension_), 1.5};
    return Add(TrendTerm(options, model_.inputs, model_.priors));
  }

  Builder& BendInputs() {
    bend_inputs_ = true;
    return *this;
  }

  // Noise grows and shrinks with the response.
  Builder& BendResponse() {
    model_.bend = model_.priors.Add({0, 1.5, -6, 6});
    return *this;
  }

  // Noise stays even. It is carried to the bent scale to first order, which holds only while it is small.
  Builder& BendPreciseResponse() {
    model_.even_noise = true;
    outlook_.noise = {-6, 4, -20, -4.5};
    return BendResponse();
  }

  Builder& Robust() {
    model_.robust = true;
    return *this;
  }

  Builder& AsGiven(const ProcessOptions& options);

  std::shared_ptr<const Model> Build() {
    model_.log_noise = model_.priors.Add(outlook_.noise);
    model_.kernel = std::make_shared<Kernel>(std::move(terms_), model_.use_priors ? kLevelVariance : 0, model_.inputs,
                                             bend_inputs_, model_.priors);
    return std::make_shared<const Model>(std::move(model_));
  }

 private:
  Shared Common(const Prior& prior, double spread = 0) { return {model_.priors.Add(prior), spread}; }

  // Distances in the unit cube grow with the root of the dimension, and rougher kernels need longer lengths.
  Shared Length(Profile profile) {
    const double usual = 0.4 * std::sqrt(dimension_) * (profile == Profile::kRbf ? 1 : 1.4);
    return Common({std::log(usual), outlook_.length_stddev}, outlook_.length_spread);
  }

  std::unique_ptr<const KernelTerm> Distance(const RadialOptions& options) {
    return RadialTerm(options, model_.inputs, model_.priors);
  }

  Builder& Add(std::unique_ptr<const KernelTerm> term) {
    terms_.push_back(std::move(term));
    return *this;
  }

  Model model_;
  Outlook outlook_;
  double dimension_;
  KernelTerms terms_;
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

Builder& Builder::AsGiven(const ProcessOptions& options) {
  model_.use_priors = !options.maximum_likelihood();
  if (options.shared_length_scale()) outlook_.length_spread = 0;
  if (options.has_noise_variance()) outlook_.noise = Fixed(std::log(std::max(options.noise_variance(), 1e-30)));
  Prior variance =
      options.has_signal_variance() ? Fixed(std::log(options.signal_variance())) : Prior{0, outlook_.variance_stddev};
  std::unique_ptr<const KernelTerm> product;
  for (const int kernel : options.kernels()) {
    const TrendOptions plane{
        .degree = 1, .interactions = false, .log_variance = variance, .input_spread = outlook_.length_spread};
    const Profile profile = ProfileOf(kernel);
    auto factor = kernel == ProcessOptions::DOT_PRODUCT ? TrendTerm(plane, model_.inputs, model_.priors)
                                                        : Distance({profile, Common(variance), Length(profile)});
    product = product ? Product(std::move(product), std::move(factor)) : std::move(factor);
    variance = Fixed(0);  // one factor carries it
  }
  return Add(std::move(product));
}

}  // namespace

Models ModelsFor(const v1::Surrogate& options, const Inputs& inputs, Index outputs) {
  using enum Radial::Profile;
  const auto named = [&](const char* name, const Outlook& outlook = kOpen) { return Builder(name, inputs, outlook); };
  if (options.has_gaussian_process()) return {named("gaussian_process").AsGiven(options.gaussian_process()).Build()};

  Models models = {named("matern").Full(kMatern52).Build(), named("rough", kUsual).Full(kMatern12).Build()};
  const auto add = [&](Builder& builder) { models.push_back(builder.Build()); };
  // Members that grow quickly with the number of inputs have to be left out when there are many.
  const bool some_inputs = inputs.size() <= 30;
  const bool few_inputs = inputs.size() <= 12;
  add(named("quadratic")
          .Trend({.degree = 2, .input_spread = 1, .decay_spread = 0, .degree_spread = 1.5})
          .Full(kMatern52));
  if (some_inputs) add(named("smooth").Full(kRbf).BendInputs());
  if (few_inputs) {
    add(named("polynomial").Trend({.degree = 6, .input_spread = 0.5, .decay_spread = 0.2, .degree_spread = 2.5}));
    add(named("sparse_polynomial")
            .Trend({.degree = 8, .input_spread = 1.5, .decay_spread = 0.5, .degree_spread = 1.5, .own_spread = 2})
            .Remainder(kMatern52));
    add(named("additive", kUsual).Additive(kMatern52).Remainder(kMatern32));
  }
  if (outputs > 1) return models;
  add(named("with_slips").Full(kMatern52).Robust());
  if (some_inputs) {
    add(named("skewed").Full(kMatern52).BendInputs().BendResponse());
    add(named("rough_skewed", kUsual).Full(kMatern32).BendInputs().BendResponse());
  }
  if (few_inputs) {
    add(named("separable").Additive(kRbf).Remainder(kRbf).BendInputs().BendPreciseResponse());
    add(named("peak").Full(kRbf).Peak());
    add(named("front").Full(kMatern52, Extra::kFront));
  }
  return models;
}

}  // namespace sonde
