#pragma once

#include <memory>
#include <stop_token>

#include "scheduler/kube/client.h"
#include "scheduler/server/api/api_handler.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace basalt {

// The gRPC service. With a `reviewer`, a caller gets only what its Kubernetes rights
// allow; without one, everything. Calls that are under way end soon after `stop`.
std::unique_ptr<grpc::Service> MakeApiService(ApiHandler& handler, kube::Client* reviewer,
                                              std::stop_token stop);

}  // namespace basalt
