#include "scheduler/controllers/queue/queue_controller.h"

#include <algorithm>

namespace basalt {

QueueController::QueueController(const Cluster& cluster, kube::Client& client, WriteQueue& api,
                                 EventRecorder& recorder)
    : cluster_(cluster),
      client_(client),
      api_(api),
      recorder_(recorder),
      writer_(api, recorder, {.prepare = [this](const Symbol& name, const kube::Revision& revision) {
                std::optional<kube::Request> step = NextStep(name, revision);
                return step ? std::optional(Update{*std::move(step)}) : std::nullopt;
              }}) {}

void QueueController::Start() {
  writer_.Start();
  // Commands are optional: without their definition the watcher finds nothing, and nothing depends on it.
  commands_.emplace(client_, kube::WatchOptions{.resource = kube::kCommands},
                    kube::WatchHandlers{.on_object = [this](const auto& command) { OnCommand(command); }});
}

void QueueController::OnQueue(const codec::DecodedQueue& queue) {
  const Symbol& name = queue.info.name;
  const bool was_closed = IsClosed(name);
  Known& known = queues_[name];
  known.parent = queue.info.parent;
  known.state = queue.has_state ? std::optional(queue.info.state) : std::nullopt;
  known.closed_by_parent = queue.closed_by_parent;
  if (known.state == QueueState::kClosing) {
    closing_.insert(name);
  } else {
    closing_.erase(name);
  }
  writer_.Observe(name, queue.revision);
  writer_.Enqueue(name);
  if (was_closed != IsClosed(name)) EnqueueChildren(name);
}

void QueueController::OnQueueRemoved(const Symbol& name) {
  queues_.erase(name);
  closing_.erase(name);
  writer_.Forget(name);
  EnqueueChildren(name);
}

void QueueController::OnGroupsChanged() {
  for (const Symbol& name : SortedKeys(closing_)) writer_.Enqueue(name);
}

// On the watcher's thread.
void QueueController::OnCommand(const kube::WireObject& command) {
  const JsonView target = command.json["target"];
  const std::string action = command.json["action"].Text();
  if (target["apiVersion"].Text() != kube::kQueues.api_version ||
      target["kind"].Text() != kube::kQueues.kind || (action != "OpenQueue" && action != "CloseQueue")) {
    return;
  }
  api_.loop().Post([this, id = kube::ObjectId{command.key, command.uid},
                    queue = Symbol(target["name"].Text()),
                    requested = action == "OpenQueue" ? CommandAction::kOpen : CommandAction::kClose] {
    Obey(id, queue, requested);
  });
}

// The Command is deleted first, as in Volcano, so that no restart obeys it twice.
Detached QueueController::Obey(kube::ObjectId command, Symbol queue, CommandAction requested) {
  for (kube::Backoff backoff(absl::Milliseconds(200), absl::Seconds(10));;) {
    co_await api_.WaitToSend(WritePriority::kGroup);
    kube::Request request = kube::DeleteExactly(kube::kCommands, command);
    const kube::Reply reply = co_await api_.Send(request);
    if (reply.ok() || absl::IsNotFound(reply.status())) break;
    if (!kube::IsTransient(reply.status())) {
      log::Warning("cannot take Command %s: %s", command.ToString(), reply.status().message());
      co_return;
    }
    co_await api_.loop().Sleep(backoff.Next());
  }

  const auto known = queues_.find(queue);
  const char* refusal = nullptr;
  if (known == queues_.end()) {
    refusal = "there is no such queue";
  } else if (requested == CommandAction::kClose && queue.view() == kRootQueue) {
    refusal = "the root queue cannot be closed";
  } else if (requested == CommandAction::kOpen && IsClosed(known->second.parent)) {
    refusal = "a queue cannot be opened while its parent is closed";
  } else {
    known->second.requested = requested;
    writer_.Enqueue(queue);
    co_return;
  }
  log::Warning("Command %s for queue %s is refused: %s", command.ToString(), queue.view(), refusal);
  recorder_.Record({kube::kCommands,
                    {command.ns, command.name},
                    command.uid,
                    kube::Event::Type::kWarning,
                    "Refused",
                    refusal});
}

// Spec, annotation and status take separate writes. They are ordered so that stopping between any two leaves
// a queue from which the rest follows.
std::optional<kube::Request> QueueController::NextStep(const Symbol& name, const kube::Revision& revision) {
  Known& queue = queues_.at(name);
  if (name.view() == kRootQueue) {
    if (queue.state == QueueState::kOpen) return std::nullopt;
    return codec::UpdateState(revision, QueueState::kOpen);
  }
  if (queue.parent.empty()) return codec::UpdateParent(revision, kRootQueue);

  QueueState wanted = IsClosed(name) ? ClosedState(name, queue) : queue.state.value_or(QueueState::kOpen);
  if (queue.requested == CommandAction::kClose) {
    if (queue.closed_by_parent) return codec::UpdateClosedByParent(revision, false);
    wanted = ClosedState(name, queue);
  } else if (IsClosed(queue.parent)) {
    if (!IsClosed(name) && !queue.closed_by_parent) return codec::UpdateClosedByParent(revision, true);
    wanted = ClosedState(name, queue);
  } else if (queue.requested == CommandAction::kOpen || queue.closed_by_parent) {
    if (queue.state == QueueState::kOpen && queue.closed_by_parent) {
      return codec::UpdateClosedByParent(revision, false);
    }
    wanted = QueueState::kOpen;
  }
  if (queue.state != wanted) return codec::UpdateState(revision, wanted);
  queue.requested = CommandAction::kNone;
  return std::nullopt;
}

QueueState QueueController::ClosedState(const Symbol& name, const Known& queue) const {
  const Queue* counted = cluster_.FindQueue(name);
  const bool in_use = counted != nullptr && std::ranges::any_of(counted->buckets, [](const auto& band) {
                        return band.second.job_count > 0;
                      });
  return in_use && queue.state != QueueState::kClosed ? QueueState::kClosing : QueueState::kClosed;
}

bool QueueController::IsClosed(const Symbol& name) const {
  const auto known = queues_.find(name);
  return known != queues_.end() && name.view() != kRootQueue &&
         (known->second.state == QueueState::kClosing || known->second.state == QueueState::kClosed);
}

void QueueController::EnqueueChildren(const Symbol& parent) {
  for (const Symbol& name : SortedKeys(queues_)) {
    if (queues_.at(name).parent == parent) writer_.Enqueue(name);
  }
}

}  // namespace basalt
