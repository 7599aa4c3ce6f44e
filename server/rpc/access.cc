#include "rpc/access.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/errors.h"
#include "rpc/secrets.h"

namespace sonde {
namespace {

constexpr std::array<const char*, 3> kRoleNames = {"read", "write", "admin"};
constexpr std::size_t kShortestSecret = 16;

const char* NameOf(Role role) { return kRoleNames[static_cast<int>(role)]; }

absl::Status BadToken(const std::filesystem::path& path, const std::string& rule) {
  return absl::InvalidArgumentError(absl::StrCat("--tokens: ", path.string(), " ", rule));
}

absl::StatusOr<Role> RoleOf(const std::filesystem::path& path) {
  for (const Role role : {Role::kRead, Role::kWrite, Role::kAdmin}) {
    if (path.extension() == absl::StrCat(".", NameOf(role))) return role;
  }
  return BadToken(path, "must be named NAME.read, NAME.write or NAME.admin");
}

}  // namespace

Access::Access(const std::string& tokens, bool needs_certificate)
    : needs_token_(!tokens.empty()), needs_certificate_(needs_certificate) {
  if (tokens.empty()) return;
  std::error_code error;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(tokens, error)) {
    if (!IsPassedOver(path)) fault_.Update(Add(path));
  }
  if (error) fault_.Update(BadToken(tokens, "must be a readable folder: " + error.message()));
  if (tokens_.empty()) fault_.Update(BadToken(tokens, "holds no token"));
}

absl::Status Access::Add(const std::filesystem::path& path) {
  SONDE_ASSIGN_OR_RETURN(const Role role, RoleOf(path));
  SONDE_ASSIGN_OR_RETURN(std::string secret, ReadSecret(path));
  absl::StripAsciiWhitespace(&secret);
  if (secret.size() < kShortestSecret || !std::all_of(secret.begin(), secret.end(), absl::ascii_isgraph)) {
    return BadToken(path, absl::StrCat("must hold ", kShortestSecret, " or more ASCII characters, without spaces"));
  }
  if (const Token* twin = Find(secret)) return BadToken(path, "holds the same secret as " + twin->name);
  tokens_.push_back({path.stem(), role, DigestOf(secret)});
  return absl::OkStatus();
}

absl::StatusOr<std::string> Access::Check(const Caller& caller, Role needed) const {
  if (needs_certificate_ && caller.certificate_name.empty()) {
    return Error(absl::StatusCode::kUnauthenticated, "CERTIFICATE_REQUIRED",
                 "this server needs a client certificate with a common name");
  }
  if (!needs_token()) return caller.certificate_name;

  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(caller.authorization, kScheme)) {
    return Error(absl::StatusCode::kUnauthenticated, "TOKEN_REQUIRED",
                 "this server needs a token, in the header \"authorization: Bearer TOKEN\"");
  }
  const Token* token = Find(absl::StripAsciiWhitespace(absl::ClippedSubstr(caller.authorization, kScheme.size())));
  if (token == nullptr) {
    return Error(absl::StatusCode::kUnauthenticated, "TOKEN_UNKNOWN", "the token is not one of this server's");
  }
  if (token->role < needed) {
    return Error(absl::StatusCode::kPermissionDenied, "ROLE_TOO_LOW",
                 absl::StrCat("the token ", Quote(token->name), " has the role ", NameOf(token->role),
                              ", and this call needs ", NameOf(needed)));
  }
  return caller.certificate_name.empty() ? token->name : absl::StrCat(token->name, " (", caller.certificate_name, ")");
}

Access::Digest Access::DigestOf(absl::string_view secret) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data());
  return digest;
}

// Compares digests, all of them and in constant time, so that timing tells nothing of a secret or its length.
const Access::Token* Access::Find(absl::string_view secret) const {
  const Digest digest = DigestOf(secret);
  const Token* found = nullptr;
  for (const Token& token : tokens_) {
    if (CRYPTO_memcmp(digest.data(), token.digest.data(), digest.size()) == 0) found = &token;
  }
  return found;
}

}  // namespace sonde
