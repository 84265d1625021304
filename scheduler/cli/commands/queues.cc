// basalt queue
#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/check.h"
#include "scheduler/base/escape.h"
#include "scheduler/cli/commands/connection.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/cli/commands/scheduler_client.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/queue.h"
#include "scheduler/explain/messages.h"
#include "scheduler/model/quantity.h"

namespace basalt::commands {
namespace {

v1::Queue FromObject(JsonView object) {
  const codec::DecodedQueue queue = codec::DecodeQueue(object);
  v1::Queue message = api::ToMessage(queue.info);
  const Resources used = queue.allocated.value_or(Resources());
  Resources named = used + queue.info.guarantee;
  for (const char* field : {"deserved", "capability"})
    named += codec::DecodeResources(object["spec"][field], field).value_or(Resources());
  for (const ResourceName& resource : api::NamesIn(named))
    api::AddResource(message, queue.info, resource, used[resource], queue.info.deserved[resource]);
  return message;
}

// The API server's word comes first, so that a scheduler of another cluster is not believed. Only a
// scheduler knows the shares that follow from weights.
absl::StatusOr<v1::ListQueuesResponse> ReadQueues(const Options& options, const std::string& name) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  v1::ListQueuesResponse stored;
  const auto add = [&stored](JsonView queue) { *stored.add_queues() = FromObject(queue); };
  if (name.empty()) {
    BASALT_RETURN_IF_ERROR(cluster->ForEach(kube::List(kube::kQueues), add));
  } else {
    const absl::StatusOr<Json> queue = cluster->Get(kube::kQueues, {"", name});
    if (!queue.ok()) return queue.status();
    add(queue->view());
  }
  if (options.output == "name") return stored;
  v1::ListQueuesRequest request;
  request.set_name(name);
  absl::StatusOr<v1::ListQueuesResponse> live = SchedulerClient(options, &*cluster).Ask(request);
  if (live.ok() &&
      std::ranges::equal(live->queues(), stored.queues(), {}, &v1::Queue::name, &v1::Queue::name))
    return live;
  stored.set_status_only(live.ok() ? "the scheduler has other queues" : std::string(live.status().message()));
  if (!options.structured()) Remark("Shares are only those of spec.deserved: " + stored.status_only());
  return stored;
}

Cell StateOf(const v1::Queue& queue) {
  if (!queue.fault().empty()) return {queue.state() + ",Faulty", Tone::kBad};
  return {queue.state(), queue.state() == "Open" ? Tone::kGood : Tone::kDoubtful};
}

bool IsOverShare(const v1::Queue::Resource& resource) {
  const absl::StatusOr<Millis> share = ParseQuantity(resource.share());
  return share.ok() && ParseQuantity(resource.used()).value_or(0) > *share;
}

// A share of memory is seldom a round number of bytes.
std::string Rounded(const std::string& resource, const std::string& amount) {
  constexpr Amount kMebibyte = 1 << 20;
  if (!IsInBytes(resource)) return amount;
  const Amount bytes = ParseAmount(ResourceName::Memory(), amount).value_or(0);
  const Amount unit = bytes >= 10'240 * kMebibyte ? 1024 * kMebibyte : kMebibyte;
  return bytes < kMebibyte ? amount : FormatAmount(ResourceName::Memory(), bytes / unit * unit);
}

bool IsGpu(const std::string& resource) { return resource.ends_with("/gpu"); }

class QueueTree {
 public:
  explicit QueueTree(const v1::ListQueuesResponse& all) : all_(all) {
    for (const v1::Queue& queue : all.queues()) {
      children_[queue.parent()].push_back(&queue);
      for (const v1::Queue::Resource& resource : queue.resources()) {
        const bool has_quota =
            !queue.parent().empty() && !resource.share().empty() && resource.share() != "0";
        if (!resource.capability().empty()) capped_.insert(resource.name());
        const bool in_play = has_quota || IsGpu(resource.name()) || resource.used() != "0" ||
                             (!resource.wanted().empty() && resource.wanted() != "0") ||
                             !resource.capability().empty() || !resource.guarantee().empty();
        const bool shown =
            resource.name() == "cpu" || resource.name() == "memory" || (in_play && resource.name() != "pods");
        if (shown && std::ranges::count(columns_, resource.name()) == 0) columns_.push_back(resource.name());
      }
    }
  }

  Row Headings() const {
    Row row = {"NAME", "STATE", "WEIGHT", "JOBS(PLACED/ALL)"};
    for (const std::string& resource : columns_) row.emplace_back(resource + "(USED/SHARE)");
    for (const std::string& resource : capped_) row.emplace_back(resource + "(MAX)");
    return row;
  }

  // Queues whose parents are missing or form a cycle come last.
  std::vector<Row> Rows() && {
    for (const v1::Queue* root : children_[""]) Add(*root, "", "");
    for (const v1::Queue& queue : all_.queues()) Add(queue, "", "");
    return std::move(rows_);
  }

