// Settings to and from their forms on the wire.
#include <fmt/core.h>
#include <google/protobuf/struct.pb.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "space/checks.h"
#include "space/parts.h"

namespace sonde {
namespace {

// The first few of many names, for a message.
template <typename Range, typename Name>
std::string FirstFew(const Range& range, Name name) {
  constexpr std::ptrdiff_t kShown = 6;
  const std::string shown =
      absl::StrJoin(range.begin(), range.begin() + std::min(std::ssize(range), kShown), ", ",
                    [&](std::string* out, const auto& item) { out->append(Quote(std::invoke(name, item))); });
  return std::ssize(range) > kShown ? shown + ", ..." : shown;
}

std::string UnknownParameter(const std::string& name, const std::vector<v1::Parameter>& parameters) {
  return fmt::format("{} is not one of the parameters {}", Quote(name), FirstFew(parameters, &v1::Parameter::name));
}

std::string UnknownLabel(const std::string& label, const v1::Parameter& parameter) {
  return fmt::format("{} is not one of the labels {}", Quote(label),
                     FirstFew(parameter.categorical().labels(), std::identity()));
}

std::string Uninterpretable(double value) {
  return fmt::format("{} must be {}", value, std::isfinite(value) ? "above 0 on a log scale" : "a finite number");
}

int ColumnLength(const v1::Column& column) { return std::max(column.numbers_size(), column.labels_size()); }

}  // namespace

RowVector Space::Read(const google::protobuf::Struct& point, bool partial, const std::string& field,
                      Violations& violations) const {
  const Parts::Names& names = *parts_->names;
  RowVector setting = RowVector::Constant(dimension(), kAbsent);
  std::size_t known = 0;
  for (Index j = 0; j < dimension(); ++j) {
    const auto refuse = [&](std::string problem) {
      violations.Add(field + "." + parameter(j).name(), std::move(problem));
    };
    const auto found = point.fields().find(parameter(j).name());
    if (found == point.fields().end()) {
      if (!partial) refuse("is missing; a point names every parameter");
      continue;
    }
    ++known;
    const google::protobuf::Value& value = found->second;
    if (names.label_counts[j] > 0) {
      if (const auto label = names.labels[j].find(value.string_value()); label != names.labels[j].end()) {
        setting[j] = label->second;
      } else {
        refuse(value.has_string_value() ? UnknownLabel(value.string_value(), parameter(j))
                                        : "must be a label, as text");
      }
    } else if (!value.has_number_value()) {
      refuse(value.has_string_value() ? Quote(value.string_value()) + " is text, not a number" : "must be a number");
    } else if (!parts_->axes[j].Interprets(value.number_value())) {
      refuse(Uninterpretable(value.number_value()));
    } else {
      setting[j] = value.number_value();
    }
  }
  if (known < point.fields().size()) {
    for (const auto& [name, value] : point.fields()) {
      if (!Find(name)) violations.Add(field, UnknownParameter(name, names.parameters));
    }
  }
  return setting;
}

absl::StatusOr<Matrix> Space::Read(const v1::Table& table, const std::string& field) const {
  const Parts::Names& names = *parts_->names;
  const int rows = table.columns().empty() ? 0 : ColumnLength(table.columns(0));
  SONDE_RETURN_IF_ERROR(CheckLimit(field, rows, limits::kTableRows, "rows"));

  // The shape comes first, so that a faulty table takes no memory.
  Violations violations;
  std::vector<int> sources(dimension(), -1);
  for (int c = 0; c < table.columns_size(); ++c) {
    const v1::Column& column = table.columns(c);
    const auto refuse = [&](std::string problem) {
      violations.Add(fmt::format("{}.columns[{}]", field, c), std::move(problem));
    };
    const std::optional<Index> j = Find(column.name());
    if (!j) {
      refuse(UnknownParameter(column.name(), names.parameters));
    } else if (std::exchange(sources[*j], c) >= 0) {
      refuse(Quote(column.name()) + " appears twice");
    } else if (const bool labelled = names.label_counts[*j] > 0;
               labelled ? !column.numbers().empty() : !column.labels().empty()) {
      refuse(Quote(column.name()) + (labelled ? " takes labels, not numbers" : " takes numbers, not labels"));
    } else if (ColumnLength(column) != rows) {
      refuse(
          fmt::format("{} has {} rows, but the first column has {}", Quote(column.name()), ColumnLength(column), rows));
    }
  }
  for (Index j = 0; j < dimension(); ++j) {
    if (sources[j] < 0)
      violations.Add(field + ".columns", "the parameter " + Quote(parameter(j).name()) + " is missing");
  }
  SONDE_RETURN_IF_ERROR(violations.ToStatus("INVALID_TABLE"));

  Matrix settings(rows, dimension());
  for (Index j = 0; j < dimension(); ++j) {
    const v1::Column& column = table.columns(sources[j]);
    const auto refuse = [&](const char* list, int i, std::string problem) {
      violations.Add(fmt::format("{}.columns[{}].{}[{}]", field, sources[j], list, i), std::move(problem));
    };
    for (int i = 0; i < column.numbers_size(); ++i) {
      settings(i, j) = column.numbers(i);
      if (!parts_->axes[j].Interprets(settings(i, j))) refuse("numbers", i, Uninterpretable(settings(i, j)));
    }
    for (int i = 0; i < column.labels_size(); ++i) {
      if (const auto label = names.labels[j].find(column.labels(i)); label != names.labels[j].end()) {
        settings(i, j) = label->second;
      } else {
        refuse("labels", i, UnknownLabel(column.labels(i), parameter(j)));
      }
    }
  }
  SONDE_RETURN_IF_ERROR(violations.ToStatus("INVALID_TABLE"));
  return settings;
}

void Space::Write(const RowVector& setting, google::protobuf::Struct& point) const {
  for (Index j = 0; j < dimension(); ++j) {
    if (std::isnan(setting[j])) continue;
    google::protobuf::Value& value = (*point.mutable_fields())[parameter(j).name()];
    if (label_counts()[j] > 0) {
      value.set_string_value(parameter(j).categorical().labels(static_cast<int>(setting[j])));
    } else {
      value.set_number_value(setting[j]);
    }
  }
}

void Space::Write(const Matrix& settings, v1::Table& table) const {
  table.Clear();
  for (Index j = 0; j < dimension(); ++j) {
    v1::Column& column = *table.add_columns();
    column.set_name(parameter(j).name());
    if (settings.rows() == 0) continue;
    if (label_counts()[j] > 0) {
      for (const double k : settings.col(j)) column.add_labels(parameter(j).categorical().labels(static_cast<int>(k)));
    } else {
      column.mutable_numbers()->Add(settings.col(j).data(), settings.col(j).data() + settings.rows());
    }
  }
}

}  // namespace sonde
