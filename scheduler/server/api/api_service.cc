#include "scheduler/server/api/api_service.h"

#include "proto/basalt/api.grpc.pb.h"
#include "scheduler/server/token_review.h"

namespace basalt {
namespace {

namespace v1 = api::v1;

class ApiService final : public v1::Scheduler::Service {
 public:
  ApiService(ApiHandler& handler, kube::Client* reviewer, std::stop_token stop)
      : handler_(handler), reviewer_(reviewer), stop_(std::move(stop)) {}

  grpc::Status Explain(grpc::ServerContext* context, const v1::ExplainRequest* request,
                       v1::Explanation* response) override {
    return Serve(*context, *request, *response);
  }

  grpc::Status WhatIf(grpc::ServerContext* context, const v1::WhatIfRequest* request,
                      v1::WhatIfResponse* response) override {
    return Serve(*context, *request, *response);
  }

  grpc::Status ListStarts(grpc::ServerContext* context, const v1::ListStartsRequest* request,
                          v1::ListStartsResponse* response) override {
    return Serve(*context, *request, *response);
  }

  grpc::Status GetOverview(grpc::ServerContext* context, const v1::GetOverviewRequest* request,
                           v1::Overview* response) override {
    return Serve(*context, *request, *response);
  }

  grpc::Status ListQueues(grpc::ServerContext* context, const v1::ListQueuesRequest* request,
                          v1::ListQueuesResponse* response) override {
    return Serve(*context, *request, *response);
  }

  grpc::Status GetVersion(grpc::ServerContext* context, const v1::GetVersionRequest* request,
                          v1::GetVersionResponse* response) override {
    return Serve(*context, *request, *response);
  }

 private:
  template <typename Request, typename Response>
  grpc::Status Serve(grpc::ServerContext& context, const Request& request, Response& response) {
    const std::string peer = context.peer();
    const absl::Status status =
        handler_.Handle({peer.substr(0, peer.rfind(':')), [&] { return Identify(context); },
                         [&context] { return context.IsCancelled(); }, stop_},
                        request, response);
    // The two libraries number their codes alike. A message travels in a header, which must stay small.
    constexpr size_t kLongestMessage = 1500;
    return {static_cast<grpc::StatusCode>(status.code()),
            std::string(status.message().substr(0, kLongestMessage))};
  }

  absl::StatusOr<Rights> Identify(const grpc::ServerContext& context) const {
    if (reviewer_ == nullptr) return Rights(nullptr, {}, stop_);
    const auto header = context.client_metadata().find("authorization");
    const bool sent = header != context.client_metadata().end();
    absl::StatusOr<Json> user = ReviewToken(
        *reviewer_, sent ? absl::string_view(header->second.data(), header->second.size()) : "", stop_);
    if (!user.ok()) return user.status();
    return Rights(reviewer_, *std::move(user), stop_);
  }

  ApiHandler& handler_;
  kube::Client* const reviewer_;
  const std::stop_token stop_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeApiService(ApiHandler& handler, kube::Client* reviewer,
                                              std::stop_token stop) {
  return std::make_unique<ApiService>(handler, reviewer, std::move(stop));
}

}  // namespace basalt
