#pragma once

// The parts of a remote plugin. The client must outlive each.

#include <memory>

#include "plugins/remote/client.h"

namespace basalt {

struct NodeHookOptions {
  bool filters = false;
  bool scores = false;
  bool per_job = false;  // Otherwise the pods of one shape, namespace and queue share an answer.
};
std::unique_ptr<Plugin> MakeNodeHooks(RemoteClient& client, NodeHookOptions options);

std::unique_ptr<Plugin> MakeJobOrder(RemoteClient& client);
std::unique_ptr<Plugin> MakeAdmissionRule(RemoteClient& client);

struct VictimHookOptions {
  bool for_preempt = false;
  bool for_reclaim = false;
  bool gives_costs = false;
};
std::unique_ptr<Plugin> MakeVictimHooks(RemoteClient& client, VictimHookOptions options);

}  // namespace basalt
