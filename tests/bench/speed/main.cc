// sonde-bench [GROUP...] times real servers, and prints Markdown. Without a group, it runs all but `smoke`.
#include <fmt/core.h>

#include <algorithm>
#include <exception>

#include "bench/speed/bench.h"

namespace sonde::bench {
namespace {

struct Group {
  std::string name;
  std::string summary;
  std::function<void()> run;
};

void SmallAndLarge(void (*run)(int results, int points)) {
  run(50, 100);
  run(5'000, 100'000);
}

void Smoke() {
  Features(12, 3);
  Interfaces(12, 3);
}

int Main(std::vector<std::string> names) {
  const std::vector<Group> groups = {
      {"size", "steps and errors from 500 to 100,000 results", SizeGroup},
      {"tail", "the slowest step at ten results a second", TailGroup},
      {"width", "large batches and pools, many parameters and responses", WidthGroup},
      {"crowds", "many sessions and clients, and a light session beside a heavy one", CrowdsGroup},
      {"scores", "a step with each score, surrogate, source of candidates and trade-off", ScoresGroup},
      {"bheem", "a whole campaign on Hartmann 3-D", BheemGroup},
      {"spaces", "a step in each kind of design space", SpacesGroup},
      {"features", "every call, through gRPC", [] { SmallAndLarge(Features); }},
      {"interfaces", "the same work through gRPC, the command line, HTTP and Python",
       [] { SmallAndLarge(Interfaces); }},
      {"smoke", "features and interfaces at a tiny size, to show that the benchmark works", Smoke}};
  if (names.empty())
    std::transform(groups.begin(), groups.end() - 1, std::back_inserter(names), std::mem_fn(&Group::name));
  const auto find = [&](const std::string& name) { return std::ranges::find(groups, name, &Group::name); };
  if (std::ranges::any_of(names, [&](const std::string& name) { return find(name) == groups.end(); })) {
    fmt::print(stderr, "Usage: sonde-bench [GROUP...]\n\n");
    for (const Group& group : groups) fmt::print(stderr, "  {:<11} {}\n", group.name, group.summary);
    return 2;
  }
  int exit_code = 0;
  for (const std::string& name : names) {
    Bench::PrintHeading(name);
    try {
      find(name)->run();
    } catch (const std::exception& error) {
      fmt::print(stderr, "{} failed: {}\n", name, error.what());
      exit_code = 1;
    }
  }
  return exit_code;
}

}  // namespace
}  // namespace sonde::bench

int main(int argc, char** argv) { return sonde::bench::Main({argv + 1, argv + argc}); }
