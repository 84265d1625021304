#include "test/harness/journal.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "scheduler/base/text.h"
#include "test/harness/await.h"
#include "test/sandbox/cluster/pod_status.h"

namespace basalt::harness {
namespace {

const char* NameOf(Step step) {
  constexpr std::array kNames = {"created", "bound", "running", "deleted", "ended", "gone"};
  return kNames.at(static_cast<size_t>(step));
}

}  // namespace

Journal::Journal(kube::Client& client)
    : watcher_(client, {.resource = kube::kPods, .ns = "default", .as_json = true},
               {.on_object = [this](const kube::WireObject& object) { OnPod(object); },
                .on_deleted =
                    [this](const kube::ObjectKey& key) {
                      const std::lock_guard lock(mutex_);
                      Record(key.name, Step::kDeleted);
                      Record(key.name, Step::kGone);
                    },
                .on_sync =
                    [this](const absl::Status& sync) {
                      const std::lock_guard lock(mutex_);
                      in_sync_ = sync.ok();
                    }}) {
  harness::Await("pods are watched", [this] {
    const std::lock_guard lock(mutex_);
    return in_sync_;
  });
}

void Journal::OnPod(const kube::WireObject& object) {
  const std::lock_guard lock(mutex_);
  const std::string& name = object.key.name;
  const std::string phase = object.json["status"]["phase"].Text();
  pods_[name] = Json(object.json);
  Record(name, Step::kCreated);
  if (object.json["spec"]["nodeName"]) Record(name, Step::kBound);
  if (phase == "Running") Record(name, Step::kRunning);
  if (object.json["metadata"]["deletionTimestamp"]) Record(name, Step::kDeleted);
  if (phase == "Succeeded" || phase == "Failed") Record(name, Step::kEnded);
}

void Journal::Record(const std::string& pod, Step step) {
  if (std::ranges::any_of(entries_, [&](const Entry& old) { return old.step == step && old.pod == pod; }))
    return;
  entries_.push_back({.pod = pod,
                      .step = step,
                      .node = pods_[pod].view()["spec"]["nodeName"].Text(),
                      .seen = absl::Now(),
                      .position = entries_.size()});
}

std::vector<Journal::Entry> Journal::Entries(Step step, absl::string_view pods) const {
  const std::lock_guard lock(mutex_);
  std::vector<Entry> chosen;
  for (const Entry& entry : entries_) {
    if (entry.step == step && absl::StartsWith(entry.pod, pods)) chosen.push_back(entry);
  }
  return chosen;
}

Journal::Entry Journal::Await(Step step, absl::string_view pods, size_t count) const {
  harness::Await(absl::StrFormat("%d of the pods %s* are %s", count, pods, NameOf(step)),
                 [&] { return Count(step, pods) >= count; });
  return Entries(step, pods).at(count - 1);
}

Json Journal::Pod(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = pods_.find(name);
  return found == pods_.end() ? Json() : found->second;
}

std::string Journal::AwaitPendingMessage(const std::string& name, absl::string_view words) const {
  std::string message;
  harness::Await(absl::StrFormat("%s says why it waits, with \"%s\"", name, words), [&] {
    const Json pod = Pod(name);
    const JsonView scheduled = sandbox::FindCondition(pod.view(), "PodScheduled");
    message = scheduled["message"].Text();
    return scheduled["status"].Text() == "False" && absl::StrContains(message, words);
  });
  return message;
}

std::string Journal::ToString() const {
  const std::lock_guard lock(mutex_);
  std::string text;
  for (const Entry& entry : entries_) {
    absl::StrAppendFormat(&text, "%s %s %s %s\n",
                          absl::FormatTime("%H:%M:%E3S", entry.seen, absl::UTCTimeZone()), entry.pod,
                          NameOf(entry.step), entry.node);
  }
  for (const auto& [name, pod] : pods_) {
    const std::string reason = sandbox::FindCondition(pod.view(), "PodScheduled")["message"].Text();
    if (!reason.empty()) absl::StrAppendFormat(&text, "%s waits: %s\n", name, reason);
  }
  return text;
}

absl::Time StartedAt(const Json& pod) {
  for (const JsonView container : pod.view()["status"]["containerStatuses"].Items()) {
    for (const auto& [state, details] : container["state"].Members()) {
      if (const auto time = ParseTime(details["startedAt"].Text()); time.ok()) return *time;
    }
  }
  return absl::InfiniteFuture();
}

}  // namespace basalt::harness
