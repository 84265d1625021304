// Deciding alone, on the large cluster: a session's time against kube-scheduler's own metrics.

#include <optional>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "test/bench/speed/contestant.h"
#include "test/bench/speed/in_process.h"
#include "test/bench/speed/kube_timing.h"
#include "test/bench/speed/measures.h"
#include "test/bench/speed/trials.h"

namespace basalt::bench {
namespace {

std::vector<std::pair<const char*, Gangs>> Problems(const Settings& settings, int round) {
  const int pods = settings.ScaledPods(300);
  const auto stem = [round](const char* word) { return absl::StrCat(word, round); };
  return {{kDecideGangs, PlainGangs(stem("plain"), pods)},
          {kDecideDiffering, PodsThatDiffer(stem("differ"), pods)},
          {kDecideAntiAffinity, PlainGangs(stem("apart"), pods, Rule::kOnePerNode)},
          {kDecideSpread, PlainGangs(stem("spread"), pods, Rule::kSpreadOverZones)},
          {kDecideSoftSpread, PlainGangs(stem("soft"), pods, Rule::kRatherSpreadOverZones)}};
}

// In a scheduler that has seen the residents and placed nothing yet, so it has nothing kept to draw on.
absl::Duration TimeBasalt(const Settings& settings, const Gangs& gangs) {
  InProcessScheduler in_process(settings.LargeCluster());
  in_process.Add(Residents(settings.LargeCluster()));
  in_process.RunUntilIdle();
  in_process.Add(gangs);
  in_process.deciding = absl::ZeroDuration();
  const Plan plan = in_process.Decide();
  in_process.CheckNoOverfill();
  const bool done =
      gangs.front().urgent ? !plan.evictions.empty() : std::ssize(plan.binds) == CountPods(gangs);
  if (!done) throw std::runtime_error("a session could not place " + gangs.front().name);
  return in_process.deciding;
}

// No bind is awaited, because kube-scheduler can leave a preemptor waiting for minutes after its victims have
// gone. The pods stay, so that the next round finds the cluster full.
absl::Duration TimeKubePreemption(BenchCluster& cluster, Contestant& scheduler, const Gang& gang) {
  constexpr absl::Duration kTimeToEvict = absl::Milliseconds(200);
  return MeanDuring(scheduler, "scheduler_framework_extension_point_duration_seconds", "\"PostFilter\"", [&] {
    for (int index = 0; index < gang.size; ++index) {
      cluster.SubmitOne(gang, index);
      absl::SleepFor(kTimeToEvict);
    }
  });
}

}  // namespace

void CompareDeciding(BenchCluster* cluster, const Settings& settings, Scoreboard& board) {
  std::optional<Contestant> peer;
  if (cluster != nullptr) peer.emplace(cluster->control_plane(), kKube).AwaitReady();
  const auto time_basalt = [&](const char* measure, const Gangs& gangs) {
    board.Record(measure, kBasalt,
                 absl::ToDoubleMicroseconds(TimeBasalt(settings, gangs)) / CountPods(gangs));
  };
  for (int round = 0; round < settings.rounds; ++round) {
    for (const auto& [measure, gangs] : Problems(settings, round)) {
      time_basalt(measure, gangs);
      if (peer)
        board.Record(measure, kKube, absl::ToDoubleMicroseconds(TimeKubePlacement(*cluster, *peer, gangs)));
    }
  }
  // Last, because retries of the preemptors would count among kube-scheduler's placements.
  for (int round = 0; round < settings.rounds; ++round) {
    const Gang gang = Preemptor(absl::StrCat("urgent", round));
    time_basalt(kVictims, {gang});
    if (peer)
      board.Record(kVictims, kKube, absl::ToDoubleMicroseconds(TimeKubePreemption(*cluster, *peer, gang)));
  }
}

}  // namespace basalt::bench
