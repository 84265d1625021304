#pragma once

#include <string>

#include "scheduler/session/hooks.h"

namespace basalt {

class Session;

// What a plugin's hook can do besides answering. None of it is undone with a transaction, so it is given only
// to hooks that run outside of trials.
class Handle {
 public:
  explicit Handle(Session& session) : session_(session) {}

  SessionView view() const;

  // Has a job that this session looks at tried again. Events matter only while it has pods that wait.
  void Requeue(const Job& job, QueueingHint hint);

  // An empty value removes it. One of more than 32 KiB is refused, with a Warning event.
  void SetState(const Job& job, const StateKey& key, absl::string_view value);
  void SetState(const Queue& queue, const StateKey& key, absl::string_view value);
  void SetState(const StateKey& key, absl::string_view value);

  // For what a plugin must remember across confs, but not across restarts.
  template <typename Store>
  Store& Edit() {
    return stores().Edit<Store>();
  }

  // Writes the annotation until the pod shows it. Nothing is sent if it does already. An empty value removes
  // it. `wording` is for the log.
  void Annotate(const Task& task, const Annotation& annotation, absl::string_view value,
                PodAnnotation::Wording wording = {});

  // For a write that is no part of a bind. The job is looked at again in a few seconds, and a call before
  // then sends nothing.
  void Send(const Job& job, Write write);

  // The job has saved its state, so an eviction would lose only the work since then.
  void NoteCheckpoint(const Job& job, absl::Time reported);

  void RecordEvent(ObjectEvent event);

 private:
  Stores& stores();
  bool Accepts(const StateKey& key, absl::string_view value, ObjectEvent where);
  void SetQueueState(const Symbol& queue, const StateKey& key, absl::string_view value);

  Session& session_;
};

}  // namespace basalt
