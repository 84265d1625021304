#include "test/faults/kubelets.h"

#include "scheduler/base/text.h"
#include "scheduler/codec/manifests/built_in.h"
#include "test/faults/store_view.h"

namespace basalt::faults {
namespace {

constexpr char kAskedToSave[] = "basalt.sh/checkpoint-requested";

}  // namespace

Kubelets::Kubelets(Timeline& timeline, Store& store, ApiServer& server)
    : timeline_(timeline), store_(store), server_(server) {
  store.Subscribe([this](const Change& change) { OnChange(change); });
}

void Kubelets::OnChange(const Change& change) {
  if (change.after && change.after->Is(kube::kPods))
    OnPod(change.before ? &change.before->pod : nullptr, *change.after);
  if ((!change.before || !change.after) && !std::exchange(collecting_, true))
    timeline_.After(timeline_.Millis(100, 4000), [this] { CollectGarbage(); });
}

void Kubelets::OnPod(const k8s::Pod* before, const Stored& after) {
  if (before == nullptr) return;
  if (before->spec().node_name() != after.pod.spec().node_name())
    Later(timeline_.Millis(50, 3000), after, &Kubelets::Start);
  if (before->metadata().has_deletion_timestamp() != after.pod.metadata().has_deletion_timestamp())
    Later(timeline_.OneIn(6) ? timeline_.Seconds(5, 30) : timeline_.Millis(20, 2000), after, &Kubelets::Stop);
  if (WhyDisrupted(*before).empty() && !WhyDisrupted(after.pod).empty())
    Later(absl::Minutes(2), after, &Kubelets::ClearStaleMark);
  const std::string request = AnnotationOf(after.pod, kAskedToSave);
  if (!request.empty() && request != AnnotationOf(*before, kAskedToSave) && timeline_.OneIn(2))
    Later(timeline_.Seconds(1, 15), after, &Kubelets::Save);
}

void Kubelets::Later(absl::Duration delay, const Stored& pod, void (Kubelets::*step)(const Stored&)) {
  timeline_.After(delay, [this, id = pod.id, step] {
    if (const Version current = store_.FindExactly(kube::kPods, id)) (this->*step)(*current);
  });
}

void Kubelets::Start(const Stored& pod) {
  if (!store_.Find(kube::kNodes, {"", pod.pod.spec().node_name()})) {
    store_.Remove(pod);
    return;
  }
  if (pod.pod.metadata().has_deletion_timestamp()) return;
  k8s::Pod started = pod.pod;
  started.mutable_status()->set_phase("Running");
  MakeTrue(started, "Ready", timeline_.wall_clock());
  k8s::ContainerStatus& container = *started.mutable_status()->add_container_statuses();
  container.set_ready(true);
  container.mutable_state()->mutable_running()->mutable_started_at()->set_seconds(
      absl::ToUnixSeconds(timeline_.wall_clock()));
  if (const std::string seconds = AnnotationOf(started, kRunSeconds); !seconds.empty())
    timeline_.After(absl::Seconds(std::stoi(seconds)), [this, id = pod.id] { End(id, /*succeeds=*/true); });
  store_.Put(std::move(started));
}

// Its last phase shows for a moment, or for longer behind a finalizer. One that saves and quits exits with 0.
void Kubelets::Stop(const Stored& pod) {
  Later(timeline_.OneIn(4) ? timeline_.Seconds(1, 5) : timeline_.Millis(1, 200), pod, &Kubelets::Remove);
  End(pod.id, /*succeeds=*/timeline_.OneIn(2));
}

void Kubelets::Save(const Stored& pod) {
  k8s::Pod saved = pod.pod;
  manifests::PutEntry(*saved.mutable_metadata()->mutable_annotations(), "basalt.sh/last-checkpoint-time",
                      basalt::FormatTime(timeline_.wall_clock()));
  store_.Put(std::move(saved));
}

// As Kubernetes' disruption controller does, for a victim that was never deleted.
void Kubelets::ClearStaleMark(const Stored& pod) {
  k8s::Pod cleared = pod.pod;
  for (k8s::Condition& condition : *cleared.mutable_status()->mutable_conditions()) {
    if (condition.type() == "DisruptionTarget" && !IsStopping(cleared)) condition.set_status("False");
  }
  store_.Put(std::move(cleared));
}

void Kubelets::End(const kube::ObjectId& pod, bool succeeds) {
  const Version current = store_.FindExactly(kube::kPods, pod);
  if (!current || current->pod.status().phase() != "Running") return;
  k8s::Pod ended = current->pod;
  ended.mutable_status()->set_phase(succeeds ? "Succeeded" : "Failed");
  k8s::ContainerStatus::State& state =
      *ended.mutable_status()->mutable_container_statuses(0)->mutable_state();
  *state.mutable_terminated()->mutable_started_at() = state.running().started_at();
  state.mutable_terminated()->mutable_finished_at()->set_seconds(absl::ToUnixSeconds(timeline_.wall_clock()));
  state.mutable_terminated()->set_exit_code(succeeds ? 0 : 1);
  state.clear_running();
  store_.Put(std::move(ended));
}

void Kubelets::CollectGarbage() {
  collecting_ = false;
  for (const kube::Resource& kind : {kube::kJobs, kube::kPodGroups, kube::kPods}) {
    for (const auto& [key, object] : Store::Objects(store_.All(kind))) {
      const std::string& node = object->pod.spec().node_name();
      if (!node.empty() && !store_.Find(kube::kNodes, {"", node})) {
        store_.Remove(*object);
      } else if (IsOrphan(*object)) {
        server_.Delete(*object);
      }
    }
  }
}

bool Kubelets::IsOrphan(const Stored& object) const {
  for (const JsonView owner : object["metadata"]["ownerReferences"].Items())
    return !store_.Exists(owner["uid"].Text());
  for (const k8s::OwnerReference& owner : object.pod.metadata().owner_references())
    return !store_.Exists(owner.uid());
  return false;
}

}  // namespace basalt::faults
