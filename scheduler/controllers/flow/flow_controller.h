#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "scheduler/controllers/flow/decide.h"
#include "scheduler/controllers/flow/template_controller.h"

namespace basalt {

// Gathers each JobFlow's Jobs and templates, asks `flow::Decide` when something has changed, and makes the
// writes. It belongs to the loop's thread.
class FlowController {
 public:
  FlowController(WriteQueue& api, EventRecorder& recorder)
      : api_(api), recorder_(recorder), templates_(api) {}

  // Until this is called, objects are only remembered.
  void Start();
  // False while a definition or a right is missing. Nothing waits in `AfterOutcomeIsStored` then.
  void SetServed(bool served);

  void OnFlow(flow::FlowSpec spec, flow::FlowStatus status);
  void OnFlowRemoved(const kube::ObjectId& id);
  void OnTemplate(flow::JobTemplate job_template);
  void OnTemplateRemoved(const kube::ObjectId& id);
  // `named` is empty unless a JobFlow controls the Job.
  void OnJob(const jobs::Controller& named, const jobs::JobSpec& job, const jobs::JobStatus& status);
  void OnJobRemoved(const kube::ObjectId& id);

  // For a finished Job that was just passed to `OnJob`. Calls `then` once its JobFlow has no more need of it,
  // which may be at once. The Job's next event cancels the call.
  void AfterOutcomeIsStored(const kube::ObjectId& job, std::function<void()> then);

 private:
  struct Entry : ReconcileState {
    const kube::ObjectId& id() const { return observed.flow.meta.id; }

    flow::Observed observed;
    // These three are by the Job's name.
    std::set<std::string> unseen;  // Created here, and not yet shown by the watch.
    std::map<std::string, std::function<void()>> after_outcome;
    std::map<std::string, kube::Backoff> backoffs;
    absl::Time next_recount = absl::InfinitePast();
    bool writing = false;
  };
  using EntryRef = std::shared_ptr<Entry>;

  EntryRef Track(const std::string& key);
  void Tidy(const std::string& key);
  void EnqueueUsersOf(const kube::ObjectKey& job_template);
  void Enqueue(const EntryRef& entry);
  Detached Reconcile(EntryRef entry);
  void CarryOut(const EntryRef& entry, flow::Changes changes);
  Detached CreateJobs(EntryRef entry, std::vector<flow::NewJob> new_jobs);
  Detached DeleteJobs(EntryRef entry, std::vector<kube::ObjectId> ids);
  Detached CheckUnseen(EntryRef entry, std::string job);
  void OnCreated(const EntryRef& entry, const flow::NewJob& job, const kube::Reply& reply);
  static void RecordWriteError(Entry& entry, const std::string& job, const char* reason,
                               const absl::Status& failure);

  WriteQueue& api_;
  EventRecorder& recorder_;
  TemplateController templates_;
  bool started_ = false;
  bool served_ = true;
  absl::flat_hash_map<std::string, EntryRef> entries_;    // By `OwnerKey`.
  absl::flat_hash_map<std::string, std::string> owners_;  // By the Job's UID.
};

}  // namespace basalt
