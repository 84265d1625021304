// basalt job view
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/connection.h"
#include "scheduler/cli/commands/explanation_text.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/cli/commands/scheduler_client.h"
#include "scheduler/cli/commands/target.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/api/spec.h"
#include "scheduler/controllers/job/api/status.h"
#include "scheduler/controllers/job/render/gang.h"
#include "scheduler/model/quantity.h"

namespace basalt::commands {
namespace {

constexpr size_t kMostEvents = 20;

// A part that the user may not read says so, and the rest is still shown.
void DescribeList(const std::string& title, const absl::Status& read, const std::vector<Row>& rows,
                  Page& page) {
  page.Heading(title);
  if (!read.ok()) return page.Line(std::string(read.message()), 2);
  if (rows.size() == 1) return page.Line("<none>", 2);
  page.Table(rows, 2);
}

void DescribePods(const Connection& cluster, const jobs::JobSpec& job, Page& page) {
  kube::Request list = kube::List(kube::kPods, cluster.ns());
  kube::AddQuery(list, "labelSelector", absl::StrCat(jobs::kJobNameKey, "=", job.name()));
  std::vector<Row> rows = {{"NAME", "STATUS", "NODE", "AGE"}};
  const absl::Status read = cluster.ForEach(list, [&](JsonView pod) {
    if (jobs::ControllerOf(pod, kube::kJobs).uid != job.meta.id.uid) return;
    const JsonView meta = pod["metadata"];
    rows.push_back({meta["name"].Text(),
                    PhaseCell(meta["deletionTimestamp"] ? "Terminating" : pod["status"]["phase"].Text()),
                    pod["spec"]["nodeName"].Text(), Age(meta["creationTimestamp"])});
  });
  DescribeList("Pods:", read, rows, page);
}

void DescribeDisruptions(const jobs::JobStatus& status, Page& page) {
  if (status.disruptions.empty()) return;
  std::vector<Row> rows = {{"TIME", "REASON", "NODE", "PODS", "EACH LOST", "RETRY", "MESSAGE"}};
  for (const jobs::Disruption& each : status.disruptions) {
    rows.push_back({basalt::FormatTime(each.time), each.reason, each.node, each.pods,
                    InSeconds(each.lost_work), each.spent_retry ? "spent" : "free", each.message});
  }
  DescribeList("Lost pods:", absl::OkStatus(), rows, page);
}

// Only the scheduler knows which queue `default` stands for in the Job's namespace.
std::string QueueOf(const SchedulerClient& scheduler, const jobs::JobSpec& job) {
  if (job.queue != "default") return job.queue;
  v1::GetOverviewRequest request;
  request.set_namespace_(job.meta.id.ns);
  const v1::Overview overview = scheduler.Ask(request).value_or(v1::Overview());
  for (const v1::Overview::Job& each : overview.jobs()) {
    if (each.name().pod_group() == jobs::GroupName(job) && !each.queue().empty()) return each.queue();
  }
  return job.queue;
}

// A Job that waits is not asked about, since explaining one costs the scheduler a copy of the cluster.
std::string AskAboutSaving(const SchedulerClient& scheduler, const jobs::JobSpec& job,
                           const jobs::JobStatus& status) {
  if (status.pods.running == 0) return "";
  v1::ExplainRequest request;
  request.set_namespace_(job.meta.id.ns);
  request.set_pod_group(jobs::GroupName(job));
  return DescribeSaveRequest(scheduler.Ask(request).value_or(v1::Explanation()));
}

void DescribeEvents(const Connection& cluster, const jobs::JobSpec& job, Page& page) {
  kube::Request list = kube::List(kube::kEvents, cluster.ns());
  kube::AddQuery(list, "fieldSelector", "involvedObject.uid=" + job.meta.id.uid);
  std::vector<Json> events;
  const absl::Status read = cluster.ForEach(list, [&events](JsonView event) { events.emplace_back(event); });
  std::ranges::stable_sort(events, {},
                           [](const Json& event) { return event.view()["lastTimestamp"].Text(); });
  std::vector<Row> rows = {{"AGE", "TYPE", "REASON", "MESSAGE"}};
  for (size_t i = events.size() - std::min(events.size(), kMostEvents); i < events.size(); ++i) {
    const JsonView event = events[i].view();
    rows.push_back(
        {Age(event["lastTimestamp"]), event["type"].Text(), event["reason"].Text(), event["message"].Text()});
  }
  DescribeList("Events:", read, rows, page);
}

}  // namespace

absl::Status ViewJob(const Options& options, const std::string& name) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const absl::StatusOr<Json> object =
      FindTarget(*cluster, absl::StrContains(name, '/') || name.empty() ? name : "job/" + name);
  if (!object.ok()) return object.status();
  // `job list` shows other workloads too, which have no tasks or status of a Job's.
  if (object->view()["kind"].Text() != "Job") return Explain(options, name);
  if (options.structured()) return PrintObject(options, WithoutFieldOwners(object->view()).view());

  const jobs::JobSpec job = jobs::DecodeJob(object->view());
  const JsonView stored = object->view()["status"];
  jobs::JobStatus status = jobs::DecodeStatus(stored);
  const SchedulerClient scheduler(options, &*cluster);
  Page page;
  page.Field("Job", {job.meta.id.ToString(), Tone::kBold});
  page.Field("Status", PhaseCell(stored["state"]["phase"].Text()));
  page.Field("Why", status.message);
  page.Field("Queue", QueueOf(scheduler, job));
  page.Field("Priority", job.priority_class);
  page.Field("Minimum", absl::StrCat(job.min_available, " of ", Counted(job.replicas(), "pod")));
  page.Field("Retries", absl::StrCat(status.retry_count, " of ", job.max_retry));
  page.Field("Age", Age(object->view()["metadata"]["creationTimestamp"]));
  page.Field("Ran for", status.running_duration);
  page.Field("Checkpoint",
             absl::StrCat(stored["checkpoint"]["time"].Text(), status.checkpoint.path.empty() ? "" : " at ",
                          status.checkpoint.path));
  page.Field("Saving", {AskAboutSaving(scheduler, job, status), Tone::kDoubtful});
  page.Field("Redeploy", stored["redeploy"]["phase"].Text());

  std::vector<Row> tasks = {
      {"NAME", "REPLICAS", "MIN", "PENDING", "RUNNING", "SUCCEEDED", "FAILED", "EACH POD"}};
  for (const jobs::TaskSpec& task : job.tasks) {
    const jobs::PodCounts& pods = status.tasks[task.name];
    Resources requests = task.requests;
    requests.Set(ResourceName::Pods(), 0);
    tasks.push_back({task.name, task.replicas, task.min_available, pods.pending, pods.running, pods.succeeded,
                     pods.failed, FormatResources(requests)});
  }
  DescribeList("Tasks:", absl::OkStatus(), tasks, page);
  DescribePods(*cluster, job, page);
  DescribeDisruptions(status, page);
  DescribeEvents(*cluster, job, page);
  return page.Print();
}

}  // namespace basalt::commands
