#include "sheets/import.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/errors.h"
#include "sheets/cells.h"
#include "sheets/compare.h"
#include "sheets/import_key.h"
#include "sheets/reader.h"
#include "sheets/trials.h"

namespace sonde::sheets {
namespace {

// It opens the reason of each amendment that an import makes.
constexpr std::string_view kFromFile = "imported from row ";

// A file with more rows than this allows is old data, not a plate's results copied by hand.
constexpr std::ptrdiff_t kMostRoundedPairs = 10'000'000;

bool HasResult(const v1::Result& result) { return !result.values().empty() || result.has_failure(); }

class Planner {
 public:
  Planner(const std::string& path, const v1::Session& session,
          const google::protobuf::RepeatedPtrField<v1::Trial>& trials, const HistoryOf& history,
          const ImportOptions& options, Notes* notes)
      : path_(path),
        name_(path.substr(path.find_last_of('/') + 1)),
        file_(Digest(name_)),
        session_(session),
        trials_(trials),
        history_(history),
        options_(options),
        notes_(notes),
        taken_(trials.size()) {
    for (const v1::Response& response : session.spec().responses()) {
      for (std::string& name : ValueNames(response)) names_.push_back(std::move(name));
    }
    for (const v1::Trial& trial : trials) {
      stored_.push_back(FlatResult(session.spec(), trial));
      keys_.insert(trial.import_key());
      if (!ContentOf(trial).empty()) by_content_[ContentOf(trial)].push_back(std::ssize(stored_) - 1);
      if (HasResult(stored_.back())) ++files_[FileOf(trial)].results;
    }
  }

  absl::StatusOr<ImportPlan> Plan(std::vector<ResultRow> rows) {
    rows_ = std::move(rows);
    MatchIds();
    if (!options_.all_new) MatchKnown();
    MatchPending();
    MatchRounded();
    CheckRepeats();
    if (!options_.all_new) MatchEdited();
    for (const ResultRow& row : rows_) AddNew(row);

    SONDE_RETURN_IF_ERROR(history_status_);
    SONDE_RETURN_IF_ERROR(mistakes_.ToStatus("INVALID_SHEET"));
    if (!changes_.empty()) {
      return Error(absl::StatusCode::kFailedPrecondition, "RESULTS_CHANGED",
                   fmt::format("{}. Nothing was imported. Use --changed=amend for corrections, or --changed=add for "
                               "further measurements",
                               std::string(changes_.ToStatus("").message())));
    }
    std::ranges::sort(plan_.known);
    std::ranges::sort(plan_.reports, {}, &ImportPlan::Step::row);
    Tell(plan_.known, "Skipped {}: already in the session.");
    Tell(corrected_, "Kept the corrections made in the session to {}.");
    Tell(suggested_, "Kept the settings really used in {}, where the file still has the suggested ones.");
    Tell(cleared_,
         "Kept the session's values for the empty cells of {}. To remove one, write `lost` and give --changed=amend.");
    Tell(empty_, "Skipped {}: no value.");
    Tell(excluded_, "Skipped {}: marked as excluded.");
    Tell(untoggled_, "Passed over trial_excluded in {}, where the session says otherwise. --changed=amend applies it.");
    Tell(moved_, "Took the settings of {} as those really used, in place of the suggested ones.");
    return std::move(plan_);
  }

 private:
  struct Match {
    int row;
    int trial;
  };

  // How many results came from an earlier file, and how many of them this one has too.
  struct Share {
    int results = 0;
    int matched = 0;
  };

  std::string Where(int row) const { return fmt::format("{}, row {}", path_, row); }

  void Tell(std::vector<int> rows, const char* sentence) const {
    std::ranges::sort(rows);
    if (notes_ != nullptr && !rows.empty()) notes_->push_back(fmt::format(fmt::runtime(sentence), DescribeRows(rows)));
  }

