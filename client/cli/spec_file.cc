#include "cli/spec_file.h"

#include <fmt/format.h>

#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/errors.h"
#include "cli/files.h"
#include "cli/output.h"
#include "cli/values.h"
#include "cli/yaml.h"
#include "google/rpc/error_details.pb.h"
#include "sheets/read.h"

namespace sonde::cli {
namespace {

absl::StatusOr<YAML::Node> LoadYaml(const std::string& path) {
  SONDE_ASSIGN_OR_RETURN(const std::string text, sheets::ReadFile(path));
  return ParseYaml(path, text);
}

// Moves the text under `key` to `text`, and returns the rest of the map.
YAML::Node Extract(const YAML::Node& map, const std::string& key, std::string& text) {
  if (!map.IsMap()) return map;
  YAML::Node rest(YAML::NodeType::Map);
  for (const auto& entry : map) {
    if (entry.first.Scalar() == key && entry.second.IsScalar() && text.empty()) {
      text = entry.second.Scalar();
    } else {
      rest.force_insert(entry.first, entry.second);
    }
  }
  return rest;
}

// Lets a strategy be "default", or the name of a score.
YAML::Node ExpandStrategy(const YAML::Node& node, google::protobuf::Message& message) {
  auto* strategy = dynamic_cast<v1::Strategy*>(&message);
  if (strategy == nullptr || !node.IsScalar()) return node;
  if (const auto* score = v1::Score::descriptor()->FindFieldByName(node.Scalar())) {
    v1::Score::GetReflection()->MutableMessage(strategy->mutable_custom()->mutable_explore(), score);
    return {};
  }
  return node.Scalar() == "default" ? YAML::Node() : node;
}

// The CSV files that a spec names in place of data.
class LinkedFiles {
 public:
  YAML::Node Collect(const YAML::Node& node, google::protobuf::Message& message) {
    if (dynamic_cast<v1::SessionSpec*>(&message) != nullptr) {
      return Extract(Extract(node, "pool", pool_), "observed", all_observed_);
    }
    if (dynamic_cast<v1::Response::Observed*>(&message) == nullptr) return node;
    if (!node.IsScalar()) return Extract(node, "file", observed_[&message]);
    if (ParseNumber(node.Scalar())) return node;
    observed_[&message] = node.Scalar();
    return {};
  }

  absl::Status Load(const std::filesystem::path& folder, v1::SessionSpec& spec) {
    sheets::Notes notes;
    for (v1::Response& response : *spec.mutable_responses()) {
      const std::string& file = observed_[&response.observed()];
      if (file.empty()) continue;
      v1::SessionSpec alone;
      *alone.add_responses() = response;
      SONDE_ASSIGN_OR_RETURN(const sheets::Sheet sheet, sheets::Sheet::Load(folder / file));
      SONDE_ASSIGN_OR_RETURN(alone, sheets::ReadObservations(sheet, alone, &notes));
      response = alone.responses(0);
    }
    if (!all_observed_.empty()) {
      SONDE_ASSIGN_OR_RETURN(const sheets::Sheet sheet, sheets::Sheet::Load(folder / all_observed_));
      SONDE_ASSIGN_OR_RETURN(spec, sheets::ReadObservations(sheet, spec, &notes));
    }
    if (!pool_.empty()) {
      SONDE_ASSIGN_OR_RETURN(const sheets::Sheet sheet, sheets::Sheet::Load(folder / pool_));
      SONDE_ASSIGN_OR_RETURN(*spec.mutable_pool(), sheets::ReadPoints(sheet, spec, &notes));
    }
    PrintNotes(notes);
    return absl::OkStatus();
  }

