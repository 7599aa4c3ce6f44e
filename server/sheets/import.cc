#include "sheets/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/errors.h"
#include "sheets/cells.h"
#include "sheets/compare.h"
#include "sheets/reader.h"
#include "sheets/trials.h"

namespace sonde::sheets {
namespace {

// An import key is FILE-CONTENT-N: digests of the file's name and of the row, and a count that tells equal rows apart.
constexpr std::size_t kDigestSize = 16;

// FNV-1a, which unlike std::hash is the same in every build.
std::string Digest(const std::string& text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char c : text) hash = (hash ^ c) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

std::string FileOf(const v1::Trial& trial) { return trial.import_key().substr(0, kDigestSize); }

std::string ContentOf(const v1::Trial& trial) {
  return trial.import_key().size() > 2 * kDigestSize ? trial.import_key().substr(kDigestSize + 1, kDigestSize) : "";
}

class Planner {
 public:
  Planner(const std::string& path, const v1::Session& session,
          const google::protobuf::RepeatedPtrField<v1::Trial>& trials, const ImportOptions& options, Notes* notes)
      : path_(path),
        file_(Digest(path.substr(path.find_last_of('/') + 1))),
        session_(session),
        trials_(trials),
        options_(options),
        notes_(notes),
        taken_(trials.size()) {
    for (const v1::Response& response : session.spec().responses()) {
      for (std::string& name : ValueNames(response)) names_.push_back(std::move(name));
    }
    for (const v1::Trial& trial : trials) {
      stored_.push_back(FlatResult(session.spec(), trial));
      keys_.insert(trial.import_key());
    }
  }

  absl::StatusOr<ImportPlan> Plan(std::vector<ResultRow> rows) {
    rows_ = std::move(rows);
    MatchIds();
    if (!options_.all_new) MatchKnown();
    MatchPending();
    if (!options_.all_new) MatchEdited();
    for (const ResultRow& row : rows_) AddNew(row);

    SONDE_RETURN_IF_ERROR(mistakes_.ToStatus("INVALID_SHEET"));
    if (!changes_.empty()) {
      return Error(absl::StatusCode::kFailedPrecondition, "RESULTS_CHANGED",
                   fmt::format("{}. Nothing was imported. Use --changed=amend for corrections, or --changed=add for "
                               "further measurements",
                               std::string(changes_.ToStatus("").message())));
    }
    std::ranges::sort(plan_.known);
    for (auto* steps : {&plan_.reports, &plan_.amendments}) std::ranges::sort(*steps, {}, &ImportPlan::Step::row);
    Tell(plan_.known, "Skipped {}: already in the session.");
    Tell(empty_, "Skipped {}: no value.");
    Tell(excluded_, "Skipped {}: marked as excluded.");
    Tell(moved_, "Took the settings of {} as those really used, in place of the suggested ones.");
    return std::move(plan_);
  }

 private:
  std::string Where(const ResultRow& row) const { return fmt::format("{}, row {}", path_, row.number); }

  void Tell(std::vector<int> rows, const char* sentence) const {
    std::ranges::sort(rows);
    if (notes_ != nullptr && !rows.empty()) notes_->push_back(fmt::format(fmt::runtime(sentence), DescribeRows(rows)));
  }

  // Each Match step removes from `rows_` those that it settles.
  void MatchIds() {
    absl::flat_hash_map<std::string, int> by_id;
    for (int i = 0; i < trials_.size(); ++i) by_id[trials_[i].trial_id()] = i;
    std::vector<int> foreign;
    for (ResultRow& row : rows_) {
      if (row.session_id.empty() || row.session_id == session_.session_id() || row.result.trial_id().empty()) continue;
      if (by_id.contains(row.result.trial_id())) continue;
      foreign.push_back(row.number);
      row.result.clear_trial_id();
      if (row.result.point().fields_size() == session_.spec().parameters_size()) continue;
      mistakes_.Add(Where(row), "it is from session " + Quote(row.session_id) + ", and lacks some settings");
    }
    Tell(foreign, "Passed over the trial ids of {}, which are another session's.");
    std::erase_if(rows_, [&](const ResultRow& row) {
      const std::string& id = row.result.trial_id();
      if (id.empty()) return false;
      const auto found = by_id.find(id);
      if (found == by_id.end()) {
        mistakes_.Add(Where(row), "the session has no trial " + Quote(id) + " (--ignore trial_id passes over ids)");
      } else if (taken_[found->second]) {
        mistakes_.Add(Where(row), "an earlier row is trial " + Quote(id) + " too. For a replicate, leave the id empty");
      } else {
        Merge(row, found->second);
      }
      return true;
    });
  }

