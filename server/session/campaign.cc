#include "session/campaign.h"

namespace sonde {
namespace {

constexpr Index kRowsPerTask = 4096;

// The trials by what they are to the model.
struct Roles {
  std::vector<TrialIndex> rows;
  std::vector<TrialIndex> pending;
  std::vector<TrialIndex> infeasible;
  std::vector<TrialIndex> blank;
  bool has_stddevs = false;
};

Roles RolesOf(const Ledger& ledger) {
  constexpr TrialIndex kUnused = std::numeric_limits<TrialIndex>::max();
  Roles roles{.rows = std::vector<TrialIndex>(ledger.tally().rows, kUnused)};
  for (TrialIndex i = 0; i < ledger.size(); ++i) {
    const stored::Outcome& outcome = ledger[i].outcome;
    const bool teaches = !outcome.excluded() && HasValue(outcome);
    if (teaches) {
      roles.rows[ledger[i].row] = i;
      roles.has_stddevs |= !outcome.stddevs().empty();
    }
    if (outcome.state() == v1::Trial::PENDING) {
      roles.pending.push_back(i);  // even if it is a row too, since its other responses are still to come
    } else if (outcome.state() == v1::Trial::INFEASIBLE && !outcome.excluded()) {
      roles.infeasible.push_back(i);
    } else if (!teaches && IsSpent(outcome.state())) {
      roles.blank.push_back(i);
    }
  }
  std::erase(roles.rows, kUnused);
  return roles;
}

Matrix SettingsOf(const Ledger& ledger, const std::vector<TrialIndex>& trials) {
  Matrix settings(std::ssize(trials), ledger.definition().space.dimension());
  for (Index row = 0; row < settings.rows(); ++row) settings.row(row) = ledger[trials[row]].setting();
  return settings;
}

void FillRow(const Numbers& numbers, Matrix& matrix, Index row) {
  for (Index column = 0; column < matrix.cols(); ++column) matrix(row, column) = At(numbers, column);
}

}  // namespace

Campaign CampaignOf(const Ledger& ledger, Fitter& fitter, const Work& work) {
  const Definition& definition = ledger.definition();
  Roles roles = RolesOf(ledger);
  const Index rows = std::ssize(roles.rows);
  const Index outputs = definition.outputs.size();
  const auto data = std::make_shared<Data>();
  data->y.resize(rows, outputs);
  if (roles.has_stddevs) data->stddev.resize(rows, outputs);

  Campaign campaign{.spec = definition.spec,
                    .strategy = definition.strategy,
                    .space = definition.space,
                    .outputs = definition.outputs,
                    .version = ledger.tally().writes,
                    .data = data,
                    .settings = Matrix(rows, definition.space.dimension()),
                    .predicted = Matrix(rows, outputs),
                    .steps = std::vector<Index>(rows),
                    .pending = SettingsOf(ledger, roles.pending),
                    .infeasible = SettingsOf(ledger, roles.infeasible),
                    .blank = SettingsOf(ledger, roles.blank),
                    .step = ledger.tally().steps,
                    .opening_issued = ledger.tally().opening,
                    .fitter = fitter,
                    .work = work};
  work.ForBlocks(rows, kRowsPerTask, [&](Index start, Index length) {
    for (Index row = start; row < start + length; ++row) {
      const TrialEntry& trial = ledger[roles.rows[row]];
      campaign.settings.row(row) = trial.setting();
      campaign.steps[row] = trial.step;
      FillRow(trial.outcome.values(), data->y, row);
      FillRow(trial.outcome.stddevs(), data->stddev, row);
      FillRow(trial.origin->explanation().mean(), campaign.predicted, row);
      for (const Index output : trial.origin->explanation().unknown()) campaign.predicted(row, output) = kAbsent;
    }
  });
  data->x = definition.space.Encode(campaign.settings);
  campaign.trial_id = [&ledger, trials = std::move(roles.rows)](Index row) { return ledger.IdOf(trials[row]); };
  return campaign;
}

}  // namespace sonde