 private:
  std::string pool_;
  std::string all_observed_;
  std::map<const google::protobuf::Message*, std::string> observed_;
};

std::string IdFromFileName(const std::filesystem::path& path) {
  std::string id;
  for (const char c : path.stem().string()) {
    if (absl::ascii_isalnum(c) || (!id.empty() && (c == '.' || c == '_'))) {
      id += c;
    } else if (!id.empty() && !id.ends_with('-')) {
      id += '-';
    }
  }
  return id.empty() ? "session" : id;
}

}  // namespace

absl::StatusOr<SpecFile> SpecFile::Read(const std::string& path) {
  SONDE_ASSIGN_OR_RETURN(const YAML::Node document, LoadYaml(path));
  SpecFile file{.path = path};
  const YAML::Node rest = Extract(document, "session_id", file.session_id);
  const bool wrapped = rest.IsMap() && rest.size() == 1 && rest["spec"];  // as in a CreateSession request
  if (file.session_id.empty()) file.session_id = IdFromFileName(path);

  LinkedFiles linked;
  MessageReader reader(path, [&](const YAML::Node& node, google::protobuf::Message& message) {
    return linked.Collect(ExpandStrategy(node, message), message);
  });
  SONDE_RETURN_IF_ERROR(reader.Read(wrapped ? rest["spec"] : rest, file.spec));
  SONDE_RETURN_IF_ERROR(linked.Load(std::filesystem::path(path).parent_path(), file.spec));
  file.lines = reader.lines();
  if (file.spec.has_pool()) file.lines.emplace("pool", 0);
  return file;
}

absl::StatusOr<v1::Session> SpecFile::Create(const Client& client) const {
  v1::CreateSessionRequest request;
  request.set_session_id(session_id);
  *request.mutable_spec() = spec;
  auto session = client.CreateSession(request);
  if (absl::IsAlreadyExists(session.status())) {
    return absl::AlreadyExistsError(
        fmt::format("{}\nTo change that session, use `sonde update {} {}` and name it by its id from then on. "
                    "To start another, give --session ID.",
                    std::string(session.status().message()), session_id, path));
  }
  if (!session.ok()) return Locate(session.status());
  for (const std::string& warning : session->warnings()) Warn(warning);
  return session;
}

absl::Status SpecFile::Locate(const absl::Status& refusal) const {
  google::rpc::BadRequest details;
  const auto payload = refusal.GetPayload("type.googleapis.com/google.rpc.BadRequest");
  if (!payload || !details.ParseFromString(std::string(*payload)) || details.field_violations().empty()) return refusal;

  std::vector<std::string> problems;
  for (const auto& violation : details.field_violations()) {
    const std::string field(absl::StripPrefix(violation.field(), "spec."));
    std::string known = field;  // a field that is missing is blamed on its parent
    while (!known.empty() && !lines.contains(known)) {
      const std::size_t parent = known.find_last_of(".[");
      known.resize(parent == std::string::npos ? 0 : parent);
    }
    const int line = known.empty() ? 0 : lines.at(known);
    problems.push_back(
        fmt::format("{}{}: {}: {}", path, line > 0 ? fmt::format(":{}", line) : "", field, violation.description()));
  }
  if (absl::EndsWith(refusal.message(), " more")) problems.emplace_back("There are more problems than these.");
  return {refusal.code(), fmt::to_string(fmt::join(problems, "\n"))};
}

absl::StatusOr<v1::Strategy> ParseStrategy(const std::string& text) {
  SONDE_ASSIGN_OR_RETURN(const YAML::Node node, ParseYaml("--strategy", text));
  v1::Strategy strategy;
  const absl::Status status = MessageReader("--strategy", ExpandStrategy).Read(node, strategy, "strategy");
  if (status.ok()) return strategy;
  if (!node.IsScalar()) return status;
  return absl::InvalidArgumentError(
      fmt::format("--strategy is {}, but must be default, bheem, a strategy in YAML, or one of the scores {}",
                  Quote(text), FieldNames(*v1::Score::descriptor())));
}

absl::StatusOr<std::vector<NamedStrategy>> ReadStrategies(const std::string& path) {
  SONDE_ASSIGN_OR_RETURN(const YAML::Node document, LoadYaml(path));
  if (!document.IsMap())
    return absl::InvalidArgumentError(path + " must give strategies by name, as in `paper: bheem`");
  std::vector<NamedStrategy> strategies;
  for (const auto& entry : document) {
    NamedStrategy& named = strategies.emplace_back(NamedStrategy{.name = entry.first.Scalar()});
    SONDE_RETURN_IF_ERROR(MessageReader(path, ExpandStrategy).Read(entry.second, named.strategy, named.name));
  }
  return strategies;
}

}  // namespace sonde::cli
