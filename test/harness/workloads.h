#pragma once

// Jobs, or their pods and PodGroups as a controller would write them, in the default namespace.

#include <map>
#include <string>
#include <vector>

#include "scheduler/kube/transport/transport.h"

namespace basalt::harness {

using Annotations = std::map<std::string, std::string>;

inline constexpr const char* kCooldown = "volcano.sh/cooldown-time";
inline constexpr const char* kPreemptable = "volcano.sh/preemptable";

struct Pod {
  std::string name;
  std::string group;     // Empty for a bare pod.
  std::string priority;  // The class `low` or `high`, or empty for none.
  int cpus = 1;
  int gpus = 0;
  Annotations annotations;
  std::string scheduler = "volcano";
  std::string node;
};

struct Role {
  std::string name = "worker";
  int replicas = 1;
  Annotations annotations;
  int cpus = 1;
  int gpus = 0;
};

// Its pods are named <job>-<role>-<index>, and have the label job=<job>.
struct Job {
  Pod Member(const Role& role, int index) const;

  std::string name;
  std::string priority;
  std::string queue = "default";
  int min_member = 1;
  bool min_resources = false;  // Whether the PodGroup asks for the CPUs of its minimum.
  std::vector<Role> roles = {Role()};
};

// A job that runs whole or not at all.
Job Gang(const std::string& name, const std::string& priority, int size);

kube::Request CreatePod(const Pod& pod);
kube::Request CreateGroup(const Job& job);
// The same as a `batch.volcano.sh` Job, of which Basalt makes the PodGroup and the pods.
kube::Request CreateJob(const Job& job);

}  // namespace basalt::harness
