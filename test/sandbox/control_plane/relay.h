#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <string>
#include <thread>

namespace basalt::sandbox {

// Passes each connection that it gets on loopback on to one loopback port, whatever a caller asks for.
class Relay {
 public:
  enum class Kind { kHttpProxy, kSocksProxy, kPlain, kPlainOnIpv6 };
  // Stalled, it keeps what it is sent. Cut, it closes every connection.
  enum class Flow { kOpen, kStalled, kCut };

  Relay(Kind kind, int target_port);
  ~Relay();

  // As in "127.0.0.1:40000". Empty if this machine has no such loopback address.
  const std::string& address() const { return address_; }
  // What callers have said to the proxy itself.
  std::string greetings() const;
  void set_flow(Flow flow) { flow_ = flow; }

 private:
  void Greet(int caller);
  void Carry(int caller, const std::stop_token& stop) const;

  const Kind kind_;
  const int target_port_;
  const int listener_;
  std::string address_;
  std::atomic<Flow> flow_ = Flow::kOpen;
  mutable std::mutex mutex_;
  std::string greetings_;
  std::list<std::jthread> connections_;  // Only the acceptor adds to them.
  std::thread acceptor_;
};

}  // namespace basalt::sandbox
