#pragma once

#include <memory>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "scheduler/controllers/flow/job_flow.h"
#include "scheduler/controllers/reconcile_state.h"

namespace basalt {

// Keeps the JobTemplates, and lists in the status of each the Jobs that were made of it and still exist. It
// belongs to the loop's thread.
class TemplateController {
 public:
  explicit TemplateController(WriteQueue& api) : api_(api) {}

  // Until this is called, objects are only remembered.
  void Start();

  // Says whether the spec is new.
  bool OnTemplate(flow::JobTemplate job_template);
  void OnTemplateRemoved(const kube::ObjectKey& key);
  // `job_template` is empty unless the Job names one.
  void OnJob(const kube::ObjectKey& job, const std::string& job_template);
  void OnJobRemoved(const kube::ObjectKey& job) { OnJob(job, ""); }

  // Null if there is none. Valid until the next event.
  const flow::JobTemplate* Find(const kube::ObjectKey& key) const;

 private:
  struct Entry : ReconcileState {
    flow::JobTemplate object;
  };
  using EntryRef = std::shared_ptr<Entry>;

  void Enqueue(const kube::ObjectKey& key);
  Detached Reconcile(EntryRef entry);
  std::vector<std::string> JobsOf(const kube::ObjectKey& key) const;

  WriteQueue& api_;
  bool started_ = false;
  absl::flat_hash_map<kube::ObjectKey, EntryRef> entries_;
  absl::flat_hash_map<kube::ObjectKey, std::set<std::string>> jobs_;  // By template, which may be missing.
  absl::flat_hash_map<kube::ObjectKey, std::string> templates_;       // By Job.
};

}  // namespace basalt
