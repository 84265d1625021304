#include "scheduler/model/sub_groups.h"

#include <limits>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"

namespace basalt {
namespace {

// By the first policy whose selector matches the pod, and whose keys it all has.
std::optional<SubGroup::Key> SubGroupKeyOf(const std::vector<SubGroupPolicy>& policies,
                                           const Labels& labels) {
  for (size_t index = 0; index < policies.size(); ++index) {
    const SubGroupPolicy& policy = policies[index];
    if (policy.selector && !policy.selector->Matches(labels)) continue;
    SubGroup::Key key{.policy = index};
    for (const Symbol& name : policy.keys) {
      if (const Symbol* value = labels.Find(name); value != nullptr && !value->empty())
        key.values.push_back(*value);
    }
    if (key.values.size() < policy.keys.size()) continue;
    if (key.values.empty() || !absl::SimpleAtoi(key.values.front().view(), &key.number)) key.number = 0;
    return key;
  }
  return std::nullopt;
}

}  // namespace

void SubGroups::List(Task& task, int sign) {
  if (sign > 0) {
    std::optional<SubGroup::Key> key = SubGroupKeyOf(policies_, task.pod.labels);
    if (!key) return;
    auto& [stored, sub_group] = *all_.try_emplace(*std::move(key)).first;
    sub_group.key = &stored;
    sub_group.policy = &policies_[stored.policy];
    task.sub_group = &sub_group;
    task.sub_group_slot = static_cast<uint32_t>(sub_group.tasks.size());
    sub_group.tasks.push_back(&task);
  } else if (SubGroup* sub_group = std::exchange(task.sub_group, nullptr)) {
    sub_group->tasks.back()->sub_group_slot = task.sub_group_slot;
    sub_group->tasks[task.sub_group_slot] = sub_group->tasks.back();
    sub_group->tasks.pop_back();
    if (sub_group->tasks.empty()) all_.erase(all_.find(*sub_group->key));
  }
}

void SubGroups::Count(const Task& task, int sign) {
  SubGroup& sub_group = *task.sub_group;
  const auto apply = [&](int direction) {
    totals_[sub_group.key->policy].Apply(sub_group.members, sub_group.policy->size, direction);
    if (sub_group.assumed > 0) unfinished_ += direction * sub_group.short_by();
  };
  apply(-1);
  sub_group.members += sign;
  sub_group.assigned += task.assigned() ? sign : 0;
  sub_group.assumed += task.assumed() ? sign : 0;
  apply(+1);
}

void SubGroups::Totals::Apply(int32_t members, int32_t size, int sign) {
  if (members >= size) {
    ready += sign;
  } else if (members > 0) {
    begun += sign;
    begun_members += sign * members;
  }
}

int32_t SubGroups::MissingIn(const std::vector<Totals>& totals) const {
  int64_t missing = 0;
  for (size_t index = 0; index < policies_.size(); ++index) {
    const int64_t lacking = policies_[index].min_sub_groups - totals[index].ready;
    if (lacking > 0)
      missing += std::max(lacking, lacking * policies_[index].size - totals[index].begun_members);
  }
  return static_cast<int32_t>(std::min<int64_t>(missing, std::numeric_limits<int32_t>::max()));
}

int32_t SubGroups::MissingIf(absl::Span<Task* const> tasks, int sign, int32_t& counted) const {
  absl::flat_hash_map<const SubGroup*, int32_t> changes;
  for (const Task* task : tasks) ++changes[task->sub_group];
  std::vector<Totals> totals = totals_;
  counted = 0;
  for (const auto& [sub_group, count] : changes) {
    if (sub_group != nullptr && sign > 0 && count < sub_group->short_by()) continue;
    counted += count;
    if (sub_group == nullptr) continue;
    totals[sub_group->key->policy].Apply(sub_group->members, sub_group->policy->size, -1);
    totals[sub_group->key->policy].Apply(sub_group->members + sign * count, sub_group->policy->size, +1);
  }
  return MissingIn(totals);
}

bool SubGroups::Needs(const SubGroup& sub_group) const {
  if (sub_group.ready()) return false;
  if (sub_group.members == 0) return Lacking(sub_group) > totals_[sub_group.key->policy].begun;
  return sub_group.short_by() > 0 || Lacking(sub_group) > 0;
}

std::vector<Task*> EvictedTogether(Task& task) {
  if (task.sub_group == nullptr || !task.sub_group->goes_whole()) return {&task};
  std::vector<Task*> tasks = task.sub_group->tasks;
  std::erase_if(tasks, [](const Task* each) { return !each->assigned(); });
  return tasks;
}

Resources RequestsEvictedTogether(const Task& task) {
  if (task.sub_group == nullptr || !task.sub_group->goes_whole()) return task.charged();
  Resources requests;
  for (const Task* each : task.sub_group->tasks) {
    if (each->assigned()) requests += each->charged();
  }
  return requests;
}

}  // namespace basalt
