#include <fstream>

#include "session/lab.h"
#include "sonde/log/v1/log.pb.h"
#include "store/schema.h"
#include "store/sqlite_connection.h"
#include "store/store.h"

namespace sonde::test {
namespace {

class Lifecycle : public Lab {
 protected:
  std::string Export(int* parts = nullptr) {
    std::string file;
    auto request = For<v1::ExportSessionRequest>("");
    do {
      const v1::ExportSessionResponse part = Ok(sessions->ExportSession(request, call));
      file += part.data();
      request.set_page_token(part.next_page_token());
      if (parts != nullptr) ++*parts;
    } while (!request.page_token().empty());
    return file;
  }

  absl::StatusOr<v1::Session> Import(const std::string& file, const std::string& fields = "{}") {
    v1::ImportSessionRequest request = Json(fields);
    request.set_data(file);
    return sessions->ImportSession(request, call);
  }

  // The file with one record edited, and a checksum to match.
  static std::string Edited(const std::string& data, int position, const std::function<void(log::v1::Record&)>& edit) {
    log::v1::ExportFile file;
    file.ParseFromString(data);
    log::v1::ExportFile::Entry& entry = *file.mutable_entries(position);
    log::v1::Record record;
    record.ParseFromString(entry.record());
    edit(record);
    entry.set_record(record.SerializeAsString());
    entry.set_checksum(Checksum(entry.record()));
    return file.SerializeAsString();
  }

