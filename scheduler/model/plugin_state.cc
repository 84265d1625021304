#include "scheduler/model/plugin_state.h"

#include "scheduler/model/cluster.h"
#include "scheduler/model/names.h"

namespace basalt {
namespace {

const Symbol* FindState(const absl::flat_hash_map<Symbol, Labels>& states, const Symbol& queue,
                        const Symbol& key) {
  const auto found = states.find(queue);
  return found == states.end() ? nullptr : found->second.Find(key);
}

absl::string_view TextOrEmpty(const Symbol* text) {
  return text != nullptr ? text->view() : absl::string_view();
}

}  // namespace

absl::string_view StateKey::Of(const Job& job) const {
  return TextOrEmpty(job.persisted.plugins.Find(key()));
}

absl::string_view StateKey::Of(const Cluster& cluster, const Queue& queue) const {
  return cluster.Store<QueueStates>().Find(queue.name(), key());
}

absl::string_view StateKey::Of(const Cluster& cluster) const {
  static const Symbol kRoot(kRootQueue);
  return cluster.Store<QueueStates>().Find(kRoot, key());
}

absl::string_view QueueStates::Find(const Symbol& queue, const Symbol& key) const {
  const Symbol* set = FindState(set_, queue, key);
  return TextOrEmpty(set != nullptr ? set : FindState(stored_, queue, key));
}

void QueueStates::TakeStored(const Symbol& queue, Labels& annotations) {
  stored_.erase(queue);
  for (const Symbol& key : StateKeys()) {
    if (const Symbol* value = annotations.Find(key)) stored_[queue].Set(key, *value);
    annotations.Erase(key);
  }
}

void QueueStates::Forget(const Symbol& queue) {
  // The scheduler creates `root` again, and the cluster's state must return with it.
  if (queue.view() == kRootQueue) {
    for (const auto& [key, value] : stored_[queue]) {
      if (FindState(set_, queue, key) == nullptr) Set(queue, key, value);
    }
  } else {
    set_.erase(queue);
  }
  stored_.erase(queue);
}

Labels QueueStates::Unstored(const Symbol& queue) const {
  Labels unstored;
  const auto set = set_.find(queue);
  if (set == set_.end()) return unstored;
  for (const auto& [key, value] : set->second) {
    if (value.view() != TextOrEmpty(FindState(stored_, queue, key))) unstored.Set(key, value);
  }
  return unstored;
}

}  // namespace basalt
