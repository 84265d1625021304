// Spares the pods that the cluster itself needs.
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

class Conformance final : public Plugin, public EvictionGuard {
 public:
  Verdict MayEvict(const SessionView& /*session*/, const Task& victim) const override {
    const PodInfo& pod = victim.pod;
    const bool critical = pod.ns == system_namespace_ || pod.priority_class == cluster_critical_ ||
                          pod.priority_class == node_critical_;
    return critical ? Verdict::Deny("critical to the cluster") : Verdict::Allow();
  }

 private:
  const Symbol system_namespace_{"kube-system"};
  const Symbol cluster_critical_{"system-cluster-critical"};
  const Symbol node_critical_{"system-node-critical"};
};

BASALT_REGISTER_PLUGIN("conformance", Conformance);

}  // namespace
}  // namespace basalt
