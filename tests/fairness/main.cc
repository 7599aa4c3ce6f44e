// Times a light session's calls, alone and then beside clients that keep a heavy session busy.

#include <algorithm>
#include <cstdio>
#include <list>
#include <thread>

#include "harness/http.h"
#include "harness/loads.h"
#include "support/testing.h"

namespace sonde::test {
namespace {

constexpr int kCampaigns = 10;
constexpr int kSteps = 30;

template <typename Call>
auto Timed(std::vector<double>& times, Call call) {
  const auto start = std::chrono::steady_clock::now();
  auto reply = Ok(call());
  times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  return reply;
}

void PrintPercentiles(const char* method, int heavy_clients, std::vector<double> times) {
  std::sort(times.begin(), times.end());
  std::printf("%-14s %13d %9.1f %9.1f\n", method, heavy_clients, times[times.size() / 2],
              times[times.size() * 99 / 100]);
}

void Run(int heavy_clients) {
  std::list<std::jthread> load;  // ends once the server has
  const ServerProcess server;
  const Client& client = server.client();
  const Client impatient = Ok(Client::Connect(server.address(), {.retry_for = {}}));
  const v1::SuggestNextRequest heavy = CreateHeavySession(client);
  for (int i = 0; i < heavy_clients; ++i) {
    load.emplace_back([impatient, heavy] {
      while (impatient.SuggestNext(heavy).ok()) continue;
    });
  }
  Eventually([&] { return Metric(server, "sonde_calls_in_progress") == heavy_clients; });

  std::vector<double> suggest;
  std::vector<double> report;
  for (int campaign = 0; campaign < kCampaigns; ++campaign) {
    const std::string id = "light-" + std::to_string(campaign);
    CreateMeasuredSession(client, id, 3, 10);
    for (int step = 0; step < kSteps; ++step) {
      const auto next = Timed(suggest, [&] { return client.SuggestNext(Suggest(id)); });
      Timed(report, [&] { return client.ReportResult(Measure(id, next.trials(0))); });
    }
  }
  PrintPercentiles("SuggestNext", heavy_clients, suggest);
  PrintPercentiles("ReportResult", heavy_clients, report);
}

}  // namespace
}  // namespace sonde::test

int main() {
  std::printf("light session  heavy clients    p50 ms    p99 ms\n");
  for (const int heavy_clients : {0, 1, 64}) sonde::test::Run(heavy_clients);
}