  // Each Match step removes from `rows_` those that it settles.
  void MatchIds() {
    absl::flat_hash_map<std::string, int> by_id;
    for (int i = 0; i < trials_.size(); ++i) by_id[trials_[i].trial_id()] = i;
    std::erase_if(rows_, [&](const ResultRow& row) {
      const auto found = by_id.find(row.result.trial_id());
      if (!row.filled() && found != by_id.end()) NoteCleared(row, stored_[found->second]);
      return !row.filled();
    });
    std::vector<int> foreign;
    for (ResultRow& row : rows_) {
      if (row.session_id.empty() || row.session_id == session_.session_id() || row.result.trial_id().empty()) continue;
      if (by_id.contains(row.result.trial_id())) continue;
      foreign.push_back(row.number);
      row.result.clear_trial_id();
      if (row.result.point().fields_size() == session_.spec().parameters_size()) continue;
      mistakes_.Add(Where(row.number), "it is from session " + Quote(row.session_id) + ", and lacks some settings");
    }
    Tell(foreign, "Passed over the trial ids of {}, which are another session's.");
    std::vector<std::pair<ResultRow, int>> matches;
    std::erase_if(rows_, [&](const ResultRow& row) {
      const std::string& id = row.result.trial_id();
      if (id.empty()) return false;
      const auto found = by_id.find(id);
      if (found == by_id.end()) {
        mistakes_.Add(Where(row.number),
                      "the session has no trial " + Quote(id) + " (--ignore trial_id passes over ids)");
      } else if (taken_[found->second]) {
        mistakes_.Add(Where(row.number),
                      "an earlier row is trial " + Quote(id) + " too. For a replicate, leave the id empty");
      } else {
        taken_[found->second] = true;
        matches.emplace_back(row, found->second);
      }
      return true;
    });
    for (auto& [row, trial] : matches) Merge(std::move(row), trial);
  }

  void MatchKnown() {
    const std::vector<bool> by_id = taken_;
    equal_ = MatchBy(
        Lookup::kSettings | Lookup::kValues, [&](int) { return true; },
        [&](const v1::Result& row, int i) {
          return SameOutcome(row, stored_[i]) && CountOtherSettings(row, stored_[i]) == 0 && HasResult(row);
        });
    // A result that was amended since its import must not come back as a new one.
    std::erase_if(rows_, [&](const ResultRow& row) {
      const std::optional<int> trial = TakeImportedAs(row.result);
      if (trial) Merge(row, *trial);
      return trial.has_value();
    });
    for (int i = 0; i < trials_.size(); ++i) {
      if (taken_[i] && !by_id[i]) ++files_[FileOf(trials_[i])].matched;
    }
  }

  // A trial that no row accounts for yet, and that began as this result.
  std::optional<int> TakeImportedAs(const v1::Result& result) {
    const auto found =
        by_content_.empty() ? by_content_.end() : by_content_.find(ContentDigest(session_.spec(), names_, result));
    for (; found != by_content_.end() && !found->second.empty(); found->second.pop_back()) {
      if (const int trial = found->second.back(); !taken_[trial]) {
        taken_[trial] = true;
        return trial;
      }
    }
    return std::nullopt;
  }

  void MatchPending() {
    MatchBy(
        Lookup::kSettings, [&](int i) { return trials_[i].state() == v1::Trial::PENDING; },
        [&](const v1::Result& row, int i) {
          return CountOtherSettings(row, stored_[i]) == 0 &&
                 Compare(row, stored_[i], v1::Trial::PENDING).changes.empty();
        });
  }

