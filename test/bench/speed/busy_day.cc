// Sessions on a full cluster with many queues and a backlog, while jobs come, end and are evicted.

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "absl/strings/str_cat.h"
#include "test/bench/speed/in_process.h"
#include "test/bench/speed/measures.h"
#include "test/bench/speed/trials.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::bench {
namespace {

constexpr int kBusySteps = 240;
constexpr absl::Duration kBusyStep = absl::Milliseconds(500);

class BusyDay {
 public:
  explicit BusyDay(const Settings& settings)
      : machines_(settings.LargeCluster()),
        queues_(settings.Scaled(1000)),
        scheduler_(machines_, sandbox::SourcePath("conf/checkpoint.conf")) {
    for (int queue = 0; queue < queues_; ++queue)
      scheduler_.AddQueue({.name = Symbol(absl::StrCat("q", queue))});

    for (const Machine& machine : machines_) {
      const int64_t gpus = int64_t{1} << (random_() % 4);
      for (int64_t used = 0; used < kGpusPerNode; used += gpus) Submit(NewJob(gpus, 1), machine.name);
    }
    for (size_t job = 0; job < 2 * machines_.size(); ++job) Submit(AnyJob());
  }

  void Run(Scoreboard& board) {
    board.Record(kBusyDaySession, kFirst, RunUntilIdle());
    double longest = 0;
    std::vector<double> gangs_of_fifty;
    for (int step = 0; step < kBusySteps; ++step) {
      scheduler_.now += kBusyStep;
      EndAJob();
      Submit(AnyJob());
      longest = std::max(longest, RunUntilIdle());
      if (step % 8 != 0) continue;
      const Gang gang = PlainGangs(absl::StrCat("fifty-", step), kGangSize).front();

      scheduler_.Add({gang});
      longest = std::max(longest, RunUntilIdle());
      if (!scheduler_.Runs(gang)) throw std::runtime_error(gang.name + " was not placed");
      gangs_of_fifty.push_back(first_session_);
      scheduler_.Remove({gang});
    }
    scheduler_.CheckNoOverfill();
    std::ranges::sort(gangs_of_fifty);
    board.Record(kBusyDaySession, kGangOfFifty, gangs_of_fifty[gangs_of_fifty.size() / 2]);
    board.Record(kBusyDaySession, kLongest, longest);
  }

 private:
  Gang NewJob(int64_t gpus, int pods) {
    Gang gang{.name = absl::StrCat("busy-", created_++), .size = pods, .gpus = gpus};
    gang.millicpus = gpus * 1000 * static_cast<int64_t>(1 + (random_() % 7));
    gang.memory_mib = gpus * 1024 * static_cast<int64_t>(1 + (random_() % 30));
    gang.urgent = random_() % 4 == 0;
    gang.queue = absl::StrCat("q", random_() % queues_);
    return gang;
  }

  Gang AnyJob() {
    constexpr std::array<std::pair<int, int>, 7> kSizes = {
        {{1, 1}, {1, 1}, {2, 1}, {4, 1}, {8, 1}, {8, 2}, {8, 4}}};
    const auto [gpus, pods] = kSizes.at(random_() % kSizes.size());
    return NewJob(gpus, pods);
  }

  void Submit(Gang gang, const std::string& node = "") {
    gang.nodes.assign(node.empty() ? 0 : 1, node);
    scheduler_.Add({gang});
    jobs_[gang.name] = std::move(gang);
  }

  void EndAJob() {
    auto job = jobs_.end();
    while (job == jobs_.end() || !scheduler_.Runs(job->second))
      job = jobs_.find(absl::StrCat("busy-", random_() % created_));
    scheduler_.Remove({job->second});
    jobs_.erase(job);
  }

  // Returns the longest session, in milliseconds. Victims go at once, and wait again.
  double RunUntilIdle() {
    double longest = 0;
    for (bool more = true, first = true; more; first = false) {
      scheduler_.deciding = absl::ZeroDuration();
      const Plan plan = scheduler_.Decide();
      longest = std::max(longest, absl::ToDoubleMilliseconds(scheduler_.deciding));
      if (first) first_session_ = longest;
      scheduler_.Confirm(plan);
      std::set<std::string> evicted;
      for (const EvictionBatch& batch : plan.evictions) {
        for (const Eviction& victim : batch.victims) evicted.insert(victim.job.name.str());
      }
      for (const std::string& name : evicted) {
        scheduler_.Remove({jobs_.at(name)});
        Submit(jobs_.at(name));
      }
      more = !plan.binds.empty() || !evicted.empty() || plan.wake_at <= scheduler_.now;
    }
    return longest;
  }

  const std::vector<Machine> machines_;
  const int queues_;
  InProcessScheduler scheduler_;
  std::mt19937 random_{5};
  std::map<std::string, Gang> jobs_;
  int created_ = 0;
  double first_session_ = 0;  // Of the last `RunUntilIdle`.
};

}  // namespace

void MeasureBusyDay(const Settings& settings, Scoreboard& board) {
  for (int round = 0; round < settings.rounds; ++round) BusyDay(settings).Run(board);
}

}  // namespace basalt::bench