  void MatchKnown() {
    const std::vector<bool> by_id = taken_;
    MatchBy(
        Lookup::kSettings | Lookup::kValues, [&](int) { return true; },
        [&](const v1::Result& row, int i) {
          return SameOutcome(row, stored_[i]) && CountOtherSettings(row, stored_[i]) == 0 &&
                 (!row.values().empty() || row.has_failure());
        });
    // A result that was amended since its import must not come back as it was.
    absl::flat_hash_map<std::string, std::vector<int>> by_content;
    for (int i = 0; i < trials_.size(); ++i) {
      if (!taken_[i] && !ContentOf(trials_[i]).empty()) by_content[ContentOf(trials_[i])].push_back(i);
    }
    std::vector<int> amended;
    std::erase_if(rows_, [&](const ResultRow& row) {
      const auto found = by_content.empty() ? by_content.end() : by_content.find(ContentDigest(row.result));
      if (found == by_content.end() || found->second.empty()) return false;
      taken_[found->second.back()] = true;
      found->second.pop_back();
      amended.push_back(row.number);
      plan_.known.push_back(row.number);
      return true;
    });
    Tell(amended, "Kept the corrections made in the session to {}.");
    for (int i = 0; i < trials_.size(); ++i) {
      if (taken_[i] && !by_id[i]) overlapping_.insert(FileOf(trials_[i]));
    }
  }

  void MatchPending() {
    MatchBy(
        Lookup::kSettings, [&](int i) { return trials_[i].state() == v1::Trial::PENDING; },
        [&](const v1::Result& row, int i) {
          return CountOtherSettings(row, stored_[i]) == 0 &&
                 Compare(row, stored_[i], v1::Trial::PENDING).changes.empty();
        });
  }

  // The trials that came from this file, under this name or another, and that no row accounts for any more. Those
  // without an import key count as one more file, since a row without an id may have answered them.
  void MatchEdited() {
    const auto overlaps = [&](int i) {
      return !trials_[i].import_key().empty() && overlapping_.contains(FileOf(trials_[i]));
    };
    const auto from_this_file = [&](int i) {
      return overlapping_.contains(FileOf(trials_[i])) || FileOf(trials_[i]) == file_;
    };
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
      if (!taken_[i] && overlaps(i) && !trials_[i].excluded()) gone.push_back(trials_[i].trial_id());
    }
    if (notes_ == nullptr || gone.empty()) return;
    notes_->push_back(
        fmt::format("Trial {}{} came from this file and is no longer in it. It stays, unless `sonde amend --exclude` "
                    "leaves it out.",
                    gone[0], gone.size() > 1 ? fmt::format(", like {} more,", gone.size() - 1) : ""));
  }

  void MatchBy(int parts, absl::FunctionRef<bool(int)> eligible,
               absl::FunctionRef<bool(const v1::Result&, int)> matches) {
    if (rows_.empty() || !mistakes_.empty()) return;
    Lookup lookup(parts);
    for (int i = 0; i < trials_.size(); ++i) {
      if (!taken_[i] && eligible(i)) lookup.Add(stored_[i], i);
    }
    std::erase_if(rows_, [&](const ResultRow& row) {
      const std::optional<int> trial = lookup.Take(row.result, [&](int i) { return matches(row.result, i); });
      if (trial) Merge(row, *trial);
      return trial.has_value();
    });
  }

  bool IsCoherent(const ResultRow& row, const v1::Result& result) {
    if (!result.has_failure() || result.values().empty()) return true;
    mistakes_.Add(Where(row), "it has a value, and is marked as failed or infeasible too. Clear one of them");
    return false;
  }

