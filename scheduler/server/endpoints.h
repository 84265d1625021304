#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "scheduler/base/runtime/loop.h"
#include "scheduler/server/api/aggregated_api.h"
#include "scheduler/server/api/grpc_server.h"
#include "scheduler/server/http_server.h"
#include "scheduler/server/metrics_handler.h"
#include "scheduler/server/options.h"

namespace basalt {

// /healthz, /readyz, /metrics and the gRPC health service, which answer even if the loop is stuck.
class Endpoints {
 public:
  Endpoints(Loop& loop, MetricsHandler& metrics_handler) : loop_(loop), metrics_handler_(metrics_handler) {}

  absl::Status Start(const DaemonOptions& options, kube::Client& client, const api::Backend& backend);

  // OK, or why the process is not ready.
  void SetReadiness(const absl::Status& readiness);

 private:
  void Answer(const HttpServer::Request& request, const HttpServer::Respond& respond);
  absl::Status Liveness();
  absl::Status Readiness();

  Loop& loop_;
  MetricsHandler& metrics_handler_;
  std::mutex mutex_;  // Of the next two.
  absl::Status readiness_ = absl::UnavailableError("starting");
  absl::Time pinged_at_ = absl::InfiniteFuture();  // While the loop owes an answer.

  // Last, so that they stop before the rest is destroyed.
  std::vector<std::unique_ptr<HttpServer>> http_;
  std::optional<ApiHandler> handler_;
  std::optional<AggregatedApi> aggregated_;
  std::unique_ptr<GrpcServer> grpc_;
};

}  // namespace basalt
