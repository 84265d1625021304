#include "scheduler/explain/assumed_pods.h"

#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/model/annotations.h"
#include "scheduler/model/disruption.h"
#include "scheduler/model/names.h"

namespace basalt::api {

std::vector<Toleration> AssumedTolerations(const Cluster& cluster) {
  std::set<Symbol> keys;
  for (const auto& node : cluster.nodes()) {
    for (const Taint& taint : node->info.taints) {
      if (!IsOfNodeCondition(taint) && !AnnouncesRemoval(taint)) keys.insert(taint.key);
    }
  }
  std::vector<Toleration> tolerations;
  tolerations.reserve(keys.size());
  for (const Symbol& key : keys) tolerations.push_back({.key = key, .op = Toleration::Operator::kExists});
  return tolerations;
}

bool IsOfNodeCondition(const Taint& taint) {
  return absl::StartsWith(taint.key.view(), "node.kubernetes.io/");
}

std::vector<PodInfo> AssumedPods(const Job& job, const std::vector<Toleration>& tolerations, absl::Time now) {
  constexpr int32_t kMostAssumedPods = 10'000;
  const int32_t count = job.min_member();
  if (!job.spec().min_resources || count == 0 || count > kMostAssumedPods) return {};
  Resources requests;
  job.spec().min_resources->ForEach(
      [&](const ResourceName& resource, Amount amount) { requests.Set(resource, amount / count); });
  requests.Set(ResourceName::Pods(), 1);

  const PodInfo sample{.ns = job.key.ns,
                       .shape = Shape::Intern({.requests = requests, .tolerations = tolerations}),
                       .group = job.key.name,
                       .has_controller = true,
                       .created = now};
  std::vector<Symbol> roles;
  for (const Job::Role& role : job.roles) roles.insert(roles.end(), role.minimum, role.name);
  std::vector<PodInfo> pods(count, sample);
  for (int32_t index = 0; index < count; ++index) {
    PodInfo& pod = pods[index];
    pod.name = absl::StrCat(job.key.name.view(), "-", index);
    pod.uid = absl::StrCat("assumed/", job.key.ns.view(), "/", pod.name);
    if (index < std::ssize(roles)) pod.annotations.Set(Symbol(kTaskKey), roles[index]);
  }
  return pods;
}

}  // namespace basalt::api
