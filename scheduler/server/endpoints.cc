#include "scheduler/server/endpoints.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/runtime/log.h"

namespace basalt {
namespace {

// Far longer than any session, so that only a loop that is stuck gets the process restarted.
constexpr absl::Duration kLongestStall = absl::Minutes(2);
// Each may hold a copy of the metrics.
constexpr size_t kMostConnections = 256;

}  // namespace

absl::Status Endpoints::Start(const DaemonOptions& options, kube::Client& client,
                              const api::Backend& backend) {
  for (const std::string& address : options.listen_addresses) {
    auto server = HttpServer::Start({.address = address, .most_connections = kMostConnections},
                                    [this](const HttpServer::Request& request,
                                           const HttpServer::Respond& respond) { Answer(request, respond); });
    if (!server.ok()) return server.status();
    http_.push_back(*std::move(server));
  }
  handler_.emplace(backend);
  if (!options.api_service_address.empty()) {
    // Scheduling does not depend on it.
    if (const absl::Status status =
            aggregated_.emplace(client, *handler_).Listen(options.api_service_address);
        !status.ok())
      log::Error("the command line cannot reach this process through the API server: %s", status.message());
  }
  if (options.grpc.address.empty()) return absl::OkStatus();
  auto server = GrpcServer::Start(options.grpc, client, *handler_);
  if (server.ok()) grpc_ = std::move(*server);
  return server.status();
}

void Endpoints::SetReadiness(const absl::Status& readiness) {
  const std::scoped_lock lock(mutex_);
  if (grpc_ && readiness.ok() != readiness_.ok()) grpc_->SetServing(readiness.ok());
  readiness_ = readiness;
}

void Endpoints::Answer(const HttpServer::Request& request, const HttpServer::Respond& respond) {
  if (request.method != "GET") return respond({405, "only GET is served\n"});
  if (request.path == "/metrics") {
    return metrics_handler_.Scrape([respond](const std::string& page) {
      respond({200, page, "text/plain; version=0.0.4; charset=utf-8"});
    });
  }
  if (request.path != "/healthz" && request.path != "/readyz") return respond({404, "no such page\n"});
  const absl::Status status = request.path == "/healthz" ? Liveness() : Readiness();
  respond({status.ok() ? 200 : 503, absl::StrCat(status.ok() ? "ok" : status.message(), "\n")});
}

absl::Status Endpoints::Liveness() {
  const std::scoped_lock lock(mutex_);
  if (absl::Now() - pinged_at_ > kLongestStall) return absl::InternalError("the scheduling loop is stuck");
  if (pinged_at_ == absl::InfiniteFuture()) {
    pinged_at_ = absl::Now();
    loop_.Post([this] {
      const std::scoped_lock answering(mutex_);
      pinged_at_ = absl::InfiniteFuture();
    });
  }
  return absl::OkStatus();
}

absl::Status Endpoints::Readiness() {
  const std::scoped_lock lock(mutex_);
  return readiness_;
}

}  // namespace basalt
