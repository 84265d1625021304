// The Transport on libcurl. One thread carries all that `Send` starts. A `Stream` runs on its caller's
// thread, so a reader that falls behind slows the server instead of filling memory.
#include <algorithm>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/base/check.h"
#include "scheduler/kube/transport/curl_transfer.h"

namespace basalt::kube {
namespace {

// More than are ever in flight, so that none is closed for being idle.
constexpr long kKeptConnections = 64;  // NOLINT(google-runtime-int): the library's type.
constexpr std::chrono::hours kLongestPoll(24);

// Transfers that share kept-alive connections. One thread drives it, and any may `Wake` it.
class Lane {
 public:
  Lane() {
    BASALT_CHECK(multi_ != nullptr);
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, kKeptConnections);
  }

  bool empty() const { return running_.empty(); }
  void Wake() { curl_multi_wakeup(multi_.get()); }

  void Add(std::unique_ptr<Transfer> transfer, Transport::Done done) {
    CURL* const handle = transfer->handle();
    running_.emplace(handle, Running{std::move(transfer), std::move(done)});
    if (curl_multi_add_handle(multi_.get(), handle) != CURLM_OK) End(handle, CURLE_FAILED_INIT);
  }

  // Moves the bytes that can be moved, and ends the transfers that are done or overdue.
  void Advance() {
    int count = 0;
    curl_multi_perform(multi_.get(), &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
      End(message->easy_handle, message->data.result);
    }
    const Transfer::Clock::time_point now = Transfer::Clock::now();
    std::vector<CURL*> overdue;
    for (const auto& [handle, running] : running_) {
      if (running.transfer->deadline() <= now) overdue.push_back(handle);
    }
    for (CURL* handle : overdue) End(handle, CURLE_OPERATION_TIMEDOUT);
  }

  // Until there may be something to advance, or `Wake` is called.
  void Wait() {
    const Transfer::Clock::time_point now = Transfer::Clock::now();
    Transfer::Clock::time_point until = now + kLongestPoll;
    for (const auto& [handle, running] : running_) until = std::min(until, running.transfer->deadline());
    const auto patience = std::chrono::ceil<std::chrono::milliseconds>(std::max(until, now) - now);
    curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(patience.count()), nullptr);
  }

  void CancelAll() {
    for (auto& [handle, running] : std::exchange(running_, {})) {
      curl_multi_remove_handle(multi_.get(), handle);
      running.done(absl::CancelledError("stopped"));
    }
  }

 private:
  struct Running {
    std::unique_ptr<Transfer> transfer;
    Transport::Done done;
  };

  void End(CURL* handle, CURLcode outcome) {
    curl_multi_remove_handle(multi_.get(), handle);
    const auto ended = running_.extract(handle);
    ended.mapped().done(ended.mapped().transfer->Finish(outcome));
  }

  const std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{curl_multi_init(), curl_multi_cleanup};
  absl::flat_hash_map<CURL*, Running> running_;
};

class CurlTransport final : public Transport {
 public:
  explicit CurlTransport(Origin origin) : origin_(std::move(origin)) {}

  void Send(Request request, const std::string& bearer_token, Done done) override {
    auto transfer = std::make_unique<Transfer>(origin_, std::move(request), bearer_token);
    std::unique_lock lock(mutex_);
    unsent_.emplace_back(std::move(transfer), std::move(done));
    if (unsent_.size() > 1) return;
    if (!sending_) {
      sending_ = true;
      sender_ = std::jthread([this](const std::stop_token& stop) { Carry(stop); });
    }
    lock.unlock();
    shared_lane_.Wake();
  }

  absl::StatusOr<Response> Stream(Request request, const std::string& bearer_token,
                                  const std::stop_token& stop, Reader read) override {
    std::unique_ptr<Lane> lane = TakeLane();
    absl::StatusOr<Response> result;
    lane->Add(std::make_unique<Transfer>(origin_, std::move(request), bearer_token, read),
              [&result](absl::StatusOr<Response> outcome) { result = std::move(outcome); });
    {
      const std::stop_callback on_stop(stop, [&lane] { lane->Wake(); });
      while (!stop.stop_requested()) {
        lane->Advance();
        if (lane->empty()) break;
        lane->Wait();
      }
    }
    lane->CancelAll();
    const std::lock_guard lock(mutex_);
    idle_lanes_.push_back(std::move(lane));
    return result;
  }

 private:
  using Unsent = std::vector<std::pair<std::unique_ptr<Transfer>, Done>>;

  std::unique_ptr<Lane> TakeLane() {
    const std::lock_guard lock(mutex_);
    if (idle_lanes_.empty()) return std::make_unique<Lane>();
    std::unique_ptr<Lane> lane = std::move(idle_lanes_.back());
    idle_lanes_.pop_back();
    return lane;
  }

  bool BoardUnsent() {
    std::unique_lock lock(mutex_);
    Unsent unsent = std::exchange(unsent_, {});
    lock.unlock();
    for (auto& [transfer, done] : unsent) shared_lane_.Add(std::move(transfer), std::move(done));
    return !unsent.empty();
  }

  void Carry(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { shared_lane_.Wake(); });
    while (!stop.stop_requested()) {
      BoardUnsent();
      shared_lane_.Advance();
      shared_lane_.Wait();
    }
    do {
      shared_lane_.CancelAll();
    } while (BoardUnsent());
  }

  const Origin origin_;
  Lane shared_lane_;

  std::mutex mutex_;  // Guards the next three.
  Unsent unsent_;
  std::vector<std::unique_ptr<Lane>> idle_lanes_;
  bool sending_ = false;

  std::jthread sender_;  // Last, so that it stops before the rest is destroyed.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> MakeTransport(const ClusterConfig& config) {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  BASALT_CHECK(kStarted == CURLE_OK);
  absl::StatusOr<Origin> origin = Origin::Of(config);
  if (!origin.ok()) return origin.status();
  return std::make_unique<CurlTransport>(*std::move(origin));
}

}  // namespace basalt::kube
