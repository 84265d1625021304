#pragma once

#include <string>
#include <vector>

#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs::test {

using Lines = std::vector<std::string>;

// Parts of specs, and what `TestJob::Run` says when such a Job restarts.
inline const std::string kPair = "tasks: [{name: ps, replicas: 1}, {name: w, replicas: 2}], ";
inline const std::string kRestartAll = "Restarting -ps-0 -w-0 -w-1 Pending +ps-0 +w-0 +w-1";
inline std::string With(const std::string& policy) { return kPair + "policies: [{" + policy + "}], "; }

absl::Time At(absl::string_view rfc3339);
Json Yaml(const std::string& text);

// The Job `default/j`, from the members of its spec. A task without a template gets one container of 1 CPU.
Json JobObject(const std::string& spec, const std::string& metadata = "");

// One Job in a pretend cluster that does at once what is asked of it. Pods are called <task>-<index>.
//
// The status passes through JSON after every decision, so each is made as by a process that has just started.
class TestJob {
 public:
  explicit TestJob(const std::string& spec, const std::string& metadata = "");

  // Decides until nothing changes. Gives the phases entered, those of a redeploy in [brackets], and the pods
  // that were created (+) and deleted
  // (-).
  std::string Run();
  std::string RunAfter(absl::Duration time);
  // Runs, and starts every pod.
  void Launch();

  void Edit(const std::string& spec, const std::string& metadata = "");
  JobPod& pod(const std::string& name);
  // The first of the pod, as it was created.
  JsonView container(const std::string& name) const;
  void Start(const std::string& name);
  void Exit(const std::string& name, int code);
  void Remove(const std::string& name);
  // As Basalt does: it marks the pod, waits for the status, and deletes it.
  void Evict(const std::string& name);
  void IssueCommand(const std::string& action);
  void FinishDeletions();
  void AnnotateGroup(absl::string_view key, const std::string& value);
  // As if someone else had written it.
  void StoreGroup(Json group);

  const JobStatus& status() const { return observed.status; }
  const GroupSpec& group() const { return observed.group.value().spec; }
  JsonView stored_group() const { return group_.view(); }
  // The warnings that last.
  Lines PersistentEvents() const;
  Lines TakeEvents() { return std::exchange(events_, {}); }

  Observed observed;
  absl::Time now = At("2030-01-01T00:00:00Z");
  absl::Time wake_at;
  std::optional<FlinkQuery> flink_query;
  bool admits = true;         // The queue admits the PodGroup.
  bool stops_slowly = false;  // Deleted pods stay until `FinishDeletions`.
  bool deleted = false;
  absl::Status dry_run_answer;
  std::string fit_error;
  int dry_runs = 0;  // That gave a new result.

 private:
  bool Apply(const Changes& changes, Lines& story);
  // Says whether the result is new.
  bool AnswerDryRun();

  Json group_;
  Lines events_;
  std::map<ReplicaId, Json> manifests_;
  int pods_ = 0;
  int commands_ = 0;
};

}  // namespace basalt::jobs::test
