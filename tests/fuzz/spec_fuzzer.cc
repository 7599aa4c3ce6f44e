// Any spec is refused with a reason, or else gives finite, runnable settings.
#include "fuzz/edits.h"
#include "space/outputs.h"
#include "space/space.h"
#include "support/specs.h"

namespace sonde::fuzz {
namespace {

void AddDistribution(Editor& editor, v1::Parameter& parameter) {
  const char* family = editor.OneOf({R"("lognormal": {"mean": 1, "stddev": 1})", R"("gamma": {"shape": 2, "scale": 1})",
                                     R"("weibull": {"shape": 2, "scale": 1})", R"("exponential": {"scale": 1})",
                                     R"("beta": {"alpha": 2, "beta": 3})", R"("samples": {"values": [0.5, 1, 1, 2]})"});
  *parameter.mutable_distribution() = test::Json("{$0}", family);
  editor.Edit(parameter, 3);
}

void Exercise(const Space& space, const v1::SessionSpec& spec) {
  Rng rng(0);
  const Matrix unit = (rng.Uniform(6, space.dimension()).array() * 1.4 - 0.2).max(0).min(1);
  const Matrix placed = space.Place(unit, rng);
  const Matrix snapped = space.Snap(space.Decode(space.Encode(placed) + rng.Normal(6, space.dimension())), rng);
  const Matrix settings = Stack(Stack(placed, snapped), space.Enumerate(20).value_or(Matrix()));
  for (Index i = 0; i < settings.rows(); ++i) {
    const std::string objection = space.Objection(settings.row(i));
    Require(objection.empty(), objection, spec);
  }
  const Matrix all = Stack(settings, space.Draw(rng.Uniform(4, space.dimension()), rng));
  Require(all.allFinite() && space.Encode(all).allFinite() && space.Quantiles(all).allFinite(), "not finite", spec);
  const Space::Quadrature rule = space.Marginal(0);
  Require(rule.nodes.allFinite() && std::abs(rule.weights.sum() - 1) < 1e-6, "the quadrature is unsound", spec);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Editor editor(data, size);
  v1::SessionSpec spec = test::RandomSpace(editor.Below(1 << 16)).spec;
  for (v1::Parameter& parameter : *spec.mutable_parameters()) {
    if (parameter.has_continuous() && editor.Below(4) == 3) AddDistribution(editor, parameter);
  }
  editor.Edit(spec, 6);
  spec = OverTheWire(spec);
  const absl::StatusOr<Space> space = Space::Create(spec);
  for (const absl::Status& status : {space.status(), Outputs::Create(spec).status()}) {
    Require(status.ok() || !ViolationsOf(status).empty(), status.ToString(), spec);
  }
  if (space.ok()) Exercise(*space, spec);
  return 0;
}

}  // namespace sonde::fuzz
