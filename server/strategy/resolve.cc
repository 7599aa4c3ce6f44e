// Presets, defaults, and the combinations that have no meaning.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "strategy/candidates.h"
#include "strategy/strategy.h"

namespace sonde {
namespace {

constexpr double kMostCandidates = 100'000;
constexpr double kMostCandidateCells = 10'000'000;  // candidates × responses
constexpr double kMostOpeningPoints = 100'000;
constexpr double kLongestChain = 1'000'000;
constexpr const char* kCustom = "spec.strategy.custom";

v1::Composition BheemPreset(const v1::TradeOff::Bheem& options) {
  v1::Composition parts;
  v1::Surrogate::GaussianProcess& process = *parts.mutable_surrogate()->mutable_gaussian_process();
  process.add_kernels(v1::Surrogate::GaussianProcess::MATERN_3_2);
  process.set_shared_length_scale(true);
  process.set_signal_variance(1);
  process.set_maximum_likelihood(true);
  parts.mutable_candidates()->mutable_latin_hypercube()->set_count(500);
  parts.mutable_explore()->mutable_igs();
  parts.mutable_exploit()->mutable_qbc();
  *parts.mutable_trade_off()->mutable_bheem() = options;
  parts.set_scaling(v1::Composition::RANGE);
  return parts;
}

v1::Score DefaultScore(const Outputs& outputs) {
  v1::Score score;
  if (outputs.optimised()) {
    score.mutable_expected_improvement();
  } else if (outputs.has_threshold() || outputs.has_limits()) {
    score.mutable_contour();
  } else if (outputs.has_observations()) {
    score.mutable_dkl();
  } else {
    score.mutable_alc();
  }
  return score;
}

bool IsNamed(const v1::Score& score) { return score.kind_case() != v1::Score::KIND_NOT_SET; }

std::string NameOf(const v1::Score& score) {
  return "`" + v1::Score::descriptor()->FindFieldByNumber(score.kind_case())->name() + "`";
}

bool PrefersCertainty(const v1::Score& score) { return score.has_ie() || score.has_dpp() || score.has_app(); }

bool NeedsObservations(const v1::Score& score) {
  return PrefersCertainty(score) || score.has_dkl() || score.has_bme() || score.has_dic() || score.has_bayes_risk();
}

class Resolver {
 public:
  Resolver(const v1::SessionSpec& spec, const Space& space, const Outputs& outputs, std::vector<std::string>& warnings)
      : spec_(spec), space_(space), outputs_(outputs), warnings_(warnings) {}

  absl::StatusOr<v1::Strategy> Resolve() {
    const v1::Strategy& given = spec_.strategy();
    v1::Strategy strategy;
    *strategy.mutable_opening() = given.opening();
    ResolveOpening(*strategy.mutable_opening(), given.has_bheem());

    v1::Composition& parts = *strategy.mutable_custom();
    parts = given.has_bheem() ? BheemPreset(given.bheem()) : given.custom();
    ResolveSurrogate(*parts.mutable_surrogate(), space_, absl::StrCat(kCustom, ".surrogate"), violations_);
    ResolveCandidates(*parts.mutable_candidates());
    ResolveScores(parts);
    ResolveTradeOff(*parts.mutable_trade_off(),
                    given.has_bheem() ? "spec.strategy" : absl::StrCat(kCustom, ".trade_off"));
    if (!v1::Composition::Scaling_IsValid(parts.scaling())) {
      violations_.Add(absl::StrCat(kCustom, ".scaling"), absl::StrCat(parts.scaling(), " is not RANK or RANGE"));
    }
    if (parts.scaling() == v1::Composition::SCALING_UNSPECIFIED) parts.set_scaling(v1::Composition::RANK);
    CheckScore(parts, parts.explore(), "explore", 1);
    CheckScore(parts, parts.exploit(), "exploit", 0);
    SONDE_RETURN_IF_ERROR(violations_.ToStatus("INVALID_STRATEGY"));
    return strategy;
  }

