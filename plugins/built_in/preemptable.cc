#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/model/names.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

// Obeys `volcano.sh/preemptable` on pods and PodGroups.
//
// A pod's own mark decides. Without one it may be evicted, unless its group says "false", or some pod of its
// job is or was marked "true". A value that does not parse protects.

const Setting<bool> kPreemptable(kPreemptableKey, ParseBool);
const StateKey kMarksItsPods("basalt.sh/marked-preemptable");

template <typename Object>
const Symbol* MarkOf(const Object& object) {
  const Symbol* mark = object.annotations.Find(kPreemptable.key());
  return mark != nullptr ? mark : object.labels.Find(kPreemptable.key());
}

std::optional<bool> IsPreemptable(const Symbol* mark, ParsedSettings& parsed) {
  const absl::StatusOr<bool>* value = kPreemptable.Parse(mark, parsed);
  return value == nullptr ? std::nullopt : std::optional(value->value_or(false));
}

void CheckMark(const Symbol* mark, std::vector<std::string>& mistakes) {
  if (mark == nullptr) return;
  if (const absl::Status status = ParseBool(mark->view()).status(); !status.ok())
    mistakes.push_back(absl::StrCat(kPreemptableKey, ": ", status.message(), "; it counts as false"));
}

class PreemptableMarks final : public Plugin,
                               public EvictionGuard,
                               public JobHook,
                               public SettingsCheck,
                               public TwinRule {
 public:
  Verdict MayEvict(const SessionView& /*session*/, const Task& victim) const override {
    const Job& job = *victim.job;
    std::optional<bool> preemptable = IsPreemptable(MarkOf(victim.pod), victim.settings);
    if (!preemptable && !kMarksItsPods.Of(job).empty())
      return Verdict::Deny("unmarked in a job that marks its preemptable pods");
    if (!preemptable) preemptable = IsPreemptable(MarkOf(job.spec()), job.settings);
    return preemptable.value_or(true) ? Verdict::Allow() : Verdict::Deny("marked not preemptable");
  }

  void OnOpen(Handle& handle, const Job& job) const override {
    const auto is_marked = [](const Task* task) {
      return !task->checked && IsPreemptable(MarkOf(task->pod), task->settings).value_or(false);
    };
    if (std::ranges::any_of(job.tasks, is_marked)) handle.SetState(job, kMarksItsPods, "true");
  }

  void CheckPod(const PodInfo& pod, std::vector<std::string>& mistakes) const override {
    CheckMark(MarkOf(pod), mistakes);
  }
  void CheckGroup(const GroupSpec& group, std::vector<std::string>& mistakes) const override {
    CheckMark(MarkOf(group), mistakes);
  }
};

BASALT_REGISTER_BUILT_IN_PLUGIN("preemptable", PreemptableMarks);

}  // namespace

}  // namespace basalt
