#include "session/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace sonde {
namespace {

void ClearAt(Numbers& numbers, Index i) {
  if (i < numbers.size()) numbers[static_cast<int>(i)] = kAbsent;
}

class Merger {
 public:
  Merger(const Definition& definition, stored::Outcome& outcome, const std::string& field, Violations& violations,
         Conflicts conflicts)
      : definition_(definition), outcome_(outcome), field_(field), violations_(violations), conflicts_(conflicts) {}

  // A report may say which settings were really used once, until the trial is finished.
  void Setting(const stored::Origin& origin, const RowVector& given) {
    const RowVector before = SettingOf(origin, outcome_);
    const RowVector after = given.array().isNaN().select(before, given);
    const bool settled = !outcome_.setting().empty() || !origin.has_explanation() ||
                         outcome_.state() == v1::Trial::COMPLETED || outcome_.state() == v1::Trial::INFEASIBLE;
    for (Index i = 0; settled && i < after.size(); ++i) {
      if (after[i] == before[i]) continue;
      const v1::Parameter& parameter = definition_.space.parameter(i);
      const auto text = [&](double value) {
        return parameter.has_categorical() ? Quote(parameter.categorical().labels(static_cast<int>(value)))
                                           : fmt::format("{}", value);
      };
      Conflict("point." + parameter.name(),
               fmt::format("is {}, but the trial has {}", text(after[i]), text(before[i])));
    }
    outcome_.clear_setting();
    if (after != ViewOf(origin.setting())) outcome_.mutable_setting()->Add(after.begin(), after.end());
  }

  // With what was measured before the run failed.
  void Failure(const Reading& reading) {
    const v1::Failure& failure = reading.given.failure();
    const v1::Trial::State state = failure.infeasible() ? v1::Trial::INFEASIBLE : v1::Trial::FAILED;
    if (conflicts_ == nullptr) {
      outcome_.clear_values();
      outcome_.clear_stddevs();
      outcome_.clear_missing();
    }
    Measurements(reading);
    const auto is_given = [](double value) { return !std::isnan(value); };
    if (std::ranges::any_of(reading.given.values(), is_given) &&
        std::ranges::count_if(outcome_.values(), is_given) == definition_.outputs.size()) {
      violations_.Add(field_ + ".failure", "comes with a value for every response; report one or the other");
    }
    if (conflicts_ != nullptr && outcome_.state() == state) return;
    if (outcome_.has_failure() || outcome_.state() == v1::Trial::COMPLETED) {
      Conflict("failure", "is set, but the trial is " + v1::Trial::State_Name(outcome_.state()));
    }
    *outcome_.mutable_failure() = failure;
    outcome_.set_state(state);
  }

  void Measurements(const Reading& reading) {
    const stored::Outcome& given = reading.given;
    std::vector<bool> missing(definition_.outputs.size());
    for (const std::uint32_t i : outcome_.missing()) missing[i] = true;
    bool news = false;
    for (int i = 0; i < given.values_size(); ++i) {
      if (std::isnan(given.values(i))) continue;
      news |= Overwrite("values.", *outcome_.mutable_values(), i, given.values(i));
      missing[i] = false;
    }
    for (const std::uint32_t i : given.missing()) {
      if (const double value = At(outcome_.values(), i); !std::isnan(value)) {
        Conflict("missing", fmt::format("names {}, but the trial has {}", Quote(definition_.outputs[i].name), value));
      }
      ClearAt(*outcome_.mutable_values(), i);
      ClearAt(*outcome_.mutable_stddevs(), i);
      news |= !missing[i];
      missing[i] = true;
    }
    for (const Index i : reading.gaps) {
      if (missing[i] || !std::isnan(At(outcome_.values(), i))) continue;
      news = missing[i] = true;
    }
    Stddevs(given.stddevs());
    outcome_.clear_missing();
    for (Index i = 0; i < std::ssize(missing); ++i) {
      if (missing[i]) outcome_.add_missing(i);
    }
    if (news && !given.has_failure()) Settle(missing);
  }

  void Metadata(const stored::Outcome& given) {
    std::map<std::string, std::string> tags;
    for (const auto* source : {&std::as_const(outcome_), &given}) {
      for (const auto& tag : source->metadata()) tags[tag.key()] = tag.value();
    }
    outcome_.clear_metadata();
    for (auto& [key, value] : tags) {
      stored::Outcome::Tag& tag = *outcome_.add_metadata();
      tag.set_key(key);
      tag.set_value(std::move(value));
    }
    if (const std::int64_t bytes = MetadataBytes(outcome_); bytes > kMetadataBytes) {
      violations_.Add(field_ + ".metadata",
                      fmt::format("gives the trial {} bytes, and the most is {}", bytes, kMetadataBytes));
    }
  }

 private:
  // True if it changed anything.
  bool Overwrite(const char* part, Numbers& numbers, Index output, double value) {
    const double before = At(numbers, output);
    if (before == value) return false;
    if (!std::isnan(before)) {
      Conflict(part + definition_.outputs[output].name, fmt::format("is {}, but the trial has {}", value, before));
    }
    SetAt(numbers, output, value);
    return true;
  }

  void Stddevs(const Numbers& stddevs) {
    for (int i = 0; i < stddevs.size(); ++i) {
      if (std::isnan(stddevs[i])) continue;
      if (std::isnan(At(outcome_.values(), i))) {
        violations_.Add(field_ + ".stddevs." + definition_.outputs[i].name, "is given, but the response has no value");
      }
      Overwrite("stddevs.", *outcome_.mutable_stddevs(), i, stddevs[i]);
    }
  }

  // Gives the trial the state that its measurements imply. A completed trial stays so when responses are added.
  void Settle(const std::vector<bool>& missing) {
    if (outcome_.state() == v1::Trial::INFEASIBLE) Conflict("values", "are given, but the trial is INFEASIBLE");
    bool whole = true;
    for (Index i = 0; i < std::ssize(missing); ++i) whole &= missing[i] || !std::isnan(At(outcome_.values(), i));
    if (!IsSpent(outcome_.state()) || outcome_.has_failure()) outcome_.clear_expire_time();
    outcome_.clear_failure();
    outcome_.set_state(whole || outcome_.state() == v1::Trial::COMPLETED ? v1::Trial::COMPLETED : v1::Trial::PENDING);
  }

  void Conflict(const std::string& part, const std::string& problem) {
    if (conflicts_ != nullptr)
      conflicts_->push_back({field_ + "." + part, problem + "; to correct it, call AmendTrial"});
  }

  const Definition& definition_;
  stored::Outcome& outcome_;
  const std::string& field_;
  Violations& violations_;
  Conflicts conflicts_;
};

}  // namespace

stored::Outcome Merge(const Definition& definition, const stored::Origin& origin, stored::Outcome outcome,
                      const Reading& reading, const std::string& field, Violations& violations, Conflicts conflicts) {
  Merger merger(definition, outcome, field, violations, conflicts);
  if (reading.setting.size() > 0) merger.Setting(origin, reading.setting);
  if (reading.given.has_failure()) {
    merger.Failure(reading);
  } else {
    merger.Measurements(reading);
  }
  if (!reading.given.metadata().empty()) merger.Metadata(reading.given);
  return outcome;
}

}  // namespace sonde