 private:
  // `given` if it is set, else `fallback`.
  template <typename T>
  T Option(const std::string& field, bool is_set, T given, double fallback, double least, double most) {
    if (!is_set) return static_cast<T>(fallback);
    if (!(given >= least && given <= most)) {
      violations_.Add(field, absl::StrCat(given, " must be between ", least, " and ", most));
    }
    return given;
  }

  void ResolveOpening(v1::Opening& opening, bool bheem) {
    const double size = bheem ? 3 : std::max<Index>(5, space_.dimension() + 2);
    opening.set_size(
        Option("spec.strategy.opening.size", opening.has_size(), opening.size(), size, 1, kMostOpeningPoints));
    if (!v1::Opening::Method_IsValid(opening.method())) {
      violations_.Add("spec.strategy.opening.method", absl::StrCat(opening.method(), " is not a method"));
    }
    if (opening.method() != v1::Opening::METHOD_UNSPECIFIED) return;
    opening.set_method(space_.pool().rows() > 0 ? v1::Opening::MEDOIDS : v1::Opening::SOBOL);
    if (bheem) opening.set_method(v1::Opening::RANDOM);
  }

  void ResolveCandidates(v1::Candidates& candidates) {
    if (candidates.kind_case() == v1::Candidates::KIND_NOT_SET) candidates.mutable_sobol();
    const auto* kind = v1::Candidates::descriptor()->FindFieldByNumber(candidates.kind_case());
    const std::string field = absl::StrCat(kCustom, ".candidates.", kind->name());
    if (!candidates.has_dual_annealing()) {
      auto& draws =
          static_cast<v1::Candidates::Draws&>(*v1::Candidates::GetReflection()->MutableMessage(&candidates, kind));
      const double most = std::min(kMostCandidates, std::floor(kMostCandidateCells / outputs_.size()));
      draws.set_count(
          Option(field + ".count", draws.has_count(), draws.count(), DefaultCandidateCount(candidates), 1, most));
      return;
    }
    v1::Candidates::DualAnnealing& annealing = *candidates.mutable_dual_annealing();
    annealing.set_max_evaluations(Option(field + ".max_evaluations", annealing.has_max_evaluations(),
                                         annealing.max_evaluations(), 1'000.0 * space_.dimension(), 1,
                                         kMostCandidates));
    if (space_.pool().rows() > 0) {
      violations_.Add(field, "annealing cannot move among a pool's rows; use `sobol` candidates, or remove the pool");
    }
  }

  void ResolveScores(v1::Composition& parts) {
    const bool anneals = parts.candidates().has_dual_annealing();
    v1::TradeOff& rule = *parts.mutable_trade_off();
    if (rule.kind_case() == v1::TradeOff::KIND_NOT_SET) {
      const double with_explore = IsNamed(parts.exploit()) ? 0.5 : 1;
      rule.mutable_fixed()->set_explore_weight(IsNamed(parts.explore()) ? with_explore : 0);
    }
    if (anneals && !HasWeight(rule, 0) && !HasWeight(rule, 1)) {
      warnings_.emplace_back("`dual_annealing` searches one score, so the trade-off is set to exploit only");
      rule.mutable_fixed()->set_explore_weight(0);
    }
    if (!IsNamed(parts.explore())) parts.mutable_explore()->mutable_space_filling();
    if (!IsNamed(parts.exploit())) *parts.mutable_exploit() = DefaultScore(outputs_);
  }

  static bool HasWeight(const v1::TradeOff& rule, double weight) {
    return rule.fixed().has_explore_weight() && rule.fixed().explore_weight() == weight;
  }

