#include "scheduler/session/handle.h"

#include "absl/strings/str_cat.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/names.h"
#include "scheduler/session/paced_writes.h"
#include "scheduler/session/session.h"

namespace basalt {

SessionView Handle::view() const { return session_.view(); }

Stores& Handle::stores() { return session_.cluster_.stores(); }

void Handle::Requeue(const Job& job, QueueingHint hint) {
  if (const auto cycle = session_.cycle_of_.find(&job); cycle != session_.cycle_of_.end())
    cycle->second->hint.Add(hint);
}

// An object's annotations are limited to 256 KiB, and past that none of its status could be written.
bool Handle::Accepts(const StateKey& key, absl::string_view value, ObjectEvent where) {
  constexpr size_t kLongestState = size_t{32} << 10U;
  if (value.size() <= kLongestState) return true;
  where.reason = "StateTooLarge";
  where.message = absl::StrCat(key.key().view(), ": a plugin's state of ", value.size(),
                               " bytes is not kept; the most is ", kLongestState);
  RecordEvent(std::move(where));
  return false;
}

void Handle::SetState(const Job& job, const StateKey& key, absl::string_view value) {
  if (key.Of(job) == value || !Accepts(key, value, {.job = job.key})) return;
  Labels& state = session_.cluster_.FindJob(job.key)->persisted.plugins;
  if (value.empty()) {
    state.Erase(key.key());
  } else {
    state.Set(key.key(), Symbol(value));
  }
  session_.plan_.changed_jobs.push_back(job.key);
}

void Handle::SetState(const Queue& queue, const StateKey& key, absl::string_view value) {
  SetQueueState(queue.name(), key, value);
}

void Handle::SetState(const StateKey& key, absl::string_view value) {
  SetQueueState(Symbol(kRootQueue), key, value);
}

void Handle::SetQueueState(const Symbol& queue, const StateKey& key, absl::string_view value) {
  auto& states = Edit<QueueStates>();
  if (states.Find(queue, key.key()) == value || !Accepts(key, value, {.queue = queue})) return;
  states.Set(queue, key.key(), Symbol(value));
  session_.plan_.changed_queues.push_back(queue);
}

void Handle::Annotate(const Task& task, const Annotation& annotation, absl::string_view value,
                      PodAnnotation::Wording wording) {
  const Symbol& key = annotation.key();
  const Symbol* known = task.retry ? task.retry->annotating.Find(key) : nullptr;
  if (known == nullptr) known = task.pod.annotations.Find(key);
  if ((known != nullptr ? known->view() : absl::string_view()) == value) return;
  session_.cluster_.FindTask(task.pod.uid)->EnsureRetryState().annotating.Set(key, Symbol(value));
  session_.plan_.annotations.push_back({PodRef::Of(task.pod), key, Symbol(value), wording});
}

void Handle::Send(const Job& job, Write write) {
  Requeue(job, {.at = SendPaced(session_, std::move(write))});
}

void Handle::NoteCheckpoint(const Job& job, absl::Time reported) {
  if (reported == absl::InfinitePast()) return;
  const absl::Time before = job.checkpoint.at;
  NoteReport(*session_.cluster_.FindJob(job.key), reported, session_.now());
  // A plugin that keeps state on the job may protect it until it saves.
  if (job.checkpoint.at != before && !job.persisted.plugins.empty()) session_.BroadcastNow(kVictimsChanged);
}

void Handle::RecordEvent(ObjectEvent event) { session_.RecordEvent(std::move(event)); }

}  // namespace basalt
