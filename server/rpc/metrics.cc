#include "rpc/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace sonde {

struct Metrics::Families {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& calls =
      prometheus::BuildCounter().Name("sonde_calls_total").Help("Calls that have ended.").Register(registry);
  prometheus::Family<prometheus::Histogram>& seconds =
      prometheus::BuildHistogram().Name("sonde_call_seconds").Help("Time a call, with its wait.").Register(registry);
  const prometheus::Histogram::BucketBoundaries buckets = {0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100};
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::CountCall(const std::string& method, absl::StatusCode code, double seconds) {
  families_->calls.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}}).Increment();
  families_->seconds.Add({{"method", method}}, families_->buckets).Observe(seconds);
}

std::string Metrics::Text(const std::vector<Gauge>& gauges) const {
  std::vector<prometheus::MetricFamily> all = families_->registry.Collect();
  for (const auto& [name, help, value] : gauges) {
    all.push_back({name, help, prometheus::MetricType::Gauge, {{.gauge = {value}}}});
  }
  return prometheus::TextSerializer().Serialize(all);
}

}  // namespace sonde
