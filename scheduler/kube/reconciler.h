#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/base/sorted_keys.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/event_recorder.h"
#include "scheduler/kube/resource.h"
#include "scheduler/kube/watch/wire_format.h"
#include "scheduler/kube/write_queue.h"

namespace basalt {

struct Update {
  kube::Request request;            // It must carry the revision's version.
  std::vector<kube::Event> events;  // Recorded if it succeeds.
};

// Keeps the objects of one kind as they should be, with as few writes as will do. It belongs to the loop's
// thread.
//
// However often an object is enqueued, it has at most one write in flight, which is built only when it can be
// sent. Once a write has succeeded, or has lost to another writer, the next waits for the watch to bring the
// newer version, so nothing is decided twice from the same stale copy.
template <typename Key>
class Reconciler {
 public:
  struct Options {
    WritePriority priority = WritePriority::kGroup;
    absl::Duration pace;  // The pause after a write, which batches further changes.
    // Gives nothing if the object is as it should be.
    std::function<std::optional<Update>(const Key&, const kube::Revision&)> prepare;
  };

  Reconciler(WriteQueue& api, EventRecorder& recorder, Options options)
      : api_(api), recorder_(recorder), options_(std::move(options)) {}

  // Until this is called, objects are only remembered.
  void Start() {
    started_ = true;
    for (const Key& key : SortedKeys(entries_)) Enqueue(key);
  }

  void Observe(const Key& key, kube::Revision revision) {
    std::shared_ptr<Entry>& entry = entries_[key];
    if (!entry) entry = std::make_shared<Entry>();
    entry->revision = std::move(revision);
    if (std::exchange(entry->outdated, false)) Enqueue(key);
  }

  void Forget(const Key& key) {
    if (const auto gone = entries_.extract(key)) gone.mapped()->forgotten = true;
  }

  // The object may need a write. Does nothing if it is unknown.
  void Enqueue(const Key& key) {
    const auto found = entries_.find(key);
    if (!started_ || found == entries_.end()) return;
    found->second->queued = true;
    if (!found->second->reconciling) Reconcile(key, found->second);
  }

  // Null if the object is unknown.
  const kube::Revision* Find(const Key& key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : &found->second->revision;
  }

 private:
  struct Entry {
    bool due() const { return queued && !outdated && !forgotten; }

    kube::Revision revision;
    bool queued = false;
    bool outdated = false;  // The API server has a newer version than `revision`.
    bool forgotten = false;
    bool reconciling = false;
  };

  Detached Reconcile(Key key, std::shared_ptr<Entry> entry) {
    entry->reconciling = true;
    kube::Backoff backoff(absl::Milliseconds(500), absl::Minutes(1));
    while (entry->due()) {
      co_await api_.WaitToSend(options_.priority);
      if (!entry->due()) break;
      entry->queued = false;
      std::optional<Update> update = options_.prepare(key, entry->revision);
      if (!update) break;

      const std::string version = entry->revision.version;
      const std::string target = update->request.target;
      const kube::Reply reply = co_await api_.Send(update->request);
      absl::Duration rest;
      if (reply.ok()) {
        for (kube::Event& event : update->events) recorder_.Record(std::move(event));
        // A write that changed nothing makes no new version to wait for.
        if (kube::VersionOf(*reply) != version) AwaitNewer(*entry, version);
        backoff.Reset();
        rest = options_.pace;
      } else if (absl::IsAborted(reply.status()) || absl::IsNotFound(reply.status())) {
        AwaitNewer(*entry, version);
      } else {
        log::Write(kube::IsTransient(reply.status()) ? log::Level::kDebug : log::Level::kWarning,
                   absl::StrFormat("cannot update %s: %s", target, reply.status().message()));
        entry->queued = true;
        rest = kube::Jittered(backoff.Next());
      }
      co_await api_.loop().Sleep(rest);
    }
    entry->reconciling = false;
  }

  static void AwaitNewer(Entry& entry, const std::string& version) {
    entry.outdated = entry.revision.version == version;  // The watch can be faster than the answer.
    entry.queued = true;
  }

  WriteQueue& api_;
  EventRecorder& recorder_;
  const Options options_;
  bool started_ = false;
  absl::flat_hash_map<Key, std::shared_ptr<Entry>> entries_;
};

}  // namespace basalt
