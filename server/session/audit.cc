#include "session/audit.h"

#include "absl/container/flat_hash_set.h"
#include "base/limits.h"
#include "session/draft.h"
#include "session/edits.h"

namespace sonde {
namespace {

absl::Status Require(bool holds, const char* rule) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(rule);
}

bool IsTime(std::int64_t time) { return time >= 0 && time <= kLatestTime; }
bool IsFinite(double number) { return std::isfinite(number); }

absl::Status AuditSetting(const Space& space, const Numbers& setting) {
  SONDE_RETURN_IF_ERROR(Require(setting.size() == space.dimension() && std::ranges::all_of(setting, IsFinite),
                                "a setting needs a finite number for each parameter"));
  for (int i = 0; i < setting.size(); ++i) {
    const int labels = space.label_counts()[i];
    const bool is_label = setting[i] >= 0 && setting[i] < labels && setting[i] == std::floor(setting[i]);
    SONDE_RETURN_IF_ERROR(Require(labels == 0 || is_label, "a setting names an unknown label"));
  }
  return CheckSetting(space, ViewOf(setting), "point");
}

absl::Status AuditOrigin(const Definition& definition, const stored::Origin& origin) {
  SONDE_RETURN_IF_ERROR(AuditSetting(definition.space, origin.setting()));
  SONDE_RETURN_IF_ERROR(CheckBytes("client_id", origin.client_id(), limits::kNameBytes));
  SONDE_RETURN_IF_ERROR(CheckBytes("import_key", origin.import_key(), kTextBytes));
  const v1::Explanation& why = origin.explanation();
  const v1::WeightPosterior& weight = why.weight_posterior();
  const std::array numbers = {why.explore_score(), why.exploit_score(),       why.explore_weight(),
                              weight.mean(),       weight.stddev(),           weight.lower(),
                              weight.upper(),      weight.acceptance_rate(),  weight.effective_samples(),
                              weight.r_hat(),      why.feasible_probability()};
  return Require(why.mean_size() <= definition.outputs.size() && why.stddev_size() == why.mean_size() &&
                     std::ranges::all_of(why.unknown(), [&](Index output) { return output < why.mean_size(); }) &&
                     std::ranges::all_of(why.mean(), IsFinite) && std::ranges::all_of(why.stddev(), IsFinite) &&
                     std::ranges::none_of(numbers, [](double number) { return std::isnan(number); }),
                 "an explanation needs numbers, and at most one prediction for each response");
}

absl::Status AuditMeasurements(Index outputs, const stored::Outcome& outcome) {
  SONDE_RETURN_IF_ERROR(Require(outcome.values_size() <= outputs && outcome.stddevs_size() <= outputs,
                                "a trial has more values than there are responses"));
  for (Index i = 0; i < std::max(outcome.values_size(), outcome.stddevs_size()); ++i) {
    const double value = At(outcome.values(), i);
    const double stddev = At(outcome.stddevs(), i);
    SONDE_RETURN_IF_ERROR(Require(!std::isinf(value), "a value is infinite"));
    SONDE_RETURN_IF_ERROR(Require(std::isnan(stddev) || (IsFinite(stddev) && stddev >= 0 && IsFinite(value)),
                                  "an error bar must be finite, not negative, and beside a value"));
  }
  Index previous = -1;
  for (const Index missing : outcome.missing()) {
    SONDE_RETURN_IF_ERROR(Require(missing > previous && missing < outputs && std::isnan(At(outcome.values(), missing)),
                                  "missing responses must exist, be in order, and have no value"));
    previous = missing;
  }
  return absl::OkStatus();
}

absl::Status AuditOutcome(const Definition& definition, const stored::Outcome& outcome) {
  SONDE_RETURN_IF_ERROR(
      Require(v1::Trial::State_IsValid(outcome.state()) && outcome.state() != v1::Trial::STATE_UNSPECIFIED,
              "a trial has an unknown state"));
  const bool failed = outcome.state() == v1::Trial::FAILED || outcome.state() == v1::Trial::INFEASIBLE;
  SONDE_RETURN_IF_ERROR(Require(failed == outcome.has_failure(), "a trial's failure does not match its state"));
  SONDE_RETURN_IF_ERROR(Require(IsTime(outcome.expire_time()), "a lease's end is out of range"));
  if (!outcome.setting().empty()) SONDE_RETURN_IF_ERROR(AuditSetting(definition.space, outcome.setting()));
  SONDE_RETURN_IF_ERROR(CheckBytes("failure.reason", outcome.failure().reason(), kTextBytes));
  SONDE_RETURN_IF_ERROR(Require(MetadataBytes(outcome) <= kMetadataBytes, "a trial has too much metadata"));
  return AuditMeasurements(definition.outputs.size(), outcome);
}

absl::Status AuditTrials(const Ledger& ledger, const Definition& definition, const stored::Record& record) {
  TrialIndex size = ledger.size();
  absl::flat_hash_set<TrialIndex> changed;
  for (const stored::Change& change : record.changes()) {
    SONDE_RETURN_IF_ERROR(Require(change.has_origin() ? change.trial() == size++ : change.trial() < size,
                                  "trials must be added in order, before they change"));
    SONDE_RETURN_IF_ERROR(Require(changed.insert(change.trial()).second, "a trial changes twice"));
    if (change.has_origin()) SONDE_RETURN_IF_ERROR(AuditOrigin(definition, change.origin()));
    SONDE_RETURN_IF_ERROR(AuditOutcome(definition, change.outcome()));
  }
  SONDE_RETURN_IF_ERROR(Require(std::ranges::all_of(record.reply().trials(), [&](TrialIndex i) { return i < size; }),
                                "its reply names an unknown trial"));
  return CheckCapacity(size, definition);
}

absl::StatusOr<std::shared_ptr<const Definition>> AuditDefinition(const Ledger& ledger,
                                                                  const stored::Definition& record) {
  const Definition* previous = ledger.version() > 0 ? &ledger.definition() : nullptr;
  if (previous != nullptr) SONDE_RETURN_IF_ERROR(previous->CheckSuccessor(record.spec()));
  SONDE_ASSIGN_OR_RETURN(std::shared_ptr<const Definition> definition, Definition::Load(record, previous));
  SONDE_RETURN_IF_ERROR(definition->CheckStrategy(definition->strategy));
  SONDE_RETURN_IF_ERROR(CheckSettings(ledger, definition->space));
  return definition;
}

// Their shapes are the Fitter's to check, as it must for another build's.
absl::Status AuditCheckpoint(const v1::Checkpoint& checkpoint) {
  for (const auto& block : checkpoint.blocks()) {
    for (const auto& member : block.members()) {
      SONDE_RETURN_IF_ERROR(
          Require(std::ranges::all_of(member.parameters(), IsFinite) && !std::isnan(member.standing()),
                  "a model's parameters must be finite"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Definition>> Audit(const Ledger& ledger, const stored::Record& record) {
  SONDE_RETURN_IF_ERROR(Require(IsTime(record.time()), "its time is out of range"));
  SONDE_RETURN_IF_ERROR(Require(record.ByteSizeLong() <= kRecordBytes, "it is too large"));
  SONDE_RETURN_IF_ERROR(CheckBytes("request_id", record.request_id(), limits::kNameBytes));
  SONDE_RETURN_IF_ERROR(CheckBytes("author", record.author(), kTextBytes));
  SONDE_RETURN_IF_ERROR(CheckBytes("reason", record.reason(), kTextBytes));
  SONDE_RETURN_IF_ERROR(Require(record.has_definition() || ledger.version() > 0, "a log must begin with a spec"));
  std::shared_ptr<const Definition> definition;
  if (record.has_definition()) {
    SONDE_ASSIGN_OR_RETURN(definition, AuditDefinition(ledger, record.definition()));
  }
  SONDE_RETURN_IF_ERROR(AuditTrials(ledger, definition ? *definition : ledger.definition(), record));
  for (const auto& [name, checkpoint] : record.checkpoints()) SONDE_RETURN_IF_ERROR(AuditCheckpoint(checkpoint));
  return definition;
}

}  // namespace sonde
