#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/explain/findings.h"
#include "scheduler/explain/messages.h"

namespace basalt::api {
namespace {

constexpr size_t kMostUndeclared = 10;

std::string Jobs(int count) { return absl::StrCat(count, count == 1 ? " job" : " jobs"); }

std::string DescribeBasis(const StartEstimates::Start& start) {
  std::vector<std::string> assumptions = {"no more jobs come"};
  for (const auto& [count, rule] :
       {std::pair(start.basis.by_limit, " at a limit or deadline"),
        {start.basis.by_estimate, " as estimated"},
        {start.basis.by_history, " as like jobs have"},
        {start.basis.by_overstatement, " as much sooner than declared as others of the namespace have"}}) {
    if (count > 0) assumptions.push_back(absl::StrCat(Jobs(count), count == 1 ? " ends" : " end", rule));
  }
  if (start.undeclared > 0)
    assumptions.push_back(absl::StrCat(Jobs(start.undeclared), " with no known end ",
                                       start.undeclared == 1 ? "runs" : "run", " on"));
  if (start.has_assumed_pods)
    assumptions.emplace_back("its pods, which do not exist yet, are alike and can run on any node");
  const std::string rough =
      start.step == absl::ZeroDuration()
          ? ""
          : absl::StrCat(" It is rough, since so much happens before it that time was played in steps of ",
                         absl::FormatDuration(start.step), ".");
  return absl::StrCat("If ", absl::StrJoin(assumptions, "; "), ".", rough);
}

}  // namespace

void AddExpectedStart(const Call& call, const StartEstimates& estimates, const JobKey& job,
                      v1::Explanation& explanation) {
  if (const auto start = estimates.starts.find(job); start != estimates.starts.end()) {
    *explanation.mutable_expected_start() = ToMessage(CeilToSecond(start->second.time));
    explanation.set_start_basis(DescribeBasis(start->second));
  } else if (estimates.calls_out) {
    explanation.set_start_basis("The conf has a remote plugin, whose answers cannot be foreseen.");
  } else if (estimates.was_cut_short) {
    explanation.set_start_basis("Too much happens before it to be played through in time.");
  } else if (estimates.undeclared.empty()) {
    explanation.set_start_basis("It would not start even when the other jobs have ended.");
  } else {
    explanation.set_start_basis(absl::StrCat("No run-time limit, deadline or estimate says when ",
                                             Jobs(static_cast<int>(estimates.undeclared.size())),
                                             " will end."));
    for (size_t i = 0; i < std::min(estimates.undeclared.size(), kMostUndeclared); ++i) {
      if (call.may_see(estimates.undeclared[i].ns))
        *explanation.add_undeclared() = ToMessage(estimates.undeclared[i]);
    }
  }
}

}  // namespace basalt::api
