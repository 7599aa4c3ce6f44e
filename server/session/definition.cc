#include "session/definition.h"

#include <fmt/core.h>
#include <google/protobuf/util/message_differencer.h>

#include <set>

#include "strategy/strategy.h"

namespace sonde {
namespace {

using google::protobuf::util::MessageDifferencer;

constexpr std::size_t kMaxSpecWarnings = 20;

std::size_t BytesOfPool(const v1::Table& pool) {
  std::size_t bytes = 0;
  for (const v1::Column& column : pool.columns()) {
    bytes += 24 * column.numbers_size() + 64 * column.labels_size();  // the space has its own copies
  }
  return bytes;
}

template <typename Messages>
bool SameMessages(const Messages& a, const Messages& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const auto& x, const auto& y) { return MessageDifferencer::Equals(x, y); });
}

// Everything but the strategy.
absl::StatusOr<std::shared_ptr<Definition>> Build(const stored::Definition& record, const Definition* previous) {
  v1::SessionSpec spec = record.spec();
  spec.set_seed(record.seed());
  const bool keeps_pool = previous != nullptr && record.keeps_pool();
  const bool keeps_space = keeps_pool && SameMessages(spec.parameters(), previous->spec.parameters()) &&
                           SameMessages(spec.constraints(), previous->spec.constraints());
  if (keeps_pool && !keeps_space && previous->pool->columns_size() > 0) *spec.mutable_pool() = *previous->pool;
  SONDE_ASSIGN_OR_RETURN(Space space, keeps_space ? previous->space : Space::Create(spec));
  SONDE_ASSIGN_OR_RETURN(Outputs outputs, Outputs::Create(spec));

  auto pool = keeps_pool ? previous->pool : std::make_shared<const v1::Table>(std::move(*spec.mutable_pool()));
  delete spec.release_pool();  // clearing would keep its memory
  const std::size_t bytes = 4096 + 8 * spec.ByteSizeLong() + 256 * outputs.size() + BytesOfPool(*pool);
  return std::make_shared<Definition>(Definition{std::move(spec), std::move(pool), record.resolved_strategy(),
                                                 std::move(space), std::move(outputs), bytes});
}

void Finish(const Definition& definition, const std::vector<std::string>& warnings, stored::Record& record) {
  *record.mutable_definition()->mutable_resolved_strategy() = definition.strategy;
  for (std::size_t i = 0; i < std::min(warnings.size(), kMaxSpecWarnings); ++i) {
    record.mutable_reply()->mutable_session()->add_warnings(warnings[i]);
  }
}

absl::StatusOr<std::set<std::string>> FieldsToUpdate(const v1::UpdateSessionRequest& request) {
  const std::set<std::string> allowed = {"parameters", "responses", "constraints", "pool", "strategy", "budget"};
  std::set<std::string> fields(request.update_mask().paths().begin(), request.update_mask().paths().end());
  for (const std::string& field : fields) {
    if (!allowed.contains(field)) {
      return InvalidField("update_mask",
                          Quote(field) + " is not parameters, responses, constraints, pool, strategy or budget");
    }
  }
  if (!fields.empty()) return fields;
  std::vector<const google::protobuf::FieldDescriptor*> given;
  v1::SessionSpec::GetReflection()->ListFields(request.spec(), &given);
  for (const auto* field : given) {
    if (allowed.contains(field->name())) fields.insert(field->name());
  }
  if (fields.empty())
    return InvalidField("spec", "changes nothing; set a field, or name one in update_mask to clear it");
  return fields;
}

// Trials hold labels by position, so the old ones stay in front, in their old order.
void KeepLabelOrder(const v1::SessionSpec& before, v1::SessionSpec& after) {
  for (int i = 0; i < std::min(before.parameters_size(), after.parameters_size()); ++i) {
    if (!after.parameters(i).has_categorical()) continue;
    absl::flat_hash_map<std::string, int> positions;
    for (const std::string& label : before.parameters(i).categorical().labels())
      positions.emplace(label, positions.size());
    const auto position = [&](const std::string& label) {
      const auto found = positions.find(label);
      return found == positions.end() ? std::ssize(positions) : found->second;
    };
    auto& labels = *after.mutable_parameters(i)->mutable_categorical()->mutable_labels();
    std::stable_sort(labels.begin(), labels.end(),
                     [&](const auto& a, const auto& b) { return position(a) < position(b); });
  }
}

void CheckParameter(const v1::Parameter& before, const v1::Parameter& after, const std::string& field,
                    Violations& violations) {
  if (after.name() != before.name()) {
    return violations.Add(field + ".name",
                          fmt::format("is {}, and must stay {}", Quote(after.name()), Quote(before.name())));
  }
  if (after.has_categorical() != before.has_categorical()) {
    return violations.Add(field, Quote(before.name()) + " cannot change between numbers and labels");
  }
  const auto& old_labels = before.categorical().labels();
  const auto& labels = after.categorical().labels();
  const auto lost = std::mismatch(old_labels.begin(), old_labels.end(), labels.begin(), labels.end()).first;
  if (lost != old_labels.end()) {
    violations.Add(field + ".categorical.labels", "lacks " + Quote(*lost) + "; labels can be added but not removed");
  }
}

