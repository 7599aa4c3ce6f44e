// Prometheus metrics.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace sonde {

// Thread-safe.
class Metrics {
 public:
  struct Gauge {
    const char* name;
    const char* help;
    double value;
  };

  Metrics();
  ~Metrics();

  void CountCall(const std::string& method, absl::StatusCode code, double seconds);

  // The calls counted so far, and `gauges`, in Prometheus's text format.
  std::string Text(const std::vector<Gauge>& gauges) const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace sonde
