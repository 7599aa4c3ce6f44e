#include "strategy/call.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"

namespace sonde {
namespace {

Indices ReadShared(const v1::SuggestNextRequest& request, const Space& space, const RowVector& fixed,
                   Violations& violations) {
  Indices shared;
  for (int i = 0; i < request.shared_size(); ++i) {
    const std::optional<Index> column = space.Find(request.shared(i));
    if (!column) {
      violations.Add(absl::StrCat("shared[", i, "]"), Quote(request.shared(i)) + " is not a parameter");
    } else if (std::isnan(fixed[*column]) && std::ranges::count(shared, *column) == 0) {
      shared.push_back(*column);
    }
  }
  return shared;
}

Matrix ReadControls(const v1::SuggestNextRequest& request, const Space& space, const CallOptions& call,
                    Violations& violations) {
  Matrix controls(request.controls_size(), space.dimension());
  for (int i = 0; i < request.controls_size(); ++i) {
    const std::string field = absl::StrCat("controls[", i, "]");
    controls.row(i) = space.Read(request.controls(i), /*partial=*/true, field, violations);
    for (Index j = 0; j < space.dimension(); ++j) {
      const std::string& name = space.parameter(j).name();
      const bool named = request.controls(i).fields().contains(name);
      const bool shared = call.fresh > 0 && std::ranges::count(call.shared, j) > 0;
      if (named && shared) {
        violations.Add(field, Quote(name) + " is shared by the whole batch; leave it out here, or give it in `fixed`");
      } else if (!named && !shared && std::isnan(call.fixed[j])) {
        violations.Add(field, Quote(name) +
                                  " is missing; a control names every parameter that is not fixed, or shared "
                                  "with new settings");
      }
    }
  }
  return controls;
}

}  // namespace

absl::StatusOr<CallOptions> CallOptions::Read(const v1::SuggestNextRequest& request, const Space& space, Index count) {
  Violations violations;
  CallOptions call;
  const Index asked = request.has_count() ? request.count() : 1;
  call.replicates = request.replicates();
  call.fresh = asked - call.replicates - request.controls_size();
  call.fixed = space.Read(request.fixed(), /*partial=*/true, "fixed", violations);
  call.shared = ReadShared(request, space, call.fixed, violations);
  if (call.fresh < 0) {
    violations.Add("count", absl::StrCat(asked, " is too few for ", call.replicates, " replicates and ",
                                         request.controls_size(), " controls, which it includes"));
  } else {
    call.controls = ReadControls(request, space, call, violations);
  }
  SONDE_RETURN_IF_ERROR(violations.ToStatus("INVALID_REQUEST"));

  const Index reserved = std::max<Index>(count - (call.fresh > 0 ? 1 : 0), 0);
  call.controls.conservativeResize(std::min(call.controls.rows(), reserved), Eigen::NoChange);
  call.replicates = std::min(call.replicates, reserved - call.controls.rows());
  call.fresh = count - call.controls.rows() - call.replicates;
  return call;
}

RowVector CallOptions::CommonWith(const RowVector& setting) const {
  RowVector common = fixed;
  for (const Index j : shared) common[j] = setting[j];
  return common;
}

}  // namespace sonde
