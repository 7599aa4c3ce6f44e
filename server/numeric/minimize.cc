#include "numeric/minimize.h"

#include <nlopt.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <memory>

namespace sonde {
namespace {

struct Search {
  Objective objective;
  int evaluations_left;
  Minimum best;
  Vector best_gradient;
  double scale = 1;
  nlopt_opt optimizer = nullptr;
  std::exception_ptr error;

  double Evaluate(const Vector& x, Vector& gradient) {
    --evaluations_left;
    const double value = objective(x, gradient);
    if (!std::isfinite(value) || !gradient.allFinite()) return kInfinity;
    if (value < best.value) {
      best = {x, value};
      best_gradient = gradient;
    }
    return value;
  }
};

double EvaluateForNlopt(unsigned size, const double* position, double* slope, void* data) {
  Search& search = *static_cast<Search*>(data);
  const Vector x = Eigen::Map<const Vector>(position, size);
  Vector gradient = search.best_gradient;
  double value = search.best.value;
  try {  // exceptions cannot pass through C
    if (x != search.best.x && search.evaluations_left > 0 && !search.error) value = search.Evaluate(x, gradient);
  } catch (...) {
    search.error = std::current_exception();
  }
  // NLopt looks at its own limit only between line searches.
  if (search.evaluations_left <= 0 || search.error) nlopt_force_stop(search.optimizer);
  if (!std::isfinite(value)) {  // makes the line search step back
    value = search.best.value + 1 / search.scale;
    gradient.setZero();
  }
  if (slope != nullptr) Eigen::Map<Vector>(slope, size) = search.scale * gradient;
  return search.scale * value;
}

}  // namespace

Minimum Minimize(Objective objective, const Vector& start, const Vector& lower, const Vector& upper,
                 int max_evaluations, double tolerance) {
  Vector x = start.cwiseMax(lower).cwiseMin(upper);
  Search search{objective, max_evaluations, {x}};
  Vector gradient = Vector::Zero(x.size());
  if (!std::isfinite(search.Evaluate(x, gradient))) return search.best;
  // The first step is the whole gradient. Scaling makes it at most one unit long.
  search.scale = 1 / std::max(1.0, gradient.norm());

  const std::unique_ptr<nlopt_opt_s, decltype(&nlopt_destroy)> optimizer(nlopt_create(NLOPT_LD_LBFGS, x.size()),
                                                                         nlopt_destroy);
  search.optimizer = optimizer.get();
  nlopt_set_min_objective(search.optimizer, EvaluateForNlopt, &search);
  nlopt_set_lower_bounds(search.optimizer, lower.data());
  nlopt_set_upper_bounds(search.optimizer, upper.data());
  nlopt_set_ftol_abs(search.optimizer, tolerance * search.scale);
  nlopt_set_vector_storage(search.optimizer, 30);
  double value = 0;
  nlopt_optimize(search.optimizer, x.data(), &value);
  if (search.error) std::rethrow_exception(search.error);
  return search.best;
}

}  // namespace sonde
