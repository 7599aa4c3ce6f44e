// Who may call, and what they may do.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sonde {

// Each role may do all that those before it may.
enum class Role { kRead, kWrite, kAdmin };

// What a transport knows of the other end of a call.
struct Caller {
  const char* transport = "";
  std::string peer;
  std::string authorization;     // the header of that name
  std::string certificate_name;  // the common name of a verified client certificate
  std::function<bool()> gone;    // true once the caller has left or its deadline has passed
};

// Immutable, so thread-safe.
class Access {
 public:
  // `tokens` is a folder with one file for each token, named NAME.read, NAME.write or NAME.admin, which holds the
  // secret. If it is the empty string no token is asked for.
  Access(const std::string& tokens, bool needs_certificate);

  // The first thing wrong with the folder. Its sound tokens work regardless, and with none, nobody is let in.
  const absl::Status& fault() const { return fault_; }

  // The caller's name for the history, which is empty on an open server, or why it is turned away.
  absl::StatusOr<std::string> Check(const Caller& caller, Role needed) const;

  bool needs_token() const { return needs_token_; }

 private:
  using Digest = std::array<unsigned char, 32>;
  struct Token {
    std::string name;
    Role role;
    Digest digest;
  };

  absl::Status Add(const std::filesystem::path& path);
  static Digest DigestOf(absl::string_view secret);
  const Token* Find(absl::string_view secret) const;

  std::vector<Token> tokens_;
  bool needs_token_;
  bool needs_certificate_;
  absl::Status fault_;
};

}  // namespace sonde
