#include "scheduler/model/preemptable.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/model/names.h"

namespace basalt {
namespace {

template <typename Object>
const Symbol* MarkOf(const Object& object) {
  static const Symbol kKey(kPreemptableKey);
  const Symbol* mark = object.annotations.Find(kKey);
  return mark != nullptr ? mark : object.labels.Find(kKey);
}

bool SaysTrue(const Symbol& mark) { return ParseBool(mark.view()).value_or(false); }

void Check(const Symbol* mark, std::vector<std::string>& mistakes) {
  if (mark == nullptr) return;
  const absl::Status status = ParseBool(mark->view()).status();
  if (status.ok()) return;
  mistakes.push_back(absl::StrCat("volcano.sh/preemptable: ", status.message(), "; it counts as false"));
}

}  // namespace

bool IsMarkedPreemptable(const PodInfo& pod) {
  const Symbol* mark = MarkOf(pod);
  return mark != nullptr && SaysTrue(*mark);
}

Verdict JudgeByMarks(const Task& task) {
  static constexpr const char* kNotPreemptable = "marked not preemptable";
  if (const Symbol* mark = MarkOf(task.pod)) {
    return SaysTrue(*mark) ? Verdict::Allow() : Verdict::Deny(kNotPreemptable);
  }
  if (task.job->persisted.marked) return Verdict::Deny("unmarked in a job that marks its preemptable pods");
  const Symbol* group_mark = MarkOf(task.job->spec());
  return group_mark == nullptr || SaysTrue(*group_mark) ? Verdict::Allow() : Verdict::Deny(kNotPreemptable);
}

void CheckMark(const PodInfo& pod, std::vector<std::string>& mistakes) { Check(MarkOf(pod), mistakes); }
void CheckMark(const GroupSpec& group, std::vector<std::string>& mistakes) { Check(MarkOf(group), mistakes); }

}  // namespace basalt
