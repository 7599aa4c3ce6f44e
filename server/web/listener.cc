#include "web/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "absl/strings/str_cat.h"
#include "base/errors.h"
#include "rpc/log.h"

namespace sonde {
namespace {

using TlsContext = std::shared_ptr<SSL_CTX>;

constexpr std::size_t kMaxConnections = 1024;  // further ones wait until one ends or is idle
constexpr std::chrono::seconds kIdle(1);
constexpr timeval kSilence = {.tv_sec = 30};

template <typename T>
void SetOption(int socket, int level, int name, const T& value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

Address AddressOf(int socket, int (*end)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage = {};
  auto* raw = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  char host[NI_MAXHOST] = "";
  char port[NI_MAXSERV] = "0";
  end(socket, raw, &size);
  getnameinfo(raw, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
  return {host, std::stoi(port)};
}

absl::StatusOr<int> ListenOn(const Address& address) {
  const auto failure = [&](const char* why) {
    return absl::FailedPreconditionError(absl::StrCat("--http_listen: cannot listen on ", address.ToString(), ": ", why,
                                                      "; choose another address, or off"));
  };
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found)) {
    return failure(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  SetOption(listener, SOL_SOCKET, SO_REUSEADDR, 1);  // restarts at once; unlike SO_REUSEPORT, it shares nothing
  if (listener >= 0 && bind(listener, found->ai_addr, found->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0) {
    return listener;
  }
  const absl::Status status = failure(std::strerror(errno));
  close(listener);
  return status;
}

absl::StatusOr<TlsContext> LoadTls(const TlsFiles& tls) {
  if (!tls.on()) return TlsContext();
  const TlsContext owner(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = owner.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_session_id_context(context, reinterpret_cast<const unsigned char*>("sonde"), 5);
  if (!tls.client_ca.empty()) SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);  // Access requires it
  if (SSL_CTX_use_certificate_chain_file(context, tls.certificate.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(context, tls.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      (!tls.client_ca.empty() && SSL_CTX_load_verify_file(context, tls.client_ca.c_str()) != 1)) {
    return absl::InvalidArgumentError(absl::StrCat("cannot set up TLS: ", ERR_error_string(ERR_get_error(), nullptr)));
  }
  return owner;
}

// Closing with input unread would reset the connection, and the peer might lose our reply.
void Linger(int socket) {
  shutdown(socket, SHUT_WR);
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  pollfd input = {socket, POLLIN};
  char discarded[1 << 16];
  while (std::chrono::steady_clock::now() < end && poll(&input, 1, 500) > 0) {
    if (read(socket, discarded, sizeof discarded) <= 0) return;
  }
}

}  // namespace

std::size_t Connection::Read(void* data, std::size_t size) {
  std::size_t moved = 0;
  const Time now = std::chrono::steady_clock::now();
  silent_since_ = now;
  const bool read = now < deadline_ && BIO_read_ex(stream_, data, size, &moved) == 1;
  silent_since_ = Time::max();
  return read ? moved : 0;
}

std::size_t Connection::Write(const void* data, std::size_t size) {
  std::size_t moved = 0;
  return BIO_write_ex(stream_, data, size, &moved) == 1 ? moved : 0;
}

bool Connection::PeerHasLeft() const {
  pollfd state = {socket_, POLLRDHUP};
  return poll(&state, 1, 0) > 0;
}

std::string Connection::CertificateName() const {
  SSL* tls = nullptr;
  BIO_get_ssl(stream_, &tls);
  const X509* certificate = tls == nullptr ? nullptr : SSL_get0_peer_certificate(tls);
  const X509_NAME* subject = certificate == nullptr ? nullptr : X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return "";
  unsigned char* text = nullptr;
  const int size = ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  std::string name(text, text + std::max(size, 0));
  OPENSSL_free(text);
  return name;
}

struct Listener::State {
  void Accept();
  void DropQuietest();
  void Serve(int socket, std::atomic<Connection::Time>& silent_since);
  void Forget(int socket);

  int listener = -1;
  TlsContext tls;
  std::function<void(Connection&)> serve;
  std::mutex mutex;
  std::condition_variable changed;
  std::map<int, std::atomic<Connection::Time>> sockets;  // and since when each has been silent
  bool stopping = false;
  std::thread acceptor;
};

void Listener::State::Accept() {
  sigset_t broken_pipe;  // OpenSSL writes without MSG_NOSIGNAL, and each connection's thread inherits this mask
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  std::list<std::future<void>> threads;
  while (true) {
    const int socket = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
    threads.remove_if(
        [](auto& thread) { return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    std::unique_lock lock(mutex);
    while (!stopping && sockets.size() >= kMaxConnections) {
      DropQuietest();
      changed.wait_for(lock, std::chrono::milliseconds(100));
    }
    if (stopping) {
      close(socket);
      return;
    }
    if (socket < 0) {
      changed.wait_for(lock, std::chrono::milliseconds(100));  // out of descriptors, most likely
      continue;
    }
    auto& silent_since = sockets.try_emplace(socket, Connection::Time::max()).first->second;
    lock.unlock();
    try {
      threads.push_back(std::async(std::launch::async, &State::Serve, this, socket, std::ref(silent_since)));
    } catch (const std::system_error& error) {
      Log(LogLevel::kWarning, "connection_dropped", {{"error", error.what()}});
      Forget(socket);
    }
  }
}

// So that idle connections keep out neither calls nor probes.
void Listener::State::DropQuietest() {
  const auto quietest = std::ranges::min_element(sockets, {}, [](const auto& entry) { return entry.second.load(); });
  if (quietest->second.load() < std::chrono::steady_clock::now() - kIdle) shutdown(quietest->first, SHUT_RDWR);
}

void Listener::State::Serve(int socket, std::atomic<Connection::Time>& silent_since) {
  SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  SetOption(socket, SOL_SOCKET, SO_RCVTIMEO, kSilence);
  SetOption(socket, SOL_SOCKET, SO_SNDTIMEO, kSilence);
  BIO* stream = BIO_new_socket(socket, BIO_NOCLOSE);
  if (tls) stream = BIO_push(BIO_new_ssl(tls.get(), /*client=*/0), stream);
  try {
    Connection connection(socket, stream, AddressOf(socket, getpeername).ToString(), silent_since);
    serve(connection);
  } catch (const std::exception& error) {
    Log(LogLevel::kWarning, "connection_dropped", {{"error", error.what()}});
  }
  BIO_free_all(stream);
  Linger(socket);
  Forget(socket);
}

void Listener::State::Forget(int socket) {
  const std::lock_guard lock(mutex);
  sockets.erase(socket);
  close(socket);
  changed.notify_all();
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const Address& address, const TlsFiles& tls,
                                                          std::function<void(Connection&)> serve) {
  auto state = std::make_unique<State>();
  SONDE_ASSIGN_OR_RETURN(state->tls, LoadTls(tls));
  SONDE_ASSIGN_OR_RETURN(state->listener, ListenOn(address));
  state->serve = std::move(serve);
  state->acceptor = std::thread(&State::Accept, state.get());
  return std::unique_ptr<Listener>(new Listener(std::move(state)));
}

Listener::Listener(std::unique_ptr<State> state) : state_(std::move(state)) {}

Listener::~Listener() {
  std::unique_lock lock(state_->mutex);
  state_->stopping = true;
  state_->changed.notify_all();
  shutdown(state_->listener, SHUT_RDWR);
  for (const auto& entry : state_->sockets) shutdown(entry.first, SHUT_RD);
  state_->changed.wait_for(lock, std::chrono::seconds(1), [this] { return state_->sockets.empty(); });
  for (const auto& entry : state_->sockets) shutdown(entry.first, SHUT_RDWR);
  lock.unlock();
  state_->acceptor.join();
  close(state_->listener);
}

int Listener::port() const { return AddressOf(state_->listener, getsockname).port; }

}  // namespace sonde
