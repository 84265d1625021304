#pragma once

// The parts of a remote plugin. The adviser must outlive each.

#include <memory>

#include "plugins/remote/client.h"

namespace basalt {

struct NodeAdviceTerms {
  bool filters = false;
  bool scores = false;
  bool per_job = false;  // Otherwise the pods of one shape, namespace and queue share an answer.
};
std::unique_ptr<Plugin> MakeNodeAdvice(RemoteClient& client, NodeAdviceTerms terms);

std::unique_ptr<Plugin> MakeOrderAdvice(RemoteClient& client);
std::unique_ptr<Plugin> MakeAdmissionAdvice(RemoteClient& client);

struct VictimAdviceTerms {
  bool for_preempt = false;
  bool for_reclaim = false;
  bool prices = false;
};
std::unique_ptr<Plugin> MakeVictimAdvice(RemoteClient& client, VictimAdviceTerms terms);

}  // namespace basalt
