#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "scheduler/kube/transport/transport.h"

namespace basalt::daemon_test {

// A plain HTTP relay on loopback, between Basalt and the sandbox's API server. It records every request, and
// can make chosen ones go wrong. Thread-safe.
class FaultProxy {
 public:
  struct Call {
    std::string line;  // Such as "POST /api/v1/namespaces/default/pods/a/binding".
    std::string body;
  };

  struct Fault {
    std::function<void()> before;  // Runs while the request is held up.
    bool pass_on = true;           // Whether the API server gets the request.
    // What Basalt hears instead of the API server's answer: this HTTP code, or half an answer if it is 0.
    std::optional<int> answer;
  };

  // Requests are passed on with the credentials of `server`.
  explicit FaultProxy(const kube::ClusterConfig& server);
  ~FaultProxy();

  std::string url() const;

  // Applies to the next `times` requests whose line starts with `prefix`.
  void Inject(std::string prefix, Fault fault, int times = 1);

  // In the order of their arrival.
  std::vector<Call> Calls(absl::string_view prefix = "") const;
  // The lines of all but GETs and the Lease's renewals.
  std::vector<std::string> Writes() const;

 private:
  struct Rule {
    std::string prefix;
    Fault fault;
    int times = 0;
  };

  void Accept();
  void Relay(int connection, const std::stop_token& stop);
  Fault Record(const kube::Request& request);

  const std::string token_;
  const std::unique_ptr<kube::Transport> server_;
  const int listener_;
  int port_ = 0;

  mutable std::mutex mutex_;  // Guards the next two.
  std::vector<Call> calls_;
  std::vector<Rule> rules_;

  std::list<std::jthread> relays_;  // Only the acceptor adds to them.
  std::thread acceptor_;
};

}  // namespace basalt::daemon_test
