#include "harness/loads.h"

#include <cmath>
#include <random>

#include "support/testing.h"

namespace sonde::test {
namespace {

double Truth(const google::protobuf::Struct& point) {
  double sum = 0;
  for (std::size_t i = 0; i < point.fields().size(); ++i) {
    sum += std::sin(3.0 * point.fields().at("x" + std::to_string(i)).number_value() + i);
  }
  return sum;
}

}  // namespace

void CreateMeasuredSession(const Client& client, const std::string& session_id, int inputs, int results) {
  v1::CreateSessionRequest create =
      Json(R"({"session_id": "$0", "spec": {"responses": [{"name": "y"}], "seed": 1}})", session_id);
  for (int i = 0; i < inputs; ++i) {
    v1::Parameter& parameter = *create.mutable_spec()->add_parameters();
    parameter.set_name("x" + std::to_string(i));
    parameter.mutable_continuous()->set_min(0);
    parameter.mutable_continuous()->set_max(1);
  }
  Ok(client.CreateSession(create));

  std::mt19937_64 bits(1);
  v1::ReportResultRequest report;
  report.set_session_id(session_id);
  for (int row = 0; row < results; ++row) {
    v1::Result& result = *report.add_results();
    for (const v1::Parameter& parameter : create.spec().parameters()) {
      (*result.mutable_point()->mutable_fields())[parameter.name()].set_number_value(
          std::uniform_real_distribution()(bits));
    }
    (*result.mutable_values())["y"] = Truth(result.point());
  }
  if (results > 0) Ok(client.ReportResult(report));
}

v1::SuggestNextRequest Suggest(const std::string& session_id, int count) {
  return Json(R"({"session_id": "$0", "count": $1})", session_id, count);
}

v1::ReportResultRequest Measure(const std::string& session_id, const v1::Trial& trial) {
  return Json(R"({"session_id": "$0", "results": [{"trial_id": "$1", "values": {"y": $2}}]})", session_id,
              trial.trial_id(), Truth(trial.point()));
}

v1::SuggestNextRequest CreateHeavySession(const Client& client) {
  CreateMeasuredSession(client, "heavy", 20, 1500);
  return Suggest("heavy", 1536);
}

}  // namespace sonde::test
