// basalt job list

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/connection.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/cli/commands/scheduler_client.h"
#include "scheduler/cli/commands/target.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/api/spec.h"
#include "scheduler/controllers/job/api/status.h"
#include "scheduler/controllers/job/render/gang.h"
#include "scheduler/explain/messages.h"
#include "scheduler/model/gpus.h"
#include "scheduler/model/quantity.h"

namespace basalt::commands {
namespace {

// A Job, or a PodGroup that none owns.
struct Entry {
  kube::ObjectKey group;
  std::string name;
  std::string phase;
  std::string queue;
  int32_t minimum = 0;
  jobs::PodCounts pods;
  std::string retries;
  std::string age;
  int32_t gpus = 0;
  std::string priority;
  std::string why;
  bool is_active = false;
  std::string place;
  std::string start;
};

Entry EntryOfJob(JsonView object) {
  const jobs::JobSpec job = jobs::DecodeJob(object);
  const jobs::JobStatus status = jobs::DecodeStatus(object["status"]);
  Resources requests;
  for (const jobs::TaskSpec& task : job.tasks) requests += task.requests.Times(task.replicas);
  return {{job.meta.id.ns, jobs::GroupName(job)},
          job.name(),
          object["status"]["state"]["phase"].Text(),
          job.queue,
          job.min_available,
          status.pods,
          absl::StrCat(status.retry_count),
          Age(object["metadata"]["creationTimestamp"]),
          CountGpus(requests),
          job.priority_class,
          status.message,
          jobs::IsActive(status.phase)};
}

Entry EntryOfGroup(JsonView group) {
  const JsonView spec = group["spec"];
  const JsonView status = group["status"];
  const auto count = [&status](const char* field) { return status[field].Int32().value_or(0); };
  return {
      .group = {group["metadata"]["namespace"].Text(), group["metadata"]["name"].Text()},
      .name = TargetOf(group),
      .phase = status["phase"].Text(),
      .queue = spec["queue"].Text(),
      .minimum = spec["minMember"].Int32().value_or(0),
      .pods = {.running = count("running"), .succeeded = count("succeeded"), .failed = count("failed")},
      .age = Age(group["metadata"]["creationTimestamp"]),
      .gpus = CountGpus(codec::DecodeResources(spec["minResources"], "minResources").value_or(Resources())),
      .priority = spec["priorityClassName"].Text(),
      .why = FindCondition(group, "Unschedulable", "True")["message"].Text(),
      .is_active = status["phase"].Text() != "Completed"};
}

// The list is of use without it, so a failure is only remarked on.
absl::Status AskScheduler(const SchedulerClient& scheduler, const std::string& ns, bool adds_jobs,
                          std::deque<Entry>& entries) {
  std::map<kube::ObjectKey, Entry*> by_group;
  for (Entry& entry : entries) by_group[entry.group] = &entry;
  const auto find = [&by_group](const v1::JobName& name) {
    const auto found = by_group.find({name.namespace_(), name.pod_group()});
    return found == by_group.end() ? nullptr : found->second;
  };

  v1::GetOverviewRequest request;
  request.set_namespace_(ns);
  const absl::StatusOr<v1::Overview> overview = scheduler.Ask(request);
  BASALT_RETURN_IF_ERROR(overview.status());
  bool any_waits = false;
  for (const v1::Overview::Job& job : overview->jobs()) {
    Entry* entry = find(job.name());
    // Such a pod has no PodGroup yet, for example because its queue is missing.
    if (entry == nullptr && adds_jobs && !job.name().pod().empty() && job.placed_pods() == 0) {
      entry = &entries.emplace_back(Entry{.group = {job.name().namespace_(), job.name().pod_group()},
                                          .name = "pod/" + job.name().pod(),
                                          .phase = "Pending",
                                          .minimum = job.min_member(),
                                          .why = job.summary()});
    }
    if (entry == nullptr) continue;
    if (!job.queue().empty())
      entry->queue = job.queue();  // A namespace's queue takes the place of `default`.
    entry->gpus = std::max(entry->gpus, job.gpus() + job.wanted_gpus());
    entry->pods.pending = std::max(entry->pods.pending, job.waiting_pods());
    if (job.position() > 0) entry->place = absl::StrCat(job.position(), "/", job.line_length());
    any_waits |= job.state() == v1::Explanation::WAITING;
  }
  if (!any_waits) return absl::OkStatus();

  v1::ListStartsRequest of_starts;
  of_starts.set_namespace_(ns);
  const absl::StatusOr<v1::ListStartsResponse> starts = scheduler.Ask(of_starts);
  BASALT_RETURN_IF_ERROR(starts.status());
  for (const v1::ListStartsResponse::Start& each : starts->starts()) {
    if (Entry* entry = find(each.job()))
      entry->start = basalt::FormatTime(api::FromMessage(each.expected_start()));
  }
  return absl::OkStatus();
}

absl::Status PrintEntries(const Options& options, const std::deque<Entry>& entries) {
  std::vector<Row> rows;
  const auto add = [&](const std::string& ns, Row row, const std::string& priority, const std::string& why) {
    if (options.all_namespaces) row.insert(row.begin(), ns);
    if (options.output == "wide") row.insert(row.end(), {priority, why});
    rows.push_back(std::move(row));
  };
  if (!options.no_headers) {
    add("NAMESPACE",
        {"NAME", "STATUS", "QUEUE", "MIN", "PENDING", "RUNNING", "SUCCEEDED", "FAILED", "RETRIES", "AGE",
         "GPUS", "LINE", "START"},
        "PRIORITY", "WHY");
  }
  for (const Entry& each : entries) {
    add(each.group.ns,
        {each.name, PhaseCell(each.phase), each.queue, each.minimum, each.pods.pending, each.pods.running,
         each.pods.succeeded, each.pods.failed, each.retries, each.age, each.gpus, each.place, each.start},
        each.priority, each.why);
  }
  Page page;
  page.Table(rows);
  return page.Print();
}

void RemarkOnNone(const std::string& ns) {
  Remark(ns.empty() ? "No jobs found." : "No jobs found in namespace " + ns + ".");
}

// For programs, which pass what they get on to commands that take Jobs.
absl::Status PrintJobObjects(const Options& options, const Connection& cluster, const kube::Request& list,
                             const JobFilter& filter, const std::string& ns) {
  Json items = Json::Array();
  Page names;
  BASALT_RETURN_IF_ERROR(cluster.ForEach(list, [&](JsonView job) {
    if (!filter.queue.empty() && jobs::DecodeJob(job).queue != filter.queue) return;
    items.Append(WithoutFieldOwners(job));
    names.Line("job.batch.volcano.sh/" + job["metadata"]["name"].Text());
  }));
  if (options.structured())
    return PrintObject(options,
                       Json::Object({{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}}).view());
  if (items.view().Items().empty()) RemarkOnNone(ns);
  return names.Print();
}

}  // namespace

absl::Status ListJobs(const Options& options, const JobFilter& filter) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const std::string ns = options.all_namespaces ? "" : cluster->ns();
  const auto list = [&](const kube::Resource& resource) {
    kube::Request request = kube::List(resource, ns);
    kube::AddQuery(request, "labelSelector", filter.selector);
    return request;
  };
  if (options.structured() || options.output == "name")
    return PrintJobObjects(options, *cluster, list(kube::kJobs), filter, ns);

  std::deque<Entry> entries;
  BASALT_RETURN_IF_ERROR(
      cluster->ForEach(list(kube::kJobs), [&](JsonView job) { entries.push_back(EntryOfJob(job)); }));
  const absl::Status groups = cluster->ForEach(list(kube::kPodGroups), [&](JsonView group) {
    if (!TargetOf(group).empty()) entries.push_back(EntryOfGroup(group));
  });
  if (!groups.ok()) Remark(absl::StrCat("PodGroups are left out: ", groups.message()));
  if (const absl::Status asked =
          AskScheduler(SchedulerClient(options, &*cluster), ns, filter.selector.empty(), entries);
      !asked.ok() && std::ranges::any_of(entries, &Entry::is_active))
    Remark(absl::StrCat("Places in line and expected starts are left out: ", asked.message()));

  std::erase_if(entries, [&filter](const Entry& entry) {
    return !filter.queue.empty() && entry.queue != filter.queue;
  });
  std::ranges::stable_sort(entries, {},
                           [](const Entry& entry) -> const std::string& { return entry.group.ns; });
  if (!entries.empty()) return PrintEntries(options, entries);
  RemarkOnNone(ns);
  return absl::OkStatus();
}

}  // namespace basalt::commands
