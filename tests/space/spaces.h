// Short ways to make and inspect spaces.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "space/space.h"
#include "support/specs.h"
#include "support/testing.h"

namespace sonde::test {

inline constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

// One parameter, "x", with these fields.
inline v1::SessionSpec Single(const std::string& fields) {
  return Json(R"({"parameters": [{"name": "x", $0}]})", fields);
}

inline Space Make(const v1::SessionSpec& spec) { return Ok(Space::Create(spec)); }

inline Matrix Spread(const Space& space, Index count, std::uint64_t seed = 1) {
  Rng rng(seed);
  return space.Place(Sobol(count, space.dimension(), seed), rng);
}

inline std::vector<double> RowOf(const Matrix& settings, Index i) {
  return {settings.row(i).begin(), settings.row(i).end()};
}

inline std::set<std::vector<double>> Distinct(const Matrix& settings) {
  std::set<std::vector<double>> rows;
  for (Index i = 0; i < settings.rows(); ++i) rows.insert(RowOf(settings, i));
  return rows;
}

inline double Variance(const Vector& values) { return (values.array() - values.mean()).square().mean(); }

}  // namespace sonde::test
