#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "proto/basalt/api.pb.h"
#include "scheduler/base/runtime/rate_limiter.h"
#include "scheduler/explain/backend.h"
#include "scheduler/server/api/rights.h"

namespace basalt {

// Answers the calls of proto/basalt/api.proto, however they have come: it checks rights and bounds their
// cost. Thread-safe, and every call blocks.
class ApiHandler {
 public:
  struct Caller {
    std::string name;  // An address or a user, for the rate limit.
    std::function<absl::StatusOr<Rights>()> identify;
    std::function<bool()> abandoned = [] { return false; };
    std::stop_token stop;  // The call ends soon after it.
  };

  explicit ApiHandler(api::Backend backend) : backend_(std::move(backend)) {}

  template <typename Request, typename Response>
  absl::Status Handle(const Caller& caller, const Request& request, Response& response) {
    return Serve(caller, [&](const api::Call& call, Rights& rights) {
      absl::StatusOr<Response> answer = Answer(call, rights, request);
      if (answer.ok()) response = std::move(*answer);
      return answer.status();
    });
  }

 private:
  // An answer that those who ask again and again have in common.
  template <typename Message>
  struct SharedAnswer {
    std::mutex mutex;
    std::shared_ptr<const Message> message;
    absl::Time until = absl::InfinitePast();
  };

  absl::Status Serve(const Caller& caller, absl::FunctionRef<absl::Status(const api::Call&, Rights&)> answer);
  template <typename Work>
  auto WithCopy(const api::Call& call, Work work) -> decltype(work());
  template <typename Message, typename Work>
  absl::StatusOr<std::shared_ptr<const Message>> Share(const api::Call& call, SharedAnswer<Message>& shared,
                                                       bool may_be_stale, Work work);

  absl::StatusOr<api::v1::Explanation> Answer(const api::Call& call, Rights& rights,
                                              const api::v1::ExplainRequest& request);
  absl::StatusOr<api::v1::WhatIfResponse> Answer(const api::Call& call, Rights& rights,
                                                 const api::v1::WhatIfRequest& request);
  absl::StatusOr<api::v1::ListStartsResponse> Answer(const api::Call& call, Rights& rights,
                                                     const api::v1::ListStartsRequest& request);
  absl::StatusOr<api::v1::Overview> Answer(const api::Call& call, Rights& rights,
                                           const api::v1::GetOverviewRequest& request);
  static absl::StatusOr<api::v1::ListQueuesResponse> Answer(const api::Call& call, Rights& rights,
                                                            const api::v1::ListQueuesRequest& request);
  static absl::StatusOr<api::v1::GetVersionResponse> Answer(const api::Call& call, Rights& rights,
                                                            const api::v1::GetVersionRequest& request);

  const api::Backend backend_;
  std::atomic<int> calls_ = 0;
  std::mutex rationing_;
  RateLimiter rate_limiter_{1000, absl::Seconds(5)};
  std::timed_mutex copying_;
  SharedAnswer<api::v1::Overview> overview_;
  SharedAnswer<api::v1::ListStartsResponse> starts_;
};

}  // namespace basalt
