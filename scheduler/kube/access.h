#pragma once

// Asks the API server what someone may do.

#include <string>

#include "scheduler/base/json.h"
#include "scheduler/kube/client.h"

namespace basalt::kube {

struct Access {
  static Access To(absl::string_view verb, const Resource& resource, const ObjectKey& key = {});
  // As in "get podgroups.scheduling.volcano.sh in namespace ml".
  std::string ToString() const;

  std::string verb;
  std::string group;
  std::string resource;  // Perhaps with a subresource, as in "pods/binding".
  ObjectKey key;         // An empty part means all.
};

// `user` is a UserInfo, or null for the client itself. Blocks.
absl::StatusOr<bool> IsAllowed(Client& client, JsonView user, const Access& access,
                               const std::stop_token& stop = {});

}  // namespace basalt::kube
