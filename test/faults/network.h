#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "test/faults/api_server.h"

namespace basalt::faults {

// What goes wrong between Basalt and the API server. Each number is the odds against it for one request or
// one batch of watch events, and zero means never.
struct Weather {
  int slow = 0;
  int lost_request = 0;
  int lost_answer = 0;  // The server has acted.
  int repeated = 0;     // It reaches the server twice.
  int turned_away = 0;  // With 429, 500, 401 or a conflict.
  int crash = 0;        // Just after a write.
  int late_watch = 0;
  int expired_watch = 0;
  bool outage = false;
  std::string unbindable;  // A policy refuses to bind the pods whose names end so.
};

// Carries Basalt's requests and watches. There is one at a time.
class Network {
 public:
  Network(Timeline& timeline, Store& store, ApiServer& server);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  static Network& Current();

  Timeline& timeline() { return timeline_; }
  Store& store() { return store_; }

  // Once `sender` is gone, the request may still arrive, but no answer does.
  void Send(kube::Request request, const std::weak_ptr<void>& sender, kube::Transport::Done done);
  // For as long as the listener lives.
  void Watch(const std::shared_ptr<std::function<void(const Change&)>>& listener);
  absl::Duration Latency() {
    return timeline_.OneIn(weather.slow) ? timeline_.Millis(50, 3000) : timeline_.Millis(1, 6);
  }
  // The longest that a request is on its way.
  static constexpr absl::Duration kLongestFlight = absl::Seconds(3);

  // When Basalt sent the request that is being served. Unset while anyone else writes.
  std::optional<absl::Duration> serving_since() const { return serving_since_; }
  absl::Duration last_write() const { return last_write_; }
  // Of all that Basalt has sent, and when.
  size_t digest() const { return digest_; }

  Weather weather;

 private:
  kube::Response Deliver(const kube::Request& request, absl::Duration sent);
  kube::Response TurnAway(const Call& call);

  Timeline& timeline_;
  Store& store_;
  ApiServer& server_;
  std::vector<std::weak_ptr<std::function<void(const Change&)>>> watches_;
  std::optional<absl::Duration> serving_since_;
  absl::Duration last_write_;
  size_t digest_ = 0;
};

}  // namespace basalt::faults
