#pragma once

#include <memory>
#include <stop_token>

#include "scheduler/explain/backend.h"
#include "scheduler/kube/client.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace basalt {

// The service of proto/basalt/api.proto. With a `reviewer`, a caller gets only what its Kubernetes rights
// allow; without one, everything. Calls that are under way end soon after `stop`.
std::unique_ptr<grpc::Service> MakeApiService(api::Backend backend, kube::Client* reviewer,
                                              std::stop_token stop);

}  // namespace basalt
