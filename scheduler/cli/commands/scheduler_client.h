#pragma once

#include "scheduler/cli/commands/commands.h"
#include "scheduler/cli/commands/connection.h"
#include "scheduler/server/api/api_routes.h"

namespace basalt::commands {

namespace v1 = api::v1;

// Calls the scheduler of the user's cluster: through the API server, unless the flags name its gRPC port.
// Thread-safe.
class SchedulerClient {
 public:
  // `cluster` is null for a user who has no kubeconfig. Both must outlive it.
  SchedulerClient(const Options& options, const Connection* cluster) : options_(options), cluster_(cluster) {}

  // Blocks.
  template <typename Request>
  absl::StatusOr<api::ResponseTo<Request>> Ask(const Request& request) const;

 private:
  absl::Status CheckLocalScheduler(const absl::Status& no_route) const;

  const Options& options_;
  const Connection* const cluster_;
};

// In Protobuf's JSON mapping.
std::string AsJson(const google::protobuf::Message& message);
// The same, or YAML, as the options' `output` says.
absl::Status PrintMessage(const Options& options, const google::protobuf::Message& message);

}  // namespace basalt::commands
