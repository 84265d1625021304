#include "test/sandbox/cluster/log_server.h"

#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <list>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "test/sandbox/control_plane/ports.h"

namespace basalt::sandbox {
namespace {

// Where the lines begin that the request asks for.
size_t StartOfTail(absl::string_view target, const std::string& text) {
  const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(target, "tailLines=");
  size_t lines = 0;
  if (!absl::SimpleAtoi(parts.second.substr(0, parts.second.find('&')), &lines)) return 0;
  size_t start = text.size();
  for (; lines > 0 && start > 1; --lines) start = text.rfind('\n', start - 2) + 1;
  return start;
}

// The lines have no times of their own, so each gets its number.
std::string WithTimestamps(absl::string_view text) {
  std::string stamped;
  int number = 0;
  for (size_t end = 0; (end = text.find('\n')) != absl::string_view::npos; text.remove_prefix(end + 1))
    absl::StrAppendFormat(&stamped, "2000-01-01T00:00:00.%09dZ %s", ++number, text.substr(0, end + 1));
  return stamped;
}

}  // namespace

struct LogServer::Tls {
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
};

LogServer::LogServer(Kubelets& kubelets, const std::filesystem::path& certificate,
                     const std::filesystem::path& key)
    : kubelets_(kubelets),
      tls_(std::make_unique<Tls>()),
      socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      port_(ListenOnLoopback(socket_)) {
  BASALT_CHECK(SSL_CTX_use_certificate_chain_file(tls_->context.get(), certificate.c_str()) == 1);
  BASALT_CHECK(SSL_CTX_use_PrivateKey_file(tls_->context.get(), key.c_str(), SSL_FILETYPE_PEM) == 1);
  acceptor_ = std::jthread([this] {
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    std::list<std::jthread> readers;
    for (int connection = 0; (connection = accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      readers.emplace_back([this, connection](const std::stop_token& stop) {
        Serve(connection, stop);
        close(connection);
      });
    }
  });
}

LogServer::~LogServer() {
  shutdown(socket_, SHUT_RDWR);
  acceptor_.join();
  close(socket_);
}

// "GET /containerLogs/NAMESPACE/POD/CONTAINER?follow=true HTTP/1.1". The answer ends with the connection.
void LogServer::Serve(int connection, const std::stop_token& stop) {
  const std::stop_callback interrupt(stop, [connection] { shutdown(connection, SHUT_RDWR); });
  const std::unique_ptr<SSL, decltype(&SSL_free)> tls(SSL_new(tls_->context.get()), SSL_free);
  SSL_set_fd(tls.get(), connection);
  std::array<char, 4096> request{};
  if (SSL_accept(tls.get()) != 1 || SSL_read(tls.get(), request.data(), request.size() - 1) <= 0) return;
  const std::vector<std::string> words = absl::StrSplit(request.data(), ' ');
  const std::string target = words.size() > 1 ? words[1] : "";
  const std::vector<std::string> path = absl::StrSplit(target, '/');
  if (path.size() < 5 || path[1] != "containerLogs") return;
  const auto send = [&tls](absl::string_view text) {
    return text.empty() || SSL_write(tls.get(), text.data(), static_cast<int>(text.size())) > 0;
  };
  const auto read = [&] {
    Kubelets::Log log = kubelets_.LogOf({path[2], path[3]});
    if (absl::StrContains(target, "timestamps=true")) log.text = WithTimestamps(log.text);
    return log;
  };
  Kubelets::Log log = read();
  size_t sent = StartOfTail(target, log.text);
  for (bool open = send("HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"); open;) {
    open = send(log.text.substr(std::min(sent, log.text.size()))) && log.goes_on &&
           absl::StrContains(target, "follow=true") && !stop.stop_requested();
    sent = log.text.size();
    if (open) absl::SleepFor(absl::Milliseconds(100));
    log = read();
  }
  SSL_shutdown(tls.get());
}

}  // namespace basalt::sandbox
