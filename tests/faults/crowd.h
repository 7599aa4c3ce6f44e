// Clients that work through campaigns, retry whatever fails, and remember every write that was acknowledged.
#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "session/sessions.h"
#include "sonde/client.h"

namespace sonde::test {

// `quick`, or `thorough` if SONDE_FAULTS is "long".
int Rounds(int quick, int thorough);

// A way to reach the service. It does not retry.
struct Door {
  explicit Door(const std::string& address);
  explicit Door(Sessions& sessions);

  std::function<absl::StatusOr<v1::Session>(const v1::CreateSessionRequest&)> create;
  std::function<absl::StatusOr<v1::SuggestNextResponse>(const v1::SuggestNextRequest&)> suggest;
  std::function<absl::StatusOr<v1::ReportResultResponse>(const v1::ReportResultRequest&)> report;
  std::function<absl::StatusOr<v1::ListTrialsResponse>(const v1::ListTrialsRequest&)> list;
};

// All clients share one small session until its budget is spent, and then the next.
class Crowd {
 public:
  explicit Crowd(int clients);
  ~Crowd();

  // Each client works on its own thread until a call of its fails.
  void StartUntilFailure(const Door& door);
  // Each client works until Stop, and takes a call that failed to the next door.
  void StartRetrying(const std::vector<Door>& doors);
  // Waits for so many more acknowledgements.
  void Await(int writes);
  // Both wait for the threads. Join returns what ended them.
  std::vector<absl::Status> Join();
  void Stop();

  // Lets each client finish what it began, and returns what is lost, doubled, half applied, given to two clients or
  // over budget.
  std::vector<std::string> Audit(const Door& door);

  int acknowledged() const { return acknowledged_; }
  int retried() const { return retried_; }

 private:
  class Worker;
  absl::Status Step(Worker& worker, const Door& door);

  std::vector<Worker> workers_;
  std::atomic<int> acknowledged_ = 0;
  std::atomic<int> retried_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace sonde::test
