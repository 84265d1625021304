#include "scheduler/controllers/job/api/replica_id.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "scheduler/controllers/job/api/spec.h"

namespace basalt::jobs {

std::optional<ReplicaId> ReplicaId::OfPod(absl::string_view job, absl::string_view pod) {
  absl::string_view rest = pod;
  if (!absl::ConsumePrefix(&rest, job) || !absl::ConsumePrefix(&rest, "-")) return std::nullopt;
  const size_t dash = rest.rfind('-');
  ReplicaId replica{std::string(rest.substr(0, dash))};
  if (dash == absl::string_view::npos || !absl::SimpleAtoi(rest.substr(dash + 1), &replica.index))
    return std::nullopt;
  return replica.PodName(job) == pod ? std::optional(replica) : std::nullopt;
}

std::string ReplicaId::PodName(absl::string_view job) const {
  return absl::StrCat(job, "-", task, "-", index);
}

Json EncodeReplicaIds(const ReplicaIds& replica_ids) {
  StringMap runs;
  for (auto replica = replica_ids.begin(); replica != replica_ids.end();) {
    const ReplicaId& first = *replica;
    int32_t last = first.index;
    while (++replica != replica_ids.end() && replica->task == first.task && replica->index - 1 == last)
      ++last;
    std::string& text = runs[first.task];
    absl::StrAppend(&text, text.empty() ? "" : ",", first.index);
    if (last > first.index) absl::StrAppend(&text, "-", last);
  }
  return EncodeStrings(runs);
}

ReplicaIds DecodeReplicaIds(JsonView wire) {
  ReplicaIds replica_ids;
  int32_t replicas_left = kMostReplicas + 1;  // A few bytes must not be able to fill our memory.
  for (const auto& [task, runs] : DecodeStrings(wire)) {
    for (const absl::string_view run : absl::StrSplit(runs, ',')) {
      const std::pair<absl::string_view, absl::string_view> ends = absl::StrSplit(run, '-');
      int32_t first = 0;
      int32_t last = 0;
      if (!absl::SimpleAtoi(ends.first, &first) ||
          !absl::SimpleAtoi(ends.second.empty() ? run : ends.second, &last))
        continue;
      for (int32_t index = first; index <= std::min(last, kMostReplicas) && replicas_left > 0;
           ++index, --replicas_left) {
        replica_ids.insert(replica_ids.end(), {task, index});
      }
    }
  }
  return replica_ids;
}

}  // namespace basalt::jobs