  void Merge(ResultRow row, int trial) {
    taken_[trial] = true;
    const v1::Result& stored = stored_[trial];
    // A run that left no reading teaches nothing, so its budget returns and its setting can come again.
    if (row.result.missing_size() == std::ssize(names_) && !row.result.has_failure() && !stored.has_failure() &&
        trials_[trial].state() != v1::Trial::COMPLETED) {
      row.result.mutable_failure()->set_reason("no reading");
    }
    Difference difference = Compare(row.result, stored, trials_[trial].state());
    if (!IsCoherent(row, difference.news)) return;
    if (!difference.changes.empty() && options_.changed == ImportOptions::Changed::kRefuse) {
      changes_.Add(Where(row), fmt::format("{} in trial {}", fmt::join(difference.changes, ", "), stored.trial_id()));
    } else if (!difference.changes.empty() && options_.changed == ImportOptions::Changed::kAdd) {
      row.result.mutable_point()->mutable_fields()->insert(stored.point().fields().begin(),
                                                           stored.point().fields().end());
      row.result.clear_trial_id();
      AddNew(row);
    } else if (!difference.changes.empty() || difference.needs_amendment) {
      plan_.amendments.push_back({row.number, std::move(difference.news)});
    } else if (difference.has_outcome()) {
      if (difference.news.has_point()) moved_.push_back(row.number);
      plan_.reports.push_back({row.number, std::move(difference.news)});
    } else {
      plan_.known.push_back(row.number);
    }
  }

  void AddNew(const ResultRow& row) {
    if (row.excluded || (row.result.values().empty() && !row.result.has_failure())) {
      (row.excluded ? excluded_ : empty_).push_back(row.number);
      return;
    }
    if (!IsCoherent(row, row.result)) return;
    v1::Result result = row.result;
    // Nobody waits for the empty cells of a result that was never suggested.
    result.clear_missing();
    for (const std::string& name : names_) {
      if (!result.has_failure() && !result.values().contains(name)) result.add_missing(name);
    }
    const std::string stem = fmt::format("{}-{}-", file_, ContentDigest(result));
    do {
      result.set_import_key(stem + std::to_string(++counts_[stem]));
    } while (keys_.contains(result.import_key()));
    plan_.reports.push_back({row.number, std::move(result)});
  }

  std::string ContentDigest(const v1::Result& result) const {
    std::string text = result.has_failure() ? "failure\n" : "";
    for (const v1::Parameter& parameter : session_.spec().parameters()) {
      const auto found = result.point().fields().find(parameter.name());
      if (found == result.point().fields().end()) continue;
      text += fmt::format("{}{}\n", found->second.number_value(), found->second.string_value());
    }
    for (const std::string& name : names_) {
      if (result.values().contains(name)) text += fmt::format("{}={}\n", name, result.values().at(name));
    }
    return Digest(text);
  }

  const std::string& path_;
  const std::string file_;
  const v1::Session& session_;
  const google::protobuf::RepeatedPtrField<v1::Trial>& trials_;
  const ImportOptions& options_;
  Notes* notes_;

  std::vector<std::string> names_;  // of all the responses' values
  std::vector<v1::Result> stored_;  // by trial
  std::vector<bool> taken_;         // by trial: a row accounts for it
  absl::flat_hash_set<std::string> keys_;
  absl::flat_hash_map<std::string, int> counts_;  // by key without its count
  absl::flat_hash_set<std::string> overlapping_;  // the files that share a row with this one
  std::vector<ResultRow> rows_;

  ImportPlan plan_;
  Violations mistakes_;
  Violations changes_;
  std::vector<int> empty_, excluded_, moved_;
};

}  // namespace

absl::StatusOr<ImportPlan> PlanImport(const std::string& path, std::vector<ResultRow> rows, const v1::Session& session,
                                      const google::protobuf::RepeatedPtrField<v1::Trial>& trials,
                                      const ImportOptions& options, Notes* notes) {
  return Planner(path, session, trials, options, notes).Plan(std::move(rows));
}

}  // namespace sonde::sheets
