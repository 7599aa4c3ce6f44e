// A spec from a table of past experiments.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "base/limits.h"
#include "sheets/cells.h"
#include "sheets/mixture.h"
#include "sheets/read.h"
#include "sheets/reader.h"

namespace sonde::sheets {
namespace {

// What one column holds.
struct Profile {
  int column = 0;
  int filled = 0;
  int numbers = 0;
  int words = 0;  // such as "lost" or "failed"
  int distinct = 0;
  bool counts_up = true;  // each number is one more than the last
  bool labelled = false;  // by the user's say

  bool numeric() const { return !labelled && numbers > 0 && 2 * numbers >= filled - words; }
};

// "5 mg", "5mg", "5%", "<0.1" and "1±0.2", which must be refused as numbers and not pass as labels. Not "2-propanol" or
// "316L".
bool IsQuantity(std::string_view text) {
  static constexpr auto kUnits = std::to_array<std::string_view>(
      {"kg", "g",  "mg", "ug", "µg", "mL", "ml",  "uL", "µL", "M", "mM", "uM", "µM",  "nM",
       "cm", "mm", "um", "µm", "nm", "s",  "min", "h",  "°C", "K", "V",  "Hz", "rpm", "bar"});
  for (const std::string_view sign : {"<", ">", "=", "~", "≤", "≥", "≈", " "}) {
    if (text.starts_with(sign)) text.remove_prefix(sign.size());
  }
  for (const std::string_view end : {" ", "%", "±", "+/-"}) {
    if (IsNumber(text.substr(0, text.find(end)))) return true;
  }
  return std::ranges::any_of(kUnits, [&](std::string_view unit) {
    return text.ends_with(unit) && IsNumber(text.substr(0, text.size() - unit.size()));
  });
}

Profile ProfileOf(const Reader& reader, const std::vector<int>& rows, int column) {
  Profile profile{.column = column};
  absl::flat_hash_set<std::string_view> texts;
  std::optional<double> last;
  for (const int row : rows) {
    const std::string_view text = reader.Text(row, column);
    if (text.empty()) continue;
    ++profile.filled;
    texts.insert(text);
    if (IsQuantity(text)) {
      ++profile.numbers;
    } else if (ParseWord(text) != Word::kOther) {
      ++profile.words;
    }
    const std::optional<double> number = ParseNumber(text, '.');
    profile.counts_up = profile.counts_up && number && (!last || *number == *last + 1);
    last = number;
  }
  profile.distinct = static_cast<int>(texts.size());
  return profile;
}

bool IsBookkeeping(const std::string& heading) {
  static constexpr std::array<std::string_view, 26> kNames = {
      "id",    "#",     "no",      "index",    "row",    "run",     "sample",    "experiment", "exp",
      "trial", "entry", "well",    "plate",    "batch",  "barcode", "date",      "timestamp",  "operator",
      "note",  "notes", "comment", "comments", "remark", "remarks", "replicate", "unnamed:0"};
  std::string name = FoldName(heading);
  if (name.ends_with('.')) name.pop_back();
  const auto is = [&](const char* suffix) {
    return std::ranges::any_of(kNames, [&](std::string_view known) { return name == std::string(known) + suffix; });
  };
  // NO is also a gas.
  return heading != "NO" && std::ranges::any_of(std::array{"", "id", "no", "nr", "number", "name", "#"}, is);
}

bool AllWhole(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double x) { return x == std::round(x) && std::abs(x) < 1e15; });
}

// Two decades or more, with a median nearer the middle on a log scale than on a linear one.
bool LooksLogarithmic(std::vector<double> values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  const double least = values.front();
  const double greatest = values.back();
  if (least <= 0 || greatest < 99.9 * least || values.size() < 3) return false;
  const double median = std::sqrt(values[(values.size() - 1) / 2]) * std::sqrt(values[values.size() / 2]);
  return std::abs(std::log(median / least) / std::log(greatest / least) - 0.5) <
         std::abs((median - least) / (greatest - least) - 0.5);
}

void SetRange(const std::vector<double>& values, bool whole, bool log, v1::Parameter& parameter) {
  const auto [least, greatest] = std::ranges::minmax(values);
  if (whole) {
    parameter.mutable_integer()->set_min(std::llround(least));
    parameter.mutable_integer()->set_max(std::llround(greatest));
    parameter.mutable_integer()->set_log(log);
  } else {
    parameter.mutable_continuous()->set_min(least);
    parameter.mutable_continuous()->set_max(greatest);
    parameter.mutable_continuous()->set_log(log);
  }
}

class Drafter {
 public:
  Drafter(const Sheet& sheet, const DraftOptions& options, Notes* notes) : options_(options), reader_(sheet, notes) {}

