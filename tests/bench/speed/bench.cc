#include "bench/speed/bench.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <fstream>
#include <thread>

namespace sonde::bench {
namespace {

double CpuSeconds(int pid) {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw std::runtime_error("the server has gone");
  }
  return time.tv_sec + time.tv_nsec / 1e9;
}

double PeakMebibytes(int pid) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes / 1024;
}

}  // namespace

double Timing::Quantile(double probability) const {
  return seconds[std::max<std::size_t>(1, std::ceil(probability * seconds.size())) - 1];
}

std::string Duration(double seconds) {
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", 1000 * seconds) : fmt::format("{:.3g} s", seconds);
}

Timing Bench::Time(int runs, const std::function<void()>& work, double period) const {
  using Clock = std::chrono::steady_clock;
  Timing timing;
  const int pid = server.pid();
  const double cpu = CpuSeconds(pid);
  for (int run = 0; run < runs; ++run) {
    const Clock::time_point start = Clock::now();
    work();
    timing.seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    std::this_thread::sleep_until(start + std::chrono::duration<double>(period));
  }
  timing.server_cpu = (CpuSeconds(server.pid()) - (server.pid() == pid ? cpu : 0)) / runs;
  std::ranges::sort(timing.seconds);
  return timing;
}

void Bench::PrintHeading(const std::string& group) {
  fmt::print("\n## {}\n\n| Case | Runs | Median | Slowest | Server CPU a run | Server peak MiB | Note |\n", group);
  fmt::print("|---|--:|--:|--:|--:|--:|---|\n");
}

void Bench::Print(const std::string& name, const Timing& timing, const std::string& note) const {
  fmt::print("| {} | {} | {} | {} | {} | {:.0f} | {} |\n", name, timing.seconds.size(), Duration(timing.median()),
             Duration(timing.seconds.back()), timing.server_cpu > 0 ? Duration(timing.server_cpu) : "",
             PeakMebibytes(server.pid()), note);
  std::fflush(stdout);
}

Timing Bench::Row(const std::string& name, int runs, const std::function<void()>& work, const std::string& note) const {
  Timing timing = Time(runs, work);
  Print(name, timing, note);
  return timing;
}

}  // namespace sonde::bench
