// How a spreadsheet's row relates to what a trial holds. Both are Results in the flat form.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sonde/v1/session.pb.h"
#include "sonde/v1/trial.pb.h"

namespace sonde::sheets {

// Whether `cell` is `stored`, perhaps as a spreadsheet saves a long number: rounded, to six digits or more.
bool SameNumber(double cell, double stored);

// The number of the row's settings that are not the stored ones.
int CountOtherSettings(const v1::Result& row, const v1::Result& stored);

// Whether they have the same values and no others, and the same kind of failure or none.
bool SameOutcome(const v1::Result& row, const v1::Result& stored);

struct Difference {
  v1::Result news;                   // what the row has and the trial has not, with the trial's id
  std::vector<std::string> changes;  // where that contradicts what was reported, in words
  bool needs_amendment = false;      // it adds to something that was settled, such as a value declared missing

  bool has_outcome() const { return !news.values().empty() || !news.missing().empty() || news.has_failure(); }
};

Difference Compare(const v1::Result& row, const v1::Result& stored, v1::Trial::State state);

// Takes out of `row` each cell that says what `before` did and `after` no longer does. True if there was one.
bool DropCorrected(const v1::Result& before, const v1::Result& after, v1::Result& row);

// Takes out of `row` each setting that is still the suggested one, where another was really used. True if there was
// one.
bool DropSuggested(const v1::Trial& trial, v1::Result& row);

// Whether the row's settings are the stored ones as a person would copy them: rounded, by little beside their ranges.
bool IsRoundedCopy(const v1::SessionSpec& spec, const v1::Result& row, const v1::Result& stored);

// Finds results that agree but for rounding, without comparing every pair. Each is filed under a weighted sum of the
// logarithms of its numbers, which rounding barely moves.
class Lookup {
 public:
  enum Parts { kSettings = 1, kValues = 2 };
  explicit Lookup(int parts) : parts_(parts) {}

  void Add(const v1::Result& stored, int id) { ids_.emplace(Fingerprint(stored), id); }
  // Removes and returns an id filed near `row` that `accept`s.
  std::optional<int> Take(const v1::Result& row, absl::FunctionRef<bool(int)> accept);

 private:
  double Fingerprint(const v1::Result& result) const;

  int parts_;
  std::multimap<double, int> ids_;
};

}  // namespace sonde::sheets
