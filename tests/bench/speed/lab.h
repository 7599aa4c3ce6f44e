// A simulated experiment, run as a session of a real server.
#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "sonde/client.h"

namespace sonde::bench {

using Point = std::vector<double>;

struct Problem {
  // A smooth function of `dimension` inputs in the unit cube, x0, x1, ..., with responses y0, y1, ...
  explicit Problem(int dimension, int responses = 1);

  // The same, with fields that are given in JSON merged into its spec.
  Problem With(const std::string& fields) const;

  v1::SessionSpec spec;
  std::function<double(const Point& x, int response)> truth;
  double noise = 0.02;
};

class Lab {
 public:
  Lab(Client client, Problem problem, const std::string& id = "");

  const std::string& id() const { return id_; }
  const Problem& problem() const { return problem_; }

  // A request that names this session, with further fields in JSON.
  template <typename Request>
  Request Ask(const std::string& fields = "") const {
    Request request;
    Merge(fields, request);
    request.set_session_id(id_);
    return request;
  }

  // Random points and their results. Making them is no part of any timing.
  v1::Table Points(int count);
  v1::ReportResultRequest Results(int count);

  v1::Result Measure(const v1::Trial& trial);
  void Import(int count);
  v1::SuggestNextResponse Suggest(int count = 1);
  // Reports the latest suggestions and asks for the next one.
  v1::Trial Step();
  // The root-mean-square error of the first response's posterior mean, at fixed test points.
  double Error() const;

  static void Merge(const std::string& fields, google::protobuf::Message& message);

 private:
  void Measure(const Point& x, v1::Result& result);

  Client client_;
  Problem problem_;
  std::string id_;
  std::mt19937_64 engine_{1};
  v1::SuggestNextResponse pending_;
};

// `count` uniform points, as a table.
v1::Table RandomTable(int count, int dimension, std::mt19937_64& engine);

}  // namespace sonde::bench
