// Two replicas under load, of which the leader goes away.
#include <atomic>
#include <catch2/catch.hpp>
#include <csignal>
#include <future>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "test/daemon/support/fixture.h"

namespace basalt::daemon_test {
namespace {

constexpr char kBindCall[] = "POST /api/v1/namespaces/default/pods/";
constexpr int kGangs = 12;
constexpr int kGangSize = 3;
constexpr size_t kLoadPods = size_t{kGangs} * kGangSize;

Arguments ShortLease() {
  return {"--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=4500ms",
          "--leader-elect-retry-period=1500ms"};
}

struct FailoverFixture : Fixture {
  // Three times as many pods as fit pass through the nodes, so a bind from a stale view would overfill one.
  // The leader gets the signal in the middle of a round of binds.
  void FailOver(int signal, const Arguments& flags) {
    Program& leader = Run(flags);
    leader.AwaitMetric("basalt_leading", 1);
    Program& standby = Run(flags);
    const auto signalled_at = std::make_shared<std::atomic<absl::Time>>(absl::InfinitePast());
    const auto bound_at = std::make_shared<std::atomic<absl::Time>>(absl::InfinitePast());
    leader.proxy().Inject(kBindCall, {}, 13);
    leader.proxy().Inject(kBindCall, {.before = [&leader, signal, signalled_at] {
                            *signalled_at = absl::Now();
                            leader.Signal(signal);
                          }});
    standby.proxy().Inject(kBindCall, {.before = [bound_at] { *bound_at = absl::Now(); }});

    for (int i = 0; i < kGangs; ++i) {
      harness::Job job = harness::Gang(absl::StrCat("load-", i), "", kGangSize);
      job.roles.front().annotations[std::string(sandbox::kRunFor)] = "200ms";
      harness.Submit(job);
    }
    CHECK(standby.proxy().Writes().empty());
    harness.AddNodes(3, 4);
    harness::Await("the standby binds", [&] { return bound_at->load() != absl::InfinitePast(); });

    const std::vector<std::string> last_writes = leader.proxy().Writes();
    if (signal == SIGSTOP) leader.Signal(SIGCONT);
    CHECK(leader.AwaitExit() == (signal == SIGTERM ? 0 : signal == SIGSTOP ? 1 : 128 + SIGKILL));
    journal().Await(Step::kEnded, "load", kLoadPods);

    CHECK(leader.proxy().Writes() == last_writes);
    CHECK(journal().Count(Step::kRunning, "load") == kLoadPods);
    CHECK(harness.sandbox().kubelets().TakeOverfills() == std::vector<std::string>());
    CHECK(standby.Metric(R"(volcano_schedule_attempts_total{result="error"})") == 0);
    // No pod was sent to a node twice.
    CHECK(leader.proxy().Calls(kBindCall).size() + standby.proxy().Calls(kBindCall).size() == kLoadPods);
    CHECK(Read(kube::kLeases, lease).view()["spec"]["leaseTransitions"].Int32() == 1);
    REQUIRE(signalled_at->load() != absl::InfinitePast());
    std::cout << absl::StreamFormat("hand-over: %.2f s from signal %d to the standby's first bind\n",
                                    absl::ToDoubleSeconds(bound_at->load() - signalled_at->load()), signal);
  }

  const kube::ObjectKey lease{"volcano-system", "volcano"};
};

}  // namespace

TEST_CASE_METHOD(FailoverFixture, "the standby takes over from a leader that is killed") {
  FailOver(SIGKILL, ShortLease());
}

TEST_CASE_METHOD(FailoverFixture, "a leader that was frozen past its Lease writes nothing when it thaws") {
  FailOver(SIGSTOP, ShortLease());
}

TEST_CASE_METHOD(FailoverFixture, "a leader that is told to stop hands over without waiting for its Lease") {
  FailOver(SIGTERM, {"--leader-elect-lease-duration=1h"});
}

TEST_CASE_METHOD(FailoverFixture, "each hand-over with the default Lease", "[.failover]") {
  FailOver(GENERATE(SIGKILL, SIGSTOP, SIGTERM), {});
}

TEST_CASE_METHOD(FailoverFixture, "a leader that stops with a bind unanswered keeps its Lease") {
  harness.AddNodes(1, 4);
  Program& leader = Run();
  std::promise<void> release;
  const absl::Cleanup answer = [&release] { release.set_value(); };
  leader.proxy().Inject(kBindCall,
                        {.before = [held = release.get_future().share()] { held.wait(); }, .pass_on = false});
  CreatePod({.name = "solo"});
  harness::Await("the bind is under way", [&] { return !leader.proxy().Calls(kBindCall).empty(); });

  CHECK(leader.Stop() == 0);
  CHECK_FALSE(Read(kube::kLeases, lease).view()["spec"]["holderIdentity"].Text().empty());
}

TEST_CASE_METHOD(FailoverFixture, "a leader hands back its Lease although a write to it lands meanwhile") {
  Program& leader = Run({"--leader-elect-lease-duration=1h", "--leader-elect-renew-deadline=30m",
                         "--leader-elect-retry-period=10m"});
  leader.AwaitMetric("basalt_leading", 1);
  leader.proxy().Inject("PUT /apis/coordination.k8s.io/", {.before = [this] {
                          harness.Do(kube::Patch(kube::kLeases, lease, kube::PatchType::kMerge,
                                                 R"({"metadata": {"labels": {"late": "write"}}})"));
                        }});
  CHECK(leader.Stop() == 0);
  const Json stored = Read(kube::kLeases, lease);
  CHECK(stored.view()["metadata"]["labels"]["late"]);
  CHECK(stored.view()["spec"]["holderIdentity"].Text().empty());
}

}  // namespace basalt::daemon_test
