#include "session/edits.h"

#include <fmt/core.h>

#include <array>

#include "base/limits.h"
#include "session/merge.h"

namespace sonde {
namespace {

// Every bad item of a request. If all are unknown trials, or all are conflicts, the code says so.
class Refusal {
 public:
  Violations& violations() { return violations_; }

  std::optional<TrialIndex> Find(const Ledger& ledger, const std::string& trial_id, const std::string& field) {
    const std::optional<TrialIndex> index = ledger.Find(trial_id);
    if (!index) {
      violations_.Add(field, Quote(trial_id) + " is not a trial of this session");
      ++unknown_;
    }
    return index;
  }

  void AddConflict(Violation conflict) {
    violations_.Add(std::move(conflict.field), std::move(conflict.problem));
    ++conflicts_;
  }

  absl::Status ToStatus(absl::StatusCode conflict_code = absl::StatusCode::kAlreadyExists,
                        const char* conflict_reason = "RESULT_CONFLICT") const {
    if (violations_.empty()) return absl::OkStatus();
    if (unknown_ == violations_.count()) return As(absl::StatusCode::kNotFound, "TRIAL_NOT_FOUND");
    if (conflicts_ == violations_.count()) return As(conflict_code, conflict_reason);
    return violations_.ToStatus("INVALID_RESULT");
  }

 private:
  absl::Status As(absl::StatusCode code, const char* reason) const {
    const absl::Status listed = violations_.ToStatus(reason);
    absl::Status status(code, listed.message());
    listed.ForEachPayload([&](absl::string_view key, const absl::Cord& payload) { status.SetPayload(key, payload); });
    return status;
  }

  Violations violations_;
  std::size_t unknown_ = 0;
  std::size_t conflicts_ = 0;
};

// The first few warnings of each kind, and how many more there are.
class Warnings {
 public:
  enum Kind { kLate, kUnrunnable, kRepeat, kEmpty, kKinds };

  explicit Warnings(stored::Reply& reply) : reply_(reply) {}

  void Add(Kind kind, const std::string& field, const std::string& text) {
    if (++counts_[kind] <= kListed) reply_.add_warnings(field + ": " + text);
  }

  void Close() {
    constexpr std::array<const char*, kKinds> kNames = {"are late", "have settings that could not have been suggested",
                                                        "repeat a setting", "have no value yet"};
    for (int kind = 0; kind < kKinds; ++kind) {
      if (counts_[kind] > kListed)
        reply_.add_warnings(fmt::format("{} more results {}", counts_[kind] - kListed, kNames[kind]));
    }
  }

 private:
  static constexpr int kListed = 5;
  stored::Reply& reply_;
  std::array<int, kKinds> counts_{};
};

class Reporter {
 public:
  explicit Reporter(Draft& draft) : draft_(draft), warnings_(draft.reply()), spent_(draft.ledger().spent()) {}

  void Take(const v1::Result& result, int position) {
    const std::string field = fmt::format("results[{}]", position);
    const std::size_t faults = refusal_.violations().count();
    const Reading reading = ReadResult(draft_.definition(), result, field, refusal_.violations());
    if (std::ssize(result.import_key()) > kTextBytes) {
      refusal_.violations().Add(field + ".import_key", fmt::format("has {} bytes, and the most is {}",
                                                                   result.import_key().size(), kTextBytes));
    }
    if (result.trial_id().empty()) {
      if (refusal_.violations().count() == faults) Add(reading, result.import_key(), position, field);
      return;
    }
    const std::optional<TrialIndex> index = refusal_.Find(draft_.ledger(), result.trial_id(), field + ".trial_id");
    if (!index || refusal_.violations().count() > faults) return;
    if (reading.setting.size() == 0 && reading.gaps.empty() && reading.given.ByteSizeLong() == 0) {
      return refusal_.violations().Add(field, "reports nothing; give `values`, `missing` or `failure`");
    }
    Answer(*index, reading, field);
  }

  absl::Status Finish() {
    SONDE_RETURN_IF_ERROR(refusal_.ToStatus());
    warnings_.Close();
    const v1::SessionSpec& spec = draft_.definition().spec;
    if (spec.has_budget() && spent_ > draft_.ledger().spent() && std::cmp_greater(spent_, spec.budget())) {
      draft_.reply().add_warnings(
          fmt::format("the session is over budget, with {} trials of {}", spent_, spec.budget()));
    }
    return CheckCapacity(draft_.size(), draft_.definition());
  }

