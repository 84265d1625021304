#include "scheduler/controllers/flow/patch.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "scheduler/codec/queue.h"

namespace basalt::flow {
namespace {

enum class Part : uint8_t { kJob, kTask, kTemplate, kPod, kContainer, kMap, kWhole };

// How a field is patched. With a `key` it is a list, whose items are matched by that member and are each a
// `part`. A field that is not in the table is replaced whole.
struct Rule {
  Part parent;
  absl::string_view field;
  Part part;
  absl::string_view key;
};

constexpr Rule kRules[] = {
    {Part::kJob, "plugins", Part::kMap},
    {Part::kJob, "redeploy", Part::kMap},
    {Part::kJob, "tasks", Part::kTask, "name"},
    {Part::kJob, "volumes", Part::kWhole, "mountPath"},
    {Part::kTask, "template", Part::kTemplate},
    {Part::kTemplate, "metadata", Part::kMap},
    {Part::kTemplate, "spec", Part::kPod},
    {Part::kPod, "containers", Part::kContainer, "name"},
    {Part::kPod, "initContainers", Part::kContainer, "name"},
    {Part::kPod, "hostAliases", Part::kWhole, "ip"},
    {Part::kPod, "nodeSelector", Part::kMap},
    {Part::kPod, "tolerations", Part::kWhole, "key"},
    {Part::kPod, "volumes", Part::kWhole, "name"},
    {Part::kContainer, "env", Part::kWhole, "name"},
    {Part::kContainer, "ports", Part::kWhole, "containerPort"},
    {Part::kContainer, "resources", Part::kMap},
    {Part::kContainer, "volumeMounts", Part::kWhole, "mountPath"},
};

Rule RuleFor(Part parent, absl::string_view field) {
  for (const Rule& rule : kRules) {
    if (rule.parent == parent && rule.field == field) return rule;
  }
  return {parent, field, parent == Part::kMap ? Part::kMap : Part::kWhole};
}

// Volcano's definition writes these into every patch that lacks them, so they show no wish of the user's.
bool IsVolcanoDefault(Part parent, absl::string_view field, JsonView value) {
  if (parent == Part::kJob && field == "queue") return value.Text() == kDefaultQueue;
  return (parent == Part::kJob || parent == Part::kTask) && field == "maxRetry" && value.Int32() == 3;
}

Json Merge(Part part, JsonView base, JsonView patch);

Json MergeList(const Rule& rule, JsonView base, JsonView patch) {
  std::vector<Json> items;
  std::multimap<std::string, size_t> unmatched;
  for (const JsonView item : base.Items()) {
    std::string key = item[rule.key].Text();
    if (key.empty() && rule.part == Part::kTask) key = absl::StrCat("default", items.size());
    unmatched.emplace(key, items.size());
    items.emplace_back(item);
  }
  const std::vector<JsonView> patches = patch.Items();
  for (size_t position = 0; position < patches.size(); ++position) {
    const std::string key = patches[position][rule.key].Text();
    size_t index = items.size();
    if (key.empty() && rule.part == Part::kTask) {
      index = std::min(index, position);
    } else if (const auto match = unmatched.lower_bound(key);
               match != unmatched.end() && match->first == key) {
      // Each is matched once, since two tolerations or two ports may share a key.
      index = unmatched.extract(match).mapped();
    }
    if (index == items.size()) items.emplace_back();
    items[index] = Merge(rule.part, items[index].view(), patches[position]);
  }
  Json list = Json::Array();
  for (Json& item : items) list.Append(std::move(item));
  return list;
}

Json Merge(Part part, JsonView base, JsonView patch) {
  if (part == Part::kWhole || !base.IsObject() || !patch.IsObject()) return Json(patch);
  Json merged(base);
  for (const auto& [field, value] : patch.Members()) {
    // Go clients write null for what they leave out.
    if (!value || IsVolcanoDefault(part, field, value)) continue;
    const Rule rule = RuleFor(part, field);
    merged.Set(field, !rule.key.empty() && value.IsArray() ? MergeList(rule, base[field], value)
                                                           : Merge(rule.part, base[field], value));
  }
  return merged;
}

}  // namespace

Json PatchJobSpec(JsonView spec, JsonView patch) {
  Json patched = patch ? Merge(Part::kJob, spec, patch) : Json(spec);
  if (patched.view()["queue"].Text().empty()) patched.Erase("queue");
  return patched;
}

bool IgnoresQueueOf(JsonView spec, JsonView patch) {
  const std::string queue = spec["queue"].Text();
  return IsVolcanoDefault(Part::kJob, "queue", patch["queue"]) && !queue.empty() && queue != kDefaultQueue;
}

}  // namespace basalt::flow
