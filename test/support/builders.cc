#include "test/support/builders.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/model/quantity.h"

namespace basalt::test {
namespace {

template <typename Amounts>
void SetAmounts(Amounts& amounts, absl::string_view text) {
  for (const absl::string_view item : absl::StrSplit(text, ',', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(item, '=');
    const ResourceName name(parts.first);
    amounts.Set(name, ParseAmount(name, parts.second).value());
  }
}

MakeJob::Set DefaultSet(absl::string_view role, int pods) {
  return {.role = std::string(role),
          .count = pods,
          .pod = {.has_controller = true},
          .shape = {.requests = Amounts("cpu=1,pods=1")}};
}

}  // namespace

Resources Amounts(absl::string_view text) {
  Resources amounts;
  SetAmounts(amounts, text);
  return amounts;
}

Symbol PriorityClassFor(int value) { return Symbol(absl::StrCat("priority-", value)); }

MakeNode::MakeNode(absl::string_view name, absl::string_view cpu)
    : info{.name = Symbol(name),
           .labels = {{"kubernetes.io/hostname", name}},
           .allocatable = Amounts(absl::StrCat("memory=64Gi,pods=110,cpu=", cpu))} {}

MakeNode& MakeNode::With(absl::string_view amounts) {
  SetAmounts(info.allocatable, amounts);
  return *this;
}

MakeNode& MakeNode::Label(absl::string_view key, absl::string_view value) {
  info.labels.Set(Symbol(key), Symbol(value));
  return *this;
}

MakeNode& MakeNode::Tainted() {
  info.taints.push_back({.key = Symbol("dedicated")});
  return *this;
}

MakeNode& MakeNode::Cordoned() {
  info.cordoned = true;
  return *this;
}

MakeQueue::MakeQueue(absl::string_view name) : info{.name = Symbol(name)} {}

MakeQueue& MakeQueue::Weight(int weight) {
  info.weight = weight;
  return *this;
}

MakeQueue& MakeQueue::Capability(absl::string_view amounts) {
  SetAmounts(info.capability, amounts);
  return *this;
}

MakeQueue& MakeQueue::Guarantee(absl::string_view amounts) {
  info.guarantee = Amounts(amounts);
  return *this;
}

MakeQueue& MakeQueue::Edit(const std::function<void(QueueInfo&)>& edit) {
  edit(info);
  return *this;
}

MakeJob::MakeJob(absl::string_view name, int pods)
    : group_{.key = {Symbol("default"), Symbol(name)}, .spec = {.queue = Symbol("default")}},
      sets_{DefaultSet("", pods)} {}

MakeJob& MakeJob::Min(int members) {
  minimum_ = members;
  return *this;
}

MakeJob& MakeJob::Priority(int value) {
  priority_ = value;
  return *this;
}

MakeJob& MakeJob::Queue(absl::string_view name) {
  group_.spec.queue = Symbol(name);
  return *this;
}

MakeJob& MakeJob::MinResources(absl::string_view amounts) {
  group_.spec.min_resources = Amounts(amounts);
  return *this;
}

MakeJob& MakeJob::EditGroup(const std::function<void(GroupInfo&)>& edit) {
  edit(group_);
  return *this;
}

MakeJob& MakeJob::Foreign() {
  foreign_ = true;
  return *this;
}

MakeJob& MakeJob::Role(absl::string_view role, int pods, int minimum) {
  std::erase_if(sets_, [](const Set& set) { return set.role.empty(); });
  sets_.push_back(DefaultSet(role, pods));
  if (minimum > 0) group_.spec.min_role_members.emplace_back(Symbol(role), minimum);
  std::ranges::sort(group_.spec.min_role_members);
  return Annotation("volcano.sh/task-spec", role);
}

MakeJob& MakeJob::Cpu(absl::string_view amount) { return Requests(absl::StrCat("cpu=", amount)); }

MakeJob& MakeJob::Requests(absl::string_view amounts) {
  sets_.back().shape.requests = Amounts(absl::StrCat("pods=1,", amounts));
  return *this;
}

MakeJob& MakeJob::Annotation(absl::string_view key, absl::string_view value) {
  sets_.back().pod.annotations.Set(Symbol(key), Symbol(value));
  return *this;
}

MakeJob& MakeJob::Label(absl::string_view key, absl::string_view value) {
  sets_.back().pod.labels.Set(Symbol(key), Symbol(value));
  return *this;
}

MakeJob& MakeJob::EditPod(const std::function<void(PodInfo&)>& edit) {
  edit(sets_.back().pod);
  return *this;
}

MakeJob& MakeJob::EditShape(const std::function<void(Shape&)>& edit) {
  edit(sets_.back().shape);
  return *this;
}

MakeJob& MakeJob::On(std::vector<std::string> nodes) {
  sets_.back().nodes = std::move(nodes);
  return *this;
}

GroupInfo MakeJob::BuildGroup() const {
  GroupInfo group = group_;
  for (const Set& set : sets_) group.spec.min_member += set.count;
  group.spec.min_member = minimum_.value_or(group.spec.min_member);
  group.spec.priority_class = PriorityClassFor(priority_);
  return group;
}

std::vector<PodInfo> MakeJob::BuildPods() const {
  std::vector<PodInfo> pods;
  for (const Set& set : sets_) {
    for (int i = 0; i < set.count; ++i) {
      PodInfo& pod = pods.emplace_back(set.pod);
      pod.ns = group_.key.ns;
      pod.name = absl::StrCat(group_.key.name.view(), "-", set.role, set.role.empty() ? "" : "-", i);
      pod.shape = Shape::Intern(set.shape);
      pod.spec_priority = priority_;
      if (!foreign_) pod.group = group_.key.name;
      if (!set.nodes.empty()) pod.node = Symbol(set.nodes[i % set.nodes.size()]);
    }
  }
  return pods;
}

}  // namespace basalt::test
