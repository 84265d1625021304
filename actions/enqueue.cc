// Admits Pending jobs, so that their controllers create the pods. A refused job does not block those behind
// it, unless its queue is first in, first out.
#include "actions/turns.h"
#include "scheduler/session/action.h"

namespace basalt {
namespace {

class Enqueue final : public Action {
 public:
  void Run(Session& session) const override {
    std::vector<Visit*> pending;
    for (Visit& visit : session.visits()) {
      if (visit.wait.cause == Wait::Cause::kAwaitingPlugin) continue;
      if (visit.valid && !visit.job.admitted && !visit.job.finished()) pending.push_back(&visit);
    }
    TakeTurns(session, pending, [&session](Visit& visit) {
      Consider(session, visit);
      return false;
    });
  }

 private:
  static void Consider(Session& session, Visit& visit) {
    Job& job = visit.job;
    if (Rules::WaitsInLine(job) && !(*std::prev(job.queue->line.find(&job)))->admitted) {
      visit.Waits({.cause = Wait::Cause::kInLine}, session.rules().HelpsAdmission());
      return;
    }
    Displaceable displaceable;
    if (job.spec().min_resources) {
      for (const Policy::Step& step : session.policy().steps())
        step.action->AddDisplaceable(session, job, displaceable);
    }
    if (const Refusal refusal = session.rules().Admit(job, displaceable)) {
      visit.Waits({.cause = Wait::Cause::kNotAdmitted, .limit = refusal}, session.rules().HelpsAdmission());
      return;
    }
    job.admitted = job.changed = true;
    session.Settle(job);
  }
};

BASALT_REGISTER_ACTION("enqueue", Enqueue);

}  // namespace
}  // namespace basalt
