#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "scheduler/kube/client.h"
#include "scheduler/server/api/api_handler.h"
#include "scheduler/server/options.h"

namespace basalt {

// Serves Basalt's API, health and reflection until it is destroyed. Thread-safe.
class GrpcServer {
 public:
  // `client` checks callers' tokens, and must outlive the server. It starts as not serving.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(const GrpcOptions& options, kube::Client& client,
                                                           ApiHandler& handler);
  virtual ~GrpcServer() = default;

  virtual void SetServing(bool serving) = 0;
};

}  // namespace basalt
