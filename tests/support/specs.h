// Design spaces to test with, and a check of settings that shares no code with the service.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "sonde/v1/session.pb.h"
#include "support/testing.h"

namespace sonde::test {

// Parameters x0, x1, ... with the same fields and, unless `limits` is empty, those limits on their sum.
inline v1::SessionSpec Alike(int count, const std::string& fields, const std::string& limits = "") {
  v1::SessionSpec spec;
  v1::Constraint sum = Json("{$0}", limits);
  for (int j = 0; j < count; ++j) {
    *spec.add_parameters() = Json(R"({"name": "x$0", $1})", j, fields);
    (*sum.mutable_coefficients())[absl::StrCat("x", j)] = 1;
  }
  if (!limits.empty()) *spec.add_constraints() = sum;
  return spec;
}

// Why a number cannot be run, or empty. A label is its index.
inline std::string Fault(const v1::Parameter& parameter, double value) {
  const auto in_range = [&](const auto& range, double step) {
    if (range.or_zero() && value == 0) return true;
    const double steps = step > 0 ? (value - range.min()) / step : 0;
    return value >= range.min() && value <= range.max() && std::abs(steps - std::round(steps)) < 1e-9;
  };
  const bool allowed = parameter.has_continuous() ? in_range(parameter.continuous(), parameter.continuous().step())
                       : parameter.has_integer()
                           ? in_range(parameter.integer(), std::max<double>(1, parameter.integer().step()))
                       : parameter.has_discrete()
                           ? std::ranges::count(parameter.discrete().values(), value) == 1
                           : value == std::round(value) && value >= 0 && value < parameter.categorical().labels_size();
  return allowed ? "" : absl::StrCat(value, " is not allowed for ", parameter.ShortDebugString());
}

// The same for a setting, in the order of the spec's parameters.
inline std::string Fault(const v1::SessionSpec& spec, const std::vector<double>& setting) {
  for (int j = 0; j < spec.parameters_size(); ++j) {
    if (std::string fault = Fault(spec.parameters(j), setting[j]); !fault.empty()) return fault;
  }
  for (const v1::Constraint& constraint : spec.constraints()) {
    long double sum = 0;
    long double noise = 0;
    for (int j = 0; j < spec.parameters_size(); ++j) {
      const auto term = constraint.coefficients().find(spec.parameters(j).name());
      if (term == constraint.coefficients().end()) continue;
      sum += term->second * setting[j];
      noise += 2e-13 * std::abs(term->second * setting[j]);
    }
    if ((constraint.has_min() && sum < constraint.min() - noise) ||
        (constraint.has_max() && sum > constraint.max() + noise)) {
      return absl::StrCat("the sum ", static_cast<double>(sum), " breaks ", constraint.ShortDebugString());
    }
  }
  return "";
}

// Every kind of parameter and constraint. The constraints are built around `planted`, so the region is never empty.
class RandomSpace {
 public:
  explicit RandomSpace(int seed) : engine_(seed) {
    for (int j = 0, count = Between(1, 7); j < count; ++j) AddParameter(absl::StrCat("p", j));
    for (int r = Between(0, 3); r > 0; --r) AddConstraint();
    spec.add_responses()->set_name("y");
    spec.set_seed(seed);
  }

  int Between(int least, int most) { return std::uniform_int_distribution(least, most)(engine_); }

  v1::SessionSpec spec;
  std::vector<double> planted;

 private:
  void AddParameter(const std::string& name) {
    v1::Parameter& parameter = *spec.add_parameters();
    parameter.set_name(name);
    const int kind = Between(0, 7);
    const bool log = Between(0, 3) == 0;
    const bool or_zero = Between(0, 3) == 0;
    // In tenths, or in units for an integer.
    const int min = Between(log || or_zero ? 1 : -20, 20);
    const int step = Between(1, 5);
    const int steps = Between(1, 30);
    const int value = or_zero && Between(0, 2) == 0 ? 0 : min + step * Between(0, steps);
    const auto set = [&](auto& range, double unit) {
      range.set_min(min / unit);
      range.set_max((min + step * steps) / unit);
      range.set_log(log);
      range.set_or_zero(or_zero);
      planted.push_back(value / unit);
    };
    if (kind <= 4) {
      set(*parameter.mutable_continuous(), 10);
      if (kind >= 3) parameter.mutable_continuous()->set_step(step / 10.0);
      if (Between(0, 4) == 0) {
        parameter.mutable_distribution()->mutable_normal()->set_mean((min + step) / 10.0);
        parameter.mutable_distribution()->mutable_normal()->set_stddev(step * steps / 20.0);
      }
    } else if (kind == 5) {
      set(*parameter.mutable_integer(), 1);
      parameter.mutable_integer()->set_step(step);
    } else if (kind == 6) {
      for (int k = 0; k <= step; ++k) parameter.mutable_discrete()->add_values((min + k * k) / 10.0);
      parameter.mutable_discrete()->set_log(log);
      planted.push_back(parameter.discrete().values(Between(0, step)));
    } else {
      for (int k = 0; k <= step; ++k) parameter.mutable_categorical()->add_labels(absl::StrCat("label ", k));
      planted.push_back(Between(0, step));
    }
  }

  void AddConstraint() {
    v1::Constraint constraint;
    const bool mixture = Between(0, 1) == 0;
    int hundredths = 0;
    for (int j = 0; j < spec.parameters_size(); ++j) {
      const int tenths = mixture ? 10 : 5 * Between(-6, 6);
      if (spec.parameters(j).has_categorical() || tenths == 0 || Between(0, 3) == 0) continue;
      (*constraint.mutable_coefficients())[spec.parameters(j).name()] = tenths / 10.0;
      hundredths += tenths * std::lround(planted[j] * 10);
    }
    if (constraint.coefficients().empty()) return;
    // An equality, a thin slab, or one side.
    const int shape = Between(0, 3);
    const int room = shape == 0 ? 0 : shape == 1 ? 1 : 100 * Between(0, 3);
    if (shape != 2) constraint.set_min((hundredths - room) / 100.0);
    if (shape != 3) constraint.set_max((hundredths + room) / 100.0);
    *spec.add_constraints() = constraint;
  }

  std::mt19937 engine_;
};

}  // namespace sonde::test