  const std::string spec = std::string(kLine) + "," + kOneResponse;
};

TEST_F(Lifecycle, CreateLoadsGivenTheSpecAsFirstSent) {
  const v1::Session created = Ok(TryCreate(spec));
  EXPECT_TRUE(created.created());
  EXPECT_TRUE(created.spec().has_seed());
  Ok(Update(R"("spec": {"budget": 7})"));
  Restart();
  const v1::Session loaded = Ok(TryCreate(spec + R"(, "strategy": {})"));
  EXPECT_FALSE(loaded.created());
  EXPECT_EQ(loaded.spec().budget(), 7);
  EXPECT_EQ(loaded.spec().seed(), created.spec().seed());
  EXPECT_THAT(TryCreate(spec + R"(, "seed": 0)"), Refused("SESSION_EXISTS", "spec.seed was absent and is now 0"));
  EXPECT_THAT(TryCreate(std::string(kLine) + R"(, "responses": [{"name": "z"}])"),
              Refused("SESSION_EXISTS", R"(spec.responses[0].name was "y" and is now "z")"));
  EXPECT_THAT(TryCreate(spec, R"("session_id": "../x")"), Refused("INVALID_REQUEST", "session_id"));
}

TEST_F(Lifecycle, ARetryFindsItsGeneratedId) {
  v1::CreateSessionRequest request = Json(R"({"request_id": "once", "spec": {$0}})", spec);
  const v1::Session first = Ok(sessions->CreateSession(request, call));
  EXPECT_THAT(Ok(OpenAnother()->CreateSession(request, call)), SameAs(first));
  request.mutable_spec()->set_budget(3);
  EXPECT_THAT(sessions->CreateSession(request, call), Refused("REQUEST_ID_REUSED", "once"));
  request.clear_request_id();
  EXPECT_NE(Ok(sessions->CreateSession(request, call)).session_id(),
            Ok(sessions->CreateSession(request, call)).session_id());
}

TEST_F(Lifecycle, SessionsAreListedWithoutLoadingAndEvictedPastTheBudget) {
  for (int i = 10; i < 40; ++i) Ok(TryCreate(spec, absl::Substitute(R"("session_id": "s$0")", i)));
  sessions = OpenAnother("sonde.db", 30'000);
  std::vector<std::string> ids;
  v1::ListSessionsRequest request = Json(R"({"page_size": 10})");
  do {
    const v1::ListSessionsResponse page = Ok(sessions->ListSessions(request, call));
    EXPECT_EQ(page.sessions_size(), 10);
    for (const v1::Session& session : page.sessions()) ids.push_back(session.session_id());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  ASSERT_EQ(ids.size(), 30);
  EXPECT_TRUE(std::ranges::is_sorted(ids));
  EXPECT_THAT(TrySuggest(""), Refused("SESSION_NOT_FOUND", R"("s")"));
  EXPECT_EQ(sessions->usage().cached_sessions, 0);

  for (const std::string& id : ids) Suggest(R"("session_id": ")" + id + "\"");
  EXPECT_GT(sessions->usage().cached_sessions, 1);
  EXPECT_LT(sessions->usage().cached_sessions, 10);
  EXPECT_LE(sessions->usage().cached_bytes, 30'000);
}

TEST_F(Lifecycle, AnIdThatIsDeletedAndTakenAgainIsAnotherSessionToEveryProcess) {
  Create();
  const v1::Trial old = Suggest().trials(0);
  Answer(old.trial_id(), R"("values": {"y": 1})");
  EXPECT_THAT(Delete(), Refused("SESSION_HAS_RESULTS", "force"));

  auto first = std::exchange(sessions, OpenAnother());
  Ok(Delete(R"("force": true, "request_id": "d")"));
  Create();
  const v1::Trial fresh = Suggest().trials(0);
  Suggest();  // the same version as the old one
  EXPECT_EQ(XOf(fresh), XOf(old));

  sessions = std::move(first);
  Ok(Delete(R"("force": true, "request_id": "d")"));
  EXPECT_THAT(Report(Of(old.trial_id(), R"("values": {"y": 1})")), Refused("TRIAL_NOT_FOUND", old.trial_id()));
  EXPECT_THAT(List().trials(0), SameAs(fresh));
  Ok(Delete());
  EXPECT_THAT(Delete(), Refused("SESSION_NOT_FOUND", ""));
}

TEST_F(Lifecycle, AProcessThatOutlivesARestoreForgetsWhatWasUndone) {
  Create();
  const std::string kept = NewTrial();
  Answer(kept, R"("values": {"y": 1})");
  ASSERT_TRUE(Ok(SqliteConnection::Open(folder / "sonde.db"))->Do("DELETE FROM records WHERE version > 2").ok());
  auto survivor = std::exchange(sessions, OpenAnother());
  Answer(kept, R"("values": {"y": 2})");
  NewTrial();
  const v1::ListTrialsResponse stored = List();
  sessions = std::move(survivor);
  EXPECT_THAT(List(), SameAs(stored));
}

TEST_F(Lifecycle, AFullSessionStillTakesItsPendingResults) {
  auto create = For<v1::CreateSessionRequest>(R"("spec": {)" + spec + "}");
  for (int i = 1; i < 999; ++i) create.mutable_spec()->add_responses()->set_name("y" + std::to_string(i));
  Ok(sessions->CreateSession(create, call));  // 1,000 cells a trial, so 200,000 trials
  const std::string pending = NewTrial();
  const v1::Result failure = Json(R"({"point": {"x": 0.5}, "failure": {}})");
  auto bulk = For<v1::ReportResultRequest>("");
  for (int i = 0; i < 12'001; ++i) *bulk.add_results() = failure;
  EXPECT_THAT(sessions->ReportResult(bulk, call), Refused("LIMIT_EXCEEDED", "12000"));
  for (int left = 199'999; left > 0; left -= bulk.results_size()) {
    while (bulk.results_size() > std::min(left, 12'000)) bulk.mutable_results()->RemoveLast();
    Ok(sessions->ReportResult(bulk, call));
  }
  EXPECT_THAT(TrySuggest(""), Refused("LIMIT_EXCEEDED", "200000"));
  EXPECT_THAT(Report(R"({"point": {"x": 0.5}, "failure": {}})"), Refused("LIMIT_EXCEEDED", "200000"));
  EXPECT_EQ(Answer(pending, R"("values": {"y": 1})").values().at("y"), 1);
}

TEST_F(Lifecycle, UpdatesKeepResultsAndBindLaterSuggestions) {
  Create(R"("budget": 6)");
  Run(6);
  const v1::ListTrialsResponse before = List();
  Ok(Update(R"("update_mask": "budget,parameters,constraints",
               "spec": {"parameters": [{"name": "x", "continuous": {"min": 2, "max": 5}}],
                        "constraints": [{"coefficients": {"x": 1}, "max": 3}]})"));
  Restart();
  EXPECT_THAT(List().trials(5), SameAs(before.trials(5)));
  EXPECT_THAT(Run(3), testing::Each(testing::AllOf(testing::Ge(2), testing::Le(3))));

  EXPECT_EQ(Ok(Update(R"("spec": {"pool": {"columns": [{"name": "x", "numbers": [2.125, 4.5]}]}})")).pool_size(), 1);
  EXPECT_THAT(Run(1), testing::ElementsAre(2.125));
  EXPECT_EQ(Ok(Update(R"("update_mask": "constraints")")).pool_size(), 2);
  Restart();
  EXPECT_THAT(Run(1), testing::ElementsAre(4.5));
  EXPECT_FALSE(Get().spec().has_pool());
}

TEST_F(Lifecycle, LabelsAndResponsesCanBeAddedButNothingCanChangeItsMeaning) {
  const auto parameters = [](const char* x, const char* labels) {
    return absl::Substitute(R"("parameters": [{"name": "x", $0}, {"name": "gas", "categorical": {"labels": [$1]}}])", x,
                            labels);
  };
  constexpr char kUnit[] = R"("continuous": {"min": 0, "max": 1})";
  Create("", kOneResponse, parameters(kUnit, R"("N2", "O2")"));
  const v1::Trial trial = Ok(Report(R"({"point": {"x": 0, "gas": "O2"}, "values": {"y": 1}})")).trials(0);
  Ok(Update(R"("spec": {"responses": [{"name": "y"}, {"name": "z"}], )" + parameters(kUnit, R"("Ar", "O2", "N2")") +
            "}"));
  EXPECT_THAT(List().trials(0), SameAs(trial));
  EXPECT_EQ(Suggest(R"("count": 6)").trials_size(), 6);
  EXPECT_EQ(Answer(trial.trial_id(), R"("values": {"z": 2})").values_size(), 2);

  const auto update = [&](const std::string& fields) { return Update(R"("spec": {)" + fields + "}"); };
  EXPECT_THAT(update(parameters(kUnit, R"("N2", "Ar")")), Refused("INCOMPATIBLE_UPDATE", R"(lacks "O2")"));
  EXPECT_THAT(update(kLine), Refused("INCOMPATIBLE_UPDATE", "spec.parameters"));
  EXPECT_THAT(update(R"("responses": [{"name": "z"}, {"name": "y"}])"), Refused("INCOMPATIBLE_UPDATE", "must stay"));
  EXPECT_THAT(update(parameters(R"("continuous": {"min": 0.1, "max": 1, "log": true})", R"("N2", "O2", "Ar")")),
              Refused("INCOMPATIBLE_UPDATE", trial.trial_id()));
  EXPECT_THAT(update(R"("seed": 5, "budget": 3)"), Refused("INVALID_REQUEST", "spec.seed"));
  EXPECT_THAT(Update(R"("update_mask": "seed")"), Refused("INVALID_REQUEST", "update_mask"));
}

TEST_F(Lifecycle, OnlyADefaultStrategyFollowsTheGoals) {
  constexpr char kMaximise[] = R"("spec": {"responses": [{"name": "y", "goal": {"maximize": {}}}]})";
  EXPECT_TRUE(Create().resolved_strategy().custom().exploit().has_alc());
  EXPECT_TRUE(Ok(Update(kMaximise)).resolved_strategy().custom().exploit().has_expected_improvement());
  Ok(Delete());
  Create(R"("strategy": {"custom": {"exploit": {"variance": {}}}})");
  EXPECT_TRUE(Ok(Update(kMaximise)).resolved_strategy().custom().exploit().has_variance());
}

TEST_F(Lifecycle, AnExportContinuesElsewhereAsItWouldHaveHere) {
  Create();
  Run(12);
  const std::string amended = List().trials(2).trial_id();
  Ok(Amend(Of(amended, R"("values": {"y": 0.25})"), R"("reason": "typo")"));
  Ok(Update(R"("spec": {"budget": 200})"));
  const std::string bulky =
      R"({"point": {"x": 0.5}, "failure": {}, "metadata": {"log": ")" + std::string(60'000, 'x') + "\"}}";
  for (int i = 0; i < 40; ++i) Ok(Report(bulky));
  const v1::SuggestNextResponse pending = Suggest(R"("request_id": "before the move")");
  const v1::ListTrialsResponse trials = List();
  const v1::GetTrialHistoryResponse history = History(amended);
  int parts = 0;
  const std::string file = Export(&parts);
  EXPECT_EQ(parts, 2);
  const std::vector<double> here = Run(4);

  sessions = OpenAnother("elsewhere.db");
  const v1::Session imported = Ok(Import(file, R"({"request_id": "move"})"));
  EXPECT_EQ(imported.spec().budget(), 200);
  v1::ListTrialsResponse moved = List();
  moved.set_version(trials.version());
  EXPECT_TRUE(moved.SerializeAsString().size() > 2'000'000 && testing::Value(moved, SameAs(trials)));
  EXPECT_THAT(History(amended), SameAs(history));
  EXPECT_THAT(Suggest(R"("request_id": "before the move")"), SameAs(pending));
  EXPECT_EQ(Run(4), here);

  EXPECT_THAT(Ok(Import(file, R"({"request_id": "move"})")), SameAs(imported));
  EXPECT_THAT(Import(file), Refused("SESSION_EXISTS", "another id"));
  EXPECT_EQ(Ok(Import(Export(), R"({"session_id": "copy"})")).counts().completed(), 16);
}

TEST_F(Lifecycle, ADamagedOrImpossibleExportIsRefused) {
  Create();
  Run(1);
  const std::string file = Export();
  Ok(Delete(R"("force": true)"));
  for (std::size_t size = 0; size < file.size(); ++size) {
    ASSERT_THAT(Import(file.substr(0, size)), Refused("INVALID_EXPORT", "")) << size;
  }
  std::string flipped = file;
  flipped[file.size() - 20] ^= 1;
  EXPECT_THAT(Import(flipped), Refused("INVALID_EXPORT", "damaged"));
  EXPECT_THAT(Import(file + "\x10\x02"), Refused("INVALID_EXPORT", "format 2"));

  using Record = log::v1::Record;
  const auto outcome = [](Record& record) { return record.mutable_changes(0)->mutable_outcome(); };
  const std::vector<std::pair<int, std::function<void(Record&)>>> edits = {
      {0, [](Record& r) { r.clear_definition(); }},
      {0, [](Record& r) { r.mutable_definition()->clear_resolved_strategy(); }},
      {0, [](Record& r) { r.mutable_definition()->mutable_spec()->clear_responses(); }},
      {1, [](Record& r) { r.set_time(-1); }},
      {1, [](Record& r) { r.mutable_changes(0)->set_trial(1); }},
      {1, [](Record& r) { r.mutable_changes(0)->clear_origin(); }},
      {1, [](Record& r) { r.mutable_changes(0)->mutable_origin()->add_setting(1); }},
      {1, [](Record& r) { r.mutable_reply()->add_trials(1); }},
      {2,
       [](Record& r) {
         *r.mutable_definition()->mutable_spec() = Json(R"({$0, "responses": [{"name": "z"}]})", kLine);
       }},
      {2, [](Record& r) { *r.add_changes() = log::v1::Change(r.changes(0)); }},
      {2, [&](Record& r) { outcome(r)->add_values(1); }},
      {2, [&](Record& r) { outcome(r)->set_values(0, INFINITY); }},
      {2, [&](Record& r) { outcome(r)->add_stddevs(-1); }},
      {2, [&](Record& r) { outcome(r)->add_missing(1); }},
      {2, [&](Record& r) { outcome(r)->add_setting(NAN); }},
      {2, [&](Record& r) { outcome(r)->set_state(v1::Trial::STATE_UNSPECIFIED); }}};
  for (const auto& [position, edit] : edits) {
    EXPECT_THAT(Import(Edited(file, position, edit)),
                Refused("INVALID_EXPORT", absl::Substitute("record $0", position + 1)));
  }
  Ok(Import(Edited(file, 2, [](Record&) {})));
}

TEST_F(Lifecycle, AnImportedModelThatMakesNoSenseDoesNoHarm) {
  Create();
  Run(6);
  const std::string file = Export();
  const std::vector<std::function<void(v1::Checkpoint::Block&)>> edits = {
      [](auto& block) { block.clear_members(); },
      [](auto& block) { block.set_rows(1ULL << 63); },
      [](auto& block) { block.set_first_output(9); },
      [](auto& block) { block.mutable_members(0)->set_name("unknown"); },
      [](auto& block) { block.mutable_members(0)->clear_parameters(); },
      [](auto& block) { block.mutable_members(0)->add_indices(1U << 31); },
      [](auto& block) {
        for (auto& member : *block.mutable_members()) std::ranges::fill(*member.mutable_parameters(), 1e300);
      }};
  for (const auto& edit : edits) {
    Ok(Delete(R"("force": true)"));
    const auto outcome = Import(Edited(file, 11, [&](log::v1::Record& record) {
      edit(*record.mutable_checkpoints()->at("surrogate").mutable_blocks(0));
    }));
    ASSERT_TRUE(outcome.ok()) << outcome.status();
    Ok(Amend(Of(List().trials(5).trial_id(), R"("values": {})"), R"("excluded": true)"));  // back to its five rows
    const v1::GetPosteriorResponse posterior = Ok(Predict());
    EXPECT_LT(std::abs(posterior.responses(0).mean(1)) + posterior.responses(0).stddev(1), 100);
    EXPECT_EQ(Run(1).size(), 1);
  }
}

TEST_F(Lifecycle, AStoreAndAnExportOfEachFormatOpenWhole) {
  int formats = 0;
  for (const auto& format : std::filesystem::directory_iterator(SONDE_FORMATS)) {
    const auto bytes = [&](const char* name) {
      return (std::ostringstream() << std::ifstream(format.path() / name).rdbuf()).str();
    };
    const v1::ListTrialsResponse expected = Json("$0", bytes("trials.json"));
    const auto check = [&] {
      v1::ListTrialsResponse listed = List();
      listed.set_version(expected.version());
      EXPECT_THAT(listed, SameAs(expected));
      EXPECT_EQ(History(expected.trials(0).trial_id()).revisions().at(2).reason(), "typo");
      EXPECT_EQ(Get().spec().budget(), 30);
      EXPECT_EQ(Suggest(R"("count": 6, "request_id": "opening")").trials().at(0).trial_id(),
                expected.trials(0).trial_id());
      EXPECT_EQ(Suggest().trials().at(0).explanation().source(), v1::Explanation::STRATEGY);
    };
    const std::string name = "format " + std::to_string(++formats);
    std::filesystem::copy_file(format.path() / "store.sqlite", folder / name);
    sessions = OpenAnother(name);
    check();
    sessions = OpenAnother(name + " imported");
    Ok(Import(bytes("session.sonde")));
    check();
  }
  EXPECT_EQ(formats, kStoreFormat);
}

}  // namespace
}  // namespace sonde::test
