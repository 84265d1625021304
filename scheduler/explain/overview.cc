// The jobs and nodes of the cluster, for lists and for the console.

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/natural_order.h"
#include "scheduler/base/sorted_keys.h"
#include "scheduler/explain/answers.h"
#include "scheduler/explain/assumed_pods.h"
#include "scheduler/explain/messages.h"
#include "scheduler/explain/outline.h"
#include "scheduler/explain/snapshot_scheduler.h"
#include "scheduler/explain/status/status.h"
#include "scheduler/model/gpus.h"

namespace basalt::api {
namespace {

using Use = v1::Overview::Node::Use;
using JobNumbers = absl::flat_hash_map<const Job*, int32_t>;

void DescribeJob(const Job& job, v1::Overview::Job& message) {
  *message.mutable_name() = ToMessage(job);
  message.set_priority(job.priority);
  message.set_min_member(job.min_member());
  message.set_placed_pods(PlacedPods(job));
  message.set_waiting_pods(WaitingPods(job));
  message.set_is_saving(job.notice.has_value());
  Resources held;
  Resources wanted;
  for (const Task* task : job.tasks) {
    if (task->state <= TaskState::kPipelined) {
      wanted += task->requests();
    } else if (task->node != nullptr) {
      held += task->charged();
    }
  }
  if (job.group) {
    message.set_queue(job.spec().queue.str());
    *message.mutable_created() = ToMessage(job.group->created);
    if (job.tasks.empty()) wanted = job.spec().min_resources.value_or(Resources());
  }
  message.set_gpus(CountGpus(held));
  message.set_wanted_gpus(CountGpus(wanted));
  message.set_state(message.waiting_pods() > 0 ? v1::Explanation::PARTLY_PLACED : v1::Explanation::PLACED);
  if (LacksMinimum(job)) message.set_state(v1::Explanation::WAITING);
  if (message.state() != v1::Explanation::PLACED) message.set_summary(SummariseWait(job));
  if (AwaitsPods(job) && message.summary().empty())
    message.set_summary("Its queue has admitted it, and its pods have not been created.");
}

void NumberLines(const Framework& rules, const JobNumbers& numbers, v1::Overview& overview) {
  absl::flat_hash_map<const Queue*, std::vector<const Job*>> lines;
  for (const auto& [job, number] : numbers) {
    if (IsInLine(rules, *job) && job->queue->present) lines[job->queue].push_back(job);
  }
  for (auto& [queue, line] : lines) {
    std::ranges::sort(line, LineOrder{rules});
    for (int32_t position = 0; const Job* job : line) {
      v1::Overview::Job& message = *overview.mutable_jobs(numbers.at(job) - 1);
      message.set_position(++position);
      message.set_line_length(static_cast<int32_t>(line.size()));
    }
  }
}

std::string ModelOf(const Node& node, const ResourceName& gpu) {
  static const Symbol kProduct("nvidia.com/gpu.product");
  const Symbol* product = node.info.labels.Find(kProduct);
  if (product == nullptr) return std::string(gpu.view());
  // Partitions and shares must not be taken for cards.
  return absl::EndsWith(gpu.view(), "/gpu") ? product->str()
                                            : absl::StrCat(product->view(), "(", gpu.view(), ")");
}

void CountGpusOf(const Node& node, const ResourceName& gpu, v1::Overview::Node& message) {
  const int32_t total = CountGpus(node.info.allocatable);
  const auto bounded = [total](Amount amount) {
    return static_cast<int32_t>(std::clamp<Amount>(amount, 0, total));
  };
  const int32_t used = bounded(SaturatingAdd(node.usage.used[gpu], node.usage.releasing[gpu]));
  const int32_t idle = bounded(node.Free(gpu, Horizon::kNow));
  message.set_model(ModelOf(node, gpu));
  message.set_gpus(total);
  message.set_used(used);
  message.set_reserved(total - used - idle);
  if (node.info.cordoned || !node.info.ready) return message.set_unavailable(idle);
  message.set_free(idle);
  const auto is_used_up = [&node](const ResourceName& name) {
    return node.info.allocatable[name] > 0 && node.Free(name, Horizon::kNow) <= 0;
  };
  const std::array others = {ResourceName::Cpu(), ResourceName::Memory(), ResourceName::Pods()};
  if (idle < total || std::ranges::any_of(others, is_used_up)) message.set_stranded(idle);
}

void DescribeNode(const Node& node, const JobNumbers& numbers, v1::Overview::Node& message) {
  constexpr double kMillicores = 1000;
  const ResourceName cpu = ResourceName::Cpu();
  message.set_name(node.name().str());
  message.set_state(node.info.cordoned ? "Cordoned" : "Ready");
  if (!node.info.ready) message.set_state("NotReady");
  message.set_cpus(static_cast<double>(node.info.allocatable[cpu]) / kMillicores);
  message.set_used_cpus(static_cast<double>(SaturatingAdd(node.usage.used[cpu], node.usage.releasing[cpu])) /
                        kMillicores);
  const std::optional<ResourceName> gpu = GpuResourceOf(node.info.allocatable);
  if (gpu) CountGpusOf(node, *gpu, message);

  std::map<std::pair<Use::State, int32_t>, Use> uses;
  for (const Task* task : node.tasks) {
    Use::State state = task->presence() == Presence::kPipelined ? Use::RESERVED : Use::RUNNING;
    if (task->presence() == Presence::kReleasing) state = Use::STOPPING;
    const auto number = numbers.find(task->job);
    const int32_t job = number == numbers.end() ? 0 : number->second;
    Use& use = uses[{state, job}];
    use.set_state(state);
    use.set_job(job);
    use.set_pods(use.pods() + 1);
    if (gpu) use.set_gpus(std::min(message.gpus(), use.gpus() + CountGpus({{*gpu, task->charged()[*gpu]}})));
  }
  for (auto& [key, use] : uses) *message.add_uses() = std::move(use);
}

}  // namespace

absl::StatusOr<v1::Overview> GetOverview(const Call& call) {
  const absl::StatusOr<std::unique_ptr<SnapshotScheduler>> copy = SnapshotScheduler::Of(call);
  if (!copy.ok()) return copy.status();
  SnapshotScheduler& snapshot = **copy;
  if (!snapshot.has_reasons()) BASALT_RETURN_IF_ERROR(snapshot.RunUntilIdle().status());
  const Cluster& cluster = snapshot.cluster();
  const SessionView view{cluster, snapshot.now()};
  const Framework rules(snapshot.scheduler().profile().hooks(), view);

  v1::Overview overview;
  *overview.mutable_time() = ToMessage(snapshot.now());
  JobNumbers numbers;
  for (const JobKey& key : SortedKeys(cluster.jobs())) {
    const Job& job = *cluster.FindJob(key);
    if (job.finished() || (!job.group && !job.has_live_pods())) continue;
    DescribeJob(job, *overview.add_jobs());
    numbers[&job] = overview.jobs_size();
  }
  NumberLines(rules, numbers, overview);

  for (const auto& node : cluster.nodes()) {
    if (!node->present) continue;
    v1::Overview::Node& message = *overview.add_nodes();
    DescribeNode(*node, numbers, message);
    message.set_rack(rules.DomainOf(*node).str());
  }
  std::sort(overview.mutable_nodes()->pointer_begin(), overview.mutable_nodes()->pointer_end(),
            [](const v1::Overview::Node* a, const v1::Overview::Node* b) {
              return a->rack() != b->rack() ? NaturallyBefore(a->rack(), b->rack())
                                            : NaturallyBefore(a->name(), b->name());
            });
  return overview;
}

v1::Overview Narrowed(const v1::Overview& whole, const v1::GetOverviewRequest& request) {
  v1::Overview part;
  *part.mutable_time() = whole.time();
  std::vector<int32_t> numbers = {0};
  for (const v1::Overview::Job& job : whole.jobs()) {
    const bool is_wanted = request.namespace_().empty() || job.name().namespace_() == request.namespace_();
    if (is_wanted) *part.add_jobs() = job;
    numbers.push_back(is_wanted ? part.jobs_size() : 0);
  }
  if (!request.with_nodes()) return part;
  for (const v1::Overview::Node& node : whole.nodes()) {
    v1::Overview::Node& shown = *part.add_nodes() = node;
    shown.clear_uses();
    std::map<Use::State, Use*> of_others;
    for (const Use& use : node.uses()) {
      Use* own = nullptr;
      Use*& sum = numbers[use.job()] == 0 ? of_others[use.state()] : own;
      if (sum == nullptr) sum = shown.add_uses();
      sum->set_job(numbers[use.job()]);
      sum->set_state(use.state());
      sum->set_pods(sum->pods() + use.pods());
      sum->set_gpus(std::min(node.gpus(), sum->gpus() + use.gpus()));
    }
  }
  return part;
}

}  // namespace basalt::api
