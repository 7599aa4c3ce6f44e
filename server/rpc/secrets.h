// Certificates, keys and tokens on disk.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sonde {

// The PEM files of a TLS server. It is off if `certificate` is empty.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string client_ca;  // optional: who signs client certificates

  bool on() const { return !certificate.empty(); }
};

absl::StatusOr<std::string> ReadSecret(const std::filesystem::path& path);

// OK if TLS is off, or if the files hold what they should, and the certificate is current and fits the key.
absl::Status CheckTlsFiles(const TlsFiles& files);

// Makes a key and a self-signed certificate for loopback, this host and `names`, unless the certificate exists.
// One that exists must cover `names`.
absl::Status EnsureCertificate(const TlsFiles& files, const std::vector<std::string>& names);

// Whether a file among the tokens is none: one of a Kubernetes volume's links, or an editor's copy.
bool IsPassedOver(const std::filesystem::path& file);

// Makes a random token at `path`, unless its folder holds something already.
absl::Status EnsureToken(const std::filesystem::path& path);

}  // namespace sonde
