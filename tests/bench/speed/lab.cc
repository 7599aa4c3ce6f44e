#include "bench/speed/lab.h"

#include <fmt/core.h>

#include <cmath>

#include "support/specs.h"
#include "support/testing.h"

namespace sonde::bench {
namespace {

using test::Ok;

// Waves whose strength falls from input to input, with interactions between neighbours and a narrow ridge.
double Waves(const Point& x, int response) {
  double y = std::exp(-60 * std::pow(x.front() - x.back() * x.back() - 0.2, 2));
  for (std::size_t j = 0; j < x.size(); ++j) {
    y += std::sin(5 * x[j] + 2 * x[(j + 1) % x.size()] + j + 0.3 * response) / (1 + j * j / 2.0);
  }
  return y;
}

Point PointAt(const v1::Table& table, int row) {
  Point x;
  for (const v1::Column& column : table.columns()) x.push_back(column.numbers(row));
  return x;
}

}  // namespace

Problem::Problem(int dimension, int responses)
    : spec(test::Alike(dimension, R"("continuous": {"min": 0, "max": 1})")), truth(Waves) {
  for (int r = 0; r < responses; ++r) spec.add_responses()->set_name(fmt::format("y{}", r));
  spec.set_seed(1);
}

Problem Problem::With(const std::string& fields) const {
  Problem changed = *this;
  Lab::Merge(fields, changed.spec);
  return changed;
}

v1::Table RandomTable(int count, int dimension, std::mt19937_64& engine) {
  v1::Table table;
  for (int j = 0; j < dimension; ++j) {
    v1::Column& column = *table.add_columns();
    column.set_name(fmt::format("x{}", j));
    for (int i = 0; i < count; ++i) column.add_numbers(std::uniform_real_distribution()(engine));
  }
  return table;
}

Lab::Lab(Client client, Problem problem, const std::string& id)
    : client_(std::move(client)), problem_(std::move(problem)) {
  v1::CreateSessionRequest request;
  request.set_session_id(id);
  *request.mutable_spec() = problem_.spec;
  id_ = Ok(client_.CreateSession(request)).session_id();
}

void Lab::Merge(const std::string& fields, google::protobuf::Message& message) {
  if (fields.empty()) return;
  const std::unique_ptr<google::protobuf::Message> parsed(message.New());
  const auto status = google::protobuf::util::JsonStringToMessage("{" + fields + "}", parsed.get());
  if (!status.ok()) throw std::invalid_argument(status.ToString());
  message.MergeFrom(*parsed);
}

v1::Table Lab::Points(int count) { return RandomTable(count, problem_.spec.parameters_size(), engine_); }

void Lab::Measure(const Point& x, v1::Result& result) {
  for (int r = 0; r < problem_.spec.responses_size(); ++r) {
    (*result.mutable_values())[problem_.spec.responses(r).name()] =
        problem_.truth(x, r) + problem_.noise * std::normal_distribution()(engine_);
  }
}

v1::Result Lab::Measure(const v1::Trial& trial) {
  Point x;
  for (const v1::Parameter& parameter : problem_.spec.parameters()) {
    x.push_back(trial.point().fields().at(parameter.name()).number_value());
  }
  v1::Result result;
  result.set_trial_id(trial.trial_id());
  Measure(x, result);
  return result;
}

v1::ReportResultRequest Lab::Results(int count) {
  auto request = Ask<v1::ReportResultRequest>();
  const v1::Table points = Points(count);
  for (int i = 0; i < count; ++i) {
    v1::Result& result = *request.add_results();
    for (const v1::Column& column : points.columns()) {
      (*result.mutable_point()->mutable_fields())[column.name()].set_number_value(column.numbers(i));
    }
    Measure(PointAt(points, i), result);
  }
  return request;
}

void Lab::Import(int count) { Ok(client_.ReportResult(Results(count))); }

v1::SuggestNextResponse Lab::Suggest(int count) {
  auto request = Ask<v1::SuggestNextRequest>();
  request.set_count(count);
  pending_ = Ok(client_.SuggestNext(request));
  if (pending_.trials_size() < count) throw std::runtime_error(pending_.shortfall_message());
  return pending_;
}

v1::Trial Lab::Step() {
  auto request = Ask<v1::ReportResultRequest>();
  for (const v1::Trial& trial : pending_.trials()) *request.add_results() = Measure(trial);
  if (request.results_size() > 0) Ok(client_.ReportResult(request));
  return Suggest().trials(0);
}

double Lab::Error() const {
  constexpr int kTestPoints = 2000;
  std::mt19937_64 engine(2);
  auto request = Ask<v1::GetPosteriorRequest>(R"("responses": ["y0"])");
  *request.mutable_points() = RandomTable(kTestPoints, problem_.spec.parameters_size(), engine);
  const v1::GetPosteriorResponse posterior = Ok(client_.GetPosterior(request));
  double squares = 0;
  for (int i = 0; i < kTestPoints; ++i) {
    squares += std::pow(posterior.responses(0).mean(i) - problem_.truth(PointAt(request.points(), i), 0), 2);
  }
  return std::sqrt(squares / kTestPoints);
}

}  // namespace sonde::bench
