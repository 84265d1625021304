#include "scheduler/daemon/endpoints.h"

#include "absl/time/clock.h"

namespace basalt {
namespace {

// Far longer than any session, so that only a loop that is stuck gets the process restarted.
constexpr absl::Duration kLongestStall = absl::Minutes(2);

}  // namespace

absl::Status Endpoints::Start(const DaemonOptions& options, kube::Client& client) {
  for (const std::string& address : options.listen_addresses) {
    auto server = HttpServer::Start(address, {{"/healthz", [this] { return Liveness(); }},
                                              {"/readyz", [this] { return Readiness(); }},
                                              {"/metrics", [this] { return metrics_.Render(); }}});
    if (!server.ok()) return server.status();
    http_.push_back(*std::move(server));
  }
  if (options.grpc.address.empty()) return absl::OkStatus();
  auto server = GrpcServer::Start(options.grpc, client);
  if (server.ok()) grpc_ = std::move(*server);
  return server.status();
}

void Endpoints::SetReadiness(const absl::Status& readiness) {
  const absl::MutexLock lock(&mutex_);
  if (grpc_ && readiness.ok() != readiness_.ok()) grpc_->SetServing(readiness.ok());
  readiness_ = readiness;
}

absl::StatusOr<std::string> Endpoints::Liveness() {
  const absl::MutexLock lock(&mutex_);
  if (absl::Now() - pinged_at_ > kLongestStall) return absl::InternalError("the scheduling loop is stuck");
  if (pinged_at_ == absl::InfiniteFuture()) {
    pinged_at_ = absl::Now();
    loop_.Post([this] {
      const absl::MutexLock answering(&mutex_);
      pinged_at_ = absl::InfiniteFuture();
    });
  }
  return "ok\n";
}

absl::StatusOr<std::string> Endpoints::Readiness() {
  const absl::MutexLock lock(&mutex_);
  if (!readiness_.ok()) return readiness_;
  return "ok\n";
}

}  // namespace basalt