  // A notebook has 4.839 for 4.839401453500614, and no id.
  void MatchRounded() {
    const auto is_copy = [&](const v1::Result& row, int i) { return IsRoundedCopy(session_.spec(), row, stored_[i]); };
    std::vector<int> pending;
    Lookup answered(Lookup::kValues);
    for (int i = 0; i < trials_.size(); ++i) {
      if (taken_[i] || !trials_[i].has_explanation()) continue;
      if (HasResult(stored_[i]) && !options_.all_new) answered.Add(stored_[i], i);
      if (!HasResult(stored_[i]) && trials_[i].state() == v1::Trial::PENDING) pending.push_back(i);
    }
    if (!mistakes_.empty()) return;
    if (std::ssize(rows_) * std::ssize(pending) > kMostRoundedPairs) pending.clear();
    std::erase_if(rows_, [&](const ResultRow& row) {
      if (const auto known = answered.Take(
              row.result, [&](int i) { return SameOutcome(row.result, stored_[i]) && is_copy(row.result, i); })) {
        taken_[*known] = true;
        plan_.known.push_back(row.number);
        return true;
      }
      const auto waiting = std::ranges::find_if(pending, [&](int i) { return !taken_[i] && is_copy(row.result, i); });
      if (waiting != pending.end()) Merge(row, *waiting);
      return waiting != pending.end();
    });
  }

  void NoteCleared(const ResultRow& row, const v1::Result& stored) {
    const auto has_value = [&](const std::string& name) { return stored.values().contains(name); };
    if (std::ranges::any_of(row.blank, has_value)) cleared_.push_back(row.number);
  }

  // A pending control or replicate may well read what it did before, as a blank does. Only a file that has the name or
  // all the rows of the earlier one is plainly a copy.
  void CheckRepeats() {
    Lookup pending(Lookup::kSettings);
    for (int i = 0; i < trials_.size(); ++i) {
      if (!taken_[i] && trials_[i].state() == v1::Trial::PENDING && !HasResult(stored_[i])) pending.Add(stored_[i], i);
    }
    for (const Match& match : equal_) {
      const std::string file = FileOf(trials_[match.trial]);
      if (file == file_ || files_[file].matched == files_[file].results) continue;
      const v1::Result& known = stored_[match.trial];
      const auto waiting = pending.Take(known, [&](int i) { return CountOtherSettings(known, stored_[i]) == 0; });
      if (!waiting) continue;
      mistakes_.Add(Where(match.row),
                    fmt::format("it equals trial {}, but could be the result of pending trial {}. Say which in a "
                                "trial_id column, or give --all-new if all rows are new",
                                known.trial_id(), stored_[*waiting].trial_id()));
    }
  }

  // The trials that came from this file, under this name or another, and that no row accounts for any more. Those
  // without an import key count as one more file, since a row without an id may have answered them.
  void MatchEdited() {
    const auto share = [&](int i) { return files_[FileOf(trials_[i])]; };
    const auto overlaps = [&](int i) { return !trials_[i].import_key().empty() && share(i).matched > 0; };
    const auto from_this_file = [&](int i) { return share(i).matched > 0 || FileOf(trials_[i]) == file_; };
    MatchBy(Lookup::kSettings, from_this_file, [&](const v1::Result& row, int i) {
      return CountOtherSettings(row, stored_[i]) == 0 && Compare(row, stored_[i], trials_[i].state()).changes.empty();
    });
    MatchBy(Lookup::kSettings, from_this_file,
            [&](const v1::Result& row, int i) { return CountOtherSettings(row, stored_[i]) == 0; });
    MatchBy(Lookup::kValues, overlaps, [&](const v1::Result& row, int i) {
      return SameOutcome(row, stored_[i]) && CountOtherSettings(row, stored_[i]) == 1;
    });
    std::vector<std::string> gone;
    for (int i = 0; i < trials_.size(); ++i) {
      const bool copy = FileOf(trials_[i]) == file_ || 2 * share(i).matched > share(i).results;
      if (!taken_[i] && overlaps(i) && copy && !trials_[i].excluded()) gone.push_back(trials_[i].trial_id());
    }
    if (notes_ == nullptr || gone.empty()) return;
    notes_->push_back(
        fmt::format("Trial {}{} came from this file and is no longer in it. It stays, unless `sonde amend --exclude` "
                    "leaves it out.",
                    gone[0], gone.size() > 1 ? fmt::format(", like {} more,", gone.size() - 1) : ""));
  }

