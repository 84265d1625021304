#include "test/support/test_cluster.h"

#include <algorithm>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/json.h"
#include "scheduler/base/text.h"
#include "scheduler/explain/status/scale_up.h"
#include "scheduler/explain/status/status.h"
#include "scheduler/model/checkpoint.h"

namespace basalt::test {
namespace {

constexpr absl::Duration kGracePeriod = absl::Seconds(30);
// More sessions than this at one instant mean that jobs wake each other for ever.
constexpr int kMostSessionsAtOnce = 100;

std::string Describe(const Write& write) {
  const absl::string_view name = write.object.name.view();
  if (write.object.kind == "PersistentVolume")
    return absl::StrCat("match ", write.subject->name.view(), " ", name);
  const std::string node =
      Json::Parse(write.patch).view()["metadata"]["annotations"][kSelectedNodeKey].Text();
  return node.empty() ? absl::StrCat("patch ", name, " ", write.patch)
                      : absl::StrCat("provision ", name, " ", node);
}

}  // namespace

TestCluster::TestCluster(std::string conf, SchedulerOptions options)
    : conf_(std::move(conf)), options_(options) {
  Restart();
  Add(MakeQueue("default"));
}

void TestCluster::Add(const MakeNode& node) { cache_->PutNode(nodes_[node.info.name.str()] = node.info); }

void TestCluster::Add(const MakeQueue& queue) {
  cache_->PutQueue(queues_[queue.info.name.str()] = queue.info);
}

void TestCluster::Add(const MakeJob& job) {
  if (!job.foreign()) AddGroup(job);
  AddPods(job);
}

void TestCluster::Add(const BudgetInfo& budget) { Store<Budgets>(budget); }

void TestCluster::AddGroup(const MakeJob& job) {
  GroupInfo group = job.BuildGroup();
  const Symbol& name = group.spec.priority_class;
  cache_->PutPriorityClass(classes_[name] = {.name = name, .value = job.priority()});
  group.uid = NewUid();
  // Older jobs go first, so that a test's order is the order of arrival.
  group.created = now_ + absl::Nanoseconds(last_uid_);
  cache_->PutGroup(groups_[group.key.name.str()] = group);
}

void TestCluster::AddPods(const MakeJob& job) {
  for (PodInfo& pod : job.BuildPods()) AddPod(std::move(pod));
}

void TestCluster::AddPod(PodInfo pod) {
  if (pods_.contains(pod.name)) RemovePod(pod.name);
  pod.uid = NewUid();
  pod.created = now_;
  if (!pod.node.empty()) StartPod(pod, now_);
  cache_->PutPod(pods_[pod.name] = pod);
}

void TestCluster::EditPod(const std::string& name, const std::function<void(PodInfo&)>& edit) {
  edit(pods_.at(name));
  cache_->PutPod(pods_.at(name));
}

void TestCluster::EditGroup(const std::string& name, const std::function<void(GroupInfo&)>& edit) {
  edit(groups_.at(name));
  cache_->PutGroup(groups_.at(name));
}

void TestCluster::RemovePod(const std::string& name) {
  cache_->RemovePod(pods_.at(name).uid);
  pods_.erase(name);
}

void TestCluster::RemoveJob(const std::string& name) {
  for (const auto& [pod_name, pod] : std::map(pods_)) {
    if (pod.group.view() == name) RemovePod(pod_name);
  }
  RemoveGroup(name);
}

void TestCluster::RemoveGroup(const std::string& name) {
  cache_->RemoveGroup(groups_.at(name).key);
  groups_.erase(name);
}

void TestCluster::RemoveNode(const std::string& name) {
  cache_->RemoveNode(nodes_.at(name).name);
  nodes_.erase(name);
}

void TestCluster::Report(const std::string& name, absl::Time time) {
  EditPod(name, [time](PodInfo& pod) {
    pod.annotations.Set(Symbol(kCheckpointTimeKey), Symbol(basalt::FormatTime(time)));
  });
}

void TestCluster::Terminate(const std::string& name) {
  EditPod(name, [this](PodInfo& pod) {
    pod.deletion_deadline = std::min(pod.deletion_deadline, now_ + kGracePeriod);
  });
}

void TestCluster::Exit(const std::string& name, PodPhase phase) {
  EditPod(name, [phase](PodInfo& pod) { pod.phase = phase; });
}

void TestCluster::FinishEvictions() {
  for (const auto& [name, pod] : std::map(pods_)) {
    if (pod.deletion_deadline != kNever) RemovePod(name);
  }
}

void TestCluster::FinishAndRecreate() {
  for (auto [name, pod] : std::map(pods_)) {
    if (pod.deletion_deadline == kNever) continue;
    pod.node = pod.queue = {};
    pod.phase = PodPhase::kPending;
    pod.scheduled = pod.started = pod.deletion_deadline = kNever;
    pod.placed_by_basalt = pod.restarted = pod.ready = false;
    for (const absl::string_view key : {kCheckpointTimeKey, kCheckpointRequestedKey})
      pod.annotations.Erase(Symbol(key));
    AddPod(std::move(pod));
  }
}

void TestCluster::SetConf(std::string conf) {
  conf_ = std::move(conf);
  scheduler_->SetProfile(Profile::Load(conf_).value());
}

void TestCluster::Restart() {
  scheduler_.reset();
  cache_ = std::make_unique<Cache>();
  cache_->ChangeStores() = stores_;
  // The least convenient order: each object before those that it names.
  for (const auto& [name, pod] : pods_) cache_->PutPod(pod);
  for (const auto& [name, group] : groups_) cache_->PutGroup(group);
  for (const auto& [name, node] : nodes_) cache_->PutNode(node);
  for (const auto& [name, queue] : queues_) cache_->PutQueue(queue);
  for (const auto& [name, priority_class] : classes_) cache_->PutPriorityClass(priority_class);

  scheduler_ = std::make_unique<Scheduler>(cache_->cluster(), options_);
  SetConf(conf_);
}

Lines TestCluster::Run() {
  int sessions = 0;
  do {
    if (++sessions > kMostSessionsAtOnce) {
      throw std::logic_error(absl::StrCat("sessions never end: ", absl::StrJoin(lines_, "; ")));
    }
    const Plan plan = scheduler_->RunSession(now_);
    if (on_plan) on_plan(plan);
    StoreStatuses(plan);
    CarryOut(plan, now_);
    wake_at_ = plan.wake_at;
  } while (wake_at_ <= now_ || cache_->cluster().scheduling_queue().any_active());
  NotePipelined();
  std::ranges::sort(lines_);
  return std::exchange(lines_, {});
}

Lines TestCluster::RunFor(absl::Duration time) {
  const absl::Time end = now_ + time;
  Lines lines = Run();
  while (wake_at_ <= end) {
    now_ = wake_at_;
    std::ranges::move(Run(), std::back_inserter(lines));
  }
  now_ = end;
  std::ranges::sort(lines);
  return lines;
}

void TestCluster::OnEviction(const EvictionBatch& batch) {
  for (const Eviction& victim : batch.victims) {
    if (lost_evictions.contains(victim.pod.name)) continue;
    lines_.push_back(absl::StrCat("evict ", victim.pod.name));
    Terminate(victim.pod.name);
  }
}

void TestCluster::OnBind(const Bind& bind, PodEdit edit) {
  if (refused_binds.contains(bind.pod.name))
    return cache_->BindRefused(bind.pod.uid, "denied by a webhook", now_);
  lines_.push_back(absl::StrCat("bind ", bind.pod.name, " ", bind.node.view()));
  EditPod(bind.pod.name, edit);
}

void TestCluster::OnAnnotation(const PodAnnotation& annotation, PodEdit edit) {
  lines_.push_back(absl::StrCat(annotation.value.empty() ? "unask " : "ask ", annotation.pod.name));
  EditPod(annotation.pod.name, edit);
}

void TestCluster::OnWrite(const Write& write) { lines_.push_back(Describe(write)); }

void TestCluster::OnEvent(const ObjectEvent& event) {
  notices_.push_back(absl::StrCat(event.pod.name.empty() ? event.job.name.str() : event.pod.name,
                                  event.queue.view(), " ", event.reason, ": ", event.message));
}

void TestCluster::StoreStatuses(const Plan& plan) {
  for (const JobKey& key : MarkWithinCapability(cache_->cluster())) StoreStatus(key);
  for (const JobKey& key : plan.changed_jobs) StoreStatus(key);
  for (const Symbol& name : plan.changed_queues) {
    QueueInfo& queue = queues_.try_emplace(name.str(), QueueInfo{.name = name}).first->second;
    for (const auto& [key, value] : cache_->cluster().Store<QueueStates>().Unstored(name))
      queue.annotations.Set(key, value);
    cache_->PutQueue(queue);
  }
}

void TestCluster::StoreStatus(const JobKey& key) {
  const Job* job = cache_->cluster().FindJob(key);
  if (job == nullptr) return;
  for (const Task* task : std::vector(job->tasks)) {
    if (const std::optional<PodWaitStatus> status = WantedPodStatus(*task)) {
      EditPod(task->pod.name, [&](PodInfo& pod) { pod.wait_status = *status; });
    }
  }
  if (!job->restored || !groups_.contains(key.name.str())) return;
  EditGroup(key.name.str(), [&](GroupInfo& group) {
    group.status = WantedGroupStatus(*job, now_);
    group.persisted = job->persisted;
  });
}

void TestCluster::NotePipelined() {
  std::set<std::string> pipelined;
  for (const auto& [name, pod] : pods_) {
    const Task* task = cache_->cluster().FindTask(pod.uid);
    if (task == nullptr || task->state != TaskState::kPipelined) continue;
    pipelined.insert(absl::StrCat("hold ", name, " ", task->node->name().view()));
  }
  std::ranges::set_difference(pipelined, pipelined_, std::back_inserter(lines_));
  pipelined_ = std::move(pipelined);
}

std::string TestCluster::WhyPending(const std::string& job) const {
  return DescribeWait(*cache_->cluster().FindJob({Symbol("default"), Symbol(job)}));
}

}  // namespace basalt::test