void CheckResponse(const v1::Response& before, const v1::Response& after, const std::string& field,
                   Violations& violations) {
  if (after.name() != before.name()) {
    violations.Add(field + ".name", fmt::format("is {}, and must stay {}; add new responses at the end",
                                                Quote(after.name()), Quote(before.name())));
  } else if (!std::ranges::equal(before.axis().values(), after.axis().values())) {
    violations.Add(field + ".axis", "the positions of " + Quote(before.name()) + " cannot change");
  }
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Definition>> Definition::Load(const stored::Definition& record,
                                                                   const Definition* previous) {
  return Build(record, previous);
}

absl::StatusOr<std::shared_ptr<const Definition>> Definition::Create(const v1::SessionSpec& spec,
                                                                     stored::Record& record) {
  *record.mutable_definition()->mutable_spec() = spec;
  // A drawn seed is short, so that it survives JavaScript, spreadsheets and being read aloud.
  record.mutable_definition()->set_seed(spec.has_seed() ? spec.seed() : Nonce() % 1'000'000'000);
  SONDE_ASSIGN_OR_RETURN(std::shared_ptr<Definition> first, Build(record.definition(), nullptr));
  std::vector<std::string> warnings = first->space.warnings();
  SONDE_ASSIGN_OR_RETURN(first->strategy, ResolveStrategy(first->spec, first->space, first->outputs, warnings));
  Finish(*first, warnings, record);
  return first;
}

absl::StatusOr<std::shared_ptr<const Definition>> Definition::Update(const v1::UpdateSessionRequest& request,
                                                                     stored::Record& record) const {
  const v1::SessionSpec& sent = request.spec();
  if (sent.has_seed() && sent.seed() != spec.seed()) {
    return InvalidField("spec.seed", fmt::format("is {}, and must stay {}", sent.seed(), spec.seed()));
  }
  SONDE_ASSIGN_OR_RETURN(const std::set<std::string> fields, FieldsToUpdate(request));
  v1::SessionSpec& changed = *record.mutable_definition()->mutable_spec() = spec;
  v1::SessionSpec source = sent;
  std::vector<const google::protobuf::FieldDescriptor*> descriptors;
  descriptors.reserve(fields.size());
  for (const std::string& field : fields)
    descriptors.push_back(v1::SessionSpec::GetDescriptor()->FindFieldByName(field));
  v1::SessionSpec::GetReflection()->SwapFields(&changed, &source, descriptors);
  KeepLabelOrder(spec, changed);
  SONDE_RETURN_IF_ERROR(CheckSuccessor(changed));
  record.mutable_definition()->set_keeps_pool(!fields.contains("pool"));
  record.mutable_definition()->set_seed(spec.seed());
  SONDE_ASSIGN_OR_RETURN(std::shared_ptr<Definition> next, Build(record.definition(), this));

  // An update that leaves today's defaults as they were, such as a new budget, keeps those of the session's creation.
  std::vector<std::string> warnings = next->space.warnings();
  std::vector<std::string> ignored;
  SONDE_ASSIGN_OR_RETURN(next->strategy, ResolveStrategy(next->spec, next->space, next->outputs, warnings));
  const absl::StatusOr<v1::Strategy> without_update = ResolveStrategy(spec, space, outputs, ignored);
  if (without_update.ok() && MessageDifferencer::Equals(*without_update, next->strategy) &&
      next->CheckStrategy(strategy).ok()) {
    next->strategy = strategy;
  }
  Finish(*next, warnings, record);
  return next;
}

absl::Status Definition::CheckSuccessor(const v1::SessionSpec& next) const {
  Violations violations;
  if (next.parameters_size() != spec.parameters_size()) {
    violations.Add("spec.parameters", fmt::format("has {}, and must keep the session's {}, in their order",
                                                  next.parameters_size(), spec.parameters_size()));
  }
  if (next.responses_size() < spec.responses_size()) {
    violations.Add("spec.responses", fmt::format("has {}, and must keep the session's {}, in their order",
                                                 next.responses_size(), spec.responses_size()));
  }
  if (violations.empty()) {
    for (int i = 0; i < spec.parameters_size(); ++i) {
      CheckParameter(spec.parameters(i), next.parameters(i), fmt::format("spec.parameters[{}]", i), violations);
    }
    for (int i = 0; i < spec.responses_size(); ++i) {
      CheckResponse(spec.responses(i), next.responses(i), fmt::format("spec.responses[{}]", i), violations);
    }
  }
  return violations.ToStatus("INCOMPATIBLE_UPDATE");
}

absl::Status Definition::CheckStrategy(const v1::Strategy& resolved) const {
  std::vector<std::string> warnings;
  v1::SessionSpec explicit_spec = spec;
  *explicit_spec.mutable_strategy() = resolved;
  SONDE_ASSIGN_OR_RETURN(const v1::Strategy again, ResolveStrategy(explicit_spec, space, outputs, warnings));
  if (MessageDifferencer::Equals(again, resolved)) return absl::OkStatus();
  return InvalidField("resolved_strategy", "leaves some part open");
}

}  // namespace sonde
