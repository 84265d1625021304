#include <catch2/catch.hpp>
#include <csignal>
#include <random>

#include "absl/strings/str_cat.h"
#include "test/e2e/fixture.h"

namespace basalt::harness {
namespace {

// Short-lived, and no larger than the cluster. Some are rigid, and some have a pod or two to spare.
Job RandomJob(int index, std::mt19937& random) {
  const auto between = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
  const int minimum = between(1, 6);
  const Annotations script = {{std::string(sandbox::kRunFor), absl::StrCat(between(100, 600), "ms")},
                              {std::string(sandbox::kStopTakes), absl::StrCat(between(0, 300), "ms")}};
  return {.name = absl::StrCat("job", index),
          .priority = between(0, 2) == 0 ? "high" : "low",
          .min_member = minimum,
          .roles = {{.replicas = minimum + between(0, 2), .annotations = script}}};
}

// Replay a run's jobs with --rng-seed. The timing is the machine's, so the checks hold for any order.
TEST_CASE_METHOD(Fixture, "random gangs all get their turn, through restarts") {
  CAPTURE(Catch::rngSeed());
  std::mt19937 random(Catch::rngSeed());
  std::vector<Job> jobs;
  for (int i = 0; i < 24; ++i) {
    harness.Submit(jobs.emplace_back(RandomJob(i, random)));
    if (i % 6 != 5) continue;
    CHECK(harness.StopBasalt(SIGKILL) == 128 + SIGKILL);
    // Spares the next one the 15 s that a dead leader's Lease has left.
    harness.Do(kube::Delete(kube::kLeases, {"volcano-system", "volcano"}));
    harness.StartBasalt();
  }

  for (const Job& job : jobs) {
    CAPTURE(job.name);
    const std::string pods = job.name + "-";
    const size_t replicas = job.roles.front().replicas;
    // Nobody replaces an evicted pod here, so what is left of a low job may wait for ever.
    Await(job.name + " has ended or been preempted", [&] {
      return journal.Count(Step::kEnded, pods) == replicas ||
             (job.priority == "low" && journal.Count(Step::kDeleted, pods) > 0);
    });
    if (job.priority == "high") CHECK(journal.Count(Step::kDeleted, pods) <= replicas - job.min_member);
  }
}

}  // namespace
}  // namespace basalt::harness
