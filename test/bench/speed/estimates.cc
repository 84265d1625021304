// A full cluster with twice as many jobs waiting as it has nodes, whose starts somebody keeps asking for.

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/basalt/api.grpc.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/kube/backoff.h"
#include "test/bench/speed/contestant.h"
#include "test/bench/speed/measures.h"
#include "test/bench/speed/trials.h"

namespace basalt::bench {
namespace {

constexpr int kEstimateProbes = 101;
constexpr int kConsoles = 10;

double MedianBindMilliseconds(BenchCluster& cluster, const std::string& stem) {
  std::vector<double> waits;
  for (int probe = 0; probe < kEstimateProbes; ++probe) {
    Gang gang = LonePod(absl::StrCat(stem, probe));
    gang.has_group = true;
    cluster.SubmitGroups({gang});
    waits.push_back(absl::ToDoubleMilliseconds(cluster.PlaceOne(gang, 0)));
    absl::SleepFor(absl::Milliseconds(100));
  }
  std::ranges::sort(waits);
  return waits[waits.size() / 2];
}

auto StubOf(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  return api::v1::Scheduler::NewStub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
}

void ReadOverview(const std::string& address) {
  grpc::ClientContext context;
  api::v1::GetOverviewRequest request;
  request.set_with_nodes(true);
  request.set_may_be_stale(true);
  api::v1::Overview overview;
  const grpc::Status status = StubOf(address)->GetOverview(&context, request, &overview);
  BASALT_CHECK(status.ok() || status.error_code() == grpc::RESOURCE_EXHAUSTED);
}

int CountStarts(const std::string& address, bool may_be_stale = false) {
  grpc::ClientContext context;
  api::v1::ListStartsRequest request;
  request.set_may_be_stale(may_be_stale);
  api::v1::ListStartsResponse response;
  const grpc::Status status = StubOf(address)->ListStarts(&context, request, &response);
  return status.ok() ? response.starts_size() : 0;
}

// Each asks as the console's busiest view does, every two seconds.
double BindBesideConsoles(BenchCluster& cluster, const std::string& address, int round) {
  std::vector<std::jthread> consoles;
  for (int i = 0; i < kConsoles; ++i) {
    consoles.emplace_back([&address](const std::stop_token& stop) {
      do {
        ReadOverview(address);
        CountStarts(address, /*may_be_stale=*/true);
      } while (kube::SleepFor(absl::Seconds(2), stop));
    });
    absl::SleepFor(absl::Seconds(2) / kConsoles);
  }
  return MedianBindMilliseconds(cluster, absl::StrCat("watched-", round, "-"));
}

}  // namespace

void MeasureEstimates(const Settings& settings, Scoreboard& board) {
  BenchCluster cluster;
  const std::vector<Machine> machines = settings.LargeCluster();
  cluster.GrowTo(machines);
  Gangs gangs = WholeNodeResidents(machines);
  for (Gang& resident : gangs) resident.elastic = false;  // Or the backlog would evict them at once.
  for (size_t i = 0; i < 2 * machines.size(); ++i) {
    gangs.push_back({.name = absl::StrCat("waiting-", i),
                     .size = 1,
                     .millicpus = static_cast<int64_t>(1000 * (1 + (i % 20))),
                     .gpus = kGpusPerNode});
  }
  for (size_t i = 0; i < gangs.size(); ++i) gangs[i].minutes = static_cast<int>(60 + (i * 7 % 1440));
  cluster.Submit(gangs);

  const Contestant basalt(cluster.control_plane(), kBasalt);
  cluster.PlaceOne(LonePod("first"), 0);
  cluster.AwaitNoWrites();
  for (int round = 0; round < settings.rounds; ++round) {
    const absl::Time start = absl::Now();
    const int starts = CountStarts(basalt.grpc_address());
    if (starts == 0) throw std::runtime_error("no job got a time");
    board.Record(kEstimateTime, kBasalt, absl::ToDoubleSeconds(absl::Now() - start));
    board.Record(kEstimatedJobs, kBasalt, starts);
    const absl::Time asked = absl::Now();
    ReadOverview(basalt.grpc_address());
    board.Record(kOverviewTime, kBasalt, absl::ToDoubleSeconds(absl::Now() - asked));
    const double before = MedianBindMilliseconds(cluster, absl::StrCat("before-", round, "-"));
    board.Record(kSmallPodBesideEstimates, kBefore, before);
    board.Record(kSmallPodBesideConsoles, kBefore, before);
    board.Record(kSmallPodBesideConsoles, kDuring, BindBesideConsoles(cluster, basalt.grpc_address(), round));
    const std::jthread caller([&basalt](const std::stop_token& stop) {
      while (!stop.stop_requested()) CountStarts(basalt.grpc_address());
    });
    board.Record(kSmallPodBesideEstimates, kDuring,
                 MedianBindMilliseconds(cluster, absl::StrCat("during-", round, "-")));
  }
}

}  // namespace basalt::bench