  absl::StatusOr<v1::SessionSpec> Draft() {
    reader_.GuessHeader();
    SONDE_RETURN_IF_ERROR(reader_.status());
    rows_ = reader_.DataRows();
    if (rows_.size() < 2) reader_.Refuse("a draft needs at least two rows below the headings");
    SONDE_RETURN_IF_ERROR(reader_.status());
    ChooseColumns();
    SONDE_RETURN_IF_ERROR(reader_.status());
    for (const int column : responses_) spec_.add_responses()->set_name(reader_.heading(column));
    for (const Profile& profile : parameters_) AddParameter(profile);
    if (!reader_.status().ok()) {
      reader_.Note("If a column is not a number to be set, --labels takes it as labels, and --ignore leaves it out.");
      return reader_.status();
    }
    if (options_.mixtures) AddMixtures();
    return spec_;
  }

 private:
  std::vector<int> ClaimNamed(const std::vector<std::string>& names, const char* flag) {
    std::vector<Wanted> wanted(names.size());
    std::ranges::transform(names, wanted.begin(), [](const std::string& name) { return Wanted{name}; });
    std::vector<int> columns = reader_.Claim(wanted);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (columns[i] == kNoColumn) reader_.RefuseAbsent(fmt::format("{}, which {} names", Quote(names[i]), flag));
    }
    std::erase(columns, kNoColumn);
    return columns;
  }

  // The columns that no option names, without sonde's own and without error bars.
  std::vector<Profile> OtherColumns() {
    for (const char* name : {kSessionColumn, kTrialColumn, kStateColumn, kExcludedColumn, kReasonColumn}) {
      reader_.Claim(name);
    }
    std::vector<std::string> names;
    for (const std::vector<int>& columns : {responses_, reader_.Unclaimed()}) {
      for (const int column : columns) names.push_back(reader_.heading(column));
    }
    reader_.ClaimStddevs(names);
    std::vector<Profile> others;
    absl::flat_hash_set<std::string> seen;
    for (const int column : reader_.Unclaimed()) {
      const std::string& heading = reader_.heading(column);
      if (!seen.insert(heading).second) reader_.Refuse("two columns are headed " + Quote(heading) + ". Rename one");
      if (!heading.starts_with(kMetadataPrefix)) others.push_back(ProfileOf(reader_, rows_, column));
    }
    return others;
  }

  void ChooseColumns() {
    responses_ = ClaimNamed(options_.responses, "--response");
    for (const int column : ClaimNamed(options_.labels, "--labels")) {
      parameters_.push_back(ProfileOf(reader_, rows_, column));
      parameters_.back().labelled = true;
    }
    std::vector<std::string> named = options_.parameters;
    std::erase_if(named, [&](const std::string& name) { return std::ranges::count(options_.labels, name) > 0; });
    for (const int column : ClaimNamed(named, "--parameter")) parameters_.push_back(ProfileOf(reader_, rows_, column));

    std::vector<Profile> others = OtherColumns();
    if (options_.responses.empty()) ChooseResponse(others);
    if (options_.parameters.empty()) ChooseParameters(others);
    std::ranges::sort(parameters_, {}, &Profile::column);
    if (parameters_.empty()) reader_.Refuse("no column looks like a setting. Name one with --parameter");
    if (std::ssize(parameters_) > limits::kParameters) {
      reader_.Refuse(fmt::format("{} columns look like settings, and the most is {}. Name them with --parameter",
                                 parameters_.size(), limits::kParameters));
    }
  }

  void ChooseResponse(std::vector<Profile>& others) {
    const auto last = std::find_if(others.rbegin(), others.rend(), [&](const Profile& profile) {
      return profile.numeric() && !IsBookkeeping(reader_.heading(profile.column));
    });
    if (last == others.rend()) {
      reader_.Refuse("no column of numbers looks like a response. Name one with --response");
      return;
    }
    responses_ = {last->column};
    reader_.Note(fmt::format("Took {}, the last column of numbers, as the response. --response names others.",
                             Quote(reader_.heading(last->column))));
    others.erase(std::next(last).base());
  }

  void ChooseParameters(const std::vector<Profile>& others) {
    const auto is_id = [&](const Profile& profile) {
      // Further right, 1, 2, 3 is as likely to be hours.
      const bool numbers_rows = profile.counts_up && profile.column == others.front().column;
      return profile.filled >= 5 && profile.distinct == profile.filled && (!profile.numeric() || numbers_rows);
    };
    const auto fault = [&](const Profile& profile) -> std::string {
      if (IsBookkeeping(reader_.heading(profile.column))) return "its heading is not a setting's";
      if (2 * profile.filled <= std::ssize(rows_)) return "it is mostly empty";
      return profile.distinct < 2 ? "it never changes" : "";
    };
    // A column that tells all rows apart is an id, unless nothing else varies.
    const bool has_setting = !parameters_.empty() || std::ranges::any_of(others, [&](const Profile& profile) {
      return fault(profile).empty() && !is_id(profile);
    });
    for (const Profile& profile : others) {
      std::string why = fault(profile);
      if (why.empty() && has_setting && is_id(profile)) why = "it looks like an id";
      if (why.empty()) {
        parameters_.push_back(profile);
      } else {
        reader_.Note(fmt::format("Left out {}: {}.", Quote(reader_.heading(profile.column)), why));
      }
    }
  }

  void AddParameter(const Profile& profile) {
    v1::Parameter& parameter = *spec_.add_parameters();
    parameter.set_name(reader_.heading(profile.column));
    std::vector<double>& values = values_.emplace_back();
    absl::flat_hash_set<std::string_view> spellings;
    for (const int row : rows_) {
      const std::string_view text = reader_.Text(row, profile.column);
      const auto filled = [&](int column) { return !reader_.Text(row, column).empty(); };
      if (std::ranges::none_of(responses_, filled) &&
          std::ranges::any_of(parameters_, [&](const Profile& other) { return !filled(other.column); })) {
        continue;  // a footnote, or a row that is still being planned
      }
      if (profile.numeric()) {
        values.push_back(reader_.Number(row, profile.column).value_or(0));
      } else if (text.empty()) {
        reader_.Refuse(row, profile.column, "it is empty, and needs a label");
      } else if (std::ranges::any_of(text, absl::ascii_iscntrl)) {
        reader_.Refuse(row, profile.column, Quote(std::string(text)) + " has a control character, which no label may");
      } else if (spellings.insert(text).second) {
        parameter.mutable_categorical()->add_labels(std::string(text));
      }
    }
    if (!values.empty()) SetRange(values, AllWhole(values), LooksLogarithmic(values), parameter);
    if (parameter.has_categorical()) MergeSpellings(parameter);
  }

  // Keeps the first of the labels that differ only in case or spaces. Symbols such as Co and CO stay apart.
  void MergeSpellings(v1::Parameter& parameter) {
    absl::flat_hash_map<std::string, std::string> firsts;
    v1::Parameter::Categorical merged;
    for (const std::string& label : parameter.categorical().labels()) {
      const auto [first, is_new] = firsts.try_emplace(label.size() > 2 ? FoldLabel(label) : label, label);
      if (is_new) {
        merged.add_labels(label);
      } else {
        reader_.Note(fmt::format("Took {} to be {}.", Quote(label), Quote(first->second)));
      }
    }
    if (merged.labels_size() > limits::kLabels) {
      reader_.Refuse(fmt::format("{} has {} labels, and the most is {}. Leave it out with --ignore",
                                 Quote(parameter.name()), merged.labels_size(), limits::kLabels));
    }
    NoteLookalikes(merged);
    *parameter.mutable_categorical() = std::move(merged);
  }

  // Only the user can say whether "THF." is "THF", or "Na+" is "Na".
  void NoteLookalikes(const v1::Parameter::Categorical& categorical) {
    absl::flat_hash_map<std::string, std::string> firsts;
    for (const std::string& label : categorical.labels()) {
      std::string key = FoldLabel(label);
      std::erase_if(key, absl::ascii_ispunct);
      if (const auto [first, is_new] = firsts.try_emplace(key, label); !is_new) {
        reader_.Note(fmt::format("Kept {} and {} apart. If they are one label, correct the file.", Quote(first->second),
                                 Quote(label)));
      }
    }
  }

  void AddMixtures() {
    while (const std::optional<Mixture> mixture = FindMixture(values_)) {
      v1::Constraint& constraint = *spec_.add_constraints();
      constraint.set_min(mixture->total);
      constraint.set_max(mixture->total);
      const bool whole = std::ranges::all_of(mixture->members, [&](int i) { return AllWhole(values_[i]); });
      std::vector<std::string> names;
      for (const int i : mixture->members) {
        SetRange(values_[i], whole, false, *spec_.mutable_parameters(i));
        (*constraint.mutable_coefficients())[spec_.parameters(i).name()] = 1;
        names.push_back(Quote(spec_.parameters(i).name()));
        values_[i].clear();
      }
      reader_.Note(fmt::format("Found a mixture: {} add up to {}.", fmt::join(names, ", "), mixture->total));
    }
  }

  const DraftOptions& options_;
  Reader reader_;
  std::vector<int> rows_;
  std::vector<int> responses_;
  std::vector<Profile> parameters_;
  std::vector<std::vector<double>> values_;  // by parameter; empty for labels
  v1::SessionSpec spec_;
};

}  // namespace

absl::StatusOr<v1::SessionSpec> DraftSpec(const Sheet& sheet, const DraftOptions& options, Notes* notes) {
  SONDE_ASSIGN_OR_RETURN(v1::SessionSpec spec, Drafter(sheet, options, notes).Draft());
  SONDE_RETURN_IF_ERROR(ReadResults(sheet, spec).status());
  return spec;
}

}  // namespace sonde::sheets
