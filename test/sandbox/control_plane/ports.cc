#include "test/sandbox/control_plane/ports.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "scheduler/base/check.h"

namespace basalt::sandbox {
namespace {

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int NewSocket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

}  // namespace

absl::StatusOr<std::vector<int>> FreeLoopbackPorts(int count) {
  std::vector<int> ports;
  std::vector<int> sockets;  // Held to the end, so that no port is handed out twice.
  const absl::Cleanup close_sockets = [&] {
    for (const int socket : sockets) close(socket);
  };
  for (int i = 0; i < count; ++i) {
    const int socket = NewSocket();
    if (socket < 0) return absl::ErrnoToStatus(errno, "cannot create a socket");
    sockets.push_back(socket);

    sockaddr_in address = Loopback(0);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (bind(socket, generic, size) != 0 || getsockname(socket, generic, &size) != 0) {
      return absl::ErrnoToStatus(errno, "cannot find a free loopback port");
    }
    ports.push_back(ntohs(address.sin_port));
  }
  return ports;
}

int ListenOnLoopback(int socket) {
  sockaddr_in address = Loopback(0);
  socklen_t size = sizeof(address);
  BASALT_CHECK(bind(socket, reinterpret_cast<sockaddr*>(&address), size) == 0);
  BASALT_CHECK(listen(socket, SOMAXCONN) == 0);
  BASALT_CHECK(getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) == 0);
  return ntohs(address.sin_port);
}

bool IsListeningOnLoopback(int port) {
  const int socket = NewSocket();
  if (socket < 0) return false;
  const sockaddr_in address = Loopback(port);
  const bool connected = connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  close(socket);
  return connected;
}

}  // namespace basalt::sandbox
