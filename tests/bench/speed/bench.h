// Times work against a real server, and prints each outcome as a row of a Markdown table.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/processes.h"

namespace sonde::bench {

struct Timing {
  std::vector<double> seconds;  // of each run, ascending
  double server_cpu = 0;        // the mean of a run, over all the server's threads

  double Quantile(double probability) const;
  double median() const { return Quantile(0.5); }
};

std::string Duration(double seconds);

class Bench {
 public:
  explicit Bench(const std::vector<std::string>& flags = {}) : server(flags) {}

  const Client& client() const { return server.client(); }

  // Runs `work` that many times, and starts each run at least `period` seconds after the one before.
  Timing Time(int runs, const std::function<void()>& work, double period = 0) const;
  // Peak memory is the server's since it started.
  void Print(const std::string& name, const Timing& timing, const std::string& note = "") const;
  Timing Row(const std::string& name, int runs, const std::function<void()>& work, const std::string& note = "") const;

  static void PrintHeading(const std::string& group);

  test::ServerProcess server;
};

// One group for each promise of speed.
void SizeGroup();
void TailGroup();
void WidthGroup();
void CrowdsGroup();
void ScoresGroup();
void BheemGroup();

// These cover every call and interface, on a session of this many results and a table of this many points.
void Features(int results, int points);
void Interfaces(int results, int points);
void SpacesGroup();

}  // namespace sonde::bench
