#include "test/sandbox/control_plane/relay.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "test/sandbox/control_plane/ports.h"

namespace basalt::sandbox {
namespace {

std::string ListenOnIpv6(int listener) {
  sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener, generic, size) != 0 || listen(listener, SOMAXCONN) != 0) return "";
  getsockname(listener, generic, &size);
  return absl::StrCat("[::1]:", ntohs(address.sin6_port));
}

std::string ReadSome(int socket) {
  std::string bytes(16384, '\0');
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(read(socket, bytes.data(), bytes.size()), 0)));
  return bytes;
}

void WriteAll(int socket, const std::string& bytes) {
  send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

}  // namespace

Relay::Relay(Kind kind, int target_port)
    : kind_(kind),
      target_port_(target_port),
      listener_(socket(kind == Kind::kPlainOnIpv6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      address_(kind == Kind::kPlainOnIpv6 ? ListenOnIpv6(listener_)
                                          : absl::StrCat("127.0.0.1:", ListenOnLoopback(listener_))) {
  acceptor_ = std::thread([this] {
    for (int caller = 0; (caller = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      connections_.emplace_back([this, caller](const std::stop_token& stop) {
        Greet(caller);
        Carry(caller, stop);
        close(caller);
      });
    }
  });
}

Relay::~Relay() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  close(listener_);
}

std::string Relay::greetings() const {
  const std::lock_guard lock(mutex_);
  return greetings_;
}

void Relay::Greet(int caller) {
  const auto answer = [&](const std::string& bytes) {
    const std::string heard = ReadSome(caller);
    const std::lock_guard lock(mutex_);
    greetings_ += heard;
    WriteAll(caller, bytes);
  };
  if (kind_ == Kind::kHttpProxy) answer("HTTP/1.1 200 Connected\r\n\r\n");
  if (kind_ == Kind::kSocksProxy) {
    answer({5, 0});                          // No log-in is needed.
    answer({5, 0, 0, 1, 0, 0, 0, 0, 0, 0});  // Connected.
  }
}

void Relay::Carry(int caller, const std::stop_token& stop) const {
  const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<uint16_t>(target_port_)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  bool open = connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
  std::array<pollfd, 2> ends = {{{.fd = caller, .events = POLLIN}, {.fd = server, .events = POLLIN}}};
  while (open && !stop.stop_requested() && flow_ != Flow::kCut) {
    if (flow_ == Flow::kStalled) {
      poll(nullptr, 0, 20);
      continue;
    }
    poll(ends.data(), ends.size(), 20);
    for (const pollfd& end : ends) {
      if (end.revents == 0) continue;
      const std::string bytes = ReadSome(end.fd);
      open = open && !bytes.empty();
      WriteAll(end.fd == caller ? server : caller, bytes);
    }
  }
  close(server);
}

}  // namespace basalt::sandbox
