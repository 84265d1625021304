#include "scheduler/explain/remedies/trials.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/explain/answers.h"
#include "scheduler/explain/outline.h"
#include "scheduler/explain/remedies/changes.h"

namespace basalt::api {
namespace {

constexpr int kMostRounds = 12;
constexpr size_t kMostChanges = 4;
constexpr Amount kGrowth = 7;

struct Remedy {
  bool Has(const Change& change) const { return std::ranges::count(changes, change.key, &Change::key) > 0; }

  // False if the change is there already, and cannot be made again.
  bool Add(Change change) {
    const auto known = std::ranges::find(changes, change.key, &Change::key);
    if (known == changes.end()) {
      changes.push_back(std::move(change));
      too_little.push_back(changes.back().amount - 1);
      return changes.size() <= kMostChanges;
    }
    // Jobs that are ahead in line took what was added, and there may be many more of them.
    const Amount before = too_little[known - changes.begin()] = known->amount;
    known->amount = std::min(
        known->most,
        SaturatingAdd(before, std::max(change.amount, std::min(before, kUnlimited / kGrowth) * kGrowth)));
    return known->amount > before;
  }

  std::string Describe() const {
    std::string text = absl::StrJoin(changes, ", and ", [](std::string* out, const Change& change) {
      *out += change.describe(change.amount);
    });
    text[0] = absl::ascii_toupper(text[0]);
    if (others == 0) return text + ".";
    return absl::StrCat(text, ". That also starts ", others, others == 1 ? " other job." : " other jobs.");
  }

  std::vector<Change> changes;
  std::vector<Amount> too_little;  // For each change.
  int others = 0;                  // Jobs that wait, and start with it.
  bool works = false;
};

class Trials {
 public:
  Trials(const Call& call, SnapshotScheduler& snapshot, const Job& job)
      : call_(call), snapshot_(snapshot), job_(job) {}

  // Tries it once. If the job still waits, it adds what is in the way now. False once there is no hope.
  bool Advance(Remedy& remedy) {
    const std::unique_ptr<SnapshotScheduler> fork = Try(remedy);
    Job* job = fork ? fork->cluster().FindJob(job_.key) : nullptr;
    if (remedy.works || job == nullptr || !job->group) return remedy.works;
    std::vector<Change> next = ProposeChanges(*fork, *job, FindCauses(call_, *fork, *job));
    // More of the same makes a simpler remedy than another kind of change.
    std::ranges::stable_partition(
        next, [&remedy](const Change& each) { return each.amount > 0 && remedy.Has(each); });
    return !next.empty() && remedy.Add(std::move(next.front()));
  }

  // Amounts grew in leaps until they were enough, so less may do.
  void Trim(Remedy& remedy) {
    for (size_t i = 0; i < remedy.changes.size(); ++i) {
      const Amount step = remedy.changes[i].step;
      while (snapshot_.MayTryMore()) {
        const Amount middle = std::midpoint(remedy.too_little[i], remedy.changes[i].amount) / step * step;
        if (middle <= remedy.too_little[i]) break;
        Remedy smaller = remedy;
        smaller.changes[i].amount = middle;
        Try(smaller);
        if (smaller.works) {
          remedy = std::move(smaller);
        } else {
          remedy.too_little[i] = middle;
        }
      }
    }
  }

 private:
  // Null if the call has ended.
  std::unique_ptr<SnapshotScheduler> Try(Remedy& remedy) {
    std::unique_ptr<SnapshotScheduler> fork = snapshot_.Fork();
    for (const Change& change : remedy.changes) change.apply(fork->cache(), change.amount);
    remedy.works = false;
    if (!fork->RunWithControllers().ok()) return nullptr;
    remedy.others = 0;
    for (const auto& [key, after] : fork->cluster().jobs()) {
      const Job* before = snapshot_.cluster().FindJob(key);
      if (before == nullptr || !IsAboutToStart(*after)) continue;
      if (key == job_.key) {
        remedy.works = LacksMinimum(job_) || after->assigned() > job_.assigned();
      } else if (!IsAboutToStart(*before) && !before->at_work()) {
        ++remedy.others;
      }
    }
    return fork;
  }

  const Call& call_;
  SnapshotScheduler& snapshot_;
  const Job& job_;
};

}  // namespace

std::vector<std::string> TryRemedies(const Call& call, SnapshotScheduler& snapshot, const Job& job,
                                     const v1::Explanation& explanation) {
  std::vector<Remedy> open;
  for (Change& change : ProposeChanges(snapshot, job, explanation))
    open.emplace_back().Add(std::move(change));

  // In turns, so that on a large cluster the time goes to the simple remedies first.
  Trials trials(call, snapshot, job);
  std::vector<Remedy> found;
  const auto adds_nothing = [&found](const Remedy& remedy) {
    return std::ranges::any_of(found, [&remedy](const Remedy& simpler) {
      return std::ranges::all_of(simpler.changes, [&remedy](const Change& each) { return remedy.Has(each); });
    });
  };
  for (int round = 0; round < kMostRounds; ++round) {
    for (Remedy& remedy : std::exchange(open, {})) {
      if (!adds_nothing(remedy) && snapshot.MayTryMore() && trials.Advance(remedy))
        (remedy.works ? found : open).push_back(std::move(remedy));
    }
  }

  std::vector<Remedy> all = std::exchange(found, {});
  std::ranges::stable_sort(all, {}, [](const Remedy& remedy) { return remedy.changes.size(); });
  std::vector<std::string> sentences;
  for (Remedy& remedy : all) {
    if (adds_nothing(remedy)) continue;
    trials.Trim(remedy);
    sentences.push_back(found.emplace_back(std::move(remedy)).Describe());
  }
  return sentences;
}

}  // namespace basalt::api