  std::vector<Match> MatchBy(int parts, absl::FunctionRef<bool(int)> eligible,
                             absl::FunctionRef<bool(const v1::Result&, int)> matches) {
    std::vector<Match> found;
    if (rows_.empty() || !mistakes_.empty()) return found;
    Lookup lookup(parts);
    for (int i = 0; i < trials_.size(); ++i) {
      if (!taken_[i] && eligible(i)) lookup.Add(stored_[i], i);
    }
    std::erase_if(rows_, [&](const ResultRow& row) {
      const std::optional<int> trial = lookup.Take(row.result, [&](int i) { return matches(row.result, i); });
      if (!trial) return false;
      Merge(row, *trial);
      found.push_back({row.number, *trial});
      return true;
    });
    return found;
  }

  bool IsCoherent(const ResultRow& row) {
    if (!row.result.has_failure() || row.result.values_size() < std::ssize(names_)) return true;
    mistakes_.Add(Where(row.number),
                  "it has all its values, and is marked as failed or infeasible too. Clear one or the other");
    return false;
  }

  // The row without the cells that were amended in the session, so that a typo does not come back.
  v1::Result Uncorrected(const ResultRow& row, int trial) {
    v1::Result rest = row.result;
    const absl::StatusOr<v1::GetTrialHistoryResponse> history = history_(trials_[trial].trial_id());
    history_status_.Update(history.status());
    bool dropped = false;
    for (int i = 1; history.ok() && i < history->revisions_size(); ++i) {
      const v1::Result before = FlatResult(session_.spec(), history->revisions(i - 1).trial());
      if (!HasResult(before) || history->revisions(i).reason().starts_with(kFromFile)) continue;
      dropped |= DropCorrected(before, FlatResult(session_.spec(), history->revisions(i).trial()), rest);
    }
    if (dropped) corrected_.push_back(row.number);
    return rest;
  }

  // An older export may say either, so once a trial has a result, only a correction changes it.
  bool TogglesExclusion(const ResultRow& row, int trial) {
    if (row.excluded.value_or(trials_[trial].excluded()) == trials_[trial].excluded()) return false;
    if (options_.changed == ImportOptions::Changed::kAmend || !HasResult(stored_[trial])) return true;
    untoggled_.push_back(row.number);
    return false;
  }

  // Saves reading the history, which for an imported trial costs as much as its whole file.
  bool IsAsImported(const ResultRow& row, int trial) const {
    const auto same_error = [&](const auto& entry) {
      return !stored_[trial].stddevs().contains(entry.first) ||
             SameNumber(entry.second, stored_[trial].stddevs().at(entry.first));
    };
    return ContentOf(trials_[trial]) == ContentDigest(session_.spec(), names_, stored_[trial]) &&
           std::all_of(row.result.stddevs().begin(), row.result.stddevs().end(), same_error);
  }

  void Merge(ResultRow row, int trial) {
    taken_[trial] = true;
    const v1::Result& stored = stored_[trial];
    // A run that left no reading teaches nothing, so its budget returns and its setting can come again.
    if (row.result.missing_size() == std::ssize(names_) && !row.result.has_failure() && !stored.has_failure() &&
        trials_[trial].state() != v1::Trial::COMPLETED) {
      row.result.mutable_failure()->set_reason("no reading");
    }
    if (!IsCoherent(row)) return;
    if (!row.result.has_failure()) NoteCleared(row, stored);
    if (DropSuggested(trials_[trial], row.result)) suggested_.push_back(row.number);
    if (HasResult(stored) && IsRoundedCopy(session_.spec(), row.result, stored)) row.result.clear_point();
    Difference difference = Compare(row.result, stored, trials_[trial].state());
    if (!difference.changes.empty() && !IsAsImported(row, trial)) {
      difference = Compare(Uncorrected(row, trial), stored, trials_[trial].state());
    }
    if (!difference.changes.empty() && options_.changed != ImportOptions::Changed::kAmend) {
      return MergeAsRepeat(std::move(row), stored, difference);
    }
    const bool toggles = TogglesExclusion(row, trial);
    if (!difference.changes.empty() || difference.needs_amendment || toggles) {
      v1::AmendTrialRequest& amendment = plan_.amendments.emplace_back();
      amendment.set_session_id(session_.session_id());
      *amendment.mutable_result() = std::move(difference.news);
      amendment.set_reason(fmt::format("{}{} of {}", kFromFile, row.number, Quote(name_)));
      if (toggles) amendment.set_excluded(!trials_[trial].excluded());
    } else if (difference.has_outcome()) {
      if (difference.news.has_point()) moved_.push_back(row.number);
      plan_.reports.push_back({row.number, std::move(difference.news)});
    } else {
      plan_.known.push_back(row.number);
    }
  }

