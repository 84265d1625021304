#include "test/faults/other_scheduler.h"

namespace basalt::faults {

OtherScheduler::OtherScheduler(Timeline& timeline, const StoreView& store_view, ApiServer& server)
    : timeline_(timeline), store_view_(store_view), server_(server) {
  for (const auto& [node, size] : store_view_.node_sizes()) {
    if (timeline_.OneIn(4)) Add(node, /*nominated=*/timeline_.OneIn(2));
  }
}

void OtherScheduler::Arrive() {
  const auto& nodes = store_view_.node_sizes();
  Add(std::next(nodes.begin(), timeline_.Between(0, static_cast<int>(nodes.size()) - 1))->first,
      timeline_.OneIn(2));
}

void OtherScheduler::Add(const std::string& node, bool nominated) {
  k8s::Pod pod;
  pod.mutable_metadata()->set_namespace_("default");
  pod.mutable_metadata()->set_name(absl::StrCat("other", ++pods_));
  pod.mutable_spec()->set_scheduler_name("default-scheduler");
  pod.mutable_spec()->set_priority(timeline_.Between(0, 2));
  k8s::QuantityEntry& cpu = *pod.mutable_spec()->add_containers()->mutable_resources()->add_requests();
  cpu.set_key("cpu");
  cpu.mutable_value()->set_text(std::to_string(timeline_.Between(1, 2)));
  pod.mutable_status()->set_phase("Pending");
  pod.mutable_status()->set_nominated_node_name(node);
  const Version stored = store_view_.store().Put(std::move(pod));

  if (!nominated) BindIfItFits(stored->id);
  timeline_.After(timeline_.Seconds(5, 170), [this, id = stored->id] { BindIfItFits(id); });
  if (timeline_.OneIn(2))
    timeline_.After(timeline_.Seconds(5, 170), [this, stored] { server_.Delete(*stored); });
}

void OtherScheduler::BindIfItFits(const kube::ObjectId& id) {
  const Version current = store_view_.store().FindExactly(kube::kPods, id);
  if (!current || !current->pod.spec().node_name().empty()) return;
  k8s::Pod pod = current->pod;
  const std::string node = pod.status().nominated_node_name();
  if (store_view_.node_sizes().at(node).CountBeside(store_view_.TakenOn(node), Size::Of(pod)) < 1) {
    server_.Delete(*current);
    return;
  }
  pod.mutable_spec()->set_node_name(node);
  pod.mutable_status()->clear_nominated_node_name();
  MakeTrue(pod, "PodScheduled", timeline_.wall_clock());
  store_view_.store().Put(std::move(pod));
}

}  // namespace basalt::faults
