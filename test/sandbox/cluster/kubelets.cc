#include "test/sandbox/cluster/kubelets.h"

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "scheduler/base/runtime/log.h"
#include "test/sandbox/cluster/pod_status.h"

namespace basalt::sandbox {
namespace {

constexpr absl::Duration kRetryDelay = absl::Milliseconds(500);
constexpr absl::Duration kProcessPoll = absl::Milliseconds(50);

double Units(absl::int128 thousandths) { return static_cast<double>(thousandths) / 1000; }

std::optional<PodLife::Rejection> CheckFit(const Footprint& wanted, Footprint used, Footprint allocatable) {
  for (const auto& [name, amount] : wanted) {
    if (amount == 0 || used[name] + amount <= allocatable[name]) continue;
    return PodLife::Rejection{
        .reason = "OutOf" + name,
        .message = absl::StrFormat("it requests %.15g %s where %.15g of %.15g are in use", Units(amount),
                                   name, Units(used[name]), Units(allocatable[name]))};
  }
  return std::nullopt;
}

}  // namespace

Kubelets::Kubelets(kube::Client& client)
    : client_(client),
      node_watcher_(
          client, {.resource = kube::kNodes, .as_json = true},
          {.on_object =
               [this](const kube::WireObject& node) {
                 OnNode(node.key.name, FindCondition(node.json, "Ready")["status"].Text() == "Unknown");
               },
           .on_deleted = [this](const kube::ObjectKey& key) { OnNode(key.name, /*is_silent=*/false); },
           .on_sync = [](const absl::Status& /*sync*/) {}}),
      watcher_(client, {.resource = kube::kPods, .field_selector = "spec.nodeName!=", .as_json = true},
               {.on_object = [this](const kube::WireObject& object) { OnPod(object); },
                .on_deleted = [this](const kube::ObjectKey& key) { OnPodGone(key); },
                .on_sync =
                    [this](const absl::Status& sync) {
                      const std::lock_guard lock(mutex_);
                      in_sync_ = sync.ok();
                    }}),
      writer_([this](const std::stop_token& stop) { WriteWhenDue(stop); }) {}

std::vector<std::string> Kubelets::TakeOverfills() {
  const std::lock_guard lock(mutex_);
  return std::exchange(overfills_, {});
}

void Kubelets::RunProcesses(std::filesystem::path hosts_file) {
  const std::lock_guard lock(mutex_);
  if (!network_) network_.emplace(client_, std::move(hosts_file));
  runs_processes_ = true;
}

void Kubelets::RunNoMoreProcesses() {
  const std::lock_guard lock(mutex_);
  runs_processes_ = false;
}

std::string Kubelets::Output(const kube::ObjectKey& pod) {
  const std::lock_guard lock(mutex_);
  const auto found = pods_.find(pod);
  return found != pods_.end() && found->second.process ? found->second.process->Output() : outputs_[pod];
}

Kubelets::Log Kubelets::LogOf(const kube::ObjectKey& pod) {
  const std::string output = Output(pod);
  const std::lock_guard lock(mutex_);
  const auto found = pods_.find(pod);
  if (found == pods_.end()) return {output};
  const PodLife& life = found->second.life;
  const JsonView pretended = life.pod()["metadata"]["annotations"][kLog];
  std::string text =
      pretended ? pretended.Text() : "a simulated container has started on " + found->second.node + "\n";
  if (!text.empty() && text.back() != '\n') text += '\n';
  return {life.uses_process() ? output : text, !life.finished()};
}

void Kubelets::OnNode(const std::string& name, bool is_silent) {
  const std::lock_guard lock(mutex_);
  if (is_silent) {
    silent_nodes_.insert(name);
  } else {
    silent_nodes_.erase(name);
  }
}

void Kubelets::OnPod(const kube::WireObject& object) {
  const std::lock_guard lock(mutex_);
  Pod& pod = pods_[object.key];
  pod.node = object.json["spec"]["nodeName"].Text();
  pod.life.Observe(object.json, absl::Now());
  // Charging anew follows a resize.
  if (!pod.charged.empty()) Charge(pod, pod.life.finished() ? Footprint() : FootprintOnNode(object.json));
  Advance(object.key, pod);
}

void Kubelets::OnPodGone(const kube::ObjectKey& key) {
  const std::lock_guard lock(mutex_);
  const auto found = pods_.find(key);
  if (found == pods_.end()) return;
  EndProcess(key, found->second);
  Charge(found->second, {});
  SetDue(key, found->second, absl::InfiniteFuture());
  pods_.erase(found);
}

void Kubelets::Advance(const kube::ObjectKey& key, Pod& pod) {
  if (silent_nodes_.contains(pod.node)) return SetDue(key, pod, absl::Now() + kRetryDelay);
  // During a relist we may still be counting pods that are gone.
  if (pod.life.awaits_admission() && in_sync_) TryToAdmit(key, pod);
  if (pod.life.uses_process()) SyncProcess(key, pod);
  const absl::Time due = pod.life.awaits_admission() ? absl::Now() + kRetryDelay : pod.life.NextWriteAt();
  SetDue(key, pod, pod.process ? std::min(due, absl::Now() + kProcessPoll) : due);
}

void Kubelets::SyncProcess(const kube::ObjectKey& key, Pod& pod) {
  if (!pod.life.running()) return EndProcess(key, pod);
  if (std::exchange(pod.process_starts, pod.life.starts()) != pod.life.starts()) {
    EndProcess(key, pod);
    network_->Publish(key, pod.life.pod());
    pod.process = std::make_unique<PodProcess>(pod.life.pod(), client_);
  }
  if (pod.life.deleted()) pod.process->Terminate();
  if (const std::optional<int> code = pod.process->ExitCode()) pod.life.OnProcessExit(*code);
}

void Kubelets::EndProcess(const kube::ObjectKey& key, Pod& pod) {
  if (pod.process) outputs_[key] = std::exchange(pod.process, nullptr)->Output();
}

void Kubelets::TryToAdmit(const kube::ObjectKey& key, Pod& pod) {
  // Read afresh, because a watch of nodes could lag behind the scheduler's. No Node means no kubelet yet.
  const kube::Reply reply = client_.Call(kube::Get(kube::kNodes, {"", pod.node}));
  if (!reply.ok()) return;
  const Footprint allocatable = ReadFootprint(Json::Parse(*reply).view()["status"]["allocatable"]);

  Footprint wanted = FootprintOnNode(pod.life.pod());
  if (std::optional<PodLife::Rejection> rejection = CheckFit(wanted, used_[pod.node], allocatable)) {
    overfills_.push_back(
        absl::StrFormat("pod %s overfills node %s: %s", key.ToString(), pod.node, rejection->message));
    log::Error("%s", overfills_.back());
    pod.life.Reject(*std::move(rejection));
    return;
  }
  pod.life.Admit(absl::Now());
  if (runs_processes_ && PodProcess::HasCommand(pod.life.pod()))
    pod.life.UseProcess(network_->AddressOf(key));
  Charge(pod, std::move(wanted));
}

void Kubelets::Charge(Pod& pod, Footprint footprint) {
  Subtract(used_[pod.node], pod.charged);
  pod.charged = std::move(footprint);
  Add(used_[pod.node], pod.charged);
}

void Kubelets::SetDue(const kube::ObjectKey& key, Pod& pod, absl::Time due) {
  due_pods_.erase({pod.due, key});
  pod.due = due;
  if (due != absl::InfiniteFuture()) due_pods_.emplace(due, key);
  due_pods_changed_.notify_one();
}

void Kubelets::WriteWhenDue(const std::stop_token& stop) {
  const auto next_due = [this] {
    return due_pods_.empty() ? absl::InfiniteFuture() : due_pods_.begin()->first;
  };
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const absl::Time now = absl::Now();
    if (const absl::Time due = next_due(); due > now) {
      const auto pause = absl::ToChronoNanoseconds(std::min(due - now, absl::Hours(1)));
      due_pods_changed_.wait_for(lock, stop, pause, [&] { return next_due() != due; });
      continue;
    }
    const kube::ObjectKey key = due_pods_.begin()->second;
    Pod& pod = pods_.at(key);
    if (pod.life.awaits_admission() || silent_nodes_.contains(pod.node) || pod.life.NextWriteAt() > now) {
      Advance(key, pod);
      continue;
    }
    // The watch event that a write causes sets the next time. Without one, the write is sent again.
    SetDue(key, pod, now + kRetryDelay);
    const kube::Request write = pod.life.NextWrite(now);
    lock.unlock();
    const absl::Status outcome = client_.Call(write, stop).status();
    if (absl::IsInvalidArgument(outcome)) log::Warning("pod %s: %s", key.ToString(), outcome.message());
    lock.lock();
  }
}

}  // namespace basalt::sandbox
