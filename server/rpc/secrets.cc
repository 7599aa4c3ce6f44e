#include "rpc/secrets.h"

#include <dirent.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/file.h>
#include <unistd.h>

#include <climits>
#include <cstring>
#include <fstream>
#include <memory>
#include <set>
#include <sstream>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/errors.h"
#include "rpc/address.h"
#include "rpc/log.h"

namespace sonde {
namespace {

namespace fs = std::filesystem;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

using File = std::unique_ptr<FILE, int (*)(FILE*)>;
using Folder = std::unique_ptr<DIR, int (*)(DIR*)>;

constexpr long kDaySeconds = 24 * 60 * 60;
constexpr long kValidDays = 3650;

absl::Status FileError(const char* verb, const fs::path& path) {
  return absl::FailedPreconditionError(absl::StrCat("cannot ", verb, " ", path.string(), ": ", std::strerror(errno)));
}

// Creates the folder, and keeps other servers that start at the same time waiting for as long as it is held.
absl::StatusOr<Folder> LockFolder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) return absl::FailedPreconditionError(absl::StrCat("cannot create ", path.string(), ": ", error.message()));
  Folder folder(opendir(path.c_str()), closedir);
  if (!folder) return FileError("read", path);
  flock(dirfd(folder.get()), LOCK_EX);  // not every file system can
  return folder;
}

// The file appears whole or not at all, even if the power fails.
absl::Status WriteSecret(const fs::path& path, mode_t mode, absl::FunctionRef<bool(FILE*)> write) {
  const fs::path draft = path.parent_path() / ("." + path.filename().string());
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
  const File file(descriptor < 0 ? nullptr : fdopen(descriptor, "w"), fclose);
  if (!file || !write(file.get()) || fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0 ||
      rename(draft.c_str(), path.c_str()) != 0) {
    return FileError("write", path);
  }
  Log(LogLevel::kInfo, "created", {{"file", path}});
  return absl::OkStatus();
}

std::string AlternativeNames(const std::vector<std::string>& names) {
  char host[HOST_NAME_MAX + 1] = "localhost";
  gethostname(host, HOST_NAME_MAX);
  std::set<std::string> all = {"localhost", "127.0.0.1", "::1", host};
  all.insert(names.begin(), names.end());
  return absl::StrJoin(all, ",", [](std::string* out, const std::string& name) {
    absl::StrAppend(out, IsIpAddress(name) ? "IP:" : "DNS:", name);
  });
}

bool SelfSign(X509* certificate, EVP_PKEY* key, const std::vector<std::string>& names) {
  const auto extend = [&](int id, const std::string& value) {
    const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()),
                                          X509_EXTENSION_free);
    return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
  };
  std::uint64_t serial = 0;
  X509_NAME* subject = X509_get_subject_name(certificate);
  return RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
         ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial) &&
         X509_set_version(certificate, X509_VERSION_3) &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -kDaySeconds) &&  // instruments' clocks run behind
         X509_gmtime_adj(X509_getm_notAfter(certificate), kValidDays * kDaySeconds) &&
         X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>("sonde"), -1,
                                    -1, 0) &&
         X509_set_issuer_name(certificate, subject) && X509_set_pubkey(certificate, key) &&
         extend(NID_subject_alt_name, AlternativeNames(names)) && extend(NID_basic_constraints, "critical,CA:FALSE") &&
         extend(NID_ext_key_usage, "serverAuth") && X509_sign(certificate, key, EVP_sha256());
}

template <typename T>
absl::StatusOr<Owned<T>> ReadPem(const std::string& path, const char* what,
                                 T* (*parse)(BIO*, T**, pem_password_cb*, void*), void (*release)(T*)) {
  const Owned<BIO> file(BIO_new_file(path.c_str(), "r"), BIO_free_all);
  if (!file) return FileError("read", path);
  char no_passphrase[] = "";  // or OpenSSL would ask at the terminal
  Owned<T> object(parse(file.get(), nullptr, nullptr, no_passphrase), release);
  if (!object) return absl::InvalidArgumentError(absl::StrCat(path, " must hold ", what, " in PEM form"));
  return object;
}