 private:
  void Add(const Reading& reading, const std::string& import_key, int position, const std::string& field) {
    if (const std::optional<TrialIndex> known = draft_.FindKey(import_key)) {
      draft_.reply().add_skipped(position);
      return draft_.reply().add_trials(*known);
    }
    stored::Origin origin;
    origin.mutable_setting()->Add(reading.setting.begin(), reading.setting.end());
    if (!import_key.empty()) origin.set_import_key(import_key);
    stored::Outcome blank;
    blank.set_state(v1::Trial::PENDING);
    stored::Outcome outcome = Merged(origin, std::move(blank), reading, field);
    WarnAboutSetting(reading.setting, field);
    if (outcome.state() == v1::Trial::PENDING && !HasValue(outcome)) {
      warnings_.Add(Warnings::kEmpty, field, "has no value, so its trial is pending");
    }
    spent_ += IsSpent(outcome.state()) ? 1 : 0;
    draft_.reply().add_trials(draft_.Add(std::move(origin), std::move(outcome)));
  }

  void Answer(TrialIndex index, const Reading& reading, const std::string& field) {
    const stored::Origin& origin = draft_.origin(index);
    const stored::Outcome& before = draft_.outcome(index);
    stored::Outcome after = Merged(origin, before, reading, field);
    if (!IsSpent(before.state()) && after.state() != before.state()) {
      warnings_.Add(Warnings::kLate, field, "is late, as its trial was " + v1::Trial::State_Name(before.state()));
    }
    if (SettingOf(origin, after) != SettingOf(origin, before)) WarnAboutSetting(SettingOf(origin, after), field);
    spent_ += (IsSpent(after.state()) ? 1 : 0) - (IsSpent(before.state()) ? 1 : 0);
    draft_.Set(index, std::move(after));
    draft_.reply().add_trials(index);
  }

  stored::Outcome Merged(const stored::Origin& origin, stored::Outcome before, const Reading& reading,
                         const std::string& field) {
    std::vector<Violation> conflicts;
    stored::Outcome after =
        Merge(draft_.definition(), origin, std::move(before), reading, field, refusal_.violations(), &conflicts);
    for (Violation& conflict : conflicts) refusal_.AddConflict(std::move(conflict));
    return after;
  }

  void WarnAboutSetting(const RowVector& setting, const std::string& field) {
    const std::string objection = draft_.definition().space.Objection(setting);
    if (!objection.empty()) warnings_.Add(Warnings::kUnrunnable, field, objection);
    const std::optional<TrialIndex> other = draft_.FindSetting(setting);
    if (!other) return;
    if (*other >= draft_.ledger().size()) {
      return warnings_.Add(Warnings::kRepeat, field, "repeats the setting of an earlier result in this request");
    }
    const bool pending = draft_.outcome(*other).state() == v1::Trial::PENDING;
    warnings_.Add(Warnings::kRepeat, field,
                  "repeats the setting of trial " + draft_.ledger().IdOf(*other) +
                      (pending ? ", which only a result with that trial_id completes" : ""));
  }

