#include "session/catalog.h"

#include <fmt/core.h>

#include "absl/strings/ascii.h"
#include "base/limits.h"
#include "session/difference.h"
#include "session/render.h"

namespace sonde {
namespace {

constexpr std::size_t kSessionIdBytes = 128;
constexpr std::uint32_t kDefaultSessionsPerPage = 100;
constexpr std::uint32_t kMaxSessionsPerPage = 1'000;

// A retry must arrive at the same id, on any replica.
std::string GenerateId(const std::string& request_id) {
  const auto half = [&](const char* which) {
    return Letters(request_id.empty() ? Nonce() : Checksum(which + request_id));
  };
  return half("1") + "-" + half("2").substr(0, 4);
}

}  // namespace

absl::Status CheckSessionId(const std::string& id) {
  if (id.empty()) return InvalidField("session_id", "is required");
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-'; };
  if (id.size() <= kSessionIdBytes && absl::ascii_isalnum(id[0]) && std::ranges::all_of(id, allowed)) {
    return absl::OkStatus();
  }
  return InvalidField(
      "session_id",
      fmt::format("is {}, and must be up to {} letters, digits, '.', '_' and '-', starting with a letter or digit",
                  Quote(id), kSessionIdBytes));
}

absl::StatusOr<v1::Session> Catalog::Create(const v1::CreateSessionRequest& request, const Call& call) {
  SONDE_ASSIGN_OR_RETURN(const RequestKey key, RequestKey::Of(request.request_id(), request));
  const std::string id = request.session_id().empty() ? GenerateId(key.id) : request.session_id();
  SONDE_RETURN_IF_ERROR(CheckSessionId(id));
  if (!request.has_spec()) return InvalidField("spec", "is required");
  const std::shared_ptr<Journal> journal = cache_.Open(id);
  for (;; call.work.Check()) {
    absl::StatusOr<v1::Session> session = Load(*journal, request.spec(), key, call.work);
    if (!absl::IsNotFound(session.status())) return session;

    stored::Record record;
    SONDE_ASSIGN_OR_RETURN(auto definition, Definition::Create(request.spec(), record));
    session = Found(*journal, {}, std::move(record), std::move(definition), key, call);
    if (!absl::IsAborted(session.status())) return session;
  }
}

absl::StatusOr<v1::Session> Catalog::Found(Journal& journal, NewLog log, stored::Record record,
                                           std::shared_ptr<const Definition> definition, const RequestKey& key,
                                           const Call& call) {
  record.set_nonce(Nonce());
  record.set_time(cache_.Now());
  record.mutable_reply()->mutable_session()->set_created(true);
  key.Sign(record, call);
  const std::string& id = journal.id();
  SONDE_ASSIGN_OR_RETURN(Entry entry, Enter(id, record, std::move(definition), log.ledger));
  const Head head{static_cast<std::int64_t>(Nonce()), entry.version, entry.checksum};
  log.entries.push_back(std::move(entry));
  SONDE_RETURN_IF_ERROR(store_.Create(id, head.log, Describe(id, log.ledger).SerializeAsString(), log.entries));
  journal.Adopt({head, std::move(log.ledger)});
  return record.reply().session();
}

absl::StatusOr<v1::Session> Catalog::Load(Journal& journal, const v1::SessionSpec& spec, const RequestKey& key,
                                          const Work& work) {
  SONDE_ASSIGN_OR_RETURN(const std::shared_ptr<const Snapshot> snapshot, journal.Current(work));
  SONDE_ASSIGN_OR_RETURN(std::optional<Receipt> first_reply, journal.Recall(key, *snapshot));
  if (first_reply) return first_reply->reply.session();
  SONDE_ASSIGN_OR_RETURN(stored::Record first, journal.ReadRecord(*snapshot, 1));
  const std::string difference = Difference(std::move(*first.mutable_definition()->mutable_spec()), spec);
  if (difference.empty()) return Get(journal.id(), work);
  return Error(absl::StatusCode::kAlreadyExists, "SESSION_EXISTS",
               fmt::format("session {} was created with another spec: {}. Send the first spec to load it, call "
                           "UpdateSession to change it, or choose another id",
                           Quote(journal.id()), difference));
}

absl::StatusOr<v1::Session> Catalog::Get(const std::string& id, const Work& work) {
  SONDE_RETURN_IF_ERROR(CheckSessionId(id));
  SONDE_ASSIGN_OR_RETURN(const std::optional<Listing> listing, store_.Find(id));
  if (!listing) return SessionNotFound(id);
  return SessionOf(*listing, work);
}

absl::StatusOr<v1::Session> Catalog::SessionOf(const Listing& listing, const Work& work) {
  SONDE_ASSIGN_OR_RETURN(v1::Session session, ParseStored<v1::Session>(listing.description));
  SONDE_ASSIGN_OR_RETURN(const stored::Progress progress, ParseStored<stored::Progress>(listing.progress));
  Render(progress, listing.head.version, session);
  if (progress.has_next_expiry() && progress.next_expiry() <= cache_.Now()) {
    const auto current = cache_.Open(listing.id)->Current(work);
    if (current.ok()) Render((*current)->ledger.progress(), (*current)->head.version, session);
  }
  return session;
}

absl::StatusOr<v1::ListSessionsResponse> Catalog::List(const v1::ListSessionsRequest& request, const Work& work) {
  if (!request.page_token().empty() && !CheckSessionId(request.page_token()).ok()) {
    return InvalidField("page_token", Quote(request.page_token()) + " is not from a page of sessions");
  }
  const std::uint32_t most =
      request.page_size() == 0 ? kDefaultSessionsPerPage : std::min(request.page_size(), kMaxSessionsPerPage);
  SONDE_ASSIGN_OR_RETURN(const std::vector<Listing> listings, store_.List(request.page_token(), most));
  v1::ListSessionsResponse response;
  for (const Listing& listing : listings) {
    SONDE_ASSIGN_OR_RETURN(*response.add_sessions(), SessionOf(listing, work));
  }
  if (listings.empty()) return response;
  SONDE_ASSIGN_OR_RETURN(const std::vector<Listing> more, store_.List(listings.back().id, 1));
  if (!more.empty()) response.set_next_page_token(listings.back().id);
  return response;
}

absl::Status Catalog::Delete(const v1::DeleteSessionRequest& request, const Work& work) {
  const std::string& id = request.session_id();
  SONDE_RETURN_IF_ERROR(CheckSessionId(id));
  SONDE_RETURN_IF_ERROR(CheckBytes("request_id", request.request_id(), limits::kNameBytes));
  const std::shared_ptr<Journal> journal = cache_.Open(id);
  const auto turn = journal->writing().Take(work);
  for (;; work.Check()) {
    SONDE_ASSIGN_OR_RETURN(const std::optional<Listing> listing, store_.Find(id));
    SONDE_ASSIGN_OR_RETURN(const bool retried, store_.WasDeleted(id, request.request_id()));
    if (retried) return absl::OkStatus();
    if (!listing) return SessionNotFound(id);
    if (!request.force()) {
      SONDE_ASSIGN_OR_RETURN(const stored::Progress progress, ParseStored<stored::Progress>(listing->progress));
      if (progress.has_values() || progress.counts().completed() + progress.counts().infeasible() > 0) {
        return Error(absl::StatusCode::kFailedPrecondition, "SESSION_HAS_RESULTS",
                     fmt::format("session {} has results, so deleting it needs `force`", Quote(id)));
      }
    }
    absl::Status status = store_.Delete(id, listing->head, request.force(), request.request_id());
    if (status.ok()) journal->Forget();
    if (!absl::IsAborted(status)) return status;
  }
}

}  // namespace sonde
