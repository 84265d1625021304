#include "scheduler/controllers/job/decide/disruptions.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/decide/expectations.h"
#include "scheduler/controllers/job/decide/policies.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/disruption.h"

namespace basalt::jobs {
namespace {

constexpr size_t kLongestHistory = 10;
constexpr size_t kLongestMessage = 256;
constexpr int32_t kDefaultMaxDisruptions = 10;
constexpr int32_t kMostRememberedNodes = 1000;
// Pods that go for one reason within this time are one disruption, as in a drain.
constexpr absl::Duration kOneDisruption = absl::Minutes(1);
// Kubernetes calls a node unreachable after 50 s of silence.
constexpr absl::Duration kTimeToDetectLostNode = absl::Seconds(70);
// The default time for which a pod may go on after SIGTERM, and so may still save.
constexpr absl::Duration kDefaultTerminationGrace = absl::Seconds(30);

bool IsDisruption(absl::string_view reason) {
  return reason != kEvictedReason && reason != kDeletedReason && reason != kPodFailedReason;
}

std::optional<int32_t> ParseCount(absl::string_view text) {
  int32_t count = 0;
  return absl::SimpleAtoi(text, &count) && count >= 0 ? std::optional(count) : std::nullopt;
}

absl::Time AskedToSaveAt(const JobPods& pods) {
  absl::Time asked = kNever;
  for (const auto& [replica, pod] : pods) asked = std::min(asked, pod.live() ? pod.asked_at : kNever);
  return asked;
}

std::string Shortened(absl::string_view text) {
  size_t end = std::min(text.size(), kLongestMessage);
  while (end > 0 && end < text.size() && (static_cast<uint8_t>(text[end]) & 0xC0U) == 0x80U)
    --end;  // Whole characters.
  return KubeEvent("", text.substr(0, end)).message;
}

}  // namespace

void Disruptions::RecordLosses() {
  CheckSettings();
  if (!IsActive(status_.phase)) return expectations().awaited_save.reset();
  RefundRetry();
  for (bool is_first = true; const Loss& loss : FindLosses()) Record(loss, std::exchange(is_first, false));
  FollowSave();
  if (const absl::Time asked = AskedToSaveAt(observed_.pods); asked != kNever)
    changes_.persistent_events.emplace_back("SaveRequested", "the Job was asked to save its state at " +
                                                                 basalt::FormatTime(asked) +
                                                                 "; `basalt explain` says for whom");
}

Disruptions::Loss Disruptions::LossOf(const ReplicaId& replica, const JobPod* pod) const {
  Loss loss{.replica = replica, .pod = pod};
  if (pod != nullptr) {
    loss.node = pod->node.str();
  } else if (const auto known = expectations().nodes.find(replica); known != expectations().nodes.end()) {
    loss.node = known->second;
  }
  const NodeHealth node = loss.node.empty() ? NodeHealth() : observed_.node(Symbol(loss.node));
  const std::string name = "pod " + replica.PodName(job_.name());
  const auto because = [&loss](absl::string_view reason, absl::string_view message) {
    loss.reason = Shortened(reason);
    loss.message = Shortened(message);
    return loss;
  };
  if (expectations().evicting.contains(replica) || (pod != nullptr && pod->evicted))
    return because(kEvictedReason, pod != nullptr ? WithoutUids(pod->disruption_message) : "");
  if (node.unreachable_since != kNever || node.out_of_service)
    return because(kNodeUnreachableReason, absl::StrCat("the node of ", name, " stopped answering"));
  if (!node.present) return because(kNodeDeletedReason, absl::StrCat("the node of ", name, " was deleted"));
  if (pod != nullptr && !pod->disruption_reason.empty())
    return because(pod->disruption_reason, absl::StrCat(name, ": ", pod->disruption_message));
  // A pod that fails by itself on a cordoned node has not been drained.
  if (pod != nullptr && pod->ended_first) return because(kPodFailedReason, "");
  if (node.leaving)
    return because(kNodeDrainedReason, absl::StrCat(name, " was deleted from a node that is going"));
  return because(kDeletedReason, absl::StrCat(name, " was deleted"));
}

std::vector<Disruptions::Loss> Disruptions::FindLosses() const {
  const Expectations& known = expectations();
  const bool any_failed = std::ranges::any_of(observed_.pods, [&known](const auto& entry) {
    return entry.second.phase == PodPhase::kFailed && known.known.contains(entry.first) &&
           !known.handled.contains(entry.first);
  });
  std::vector<Loss> losses;
  for (const ReplicaId& replica : known.known) {
    const JobPod* pod = FindLost(observed_, replica);
    const bool is_gone = pod == nullptr || pod->terminating || !observed_.pods.contains(replica);
    // One on a lost node counts when its peers begin to fail, or when it is deleted. Until then the node may
    // return.
    const bool is_cut_off =
        any_failed && !is_gone && !pod->ended() && !pod->node.empty() && observed_.node(pod->node).is_lost();
    const bool was_stopped =
        !is_gone && pod->phase == PodPhase::kFailed && !pod->disruption_reason.empty() && !pod->evicted;
    if (!is_gone && !is_cut_off && !was_stopped) continue;
    if (!IsWanted(job_, replica) || known.disrupted.contains(replica) || known.counted.contains(replica) ||
        known.handled.contains(replica) || known.succeeded.contains(replica) ||
        (pod != nullptr && pod->succeeded())) {
      continue;
    }
    Loss loss = LossOf(replica, pod);
    const bool never_ran = pod != nullptr && pod->bound == kNever;
    if (loss.reason != kPodFailedReason && (!never_ran || IsDisruption(loss.reason)))
      losses.push_back(std::move(loss));
  }
  return losses;
}

// For a restart after a failure that turns out to have followed from the loss of a peer's node.
void Disruptions::RefundRetry() {
  if (status_.disruptions.empty()) return;
  Disruption& last = status_.disruptions.back();
  if (last.reason != kPodFailedReason || !last.spent_retry || status_.disruption_count >= MaxDisruptions())
    return;
  for (const JobPods* pods : {&observed_.vanished, &observed_.pods}) {
    for (const auto& [replica, pod] : *pods) {
      if (pod.bound > last.time + absl::Seconds(1) || pod.version > status_.version || pod.ended() ||
          pod.node.empty())
        continue;
      const NodeHealth node = observed_.node(pod.node);
      if (!node.is_lost() || std::min(node.unreachable_since, now_) > last.time + kTimeToDetectLostNode)
        continue;
      const Loss loss = LossOf(replica, &pod);
      if (!IsDisruption(loss.reason)) continue;
      last = {last.time, loss.reason, loss.message, loss.node, last.pods, last.lost_work};
      status_.retry_count = std::max(0, status_.retry_count - 1);
      ++status_.disruption_count;
      if (expectations().known.contains(replica)) expectations().disrupted.insert(replica);
      changes_.events.emplace_back("RetryRefunded", "the last restart spends no retry: " + loss.message);
      return;
    }
  }
}

bool Disruptions::Continues(const Disruption& last, const Loss& loss, bool is_first) const {
  if (last.reason != loss.reason) return false;
  const bool is_recent = now_ <= last.time + kOneDisruption;
  if (loss.pod == nullptr) return !is_first || is_recent;
  // An eviction's message names its preemptor.
  if (loss.reason == kEvictedReason && !loss.message.empty() && !last.message.empty())
    return last.message == loss.message && (!is_first || (is_recent && loss.pod->created <= last.time));
  return !is_first || (is_recent && loss.pod->created < last.time);
}

void Disruptions::Record(const Loss& loss, bool is_first) {
  Disruption* last = status_.disruptions.empty() ? nullptr : &status_.disruptions.back();
  if (last != nullptr && Continues(*last, loss, is_first)) {
    ++last->pods;
  } else {
    if (IsDisruption(loss.reason)) {
      // A Job that saves gets on, however often it is disrupted. One that exhausts its node is to blame
      // itself.
      const bool has_saved = last != nullptr && status_.checkpoint.time >= last->time;
      status_.disruption_count =
          has_saved && loss.reason != kNodePressureReason ? 1 : status_.disruption_count + 1;
    }
    Append(loss);
    if (IsDisruption(loss.reason))
      changes_.events.emplace_back("Disrupted", absl::StrCat(loss.reason, ": ", loss.message));
    if (loss.reason == kEvictedReason) {
      changes_.events.emplace_back(
          "Evicted",
          absl::StrCat(loss.message.empty() ? "Evicted by Basalt" : loss.message, "; each pod lost ",
                       InSeconds(status_.disruptions.back().lost_work), " of work"),
          true);
    }
  }
  if (!IsDisruption(loss.reason)) return;
  if (status_.disruption_count <= MaxDisruptions()) {
    Excuse(loss);
  } else {
    // A pod that stays is then handled as the Job's own failure, and must not be counted again.
    expectations().counted.insert(loss.replica);
    expectations().evicted_at = absl::InfinitePast();
    changes_.events.emplace_back(
        "TooManyDisruptions",
        absl::StrCat("this is disruption ", status_.disruption_count,
                     " in a row, so it counts as a failure of the Job; see ", kMaxDisruptionsKey),
        true);
  }
  const bool can_save = loss.reason != kNodeUnreachableReason && loss.reason != kNodeDeletedReason &&
                        loss.pod != nullptr && (loss.pod->terminating || !loss.pod->ended());
  if (can_save && !expectations().awaited_save && Grace() > absl::ZeroDuration())
    expectations().awaited_save = {WholeSeconds(now_), Fingerprint(observed_.status.checkpoint)};
}

void Disruptions::Append(const Loss& loss) {
  const absl::Time time = WholeSeconds(now_);
  const absl::Time start =
      std::max(status_.checkpoint.time, loss.pod != nullptr ? loss.pod->bound : status_.since);
  const auto avoided = AvoidedNodes(status_.disruptions, now_);
  if (status_.disruptions.size() >= kLongestHistory) status_.disruptions.erase(status_.disruptions.begin());
  status_.disruptions.push_back({.time = time,
                                 .reason = loss.reason,
                                 .message = loss.message,
                                 .node = loss.node,
                                 .lost_work = time - WholeSeconds(std::min(start, time))});
  if (!avoided.contains(loss.node) && AvoidedNodes(status_.disruptions, now_).contains(loss.node)) {
    changes_.events.emplace_back(
        "AvoidingNode",
        absl::StrCat("the Job has failed twice on node ", loss.node, ", so its new pods avoid that node"),
        true);
  }
}

void Disruptions::Excuse(const Loss& loss) {
  Expectations& known = expectations();
  known.disrupted.insert(loss.replica);
  known.evicted_at = WholeSeconds(now_);
  for (PolicyAction& timer : known.timers)
    timer.retry_exempt |= timer.event == Event::kPodFailed || timer.event == Event::kUnknown;

  // A kubelet fails the pods that it stops, and nobody deletes them. The work is not done, so they are
  // replaced.
  const JobPod* pod = loss.pod;
  if (pod == nullptr || pod->terminating || pod->phase != PodPhase::kFailed ||
      !observed_.pods.contains(loss.replica) ||
      HasPolicyFor(job_,
                   {Event::kPodFailed, loss.replica, ExitCodeOf(*pod, job_.FindTask(loss.replica.task))})) {
    return;
  }
  known.known.erase(loss.replica);
  known.to_be_deleted.insert(loss.replica);
  known.backlog.push_back({.event = Event::kPodEvicted, .replica = loss.replica, .retry_exempt = true});
}

void Disruptions::FollowSave() {
  const Checkpoint& saved = status_.checkpoint;
  // What the pods save as they stop is not lost after all.
  if (!status_.disruptions.empty() && saved != observed_.status.checkpoint) {
    Disruption& last = status_.disruptions.back();
    const bool has_restarted = std::ranges::any_of(observed_.pods, [&last](const auto& entry) {
      return entry.second.created > last.time && entry.second.phase == PodPhase::kRunning;
    });
    if (!has_restarted && saved.time <= last.time + std::max(Grace(), kDefaultTerminationGrace))
      last.lost_work = std::clamp(last.time - saved.time, absl::ZeroDuration(), last.lost_work);
  }

  std::optional<AwaitedSave>& awaited = expectations().awaited_save;
  if (!awaited) return;
  const absl::Time deadline = awaited->since + absl::Seconds(1) + Grace();  // `since` is rounded down.
  const bool has_saved =
      saved.time >=
      awaited->since - (Fingerprint(saved) != awaited->known ? kEarliestAnswer : absl::ZeroDuration());
  const bool any_runs = std::ranges::any_of(
      observed_.pods, [](const auto& entry) { return entry.second.phase == PodPhase::kRunning; });
  if (has_saved || !any_runs || now_ >= deadline) return awaited.reset();
  changes_.wake_at = std::min(changes_.wake_at, deadline);
}

void Disruptions::RememberNodes() {
  Expectations& known = expectations();
  for (ReplicaIds* replicas : {&known.disrupted, &known.counted})
    std::erase_if(*replicas, [&known](const ReplicaId& replica) { return !known.known.contains(replica); });
  known.nodes.clear();
  if (!IsActive(status_.phase) || job_.replicas() > kMostRememberedNodes || !MayRestart(job_)) return;
  for (const ReplicaId& replica : known.known) {
    if (const Symbol& node = observed_.pods.at(replica).node;
        !node.empty() && replica.index < kMostRememberedNodes)
      known.nodes[replica] = node.str();
  }
}

bool Disruptions::AwaitsNewsOfNodes(const std::vector<PolicyAction>& actions) {
  if (status_.retry_count + 1 < job_.max_retry || status_.phase == Phase::kRestarting) return false;
  absl::Time first_failure = kNever;
  Symbol failed_on;
  for (const PolicyAction& action : actions) {
    const auto pod = observed_.pods.find(action.replica);
    if (action.event != Event::kPodFailed || action.action < Action::kRestartJob || action.retry_exempt ||
        pod == observed_.pods.end() || pod->second.terminating || pod->second.phase != PodPhase::kFailed) {
      return false;
    }
    first_failure = std::min(first_failure, pod->second.finished);
    failed_on = pod->second.node;
  }
  const absl::Time deadline = first_failure + kTimeToDetectLostNode;
  const auto runs_elsewhere = [&failed_on](const auto& entry) {
    return entry.second.live() && entry.second.phase == PodPhase::kRunning && entry.second.node != failed_on;
  };
  if (now_ >= deadline || Grace() <= absl::ZeroDuration() ||
      std::ranges::none_of(observed_.pods, runs_elsewhere))
    return false;
  changes_.wake_at = std::min(changes_.wake_at, deadline);
  return true;
}

void Disruptions::RecordRestart(const std::vector<PolicyAction>& actions, const ReplicaIds& stopped,
                                bool spent_retry) {
  Loss first_failure{.reason = std::string(kPodFailedReason)};
  bool follows_loss = false;
  for (const PolicyAction& action : actions) {
    const JobPod* pod = FindLost(observed_, action.replica);
    const bool is_own = action.event == Event::kPodFailed && !action.retry_exempt &&
                        !expectations().counted.contains(action.replica);
    follows_loss |= !is_own && (action.retry_exempt || action.event == Event::kPodEvicted ||
                                action.event == Event::kPodFailed);
    if (!is_own || pod == nullptr ||
        (first_failure.pod != nullptr && first_failure.pod->finished <= pod->finished))
      continue;
    first_failure.pod = pod;
    first_failure.node = pod->node.str();
    first_failure.message = absl::StrCat("pod ", action.replica.PodName(job_.name()), " exited with ",
                                         ExitCodeOf(*pod, job_.FindTask(action.replica.task)));
  }
  if (first_failure.pod != nullptr) {
    Append(first_failure);
    status_.disruptions.back().pods = 0;
  } else if (!follows_loss || status_.disruptions.empty()) {
    return;
  }
  Disruption& last = status_.disruptions.back();
  last.spent_retry |= spent_retry;
  for (const ReplicaId& replica : stopped) {
    const JobPod* pod = FindLost(observed_, replica);
    const bool is_counted =
        expectations().disrupted.contains(replica) || expectations().counted.contains(replica);
    // A victim is counted when it is deleted, unless this restart comes first.
    const bool is_deleted_victim =
        pod != nullptr && pod->evicted && (pod->terminating || !observed_.pods.contains(replica));
    last.pods += pod != nullptr && pod->bound != kNever && !is_deleted_victim && !is_counted ? 1 : 0;
  }
  last.pods = std::clamp(last.pods, 1, std::max(1, job_.replicas()));
}

bool Disruptions::HadTimeToSave() const {
  const bool by_policy =
      status_.reason == Spell(Event::kPodFailed) || status_.reason == Spell(Event::kPodEvicted);
  return status_.phase == Phase::kRestarting && by_policy && !status_.disruptions.empty() &&
         status_.disruptions.back().reason != kDeletedReason &&
         status_.disruptions.back().reason != kEvictedReason;
}

int32_t Disruptions::MaxDisruptions() const {
  const auto text = job_.meta.annotations.find(std::string(kMaxDisruptionsKey));
  return text == job_.meta.annotations.end() ? kDefaultMaxDisruptions
                                             : ParseCount(text->second).value_or(kDefaultMaxDisruptions);
}

void Disruptions::CheckSettings() {
  for (const auto& [key, text] : job_.meta.annotations) {
    std::string mistake;
    if (key == kMaxDisruptionsKey && !ParseCount(text))
      mistake =
          absl::StrCat(Quote(text), " is not a whole number from 0 up; ", kDefaultMaxDisruptions, " is used");
    if (key == kRestartReservationKey && !ParseDuration(text).ok())
      mistake = absl::StrCat(ParseDuration(text).status().message(), "; ",
                             InSeconds(kDefaultRestartReservation), " is used");
    if (!mistake.empty())
      changes_.persistent_events.emplace_back("InvalidSetting", absl::StrCat(key, ": ", mistake), true);
  }
}

// As the scheduler reads it, which does the asking.
absl::Duration Disruptions::Grace() const {
  static const Symbol kKey(kCheckpointGraceKey);
  const Symbol* text = observed_.group ? observed_.group->spec.annotations.Find(kKey) : nullptr;
  absl::Duration grace =
      text == nullptr ? absl::ZeroDuration() : ParseDuration(text->view()).value_or(absl::ZeroDuration());
  for (const auto& [replica, pod] : observed_.pods) grace = std::max(grace, pod.checkpoint_grace);
  return grace;
}

}  // namespace basalt::jobs
