// The trials in which whole programs take turns on a real API server.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "test/bench/speed/contestant.h"
#include "test/bench/speed/measures.h"
#include "test/bench/speed/trials.h"

namespace basalt::bench {
namespace {

constexpr absl::Duration kIdleTime = absl::Seconds(3);
constexpr int kProbes = 21;
// Lets the writes that follow one bind end before the next pod comes.
constexpr absl::Duration kProbeGap = absl::Milliseconds(50);

// So that no two races share the name of a pod.
std::string NewStem() {
  static int last = 0;
  return absl::StrCat("job", ++last);
}

// A shared machine's speed drifts by more than Basalt differs from the bare client. So those two run twice in
// a round, in mirrored order on either side of the others, and the round after starts with the other one.
template <typename Race>
void TakeTurns(const Settings& settings, Race race) {
  std::vector<std::string> order = settings.contestants;
  for (int round = 0; round < settings.rounds; ++round) {
    for (const std::string& who : order) race(who);
    std::swap(order[0], order[1]);
    race(order[0]);
    race(order[1]);
  }
}

// Has Basalt make the queues and bring the statuses up to date, as they are on a cluster in use.
void WarmUp(BenchCluster& cluster) {
  const Gang pod = LonePod(NewStem());
  {
    const Contestant basalt(cluster.control_plane(), kBasalt);
    cluster.PlaceOne(pod, 0);
    absl::SleepFor(absl::Seconds(2));  // The API server holds back the first objects of a new kind.
    cluster.AwaitNoWrites();
  }
  cluster.Withdraw({pod});
}

// The median. The pods are added to `placed`.
double ProbeMilliseconds(BenchCluster& cluster, Gangs& placed) {
  std::vector<absl::Duration> waits;
  for (int probe = 0; probe < kProbes; ++probe) {
    waits.push_back(cluster.PlaceOne(placed.emplace_back(LonePod(NewStem())), 0));
    absl::SleepFor(kProbeGap);
  }
  std::ranges::sort(waits);
  return absl::ToDoubleMilliseconds(waits[kProbes / 2]);
}

void MeasureIdling(BenchCluster& cluster, const Contestant& contestant, const std::string& who,
                   Scoreboard& board) {
  const int64_t writes = cluster.CountWrites();
  const absl::Duration used = contestant.CpuTime();
  absl::SleepFor(kIdleTime);
  board.Record(kIdleCpu, who, 100 * absl::FDivDuration(contestant.CpuTime() - used, kIdleTime));
  board.Record(kIdleWrites, who, static_cast<double>(cluster.CountWrites() - writes));
}

}  // namespace

void RaceOnBacklog(BenchCluster& cluster, const Settings& settings, Scoreboard& board) {
  cluster.GrowTo(Machines(settings.Scaled(1000)));
  WarmUp(cluster);
  TakeTurns(settings, [&](const std::string& who) {
    const Gangs gangs = PlainGangs(NewStem(), settings.ScaledPods(5000));
    const double pods = CountPods(gangs);
    cluster.Submit(gangs);
    {
      const Contestant contestant(cluster.control_plane(), who, settings.volcano);
      board.Record(kBacklogRate, who,
                   pods / absl::ToDoubleSeconds(cluster.AwaitBound(gangs) - contestant.started()));
      cluster.AwaitNoWrites();
      board.Record(kBacklogCpu, who, absl::ToDoubleMilliseconds(contestant.CpuTime()) / pods);
      board.Record(kBacklogMemory, who, contestant.PeakMib());
    }
    cluster.CheckNoOverfill(gangs);
    cluster.Withdraw(gangs);
  });
}

void PopulateLargeCluster(BenchCluster& cluster, const Settings& settings) {
  cluster.GrowTo(settings.LargeCluster());
  cluster.AddResidents(Residents(settings.LargeCluster()));
  WarmUp(cluster);
}

void RaceOnLargeCluster(BenchCluster& cluster, const Settings& settings, Scoreboard& board) {
  TakeTurns(settings, [&](const std::string& who) {
    Gangs gangs = PlainGangs(NewStem(), settings.ScaledPods(1000));
    cluster.Submit(gangs);
    {
      const Contestant contestant(cluster.control_plane(), who, settings.volcano);
      board.Record(kLargeTime, who, absl::ToDoubleSeconds(cluster.AwaitBound(gangs) - contestant.started()));
      cluster.AwaitNoWrites();
      board.Record(kLargeMemory, who, contestant.PeakMib());
      MeasureIdling(cluster, contestant, who, board);
      // Volcano needs its controller to give a lone pod a PodGroup.
      if (who != kVolcano) board.Record(kOnePod, who, ProbeMilliseconds(cluster, gangs));
    }
    cluster.CheckNoOverfill(gangs);
    cluster.Withdraw(gangs);
  });
}

// kube-scheduler takes minutes to try every giant, so each contestant starts once and has its rounds in a
// row.
void RaceBehindGiants(BenchCluster& cluster, const Settings& settings, Scoreboard& board) {
  cluster.Submit(Giants(NewStem(), settings.ScaledPods(10'000)));
  Gangs gangs;
  for (const std::string& who : settings.contestants) {
    if (who != kBasalt && who != kKube) continue;
    const Contestant contestant(cluster.control_plane(), who);
    cluster.PlaceOne(gangs.emplace_back(LonePod(NewStem())), 0);
    cluster.AwaitNoWrites();
    for (int round = 0; round < settings.rounds; ++round)
      board.Record(kOnePodBehind, who, ProbeMilliseconds(cluster, gangs));
  }
  cluster.CheckNoOverfill(gangs);
}

}  // namespace basalt::bench
