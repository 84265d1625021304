#pragma once

// What plugins ask of other programs, and what comes back. These are plain values, safe to move between
// threads.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scheduler/model/job.h"

namespace basalt {

enum class Topic : uint8_t {
  kNodes,      // Which of `nodes` take `pod`, and how good is each?
  kJobOrder,   // What is the rank of each of `jobs`?
  kAdmission,  // May each of `jobs` leave Pending?
  kPreempt,    // Which of `victims` may go for `pod`, and at what cost?
  kReclaim,
};

// Where questions go.
struct Endpoint {
  enum class Protocol : uint8_t { kGrpc, kExtender };

  // The paths of an extender's calls, under its address. Empty for one that is not made.
  struct Verbs {
    std::string predicate;
    std::string prioritize;
    std::string enqueueable;
    std::string preemptable;
    std::string reclaimable;
  };

  Protocol protocol = Protocol::kGrpc;
  std::string address;
  absl::Duration timeout;
  Verbs verbs;

  // For TLS. The certificate and the key are Basalt's own.
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  std::string server_name;
};

struct JobFacts {
  JobKey key;
  std::string uid;
  absl::Time created;
  GroupSpec spec;
  int32_t priority = 0;
  Resources allocated;
  Resources waiting;
};

struct PodFacts {
  PodInfo info;
  Symbol role;
  Symbol queue;
};

struct NodeFacts {
  NodeInfo info;  // Without images.
  Resources used;
};

struct Question {
  std::shared_ptr<const Endpoint> endpoint;
  Topic topic = Topic::kNodes;
  JobFacts job;
  PodFacts pod;  // It stands for the waiting pods that are like it.
  std::vector<NodeFacts> nodes;
  std::vector<JobFacts> jobs;
  std::vector<PodFacts> victims;
};

// Of one node, job or victim.
struct Opinion {
  bool operator==(const Opinion&) const = default;

  std::string refusal;  // Empty for none.
  double number = 0;    // A node's score, a job's rank or a victim's cost.
};

struct Answer {
  Opinion Of(const std::string& subject) const {
    const auto found = opinions.find(subject);
    return found == opinions.end() ? Opinion{} : found->second;
  }

  std::string error;         // If the call failed.
  bool unreachable = false;  // It got no reply at all.
  // By node name, job `namespace/name` or victim UID. An admission that is not judged has none.
  std::map<std::string, Opinion> opinions;
};

}  // namespace basalt