 private:
  void Add(const v1::Queue& queue, const std::string& branch, const std::string& margin) {
    if (!added_.insert(&queue).second) return;
    const bool counted = all_.status_only().empty() && (queue.jobs() > 0 || children_[queue.name()].empty());
    Row row = {branch + queue.name(), StateOf(queue), queue.weight(),
               counted ? absl::StrCat(queue.placed_jobs(), "/", queue.jobs()) : ""};
    for (const std::string& column : columns_) {
      const auto found = std::ranges::find(queue.resources(), column, &v1::Queue::Resource::name);
      if (found == queue.resources().end()) {
        row.emplace_back("");
        continue;
      }
      row.emplace_back(absl::StrCat(Rounded(column, found->used()), "/",
                                    found->share().empty() ? "-" : Rounded(column, found->share())),
                       IsOverShare(*found) ? Tone::kDoubtful : Tone::kPlain);
    }
    for (const std::string& column : capped_) {
      const auto found = std::ranges::find(queue.resources(), column, &v1::Queue::Resource::name);
      row.emplace_back(found == queue.resources().end() ? "" : found->capability());
    }
    rows_.push_back(std::move(row));
    const std::vector<const v1::Queue*>& children = children_[queue.name()];
    for (const v1::Queue* child : children) {
      const bool last = child == children.back();
      Add(*child, margin + (last ? "└─" : "├─"), margin + (last ? "  " : "│ "));
    }
  }

  const v1::ListQueuesResponse& all_;
  std::map<std::string, std::vector<const v1::Queue*>> children_;
  std::vector<std::string> columns_;
  std::set<std::string> capped_;
  std::set<const v1::Queue*> added_;
  std::vector<Row> rows_;
};

bool IsOpen(JsonView queue) { return codec::DecodeQueue(queue).info.state == QueueState::kOpen; }

absl::Status SetOpen(const Options& options, const std::string& name, bool open) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const absl::StatusOr<Json> queue = cluster->Get(kube::kQueues, {"", name});
  if (!queue.ok()) return queue.status();
  if (!open && name == kRootQueue) return absl::FailedPreconditionError("the root queue cannot be closed");
  if (const std::string parent = queue->view()["spec"]["parent"].Text(); open && !parent.empty()) {
    const absl::StatusOr<Json> above = cluster->Get(kube::kQueues, {"", parent});
    if (above.ok() && !IsOpen(above->view()))
      return absl::FailedPreconditionError(
          absl::StrCat("queue ", name, " cannot be opened while its parent, ", parent, ", is closed"));
  }
  // Also when it is closed already: it then stays so when its parent opens.
  BASALT_RETURN_IF_ERROR(cluster->Order(open ? "OpenQueue" : "CloseQueue", kube::kQueues, queue->view()));
  std::string what = open ? "is asked to open" : "is asked to close";
  BASALT_RETURN_IF_ERROR(
      cluster->Await(kube::kQueues, {"", name}, open ? "open" : "closed", [&](JsonView now) {
        what = open ? "opened" : "closed";
        if (now["status"]["state"].Text() == "Closing")
          what = "is closing: it takes no new jobs, and still has some";
        return now && IsOpen(now) == open;
      }));
  return Print(absl::StrCat("queue.scheduling.volcano.sh/", EscapeControls(name), " ", what, "\n"));
}

}  // namespace

absl::Status ListQueues(const Options& options) {
  const absl::StatusOr<v1::ListQueuesResponse> all = ReadQueues(options, "");
  if (!all.ok()) return all.status();
  if (options.structured()) return PrintMessage(options, *all);
  Page page;
  if (options.output == "name") {
    for (const v1::Queue& queue : all->queues()) page.Line("queue.scheduling.volcano.sh/" + queue.name());
  } else if (all->queues().empty()) {
    Remark("No queues found.");
  } else {
    QueueTree tree(*all);
    const Row headings = tree.Headings();
    std::vector<Row> rows = std::move(tree).Rows();
    if (!options.no_headers) rows.insert(rows.begin(), headings);
    page.Table(rows);
  }
  return page.Print();
}

absl::Status GetQueue(const Options& options, const std::string& name) {
  if (name.empty()) return absl::InvalidArgumentError("a name may not be empty");
  const absl::StatusOr<v1::ListQueuesResponse> one = ReadQueues(options, name);
  if (!one.ok()) return one.status();
  if (options.structured()) return PrintMessage(options, *one);
  const v1::Queue& queue = one->queues(0);
  Page page;
  page.Field("Queue", {queue.name(), Tone::kBold});
  page.Field("State", StateOf(queue));
  page.Field("Fault", queue.fault());
  page.Field("Parent", queue.parent());
  page.Field("Weight", queue.weight());
  page.Field("Priority", queue.priority());
  page.Field("Reclaimable", queue.reclaimable() ? "yes" : "no");
  if (queue.fifo()) page.Field("Order", "first in, first out");
  page.Field("Fair share", absl::StrJoin(queue.order(), " "));
  if (one->status_only().empty())
    page.Field("Jobs", absl::StrCat(queue.placed_jobs(), " placed, of ", queue.jobs()));
  std::vector<Row> rows = {{"RESOURCE", "USED", "WANTED", "SHARE", "GUARANTEE", "CAPABILITY"}};
  for (const v1::Queue::Resource& each : queue.resources()) {
    rows.push_back({each.name(), Cell(each.used(), IsOverShare(each) ? Tone::kDoubtful : Tone::kPlain),
                    each.wanted(), Rounded(each.name(), each.share()), each.guarantee(), each.capability()});
  }
  if (rows.size() > 1) {
    page.Line("");
    page.Table(rows);
  }
  return page.Print();
}

absl::Status OpenQueue(const Options& options, const std::string& name) {
  return SetOpen(options, name, true);
}
absl::Status CloseQueue(const Options& options, const std::string& name) {
  return SetOpen(options, name, false);
}

}  // namespace basalt::commands
