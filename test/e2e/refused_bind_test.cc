#include <catch2/catch.hpp>

#include "test/e2e/fixture.h"
#include "test/harness/bind_ban.h"
#include "test/sandbox/cluster/pod_status.h"

namespace basalt::harness {
namespace {

TEST_CASE_METHOD(Fixture, "a refused bind keeps its resources and is sent again") {
  {
    const BindBan ban(harness, "-5");
    harness.Submit(Gang("gang", "", 6));
    journal.AwaitPendingMessage("gang-worker-5", "this pod is banned");
    CHECK(sandbox::FindCondition(journal.Pod("gang-worker-5").view(), "PodScheduled")["reason"].Text() ==
          "SchedulerError");
    harness.Submit(Gang("rival", "", 3));
    journal.AwaitPendingMessage("rival-worker-2", "Insufficient cpu");
  }
  journal.Await(Step::kRunning, "gang", 6);
  CHECK(journal.Count(Step::kBound, "rival") == 0);
  CHECK(Evicted().empty());
}

TEST_CASE_METHOD(Fixture, "a gang refused for a minute gives its resources back, unless it once ran",
                 "[slow]") {
  const BindBan ban(harness, "-5");
  const Job veteran = Gang("veteran", "", 2);
  Run(veteran);
  harness.Annotate("veteran-worker-1", sandbox::kExitCode, "1");
  harness.Annotate("veteran-worker-1", sandbox::kRunFor, "0s");
  journal.Await(Step::kEnded, "veteran");
  harness.Do(CreatePod(veteran.Member({}, 5)));
  journal.AwaitPendingMessage("veteran-worker-5", "this pod is banned");

  harness.Submit(Gang("stuck", "", 6));
  journal.Await(Step::kRunning, "stuck", 5);
  harness.Submit(Gang("next", "", 5));

  journal.Await(Step::kRunning, "next", 5);
  journal.Await(Step::kGone, "stuck", 5);
  AwaitIdle();
  CHECK(journal.Await(Step::kDeleted, "stuck").seen - journal.Await(Step::kCreated, "stuck").seen >=
        absl::Minutes(1));
  CHECK(Evicted() == std::vector<std::string>{"stuck-worker-0", "stuck-worker-1", "stuck-worker-2",
                                              "stuck-worker-3", "stuck-worker-4"});
}

}  // namespace
}  // namespace basalt::harness
