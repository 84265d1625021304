#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "scheduler/daemon/grpc_server.h"
#include "scheduler/daemon/http_server.h"
#include "scheduler/daemon/options.h"
#include "scheduler/daemon/scraper.h"
#include "scheduler/loop/loop.h"

namespace basalt {

// /healthz, /readyz, /metrics and the gRPC health service. They answer even if the loop is stuck.
class Endpoints {
 public:
  Endpoints(Loop& loop, Scraper& scraper) : loop_(loop), scraper_(scraper) {}

  absl::Status Start(const DaemonOptions& options, kube::Client& client, const api::Backend& backend);

  // OK, or why the process is not ready.
  void SetReadiness(const absl::Status& readiness);

 private:
  void Answer(const HttpServer::Request& request, const HttpServer::Respond& respond);
  absl::Status Liveness();
  absl::Status Readiness();

  Loop& loop_;
  Scraper& scraper_;
  std::mutex mutex_;  // Of the next two.
  absl::Status readiness_ = absl::UnavailableError("starting");
  absl::Time pinged_at_ = absl::InfiniteFuture();  // While the loop owes an answer.

  // Last, so that they stop before the rest is destroyed.
  std::vector<std::unique_ptr<HttpServer>> http_;
  std::unique_ptr<GrpcServer> grpc_;
};

}  // namespace basalt
