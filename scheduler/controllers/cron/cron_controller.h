#pragma once

#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "scheduler/controllers/cron/decide.h"
#include "scheduler/controllers/reconcile_state.h"

namespace basalt {

// Gathers each CronJob's Jobs, asks `cron::Decide` when something has changed or a tick is due, and makes the
// writes. It belongs to the loop's thread.
class CronController {
 public:
  CronController(WriteQueue& api, EventRecorder& recorder) : api_(api), recorder_(recorder) {}

  // Until this is called, objects are only remembered.
  void Start();

  void OnCronJob(cron::CronSpec spec, cron::CronStatus status);
  void OnCronJobRemoved(const kube::ObjectId& id);
  // `named` is empty unless a CronJob controls the Job.
  void OnJob(const jobs::Controller& named, cron::Run run);
  void OnJobRemoved(const kube::ObjectId& id);

 private:
  struct Entry : ReconcileState {
    const kube::ObjectId& id() const { return observed.cron.meta.id; }

    cron::Observed observed;
    // A Job that was created, and until when the watch may take to show it. Without this, Forbid would miss
    // that Job.
    std::string awaited;
    absl::Time awaited_until = absl::InfinitePast();
    int32_t tried_generation = 0;  // The last whose pods have had their dry run.
    bool writing = false;
    kube::Backoff backoff{absl::Milliseconds(200), absl::Seconds(30)};
    std::string last_failure;
  };
  using EntryRef = std::shared_ptr<Entry>;

  EntryRef Track(const std::string& key);
  void ForgetIfUnused(const std::string& key);
  void Enqueue(const EntryRef& entry);
  Detached Reconcile(EntryRef entry);
  Detached TryPods(EntryRef entry, absl::Time tick);
  Detached CarryOut(EntryRef entry, cron::Changes changes);
  void OnCreated(Entry& entry, const cron::CronSpec& spec, absl::Time tick, const absl::Status& answer);
  void Fail(Entry& entry, const char* reason, const absl::Status& failure);

  WriteQueue& api_;
  EventRecorder& recorder_;
  bool started_ = false;
  absl::flat_hash_map<std::string, EntryRef> entries_;    // By `OwnerKey`.
  absl::flat_hash_map<std::string, std::string> owners_;  // By the Job's UID.
};

}  // namespace basalt
