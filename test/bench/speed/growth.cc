// How Basalt's time and memory follow the size of the cluster, and its age.

#include <malloc.h>

#include <algorithm>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "test/bench/speed/in_process.h"
#include "test/bench/speed/measures.h"
#include "test/bench/speed/trials.h"

namespace basalt::bench {
namespace {

constexpr int kEvents = 41;

double HeapMib() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd) / (1 << 20);
}

void PlaceAll(InProcessScheduler& in_process, const Gangs& gangs) {
  in_process.Add(gangs);
  if (std::cmp_not_equal(in_process.RunUntilIdle(), CountPods(gangs)))
    throw std::runtime_error("some pods were not bound");
}

// The median time of the sessions that follow `event(index)` and bind so many pods.
template <typename Event>
double MicrosecondsAfter(InProcessScheduler& in_process, size_t binds, Event event) {
  std::vector<absl::Duration> times;
  for (int index = 0; index < kEvents; ++index) {
    event(index);
    in_process.deciding = absl::ZeroDuration();
    const Plan plan = in_process.Decide();
    if (plan.binds.size() == binds) times.push_back(in_process.deciding);
    in_process.Confirm(plan);
    in_process.RunUntilIdle();
  }
  if (times.size() < kEvents / 2) throw std::runtime_error("too few events had the effect that is timed");
  std::ranges::sort(times);
  return absl::ToDoubleMicroseconds(times[times.size() / 2]);
}

// Jobs that would fit an empty machine, and wait because no machine has that much free.
Gangs Crowd(int jobs) {
  Gangs crowd = PlainGangs("crowd", jobs * kGangSize);
  for (Gang& job : crowd) {
    job.size = 1;
    job.gpus = kGpusPerNode;
  }
  return crowd;
}

// One pod on a GPU of every machine.
Gangs Squatters(const std::vector<Machine>& machines) {
  Gangs squatters;
  for (const Machine& machine : machines) {
    squatters.push_back({.name = "on-" + machine.name, .size = 1, .gpus = 1, .nodes = {machine.name}});
  }
  return squatters;
}

void MeasureSize(const std::vector<Machine>& machines, const char* size, Scoreboard& board) {
  const auto count = static_cast<int>(machines.size());
  const Gangs gangs = PlainGangs("fill", count * 20);
  const double before = HeapMib();
  InProcessScheduler in_process(machines);
  PlaceAll(in_process, gangs);
  board.Record(kFillTime, size, absl::ToDoubleSeconds(in_process.deciding));
  board.Record(kFillMemory, size, HeapMib() - before);
  in_process.CheckNoOverfill();

  const Gangs squatters = Squatters(machines);
  in_process.Add(squatters);
  in_process.Add(Crowd(count / 5));
  in_process.RunUntilIdle();
  board.Record(kAfterNewPod, size, MicrosecondsAfter(in_process, /*binds=*/1, [&](int index) {
                 in_process.Add({LonePod(absl::StrCat("new-", index))});
               }));
  board.Record(kAfterEndedPod, size, MicrosecondsAfter(in_process, /*binds=*/0, [&](int index) {
                 in_process.RemovePod(gangs[index % gangs.size()], index / static_cast<int>(gangs.size()));
               }));
  // The last machines are the emptiest, so GPUs are all that a waiting job lacks there.
  const auto free_gpus = [&](int index) { in_process.RemovePod(squatters[count - 1 - index], 0); };
  board.Record(kAfterFreedGpus, size, MicrosecondsAfter(in_process, /*binds=*/1, free_gpus));
}

}  // namespace

void MeasureGrowth(const Settings& settings, Scoreboard& board) {
  for (int round = 0; round < settings.rounds; ++round) {
    MeasureSize(settings.LargeCluster(), kSmall, board);
    MeasureSize(Machines(settings.Scaled(50'000)), kTenfold, board);
  }
}

// Every batch has new names, and all but its plain gangs have new shapes.
void MeasureChurn(const Settings& settings, Scoreboard& board) {
  constexpr int kBatches = 200;
  const int pods = settings.ScaledPods(1250);
  const double before = HeapMib();
  InProcessScheduler in_process(Machines(settings.Scaled(1000)));
  for (int batch = 1; batch <= kBatches; ++batch) {
    Gangs gangs = PodsThatDiffer(absl::StrCat("churn-", batch), pods);
    for (Gang& gang : gangs) gang.millicpus += batch;
    for (const Rule rule : {Rule::kNone, Rule::kOnePerNode, Rule::kSpreadOverZones}) {
      std::ranges::move(
          PlainGangs(absl::StrCat("churn-", batch, "-rule", static_cast<int>(rule)), pods, rule),
          std::back_inserter(gangs));
    }
    PlaceAll(in_process, gangs);
    in_process.Remove(gangs);
    in_process.RunUntilIdle();
    if (batch != kBatches / 10 && batch != kBatches) continue;
    const char* age = batch == kBatches ? kTenfold : kSmall;
    board.Record(kChurnMemory, age, HeapMib() - before);
    board.Record(kChurnNames, age, static_cast<double>(Symbol::LiveCount()));
  }
}

}  // namespace basalt::bench
