#include "test/faults/network.h"

#include "absl/hash/hash.h"
#include "absl/strings/match.h"

namespace basalt::faults {
namespace {

Network* current_network = nullptr;

}  // namespace

Network::Network(Timeline& timeline, Store& store, ApiServer& server)
    : timeline_(timeline), store_(store), server_(server) {
  current_network = this;
  store.Subscribe([this](const Change& change) {
    for (const auto& watch : watches_) {
      if (const auto listener = watch.lock()) (*listener)(change);
    }
  });
}

Network::~Network() { current_network = nullptr; }

Network& Network::Current() { return *current_network; }

void Network::Watch(const std::shared_ptr<std::function<void(const Change&)>>& listener) {
  std::erase_if(watches_, [](const auto& watch) { return watch.expired(); });
  watches_.push_back(listener);
}

void Network::Send(kube::Request request, const std::weak_ptr<void>& sender, kube::Transport::Done done) {
  const absl::Duration sent = timeline_.elapsed();
  digest_ = absl::HashOf(digest_, sent, request.target, request.body);
  if (request.method != "GET") last_write_ = sent;
  const auto answer = [sender, done = std::move(done)](const absl::StatusOr<kube::Response>& response) {
    if (!sender.expired()) done(response);
  };
  timeline_.After(Latency(), [this, request = std::move(request), sent, answer] {
    const bool arrives = !weather.outage && !timeline_.OneIn(weather.lost_request);
    if (arrives && timeline_.OneIn(weather.repeated)) Deliver(request, sent);
    const kube::Response response = arrives ? Deliver(request, sent) : kube::Response{};
    if (arrives && !timeline_.OneIn(weather.lost_answer)) {
      timeline_.After(Latency(), [answer, response] { answer(response); });
      return;
    }
    timeline_.Tell("no answer comes to ", request.method, " ", request.target);
    if (timeline_.OneIn(4)) {
      timeline_.After(request.silence_limit, [answer] { answer(absl::DeadlineExceededError("silence")); });
    } else {
      timeline_.After(Latency(), [answer] { answer(absl::UnavailableError("the connection was cut")); });
    }
  });
}

kube::Response Network::Deliver(const kube::Request& request, absl::Duration sent) {
  const Call call(request);
  const bool denied = !weather.unbindable.empty() && call.Is("POST", kube::kPods, "binding") &&
                      absl::EndsWith(call.key.name, weather.unbindable);
  kube::Response response;
  if (denied || timeline_.OneIn(weather.turned_away)) {
    response = denied ? Refuse(403, "Forbidden") : TurnAway(call);
  } else {
    serving_since_ = sent;
    response = server_.Serve(call);
    serving_since_.reset();
  }
  if (call.Is("POST", kube::kEvents)) return response;
  if (response.code >= 400) timeline_.Tell(response.code, " for ", request.method, " ", request.target);
  if (request.method != "GET" && timeline_.OneIn(weather.crash)) timeline_.Kill();
  return response;
}

kube::Response Network::TurnAway(const Call& call) {
  // A conflict comes of another's write, which the watch then shows.
  const Version object = store_.Find(call.resource, call.key);
  if (call.request.method == "PUT" && object && object->resource.custom && timeline_.OneIn(2)) {
    Json touched = object->json;
    store_.Put(call.resource, std::move(touched.Set("touched", object->version)));
    return Refuse(409, "Conflict");
  }
  if (timeline_.OneIn(2))
    return timeline_.OneIn(2) ? Refuse(500, "InternalError") : Refuse(401, "Unauthorized");
  kube::Response overloaded = Refuse(429, "TooManyRequests");
  overloaded.retry_after = absl::Seconds(1);
  return overloaded;
}

}  // namespace basalt::faults
