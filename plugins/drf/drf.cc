// Dominant resource fairness. A job's share is the largest fraction that it has of any of the cluster's
// resources, and the job with the smallest is served first.
//
// A job may preempt another while it ends with no more than the other keeps, and the two shares end closer.
// On 8 CPUs, a new job may take up to 4 from one that has all 8.
#include "plugins/drf/hierarchy.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

class DominantResourceFairness final : public Plugin,
                                       public JobOrder,
                                       public PreemptionRule,
                                       public TwinRule {
 public:
  explicit DominantResourceFairness(Arguments& arguments) {
    if (arguments.Hierarchy()) AddPart(MakeDrfHierarchy());
  }

  std::weak_ordering CompareJobs(const SessionView& session, const Job& a, const Job& b) const override {
    const Resources& capacity = session.cluster.capacity();
    return std::weak_order(a.allocated.total().DominantShare(capacity),
                           b.allocated.total().DominantShare(capacity));
  }

  Eligibility MayPreempt(const SessionView& session, const Preemptor& preemptor,
                         const Task& victim) const override {
    if (victim.job == &preemptor.job) return Eligibility::kNo;
    const Resources& capacity = session.cluster.capacity();
    const auto gap = [&capacity](const Resources& richer, const Resources& poorer) {
      return richer.DominantShare(capacity) - poorer.DominantShare(capacity);
    };
    const Resources& giver = victim.job->allocated.total();
    const Resources& selector = preemptor.job.allocated.total();
    const double after = gap(giver - victim.charged(), selector + preemptor.unassigned);
    return after >= -kRounding && after < gap(giver, selector) ? Eligibility::kYes : Eligibility::kNo;
  }

 private:
  // Volcano allows 1e-6, which on a very large cluster is more than a whole pod.
  static constexpr double kRounding = 1e-12;
};

BASALT_REGISTER_PLUGIN("drf", DominantResourceFairness);

}  // namespace
}  // namespace basalt