  // A row that contradicts its trial is a further run, if the user says so or has said so before.
  void MergeAsRepeat(ResultRow row, const v1::Result& stored, const Difference& difference) {
    row.result.mutable_point()->mutable_fields()->insert(stored.point().fields().begin(),
                                                         stored.point().fields().end());
    const bool had_id = !row.result.trial_id().empty();
    row.result.clear_trial_id();
    if (had_id && TakeImportedAs(row.result)) {
      plan_.known.push_back(row.number);
    } else if (options_.changed == ImportOptions::Changed::kAdd) {
      AddNew(row);
    } else {
      changes_.Add(Where(row.number),
                   fmt::format("{} in trial {}", fmt::join(difference.changes, ", "), stored.trial_id()));
    }
  }

  void AddNew(const ResultRow& row) {
    if (row.excluded == true || !HasResult(row.result)) {
      (row.excluded == true ? excluded_ : empty_).push_back(row.number);
      return;
    }
    if (!IsCoherent(row)) return;
    v1::Result result = row.result;
    // Nobody waits for the empty cells of a result that was never suggested.
    result.clear_missing();
    for (const std::string& name : names_) {
      if (!result.has_failure() && !result.values().contains(name)) result.add_missing(name);
    }
    const std::string stem = fmt::format("{}-{}-", file_, ContentDigest(session_.spec(), names_, result));
    do {
      result.set_import_key(stem + std::to_string(++counts_[stem]));
    } while (keys_.contains(result.import_key()));
    plan_.reports.push_back({row.number, std::move(result)});
  }

  const std::string& path_;
  const std::string name_;
  const std::string file_;
  const v1::Session& session_;
  const google::protobuf::RepeatedPtrField<v1::Trial>& trials_;
  const HistoryOf& history_;
  const ImportOptions& options_;
  Notes* notes_;

  std::vector<std::string> names_;  // of all the responses' values
  std::vector<v1::Result> stored_;  // by trial
  std::vector<bool> taken_;         // by trial: a row accounts for it
  absl::flat_hash_set<std::string> keys_;
  absl::flat_hash_map<std::string, int> counts_;                   // by key without its count
  absl::flat_hash_map<std::string, std::vector<int>> by_content_;  // trials, by what they were imported as
  absl::flat_hash_map<std::string, Share> files_;
  std::vector<Match> equal_;  // rows without an id that the session has
  std::vector<ResultRow> rows_;

  ImportPlan plan_;
  absl::Status history_status_;
  Violations mistakes_;
  Violations changes_;
  std::vector<int> corrected_, suggested_, cleared_, empty_, excluded_, untoggled_, moved_;
};

}  // namespace

absl::StatusOr<ImportPlan> PlanImport(const std::string& path, std::vector<ResultRow> rows, const v1::Session& session,
                                      const google::protobuf::RepeatedPtrField<v1::Trial>& trials,
                                      const HistoryOf& history, const ImportOptions& options, Notes* notes) {
  return Planner(path, session, trials, history, options, notes).Plan(std::move(rows));
}

}  // namespace sonde::sheets
