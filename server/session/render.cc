#include "session/render.h"

#include <algorithm>

namespace sonde {
namespace {

constexpr std::uint32_t kDefaultTrialsPerPage = 1'000;
constexpr std::uint32_t kMaxTrialsPerPage = 100'000;
constexpr std::size_t kDefaultPageBytes = 3 << 20;  // gRPC clients accept 4 MiB unless told otherwise
constexpr std::size_t kMaxPageBytes = 64 << 20;

void RenderSeries(const stored::Outcome& outcome, Index first, int count, const std::string& name, v1::Trial& trial) {
  v1::Series series;
  for (int i = 0; i < count; ++i) {
    const double value = At(outcome.values(), first + i);
    if (std::isnan(value)) series.add_gaps(i);
    series.add_values(std::isnan(value) ? 0 : value);
  }
  if (series.gaps_size() < count) (*trial.mutable_series())[name] = std::move(series);
}

// A vector output that is wholly missing goes by its own name.
void RenderMissing(const Definition& definition, const stored::Outcome& outcome, v1::Trial& trial) {
  const auto& missing = outcome.missing();
  for (int i = 0; i < missing.size();) {
    const Output& output = definition.outputs[missing[i]];
    const v1::Response& response = definition.spec.responses(output.response);
    const int count = std::max(1, response.axis().values_size());
    const bool whole =
        i + count <= missing.size() && definition.outputs[missing[i + count - 1]].response == output.response;
    trial.add_missing(whole ? response.name() : output.name);
    i += whole ? count : 1;
  }
}

void RenderValues(const Definition& definition, const stored::Outcome& outcome, v1::Trial& trial) {
  for (Index i = 0; i < outcome.values_size();) {
    const v1::Response& response = definition.spec.responses(definition.outputs[i].response);
    const int count = response.axis().values_size();
    if (count > 0) {
      RenderSeries(outcome, i, count, response.name(), trial);
    } else if (const double value = At(outcome.values(), i); !std::isnan(value)) {
      (*trial.mutable_values())[response.name()] = value;
    }
    i += std::max(1, count);
  }
  for (int i = 0; i < outcome.stddevs_size(); ++i) {
    if (!std::isnan(outcome.stddevs(i))) (*trial.mutable_stddevs())[definition.outputs[i].name] = outcome.stddevs(i);
  }
  RenderMissing(definition, outcome, trial);
}

}  // namespace

void Render(const Ledger& ledger, TrialIndex index, const stored::Outcome& outcome, std::int64_t version,
            v1::Trial& trial) {
  const Definition& definition = ledger.definition();
  const stored::Origin& origin = *ledger[index].origin;
  trial.set_trial_id(ledger.IdOf(index));
  trial.set_state(outcome.state());
  definition.space.Write(RowVector(SettingOf(origin, outcome)), *trial.mutable_point());
  if (origin.has_explanation()) {
    *trial.mutable_explanation() = origin.explanation();
    if (!outcome.setting().empty()) {
      definition.space.Write(RowVector(ViewOf(origin.setting())), *trial.mutable_suggested_point());
    }
  }
  RenderValues(definition, outcome, trial);
  if (outcome.has_failure()) *trial.mutable_failure() = outcome.failure();
  for (const auto& tag : outcome.metadata()) (*trial.mutable_metadata())[tag.key()] = tag.value();
  trial.set_excluded(outcome.excluded());
  if (!origin.client_id().empty()) trial.set_client_id(origin.client_id());
  if (!origin.import_key().empty()) trial.set_import_key(origin.import_key());
  trial.set_version(version);
  *trial.mutable_create_time() = TimestampOf(ledger[index].create_time);
  if (outcome.has_expire_time()) *trial.mutable_expire_time() = TimestampOf(outcome.expire_time());
}

v1::Session Describe(const std::string& id, const Ledger& ledger) {
  v1::Session session;
  session.set_session_id(id);
  *session.mutable_spec() = ledger.definition().spec;
  *session.mutable_resolved_strategy() = ledger.definition().strategy;
  session.set_pool_size(ledger.definition().space.pool().rows());
  *session.mutable_create_time() = TimestampOf(ledger.create_time());
  Render(ledger.progress(), ledger.version(), session);
  return session;
}

void Render(const stored::Progress& progress, std::int64_t version, v1::Session& session) {
  session.set_version(version);
  *session.mutable_counts() = progress.counts();
  *session.mutable_update_time() = TimestampOf(progress.time());
}

absl::StatusOr<v1::ListTrialsResponse> ListTrials(const Ledger& ledger, const v1::ListTrialsRequest& request,
                                                  const Work& work) {
  const std::optional<TrialIndex> start = request.page_token().empty() ? 0 : ledger.Find(request.page_token());
  if (!start) return InvalidField("page_token", Quote(request.page_token()) + " is not from a page of this session");
  const bool sized = request.page_size() > 0;
  const std::int64_t most = sized ? std::min(request.page_size(), kMaxTrialsPerPage) : kDefaultTrialsPerPage;
  const auto since = static_cast<std::int64_t>(std::min<std::uint64_t>(request.since_version(), ledger.version()));
  std::array<bool, v1::Trial::State_ARRAYSIZE> wanted{};
  wanted.fill(request.states().empty());
  for (const int state : request.states()) {
    if (!v1::Trial::State_IsValid(state)) return InvalidField("states", std::to_string(state) + " is not a state");
    wanted[state] = true;
  }

  v1::ListTrialsResponse response;
  response.set_version(ledger.version());
  std::size_t bytes = 0;
  for (TrialIndex i = *start; (i = ledger.NextChanged(i, since)) < ledger.size(); ++i) {
    const TrialEntry& entry = ledger[i];
    if (!wanted[entry.outcome.state()]) continue;
    if (response.trials_size() == most || bytes > (sized ? kMaxPageBytes : kDefaultPageBytes)) {
      response.set_next_page_token(ledger.IdOf(i));
      break;
    }
    if (response.trials_size() % 256 == 0) work.Check();
    v1::Trial& trial = *response.add_trials();
    Render(ledger, i, entry.outcome, entry.versions.back(), trial);
    bytes += trial.ByteSizeLong();
  }
  return response;
}

}  // namespace sonde