  Draft& draft_;
  Refusal refusal_;
  Warnings warnings_;
  std::int64_t spent_;
};

absl::Status CheckItemCount(const char* field, std::int64_t count, const Definition& definition) {
  if (count == 0) return InvalidField(field, "is empty, and needs at least one");
  const std::int64_t most = std::min(limits::kResultsPerRequest, kRequestCells / definition.width());
  if (count <= most) return absl::OkStatus();
  return LimitExceeded(
      field, fmt::format("has {}, and the most in one request, with this session's parameters and responses, is {}",
                         count, most));
}

absl::Status SetReason(const std::string& reason, Draft& draft) {
  SONDE_RETURN_IF_ERROR(CheckBytes("reason", reason, kTextBytes));
  draft.record().set_reason(reason);
  return absl::OkStatus();
}

void SetState(TrialIndex index, v1::Trial::State state, Draft& draft) {
  stored::Outcome outcome = draft.outcome(index);
  outcome.set_state(state);
  draft.Set(index, std::move(outcome));
}

}  // namespace

absl::Status Report(const v1::ReportResultRequest& request, const Work& work, Draft& draft) {
  SONDE_RETURN_IF_ERROR(CheckItemCount("results", request.results_size(), draft.definition()));
  Reporter reporter(draft);
  for (int i = 0; i < request.results_size(); ++i) {
    if (i % 256 == 255) work.Check();
    reporter.Take(request.results(i), i);
  }
  return reporter.Finish();
}

absl::Status Amend(const v1::AmendTrialRequest& request, Draft& draft) {
  SONDE_RETURN_IF_ERROR(SetReason(request.reason(), draft));
  SONDE_ASSIGN_OR_RETURN(const TrialIndex index,
                         FindTrial(draft.ledger(), request.result().trial_id(), "result.trial_id"));
  Violations violations;
  const Reading reading = ReadResult(draft.definition(), request.result(), "result", violations);
  SONDE_RETURN_IF_ERROR(violations.ToStatus("INVALID_RESULT"));
  stored::Outcome outcome =
      Merge(draft.definition(), draft.origin(index), draft.outcome(index), reading, "result", violations, nullptr);
  if (request.has_excluded()) outcome.set_excluded(request.excluded());
  draft.Set(index, std::move(outcome));
  draft.reply().add_trials(index);
  return violations.ToStatus("INVALID_RESULT");
}

absl::Status Abandon(const v1::AbandonTrialsRequest& request, Draft& draft) {
  SONDE_RETURN_IF_ERROR(CheckItemCount("trial_ids", request.trial_ids_size(), draft.definition()));
  SONDE_RETURN_IF_ERROR(SetReason(request.reason(), draft));
  Refusal refusal;
  for (int i = 0; i < request.trial_ids_size(); ++i) {
    const std::string field = fmt::format("trial_ids[{}]", i);
    const std::optional<TrialIndex> index = refusal.Find(draft.ledger(), request.trial_ids(i), field);
    if (!index) continue;
    const v1::Trial::State state = draft.outcome(*index).state();
    if (state == v1::Trial::PENDING) {
      SetState(*index, v1::Trial::ABANDONED, draft);
    } else if (IsSpent(state)) {
      refusal.AddConflict({field, fmt::format("{} is {}, and only a pending trial can be given up; to leave it out of "
                                              "the model, call AmendTrial with `excluded`",
                                              Quote(request.trial_ids(i)), v1::Trial::State_Name(state))});
    }
    draft.reply().add_trials(*index);
  }
  return refusal.ToStatus(absl::StatusCode::kFailedPrecondition, "TRIAL_NOT_PENDING");
}

absl::Status Update(const v1::UpdateSessionRequest& request, Draft& draft) {
  SONDE_ASSIGN_OR_RETURN(draft.new_definition, draft.definition().Update(request, draft.record()));
  v1::Session& reply = *draft.reply().mutable_session();
  const Ledger& ledger = draft.ledger();
  const Space& space = draft.new_definition->space;
  SONDE_RETURN_IF_ERROR(CheckCapacity(draft.size(), *draft.new_definition));
  SONDE_RETURN_IF_ERROR(CheckSettings(ledger, space));
  if (const std::vector<TrialIndex> stranded = ledger.StrandedBy(space); !stranded.empty()) {
    reply.add_warnings(fmt::format("pending trial {} is now outside the space ({}){}; abandon what is not yet running",
                                   ledger.IdOf(stranded[0]), space.Objection(ledger[stranded[0]].setting()),
                                   stranded.size() > 1 ? fmt::format(", like {} more", stranded.size() - 1) : ""));
  }
  return absl::OkStatus();
}

void Expire(Draft& draft) {
  draft.record().set_reason("its lease ran out");
  for (const TrialIndex index : draft.ledger().Overdue(draft.record().time()))
    SetState(index, v1::Trial::EXPIRED, draft);
}

absl::Status CheckSetting(const Space& space, SettingView setting, const std::string& field) {
  if ((setting.array() > 0).all()) return absl::OkStatus();
  google::protobuf::Struct point;
  space.Write(RowVector(setting), point);
  Violations violations;
  space.Read(point, false, field, violations);
  return violations.ToStatus("INCOMPATIBLE_UPDATE");
}

absl::Status CheckSettings(const Ledger& ledger, const Space& space) {
  if (ledger.size() == 0) return absl::OkStatus();
  RowVector least = ledger[0].setting();
  for (TrialIndex i = 1; i < ledger.size(); ++i) least = least.cwiseMin(ledger[i].setting());
  if (CheckSetting(space, {least.data(), least.size()}, "").ok()) return absl::OkStatus();  // then so are all
  for (TrialIndex i = 0; i < ledger.size(); ++i) {
    SONDE_RETURN_IF_ERROR(CheckSetting(space, ledger[i].setting(), "trials[" + ledger.IdOf(i) + "].point"));
  }
  return absl::OkStatus();
}

absl::StatusOr<TrialIndex> FindTrial(const Ledger& ledger, const std::string& trial_id, const std::string& field) {
  if (trial_id.empty()) return InvalidField(field, "is required");
  Refusal refusal;
  const std::optional<TrialIndex> index = refusal.Find(ledger, trial_id, field);
  if (!index) return refusal.ToStatus();
  return *index;
}

}  // namespace sonde
