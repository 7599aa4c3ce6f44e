// Which sessions exist.
#pragma once

#include "session/cache.h"

namespace sonde {

// A log that is not stored yet.
struct NewLog {
  Ledger ledger;
  std::vector<Entry> entries;
};

absl::Status CheckSessionId(const std::string& id);

// Thread-safe. Get and List read no log, unless a lease has run out.
class Catalog {
 public:
  Catalog(Store& store, JournalCache& cache) : store_(store), cache_(cache) {}

  absl::StatusOr<v1::Session> Create(const v1::CreateSessionRequest& request, const Call& call);
  absl::StatusOr<v1::Session> Get(const std::string& id, const Work& work);
  absl::StatusOr<v1::ListSessionsResponse> List(const v1::ListSessionsRequest& request, const Work& work);
  absl::Status Delete(const v1::DeleteSessionRequest& request, const Work& work);

  // Ends `log` with `record`, which is this request's, and stores it as a new session. ABORTED if the id is taken.
  absl::StatusOr<v1::Session> Found(Journal& journal, NewLog log, stored::Record record,
                                    std::shared_ptr<const Definition> definition, const RequestKey& key,
                                    const Call& call);

 private:
  absl::StatusOr<v1::Session> Load(Journal& journal, const v1::SessionSpec& spec, const RequestKey& key,
                                   const Work& work);
  absl::StatusOr<v1::Session> SessionOf(const Listing& listing, const Work& work);

  Store& store_;
  JournalCache& cache_;
};

}  // namespace sonde
