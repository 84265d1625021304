#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs {

void Observed::PutPod(const Slot& slot, Member pod) {
  Member& known = pods[slot];
  // The order in which the watch showed the end and the deletion is better evidence than timestamps.
  if (known.uid == pod.uid && (known.terminating || known.ended_first)) pod.ended_first = known.ended_first;
  known = std::move(pod);
}

void Observed::RemovePod(const Slot& slot, const std::string& uid, absl::Time now) {
  const auto pod = pods.find(slot);
  if (pod == pods.end() || pod->second.uid != uid) return;
  // It may have saved as it stopped, with no round since.
  departed = Newest(Newest(status.checkpoint, departed), pod->second.Saved(now));
  if (pod->second.ended_first) vanished.insert(*pod);
  pods.erase(pod);
}

}  // namespace basalt::jobs
