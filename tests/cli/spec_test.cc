#include "cli/shell.h"

namespace sonde::test {
namespace {

class Spec : public Shell {
 protected:
  v1::Session Create(const std::string& text) const {
    Write("s.yaml", text);
    return Reply<v1::Session>("create s.yaml");
  }
};

TEST_F(Spec, TheFieldDecidesWhatAScalarIs) {
  const v1::SessionSpec spec = Create(R"(
parameters:
  - {name: NO, categorical: {labels: [NO, 1e3, 007, 1.10, true, "null", 12:30]}}
  - {name: mbar, continuous: {min: 1e-6, max: 1, log: yes}}
  - {name: n, integer: {min: 010, max: 1e3}}
responses: [{name: y, goal: maximize}, on]
strategy: bheem
seed: 18446744073709551615
)")
                                   .spec();
  EXPECT_EQ(spec.parameters(0).name(), "NO");
  EXPECT_THAT(spec.parameters(0).categorical().labels(),
              ElementsAre("NO", "1e3", "007", "1.10", "true", "null", "12:30"));
  EXPECT_EQ(spec.parameters(1).continuous().min(), 1e-6);
  EXPECT_TRUE(spec.parameters(1).continuous().log());
  EXPECT_EQ(spec.parameters(2).integer().min(), 10);
  EXPECT_EQ(spec.parameters(2).integer().max(), 1000);
  EXPECT_TRUE(spec.responses(0).goal().has_maximize());
  EXPECT_EQ(spec.responses(1).name(), "on");
  EXPECT_TRUE(spec.strategy().has_bheem());
  EXPECT_EQ(spec.seed(), UINT64_MAX);
}

TEST_F(Spec, ReadsARequestAsWindowsSavesIt) {
  const v1::Session session = Create(
      "\xEF\xBB\xBF{\r\n\t\"session_id\": \"a\",\r\n\t\"spec\": {\"parameters\": [{\"name\": "
      "\"\\u00b5\\ud835\\udc65\", "
      "\"continuous\": {\"min\": 0, \"max\": 1}}],\r\n\t\"responses\": [{\"name\": \"y\", \"targetError\": "
      "0.5}]}}\r\n");
  EXPECT_EQ(session.session_id(), "a");
  EXPECT_EQ(session.spec().parameters(0).name(), "µ𝑥");
  EXPECT_EQ(session.spec().responses(0).target_error(), 0.5);
}

TEST_F(Spec, ErrorsNameTheLineAndTheField) {
  const std::pair<std::string, std::string> cases[] = {
      {"continuous: {min: 0, maks: 1}",
       "s.yaml:4: parameters[0].continuous has no field \"maks\"; its fields are: min"},
      {"continuous: {min: 0, max: 1 K}", "s.yaml:4: parameters[0].continuous.max is \"1 K\", but must be a number"},
      {"continuous: {min: 0, min: 1}", "s.yaml:4: parameters[0].continuous has min twice"},
      {"continuous: {min: 0, max: nan}", "must be a number"},
      {"integer: {min: 0, max: 2.5}", "must be a whole number"},
      {"categorical: {labels: [a, null]}", "put it in quotes"},
      {"integer: {min: 0, max: 2}\n    discrete: {values: [1]}",
       "s.yaml:5: parameters[0] has both integer and discrete"},
      {"continuous: {min: 0, max: 1", "not valid YAML"},
      {"continuous: {min: 2, max: 1}", "s.yaml:4: parameters[0].continuous"}};
  for (const auto& [kind, message] : cases) {
    Write("s.yaml", "responses: [y]\nparameters:\n  - name: x\n    " + kind + "\n");
    EXPECT_THAT(Refusal("create s.yaml"), HasSubstr(message));
  }
  EXPECT_THAT(Refusal("create absent.yaml"), HasSubstr("absent.yaml"));
  EXPECT_TRUE(Reply<v1::ListSessionsResponse>("list").sessions().empty());
}

TEST_F(Spec, NamesCsvFilesBesideIt) {
  std::filesystem::create_directory(folder_ / "specs");
  Write("specs/pool.csv", "x;note\n0,25;a\n0,5;b\n");
  Write("specs/heads.csv", "day,head\n1,4.5\n2,3.5\n");
  Write("specs/well.yaml", R"(
parameters: [{name: x, continuous: {min: 0, max: 1}}]
responses:
  - {name: head, axis: {name: day, values: [1, 2]}, observed: {file: heads.csv, stddev: 0.1}}
pool: pool.csv
)");
  const auto session = Reply<v1::Session>("create specs/well.yaml");
  EXPECT_EQ(session.pool_size(), 2);
  EXPECT_THAT(session.spec().responses(0).observed().series().values(), ElementsAre(4.5, 3.5));
  EXPECT_THAT(session.spec().responses(0).observed().stddevs(), ElementsAre(0.1, 0.1));
}

TEST_F(Spec, CreatingAgainLoadsUnlessItChanged) {
  const std::string spec = "parameters: [{name: x, continuous: {min: 0, max: 1}}]\nresponses: [y]\n";
  EXPECT_TRUE(Create(spec).created());
  EXPECT_FALSE(Create(spec).created());
  Write("s.yaml", spec + "budget: 5");
  EXPECT_THAT(Refusal("create s.yaml"), HasSubstr("sonde update s s.yaml"));
  EXPECT_EQ(Reply<v1::Session>("update s s.yaml").spec().budget(), 5);
  EXPECT_FALSE(Reply<v1::Session>("update s --clear budget").spec().has_budget());
}

}  // namespace
}  // namespace sonde::test
