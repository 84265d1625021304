// A full cluster with as many urgent pods waiting as it has nodes.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "test/bench/speed/contestant.h"
#include "test/bench/speed/measures.h"
#include "test/bench/speed/trials.h"

namespace basalt::bench {
namespace {

// A figure of this much means "at least".
constexpr absl::Duration kLongestContention = absl::Minutes(2);
constexpr int kIdleProbes = 5;

absl::Time AwaitOrGiveUp(absl::Time start, absl::FunctionRef<std::optional<absl::Time>()> happened_at) {
  while (absl::Now() < start + kLongestContention) {
    if (const std::optional<absl::Time> time = happened_at()) return *time;
    absl::SleepFor(absl::Milliseconds(5));
  }
  return start + kLongestContention;
}

// It has a PodGroup, since Volcano needs its controller to make one. That is created before the clock starts.
double SmallPodMilliseconds(BenchCluster& cluster, const std::string& name) {
  Gang gang = LonePod(name);
  gang.has_group = true;
  cluster.SubmitGroups({gang});
  const absl::Time start = absl::Now();
  cluster.SubmitOne(gang, 0);
  return absl::ToDoubleMilliseconds(AwaitOrGiveUp(start, [&] { return cluster.BoundAt(gang.PodName(0)); }) -
                                    start);
}

double MedianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void Contend(const Settings& settings, const std::string& who, Scoreboard& board) {
  BenchCluster cluster;
  PrepareForVolcano(cluster.control_plane());
  const std::vector<Machine> machines = Machines(settings.Scaled(3000));
  const size_t victims = settings.Scaled(500);
  cluster.GrowTo(machines);
  cluster.Submit(WholeNodeResidents(machines));
  if (who == kBare) {
    cluster.Submit(Preemptors("urgent", static_cast<int>(machines.size())));
    const Contestant contestant(cluster.control_plane(), kBareEvictor);
    const absl::Time end = AwaitOrGiveUp(contestant.started(), [&] { return cluster.DeletedAt(victims); });
    board.Record(kContendedEvictions, who, absl::ToDoubleSeconds(end - contestant.started()));
    return;
  }

  std::vector<double> before;
  {
    const Contestant contestant(cluster.control_plane(), who, settings.volcano);
    SmallPodMilliseconds(cluster, "first");
    cluster.AwaitNoWrites();
    for (int probe = 0; probe < kIdleProbes; ++probe) {
      before.push_back(SmallPodMilliseconds(cluster, absl::StrCat("before-", probe)));
      absl::SleepFor(absl::Milliseconds(100));
    }
  }

  cluster.Submit(Preemptors("urgent", static_cast<int>(machines.size())));
  const Contestant contestant(cluster.control_plane(), who, settings.volcano);
  const absl::Time start = contestant.started();
  AwaitOrGiveUp(start, [&] { return cluster.DeletedAt(1); });
  std::vector<double> during;
  do {
    during.push_back(SmallPodMilliseconds(cluster, absl::StrCat("during-", during.size())));
    absl::SleepFor(absl::Milliseconds(100));
  } while (!cluster.DeletedAt(victims) && absl::Now() < start + kLongestContention);
  const absl::Time end =
      std::min(cluster.DeletedAt(victims).value_or(absl::InfiniteFuture()), start + kLongestContention);

  board.Record(kContendedEvictions, who, absl::ToDoubleSeconds(end - start));
  board.Record(kSmallPodIdle, who, MedianOf(before));
  board.Record(kSmallPodContended, who, MedianOf(during));
  if (who != kBasalt) return;
  board.Record(kSmallPodSlowdown, kBefore, MedianOf(before));
  board.Record(kSmallPodSlowdown, kDuring, MedianOf(during));
}

}  // namespace

void RaceUnderContention(const Settings& settings, Scoreboard& board) {
  for (int round = 0; round < settings.rounds; ++round) {
    for (const std::string& who : settings.contestants) Contend(settings, who, board);
  }
}

}  // namespace basalt::bench
