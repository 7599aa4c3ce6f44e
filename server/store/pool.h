// A bounded set of connections that are opened on demand.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "store/database.h"

namespace sonde {

// Thread-safe.
class ConnectionPool {
 public:
  using Opener = std::function<absl::StatusOr<std::unique_ptr<SqlConnection>>()>;

  ConnectionPool(int size, Opener open) : free_(size), open_(std::move(open)) {}

  // Waits for a connection and lends it to `use`. If that finds the store unavailable, as after a restart of the
  // database, all idle connections are presumed dead too.
  absl::Status With(Database::Transaction use) {
    std::unique_ptr<SqlConnection> connection = Take();
    bool sound = false;
    const absl::Cleanup give_back = [&] { GiveBack(sound ? std::move(connection) : nullptr); };
    if (!connection) {
      SONDE_ASSIGN_OR_RETURN(connection, open_());
    }
    absl::Status status = use(*connection);
    sound = !absl::IsUnavailable(status);
    return status;
  }

  absl::StatusOr<SqlRows> Run(const std::string& sql, SqlArguments arguments) {
    SqlRows rows;
    SONDE_RETURN_IF_ERROR(With([&](SqlConnection& connection) -> absl::Status {
      SONDE_ASSIGN_OR_RETURN(rows, connection.Run(sql, arguments));
      return absl::OkStatus();
    }));
    return rows;
  }

 private:
  // Null if the caller should open one.
  std::unique_ptr<SqlConnection> Take() {
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [this] { return free_ > 0; });
    --free_;
    if (idle_.empty()) return nullptr;
    std::unique_ptr<SqlConnection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  void GiveBack(std::unique_ptr<SqlConnection> connection) {
    const std::lock_guard lock(mutex_);
    if (connection) {
      idle_.push_back(std::move(connection));
    } else {
      idle_.clear();
    }
    ++free_;
    freed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable freed_;
  int free_;
  std::vector<std::unique_ptr<SqlConnection>> idle_;
  Opener open_;
};

}  // namespace sonde
