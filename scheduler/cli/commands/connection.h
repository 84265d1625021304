#pragma once

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "scheduler/base/json.h"
#include "scheduler/cli/commands/commands.h"
#include "scheduler/kube/client.h"

namespace basalt::commands {

// The API server, as the user's kubeconfig and flags name it. Every call blocks.
class Connection {
 public:
  static absl::StatusOr<Connection> Open(const Options& options);

  kube::Client& client() const { return *client_; }
  const std::string& ns() const { return ns_; }
  const std::string& server() const { return server_; }

  absl::StatusOr<Json> Do(kube::Request request) const;
  absl::StatusOr<Json> Get(const kube::Resource& resource, const kube::ObjectKey& key) const;
  // Page by page. `list` is from `kube::List`.
  absl::Status ForEach(const kube::Request& list, absl::FunctionRef<void(JsonView)> visit) const;

  // Creates a `bus.volcano.sh` Command for the object.
  absl::Status Order(absl::string_view action, const kube::Resource& resource, JsonView target) const;
  // Reads the object until `done`, which gets null once it is gone. Returns at once under --wait=false.
  absl::Status Await(const kube::Resource& resource, const kube::ObjectKey& key, absl::string_view what,
                     absl::FunctionRef<bool(JsonView)> done) const;

 private:
  std::unique_ptr<kube::Client> client_;
  std::string ns_;
  std::string server_;
  bool wait_ = true;
  absl::Duration timeout_;
};

// The entry of `status.conditions` that has this type and status.
JsonView FindCondition(JsonView object, absl::string_view type, absl::string_view status);

}  // namespace basalt::commands
