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
  nlopt_opt optimizer;
  int evaluations_left;
  Minimum best;
  double scale = 0;
  std::exception_ptr error;
};

double EvaluateForNlopt(unsigned size, const double* position, double* slope, void* data) {
  Search& search = *static_cast<Search*>(data);
  const Vector x = Eigen::Map<const Vector>(position, size);
  Vector gradient = Vector::Zero(size);
  double value = kInfinity;
  try {  // exceptions cannot pass through C
    // NLopt looks at its own limit only between line searches.
    if (search.evaluations_left-- > 0 && !search.error) value = search.objective(x, gradient);
  } catch (...) {
    search.error = std::current_exception();
  }
  if (search.evaluations_left <= 0 || search.error) nlopt_force_stop(search.optimizer);
  if (!std::isfinite(value) || !gradient.allFinite()) {
    value = std::isfinite(search.best.value) ? search.best.value + 1e3 : 1e30;  // makes the line search step back
    gradient.setZero();
  } else if (value < search.best.value) {
    search.best = {x, value};
  }
  // The first step is the whole gradient. Scaling makes it about one unit long.
  if (search.scale == 0) search.scale = 1 / std::max(1.0, gradient.norm());
  if (slope != nullptr) Eigen::Map<Vector>(slope, size) = search.scale * gradient;
  return search.scale * value;
}

}  // namespace

Minimum Minimize(Objective objective, const Vector& start, const Vector& lower, const Vector& upper,
                 int max_evaluations, double tolerance) {
  Vector x = start.cwiseMax(lower).cwiseMin(upper);
  const std::unique_ptr<nlopt_opt_s, decltype(&nlopt_destroy)> optimizer(nlopt_create(NLOPT_LD_LBFGS, x.size()),
                                                                         nlopt_destroy);
  Search search{objective, optimizer.get(), max_evaluations, {x}};
  nlopt_set_min_objective(optimizer.get(), EvaluateForNlopt, &search);
  nlopt_set_lower_bounds(optimizer.get(), lower.data());
  nlopt_set_upper_bounds(optimizer.get(), upper.data());
  nlopt_set_ftol_abs(optimizer.get(), tolerance);
  nlopt_set_vector_storage(optimizer.get(), 30);
  double value = 0;
  nlopt_optimize(optimizer.get(), x.data(), &value);
  if (search.error) std::rethrow_exception(search.error);
  return search.best;
}

}  // namespace sonde
