#include "surrogate/polynomial_chaos.h"

namespace sonde {

void ResolvePolynomialChaos(v1::Surrogate::PolynomialChaos&, const Space&, const std::string& field,
                            Violations& violations) {
  violations.Add(field, "is not built yet");
}

std::shared_ptr<const Member> FitPolynomialChaos(const v1::Surrogate::PolynomialChaos&, const Space&, const Data&, bool,
                                                 v1::Checkpoint::Member&, const Work&) {
  return nullptr;
}

}  // namespace sonde
