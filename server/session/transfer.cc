#include "session/transfer.h"

#include <fmt/core.h>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "session/audit.h"
#include "store/schema.h"

namespace sonde {
namespace {

constexpr char kExportMagic[] = "sonde session";

// What is left to export.
struct Bookmark {
  std::int64_t log = 0;
  std::int64_t first = 0;
  std::int64_t last = 0;
};

absl::StatusOr<Bookmark> ParseBookmark(const std::string& token, const Head& head) {
  const std::vector<absl::string_view> parts = absl::StrSplit(token, absl::MaxSplits('.', 2));
  Bookmark mark;
  if (parts.size() == 3 && absl::SimpleAtoi(parts[0], &mark.log) && absl::SimpleAtoi(parts[1], &mark.first) &&
      absl::SimpleAtoi(parts[2], &mark.last) && mark.log == head.log && mark.first > 1 && mark.first <= mark.last &&
      mark.last <= head.version) {
    return mark;
  }
  return InvalidField("page_token", Quote(token) + " is not from an export of this session; start again");
}

absl::Status BadExport(const std::string& problem) {
  Violations violations;
  violations.Add("data", problem);
  return violations.ToStatus("INVALID_EXPORT");
}

absl::StatusOr<stored::ExportFile> ParseExport(const std::string& data) {
  stored::ExportFile file;
  file.set_magic(kExportMagic);
  if (!data.starts_with(file.SerializeAsString())) return BadExport("is not a sonde session's export");
  if (!file.ParseFromString(data)) return BadExport("is damaged or cut short");
  if (file.format() < 1 || file.format() > kStoreFormat) {
    return BadExport(
        fmt::format("has format {}, and this build reads formats 1 to {}; upgrade sonde", file.format(), kStoreFormat));
  }
  if (file.entries().empty() || std::cmp_not_equal(file.entries_size(), file.version())) {
    return BadExport(
        fmt::format("is cut short or out of order, with {} records of {}", file.entries_size(), file.version()));
  }
  return file;
}

// Adds one entry of a file to `log`, if it is a record that this service could have written next.
absl::Status Admit(stored::ExportFile::Entry& entry, absl::flat_hash_set<std::string>& request_ids, NewLog& log) {
  stored::Record record;
  if (Checksum(entry.record()) != entry.checksum() || !record.ParseFromString(entry.record())) {
    return absl::InvalidArgumentError("it is damaged");
  }
  if (!record.request_id().empty() && !request_ids.insert(record.request_id()).second) {
    return absl::InvalidArgumentError("its request_id is used twice");
  }
  SONDE_ASSIGN_OR_RETURN(std::shared_ptr<const Definition> definition, Audit(log.ledger, record));
  SONDE_RETURN_IF_ERROR(log.ledger.Apply(record, std::move(definition)));
  log.entries.emplace_back(log.ledger.version(), record.request_id(), log.ledger.progress().SerializeAsString(),
                           std::move(*entry.mutable_record()));
  return absl::OkStatus();
}

// The reply to an import whose id is taken: the first reply if this is a retry, and else a refusal.
absl::StatusOr<v1::Session> RecallImport(Journal& journal, const RequestKey& key, const Work& work) {
  SONDE_ASSIGN_OR_RETURN(const std::shared_ptr<const Snapshot> snapshot, journal.Current(work));
  SONDE_ASSIGN_OR_RETURN(std::optional<Receipt> first_reply, journal.Recall(key, *snapshot));
  if (!first_reply) {
    return Error(absl::StatusCode::kAlreadyExists, "SESSION_EXISTS",
                 fmt::format("session_id: {} is taken; import under another id", Quote(journal.id())));
  }
  return first_reply->reply.session();
}

}  // namespace

absl::StatusOr<v1::ExportSessionResponse> Export(Store& store, const v1::ExportSessionRequest& request) {
  SONDE_RETURN_IF_ERROR(CheckSessionId(request.session_id()));
  SONDE_ASSIGN_OR_RETURN(const std::optional<Head> head, store.FindHead(request.session_id()));
  if (!head) return SessionNotFound(request.session_id());
  stored::ExportFile part;  // messages that are joined parse as one
  Bookmark mark{head->log, 1, head->version};
  if (request.page_token().empty()) {
    part.set_magic(kExportMagic);
    part.set_format(kStoreFormat);
    part.set_session_id(request.session_id());
    part.set_version(head->version);
  } else {
    SONDE_ASSIGN_OR_RETURN(mark, ParseBookmark(request.page_token(), *head));
  }
  SONDE_ASSIGN_OR_RETURN(std::vector<Entry> entries, store.Read(mark.log, mark.first, mark.last));
  for (Entry& entry : entries) {
    stored::ExportFile::Entry& exported = *part.add_entries();
    exported.set_record(std::move(entry.record));
    exported.set_checksum(entry.checksum);
  }
  v1::ExportSessionResponse response;
  response.set_data(part.SerializeAsString());
  mark.first += std::ssize(entries);
  if (mark.first <= mark.last) response.set_next_page_token(fmt::format("{}.{}.{}", mark.log, mark.first, mark.last));
  return response;
}

absl::StatusOr<v1::Session> Import(Catalog& catalog, JournalCache& cache, const v1::ImportSessionRequest& request,
                                   const Call& call) {
  SONDE_ASSIGN_OR_RETURN(const RequestKey key, RequestKey::Of(request.request_id(), request));
  SONDE_ASSIGN_OR_RETURN(stored::ExportFile file, ParseExport(request.data()));
  const std::string& id = request.session_id().empty() ? file.session_id() : request.session_id();
  SONDE_RETURN_IF_ERROR(CheckSessionId(id));
  const std::shared_ptr<Journal> journal = cache.Open(id);
  if (auto earlier = RecallImport(*journal, key, call.work); !absl::IsNotFound(earlier.status())) return earlier;

  NewLog log;
  absl::flat_hash_set<std::string> request_ids;
  for (stored::ExportFile::Entry& entry : *file.mutable_entries()) {
    call.work.Check();
    const std::int64_t version = log.ledger.version() + 1;
    if (const absl::Status status = Admit(entry, request_ids, log); !status.ok()) {
      return BadExport(fmt::format("record {} is refused: {}", version, std::string(status.message())));
    }
  }
  if (request_ids.contains(key.id))
    return InvalidField("request_id", Quote(key.id) + " is used in the file; give another");

  // One more record says who imported it, and holds the reply for a retry.
  stored::Record record;
  record.set_reason("imported");
  absl::StatusOr<v1::Session> session = catalog.Found(*journal, std::move(log), std::move(record), nullptr, key, call);
  return absl::IsAborted(session.status()) ? RecallImport(*journal, key, call.work) : session;
}

}  // namespace sonde