absl::StatusOr<Owned<X509>> ReadCertificate(const std::string& path) {
  return ReadPem(path, "a certificate", PEM_read_bio_X509, X509_free);
}

absl::Status CheckCovers(const std::string& path, const std::vector<std::string>& names) {
  SONDE_ASSIGN_OR_RETURN(const auto certificate, ReadCertificate(path));
  for (const std::string& name : names) {
    if ((IsIpAddress(name) ? X509_check_ip_asc(certificate.get(), name.c_str(), 0)
                           : X509_check_host(certificate.get(), name.c_str(), 0, 0, nullptr)) != 1) {
      return absl::FailedPreconditionError(absl::StrCat(path, " does not cover ", Quote(name),
                                                        "; delete it to have a new one made, and give clients that"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> ReadSecret(const fs::path& path) {
  const std::ifstream file(path);
  if (!file) return FileError("read", path);
  return (std::ostringstream() << file.rdbuf()).str();
}

absl::Status CheckTlsFiles(const TlsFiles& files) {
  if (!files.on()) return absl::OkStatus();
  SONDE_ASSIGN_OR_RETURN(const auto certificate, ReadCertificate(files.certificate));
  SONDE_ASSIGN_OR_RETURN(const auto key,
                         ReadPem(files.key, "an unencrypted key", PEM_read_bio_PrivateKey, EVP_PKEY_free));
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return absl::InvalidArgumentError(absl::StrCat(files.key, " is not the key of ", files.certificate));
  }
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0) {
    return absl::FailedPreconditionError(files.certificate + " has expired, so no client could connect; replace it");
  }
  // gRPC would only say that it cannot listen.
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (SSL_CTX_use_certificate(context.get(), certificate.get()) != 1) {
    return absl::InvalidArgumentError(
        absl::StrCat(files.certificate, " is too weak: ", ERR_error_string(ERR_peek_last_error(), nullptr)));
  }
  return files.client_ca.empty() ? absl::OkStatus() : ReadCertificate(files.client_ca).status();
}

absl::Status EnsureCertificate(const TlsFiles& files, const std::vector<std::string>& names) {
  SONDE_ASSIGN_OR_RETURN(const Folder lock, LockFolder(fs::path(files.certificate).parent_path()));
  if (access(files.certificate.c_str(), F_OK) == 0) return CheckCovers(files.certificate, names);
  const Owned<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const Owned<X509> certificate(X509_new(), X509_free);
  if (!key || !certificate || !SelfSign(certificate.get(), key.get(), names)) {
    return absl::InternalError(absl::StrCat("cannot make a certificate: ", ERR_error_string(ERR_get_error(), nullptr)));
  }
  SONDE_RETURN_IF_ERROR(WriteSecret(files.key, 0600, [&](FILE* file) {
    return PEM_write_PrivateKey(file, key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1;
  }));
  return WriteSecret(files.certificate, 0644, [&](FILE* file) { return PEM_write_X509(file, certificate.get()) == 1; });
}

bool IsPassedOver(const fs::path& file) {
  const std::string name = file.filename();
  return name.starts_with('.') || name.ends_with('~');
}

absl::Status EnsureToken(const fs::path& path) {
  SONDE_ASSIGN_OR_RETURN(const Folder lock, LockFolder(path.parent_path()));
  std::error_code missing;
  for (const fs::path& other : fs::directory_iterator(path.parent_path(), missing)) {
    if (!IsPassedOver(other)) return absl::OkStatus();
  }
  std::string secret(32, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(secret.data()), secret.size()) != 1) {
    return absl::InternalError("the system gives no random numbers for a token");
  }
  return WriteSecret(path, 0600,
                     [&](FILE* file) { return fprintf(file, "%s\n", absl::BytesToHexString(secret).c_str()) > 0; });
}

}  // namespace sonde
