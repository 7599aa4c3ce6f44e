// How the service bears many results, wide requests and many clients. A step is a report and the next suggestion.
#include <fmt/core.h>

#include <atomic>
#include <future>

#include "bench/speed/bench.h"
#include "bench/speed/lab.h"
#include "support/testing.h"

namespace sonde::bench {
namespace {

using test::Ok;

// Times the first suggestion after an import, and then steps. Returns both medians.
std::pair<double, double> FirstAndSteps(const std::string& name, const Problem& problem, int results,
                                        const std::string& note) {
  const Bench bench;
  Lab lab(bench.client(), problem);
  lab.Import(results);
  const Timing first = bench.Row(name + ": first suggestion", 1, [&] { lab.Suggest(); });
  return {first.median(), bench
                              .Row(
                                  name + ": step", 7, [&] { lab.Step(); }, note)
                              .median()};
}

void StoredSessions() {
  constexpr int kSessions = 10'000;
  Bench bench({"--cache_mib=64"});
  std::vector<Lab> labs;
  bench.Row("Create a session with 12 results", kSessions,
            [&] { labs.emplace_back(bench.client(), Problem(2)).Import(12); });
  bench.Row(
      "Kill and start with 10,000 stored sessions", 1,
      [&] {
        bench.server.Kill();
        bench.server.Start();
      },
      "bar: 1 s");
  Ok(bench.client().ListSessions({}));
  auto next = labs.begin();
  bench.Row(
      "Load one and suggest", 2'000, [&] { (next++)->Suggest(); }, "with --cache_mib=64");
}

// Steps a second, when the clients share the work equally.
double Throughput(int clients, const std::vector<std::string>& flags, double baseline = 0) {
  constexpr int kSessions = 64;
  constexpr int kSteps = 10;
  const Bench bench(flags);
  std::vector<Lab> labs;
  for (int s = 0; s < kSessions; ++s) {
    labs.emplace_back(Ok(Client::Connect(bench.server.address())), Problem(3)).Import(30);
    labs.back().Suggest();
  }
  const auto client = [&](int first) {
    for (int s = first; s < kSessions; s += clients) {
      for (int step = 0; step < kSteps; ++step) labs[s].Step();
    }
  };
  const Timing timing = bench.Time(1, [&] {
    std::vector<std::future<void>> running;
    running.reserve(clients);
    for (int c = 0; c < clients; ++c) running.push_back(std::async(std::launch::async, client, c));
    for (std::future<void>& one : running) one.get();
  });
  const double rate = kSessions * kSteps / timing.median();
  bench.Print(fmt::format("640 steps at n = 30, {}", clients == 1 ? "one client, one thread" : "64 clients"), timing,
              fmt::format("{:.0f} a second{}", rate,
                          baseline > 0 ? fmt::format(", {:.2f} times one thread's; bar: 1.6", rate / baseline) : ""));
  return rate;
}

void LightBesideHeavy() {
  const Bench bench;
  Lab light(bench.client(), Problem(3));
  light.Import(20);
  light.Suggest();
  std::atomic<bool> done = false;
  std::future<void> heavy = std::async(std::launch::async, [&] {
    while (!done) {
      Lab lab(bench.client(), Problem(7));
      lab.Import(1'500);
      lab.Suggest(96);
    }
  });
  const std::shared_ptr<void> stop(nullptr, [&](void*) { done = true; });
  const Timing timing = bench.Time(
      100, [&] { light.Step(); }, 0.03);
  done = true;
  heavy.get();
  bench.Print("Light step beside first fits and batches at n = 1,500", timing,
              fmt::format("99th percentile {}; bar: 100 ms", Duration(timing.Quantile(0.99))));
}

}  // namespace

void SizeGroup() {
  const Bench bench;
  Lab lab(bench.client(), Problem(4));
  constexpr int kSteps = 9;
  int results = 0;
  double at_ten_thousand = 0;
  for (const int size : {500, 1'000, 1'500, 2'000, 3'000, 5'000, 10'000, 30'000, 100'000}) {
    const v1::ReportResultRequest more = lab.Results(size - results);
    results = size + kSteps;
    bench.Row(fmt::format("Import up to n = {}, and suggest", size), 1, [&] {
      Ok(bench.client().ReportResult(more));
      lab.Suggest();
    });
    const Timing step = bench.Time(kSteps, [&] { lab.Step(); });
    std::string note = fmt::format("error {:.3g}", lab.Error());
    if (size == 10'000) at_ten_thousand = step.median();
    if (size == 100'000) {
      note += fmt::format("; {:.2f} times the step at 10,000; bars: 12 times, 250 ms, 2 GB",
                          step.median() / at_ten_thousand);
    }
    bench.Print(fmt::format("Step at n = {}, d = 4", size), step, note);
  }
}

void TailGroup() {
  // Each run is long enough to cross a retune. The first step is left out, since it follows a bulk import.
  for (const auto& [results, steps] : {std::pair(1'000, 300), std::pair(3'000, 400)}) {
    const Bench bench;
    Lab lab(bench.client(), Problem(7));
    lab.Import(results);
    lab.Suggest();
    const Timing timing = bench.Time(
        steps, [&] { lab.Step(); }, 0.1);
    bench.Print(fmt::format("Steps from n = {}, d = 7, ten a second", results), timing, "bar: 250 ms for the slowest");
  }
}

void WidthGroup() {
  {
    const Bench bench;
    Lab lab(bench.client(), Problem(7));
    lab.Import(500);
    bench.Row("Batch of 96 at n = 500, with the first fit", 1, [&] { lab.Suggest(96); });
    lab.Step();
    bench.Row(
        "Batch of 96 at n = 596", 1, [&] { lab.Suggest(96); }, "bar: 1 s");
    bench.Row("Batch of 1,536", 1, [&] { lab.Suggest(1'536); });
  }
  Problem pooled(7);
  std::mt19937_64 engine(3);
  *pooled.spec.mutable_pool() = RandomTable(1'000'000, 7, engine);
  FirstAndSteps("Pool of 1,000,000 rows, n = 500", pooled, 500, "bar: 1 s");
  FirstAndSteps("100 parameters, n = 500", Problem(100), 500, "bar: 1 s");
  const auto one = FirstAndSteps("One response, n = 200", Problem(7), 200, "");
  const Bench bench;
  Lab lab(bench.client(), Problem(7, 1'000));
  lab.Import(200);
  const auto compare = [&](const std::string& name, const Timing& timing, double baseline) {
    bench.Print("1,000 responses, n = 200: " + name, timing,
                fmt::format("{:.2f} times one; bar: 10", timing.median() / baseline));
  };
  compare("first suggestion", bench.Time(1, [&] { lab.Suggest(); }), one.first);
  compare("step", bench.Time(7, [&] { lab.Step(); }), one.second);
}

void CrowdsGroup() {
  StoredSessions();
  Throughput(64, {}, Throughput(1, {"--threads=1"}));
  LightBesideHeavy();
}

}  // namespace sonde::bench
