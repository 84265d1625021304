#pragma once

#include <sys/types.h>

#include <functional>
#include <thread>

#include "scheduler/server/listening.h"

namespace basalt {

// Accepts connections for a library that sets no limit on their number, as gRPC does not. Beyond
// `most_connections`, the address that has the most loses its oldest.
class ConnectionLimiter {
 public:
  // Takes over a non-blocking socket, on the limiter's thread, and closes it when it is done or cut off.
  using Admit = std::function<void(int socket)>;

  ConnectionLimiter(ListeningSocket listener, size_t most_connections, Admit admit);
  ConnectionLimiter(const ConnectionLimiter&) = delete;
  ConnectionLimiter& operator=(const ConnectionLimiter&) = delete;
  ~ConnectionLimiter();

 private:
  // The library does not say when it closes a socket, and then the number may name another file.
  struct Admitted {
    int descriptor = -1;
    ino_t inode = 0;
  };

  void Run(const std::stop_token& stop);
  void CloseOneIfFull();

  const int listener_;
  const size_t most_connections_;
  const Admit admit_;
  ConnectionTable<Admitted> connections_;
  std::jthread thread_;
};

}  // namespace basalt
