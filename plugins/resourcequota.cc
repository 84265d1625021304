// Admits a job only if its namespace's ResourceQuotas have enough left for its minimum. Otherwise the API
// server would refuse some of its pods, and the rest would hold quota for a gang that cannot start.
//
// A quota counts a pod once it exists, so only the pods that are still to be made are charged here: the job's
// own, and those of the jobs admitted before it.
#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

int32_t PodsToCome(const Job& job) {
  if (!job.group || job.started || job.finished()) return 0;
  return std::max(0, std::max(1, job.min_member()) - static_cast<int32_t>(job.tasks.size()));
}

// The part of `whole`, which is for the job's minimum, that falls to its pods to come.
Resources PartToCome(const Job& job, const Resources& whole) {
  Resources part;
  whole.ForEach([&](const ResourceName& resource, Amount amount) {
    part.Set(resource,
             static_cast<Amount>(absl::int128(amount) * PodsToCome(job) / std::max(1, job.min_member())));
  });
  return part;
}

struct QuotaCharge {
  void Add(const Job& job) {
    requests += PartToCome(job, job.spec().min_resources.value_or(Resources()));
    limits += PartToCome(job, job.spec().min_limits);
  }

  Resources requests;
  Resources limits;
};

// A quota's status counts a new pod before the pod is seen, and for that moment it is charged twice.
Refusal OverQuota(const char* text, const ResourceName& resource) {
  return {.text = text, .resource = resource, .code = ReasonCode::kResourceQuota, .lifted_by = {kDemandGrew}};
}

class ResourceQuotas final : public Plugin, public AdmissionRule, public TwinRule {
 public:
  std::vector<Input> Needs() const override { return {{"ResourceQuota"}}; }

  Refusal Admit(const SessionView& session, const Job& job,
                const Preemptible& /*preemptible*/) const override {
    const auto& quotas = session.cluster.Store<Quotas>().In(job.key.ns);
    if (quotas.empty() || PodsToCome(job) == 0) return {};
    QuotaCharge own;
    own.Add(job);
    const QuotaCharge earlier = ChargeOfAdmitted(session.cluster, job.key.ns);
    const auto check = [&](const char* text, const Resources& asked, const Resources& inqueue,
                           const Limits& left) {
      const auto is_short = [&](const ResourceName& name, Amount amount) {
        return SaturatingAdd(amount, inqueue[name]) > left[name];
      };
      const auto short_of = asked.FindFirst(is_short);
      Refusal refusal = short_of ? OverQuota(text, *short_of) : Refusal();
      if (refusal) refusal.all_short = AllShort(asked, session.cluster.capacity(), is_short);
      return refusal;
    };
    for (const auto& [name, quota] : quotas) {
      if (Refusal refusal = check("a ResourceQuota of its namespace leaves too little", own.requests,
                                  earlier.requests, quota.requests)) {
        return refusal;
      }
      if (Refusal refusal = check("a ResourceQuota of its namespace leaves too little for the limits on",
                                  own.limits, earlier.limits, quota.limits)) {
        return refusal;
      }
    }
    passed_[job.key.ns].insert(job.key.name);
    return {};
  }

 private:
  QuotaCharge ChargeOfAdmitted(const Cluster& cluster, const Symbol& ns) const {
    if (!std::exchange(has_looked_, true)) {
      for (const auto& [key, job] : cluster.jobs()) {
        if (job->admitted && PodsToCome(*job) > 0) passed_[key.ns].insert(key.name);
      }
    }
    QuotaCharge charge;
    const auto names = passed_.find(ns);
    if (names == passed_.end()) return charge;
    absl::erase_if(names->second, [&](const Symbol& name) {
      const Job* job = cluster.FindJob({ns, name});
      if (job == nullptr || !job->admitted || PodsToCome(*job) == 0) return true;
      if (!job->inadmissible) charge.Add(*job);
      return false;
    });
    if (names->second.empty()) passed_.erase(names);
    return charge;
  }

  // By namespace, the jobs that may be admitted and lack pods. Those from before this conf are looked for
  // once.
  mutable absl::flat_hash_map<Symbol, absl::flat_hash_set<Symbol>> passed_;
  mutable bool has_looked_ = false;
};

BASALT_REGISTER_PLUGIN("resourcequota", ResourceQuotas);

}  // namespace
}  // namespace basalt
