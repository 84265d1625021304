#include "scheduler/controllers/tended.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/watch/wire_format.h"

namespace basalt {

bool Tended::IsNews(const std::string& version) {
  const auto echo = std::ranges::find(echoes_, version);
  const bool news = echo == echoes_.end();
  echoes_.erase(echoes_.begin(), news ? echo : echo + 1);
  if (news) outdated = false;
  return news;
}

void Tended::OnStatusWritten(const std::string& sent, const kube::Reply& reply, std::string& current) {
  marked = true;
  if (current != sent) return;  // The watch was faster than the answer.
  if (!reply.ok()) {
    outdated = absl::IsAborted(reply.status());
  } else if (current = kube::VersionOf(*reply); current != sent) {
    echoes_.push_back(current);
  }
}

void Tended::WakeAt(Loop& loop, absl::Time time, std::function<void()> wake) {
  if (time >= alarm_) return;
  const absl::Time now = absl::Now();
  // The loop's timers do not follow the wall clock when that is set.
  alarm_ = std::min(time, now + absl::Minutes(1));
  loop.After(alarm_ - now, [weak = weak_from_this(), set = alarm_, wake = std::move(wake)] {
    const std::shared_ptr<Tended> self = weak.lock();
    if (!self || self->alarm_ != set) return;
    self->alarm_ = absl::InfiniteFuture();
    wake();
  });
}

std::vector<jobs::Note> Tended::NewOf(std::vector<jobs::Note> standing) {
  const std::vector<jobs::Note> before = std::exchange(reported_, standing);
  std::erase_if(standing, [&before](const jobs::Note& note) { return std::ranges::count(before, note) > 0; });
  return standing;
}

absl::Duration PauseAfter(const absl::Status& failure, const kube::Resource& resource,
                          const kube::ObjectKey& key, kube::Backoff& backoff) {
  if (absl::IsAborted(failure)) return absl::ZeroDuration();
  log::Write(
      kube::IsTransient(failure) || absl::IsNotFound(failure) ? log::Level::kDebug : log::Level::kWarning,
      absl::StrFormat("cannot update the status of %s %s: %s", resource.kind, key.ToString(),
                      failure.message()));
  return kube::Jittered(backoff.Next());
}

void RecordNotes(EventRecorder& recorder, const kube::Resource& resource, const kube::ObjectId& id,
                 const std::vector<jobs::Note>& notes) {
  for (const jobs::Note& note : notes) {
    log::Write(note.warning ? log::Level::kInfo : log::Level::kDebug,
               absl::StrFormat("%s %s: %s: %s", resource.kind, id.ToString(), note.reason, note.message));
    recorder.Record({resource,
                     {id.ns, id.name},
                     id.uid,
                     note.warning ? kube::Event::Type::kWarning : kube::Event::Type::kNormal,
                     note.reason,
                     note.message});
  }
}

}  // namespace basalt
