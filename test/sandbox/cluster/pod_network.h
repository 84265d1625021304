#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "scheduler/base/json.h"
#include "scheduler/kube/client.h"

namespace basalt::sandbox {

// Gives pods loopback addresses, and lists their DNS names in a hosts file. Not thread-safe.
class PodNetwork {
 public:
  // The file is overwritten. Without one, no name is listed.
  PodNetwork(kube::Client& client, std::filesystem::path hosts_file)
      : client_(client), hosts_file_(std::move(hosts_file)) {}

  // The same for every pod of this name.
  const std::string& AddressOf(const kube::ObjectKey& pod);

  // Lists <hostname>.<subdomain>, and each Service with a cluster IP that selects the pod.
  void Publish(const kube::ObjectKey& key, JsonView pod);

 private:
  kube::Client& client_;
  const std::filesystem::path hosts_file_;
  std::map<kube::ObjectKey, std::string> addresses_;
  std::map<std::string, std::string> hosts_;
  bool has_written_ = false;
};

}  // namespace basalt::sandbox
