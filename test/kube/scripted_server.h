#pragma once

#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace basalt::kube {

// A plain HTTP server on loopback, for faults that a real API server cannot be made to produce on demand. It
// gives each request the next answer of its script, on a connection of its own, and is silent after the last.
class ScriptedServer {
 public:
  struct Answer {
    std::string bytes;
    bool then_hang = false;  // Otherwise the connection is closed.
  };

  // `headers` are whole lines.
  static Answer Whole(int code, const std::string& body, const std::string& headers = "");
  // A 200 whose body starts with `body` and never ends.
  static Answer Unfinished(const std::string& body, bool then_hang);

  explicit ScriptedServer(std::vector<Answer> script);
  ~ScriptedServer();

  std::string url() const;
  // The request line and headers of each request so far.
  std::vector<std::string> requests() const;

 private:
  void Serve(const std::vector<Answer>& script);

  int listener_;
  int port_ = 0;
  std::vector<int> hanging_;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

}  // namespace basalt::kube
