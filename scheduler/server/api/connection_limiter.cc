#include "scheduler/server/api/connection_limiter.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace basalt {
namespace {

// 0 for what is no socket.
ino_t SocketInode(int descriptor) {
  struct stat file{};
  return fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

}  // namespace

ConnectionLimiter::ConnectionLimiter(ListeningSocket listener, size_t most_connections, Admit admit)
    : listener_(listener.descriptor),
      most_connections_(AffordableConnections(most_connections)),
      admit_(std::move(admit)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

ConnectionLimiter::~ConnectionLimiter() {
  thread_.request_stop();
  shutdown(listener_, SHUT_RDWR);  // Wakes the thread.
  thread_.join();
  close(listener_);
}

void ConnectionLimiter::Run(const std::stop_token& stop) {
  for (pollfd waiting{listener_, POLLIN}; !stop.stop_requested(); poll(&waiting, 1, -1)) {
    sockaddr_storage storage{};
    auto* const peer = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof(storage);
    const int socket = accept4(listener_, peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0) {
      const bool starved = errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM;
      if (starved) std::this_thread::sleep_for(std::chrono::milliseconds(100));
      continue;
    }
    constexpr int kOn = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof(kOn));
    std::array<char, NI_MAXHOST> host{};
    getnameinfo(peer, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
    CloseOneIfFull();
    connections_.Add(host.data(), {socket, SocketInode(socket)});
    admit_(socket);
  }
}

void ConnectionLimiter::CloseOneIfFull() {
  if (connections_.size() < most_connections_) return;
  connections_.RemoveIf([](const Admitted& each) { return SocketInode(each.descriptor) != each.inode; });
  if (connections_.size() < most_connections_) return;

  const Admitted loser = connections_.OldestOfTheBusiestAddress();
  connections_.RemoveIf([&](const Admitted& each) { return each.inode == loser.inode; });
  // A copy cannot turn into another file between the check and the cut.
  const int copy = fcntl(loser.descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return;
  if (SocketInode(copy) == loser.inode) shutdown(copy, SHUT_RDWR);
  close(copy);
}

}  // namespace basalt