  void ResolveTradeOff(v1::TradeOff& rule, const std::string& field) {
    if (rule.has_fixed()) {
      auto& fixed = *rule.mutable_fixed();
      fixed.set_explore_weight(
          Option(field + ".fixed.explore_weight", fixed.has_explore_weight(), fixed.explore_weight(), 0.5, 0, 1));
    } else if (rule.has_probabilistic()) {
      auto& random = *rule.mutable_probabilistic();
      random.set_decay(Option(field + ".probabilistic.decay", random.has_decay(), random.decay(), 0.7, 0, 1));
    } else if (rule.has_epsilon_decreasing()) {
      auto& falling = *rule.mutable_epsilon_decreasing();
      const std::string here = field + ".epsilon_decreasing";
      falling.set_epsilon(Option(here + ".epsilon", falling.has_epsilon(), falling.epsilon(), 0.01, 1e-300, 1));
      if (!spec_.has_budget())
        violations_.Add(here, "its schedule runs over the budget; set `budget`, or use `adaptive`");
    } else if (rule.has_bheem()) {
      ResolveBheem(*rule.mutable_bheem(), field + ".bheem");
    }
  }

  void ResolveBheem(v1::TradeOff::Bheem& bheem, const std::string& field) {
    bheem.set_nu(Option(field + ".nu", bheem.has_nu(), bheem.nu(), 0.001, 0, 1));
    bheem.set_tau(Option(field + ".tau", bheem.has_tau(), bheem.tau(), 0.1, 1e-9, 10));
    bheem.set_shape_min(Option(field + ".shape_min", bheem.has_shape_min(), bheem.shape_min(), 0.1, 0.01, 1'000));
    bheem.set_shape_max(Option(field + ".shape_max", bheem.has_shape_max(), bheem.shape_max(), 5, 0.01, 1'000));
    bheem.set_chain_length(
        Option(field + ".chain_length", bheem.has_chain_length(), bheem.chain_length(), 2'000, 10, kLongestChain));
    if (bheem.shape_min() > bheem.shape_max()) {
      violations_.Add(field + ".shape_min",
                      absl::StrCat(bheem.shape_min(), " must not exceed shape_max, which is ", bheem.shape_max()));
    }
  }

  // `sole_weight` is the exploration weight at which this score decides alone.
  void CheckScore(const v1::Composition& parts, const v1::Score& score, const char* role, double sole_weight) {
    const bool alone = HasWeight(parts.trade_off(), sole_weight);
    const auto refuse = [&](const char* why) {
      violations_.Add(absl::StrCat(kCustom, ".", role), NameOf(score) + why);
    };
    if (NeedsObservations(score) && !outputs_.has_observations()) {
      refuse(" compares predictions with observations; give a response `observed` data, or use `alc`");
    }
    if ((score.has_d_optimal() || score.has_a_optimal() || score.has_k_optimal()) &&
        !parts.surrogate().has_polynomial_chaos()) {
      refuse(" needs a polynomial basis; set the surrogate to `polynomial_chaos`, or use `alc`");
    }
    if (score.has_expected_improvement() && !outputs_.optimised()) {
      refuse(" needs a response to improve; give one the goal `maximize` or `minimize`");
    }
    if (score.has_contour() && !outputs_.has_threshold() && !outputs_.has_limits()) {
      refuse(" needs a level to trace; give a response a `threshold` goal or `limits`");
    }
    if (score.has_random() && alone && parts.candidates().has_dual_annealing()) {
      refuse(" has no peak for `dual_annealing` to find; use `random` candidates");
    }
    if (PrefersCertainty(score) && alone) {
      warnings_.push_back(NameOf(score) +
                          " is greatest beside existing results, so alone it never explores; pair it with "
                          "`space_filling`, or use `dkl`");
    }
    if (score.dkl().literal() && alone) {
      warnings_.emplace_back("the literal `dkl` prefers settings that contradict the observations; unset `literal`");
    }
  }

  const v1::SessionSpec& spec_;
  const Space& space_;
  const Outputs& outputs_;
  std::vector<std::string>& warnings_;
  Violations violations_;
};

}  // namespace

absl::StatusOr<v1::Strategy> ResolveStrategy(const v1::SessionSpec& spec, const Space& space, const Outputs& outputs,
                                             std::vector<std::string>& warnings) {
  return Resolver(spec, space, outputs, warnings).Resolve();
}

}  // namespace sonde
