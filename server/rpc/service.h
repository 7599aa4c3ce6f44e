// The one path that every call takes, whatever its transport: access, admission, decoding, the handler, log, metrics.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/work.h"
#include "rpc/access.h"
#include "rpc/admission.h"
#include "rpc/metrics.h"

namespace google::protobuf {
class Message;
class MethodDescriptor;
class ServiceDescriptor;
}  // namespace google::protobuf

namespace sonde {

class Sessions;

// Thread-safe.
class Service {
 public:
  using Method = google::protobuf::MethodDescriptor;
  using Outcome = absl::StatusOr<std::unique_ptr<google::protobuf::Message>>;
  // Gives the request in protobuf's binary form. It runs only once the call is let in, and reserves what it buffers.
  using Reader = absl::FunctionRef<absl::StatusOr<std::string_view>(Admission::Ticket&)>;

  static const google::protobuf::ServiceDescriptor& descriptor();

  Service(Sessions& sessions, ThreadPool& pool, Access access, const AdmissionOptions& admission);

  // Returns the reply, which fits the limit on a message's size.
  Outcome Handle(const Method& method, const Caller& caller, Reader read);

  // Takes the outcome of a check of the store, and returns ready().
  bool NoteStore(const absl::Status& status);
  // True while the store passed its last check and the server is not stopping.
  bool ready() const { return store_answers_ && !draining_; }

  // Refuses new calls, gives the others `patience` to end, and then stops their work.
  void Drain(std::chrono::milliseconds patience);

  std::shared_ptr<const Access> access() const;
  // Calls in progress are not checked again.
  void SetAccess(Access access);
  std::string MetricsText() const;

 private:
  struct Record;
  Outcome Run(const Method& method, const Caller& caller, Reader read, Record& record);

  Sessions& sessions_;
  ThreadPool& pool_;
  mutable std::mutex access_mutex_;
  std::shared_ptr<const Access> access_;
  Admission admission_;
  Metrics metrics_;
  std::atomic<bool> store_answers_ = true;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> out_of_patience_ = false;
};

}  // namespace sonde
