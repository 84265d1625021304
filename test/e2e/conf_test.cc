#include <algorithm>
#include <catch2/catch.hpp>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "test/e2e/fixture.h"

namespace basalt::harness {
namespace {

using Catch::Matchers::Contains;

std::string Edited(const std::string& conf, absl::string_view from, absl::string_view to) {
  std::string edited = absl::StrReplaceAll(conf, {{from, to}});
  REQUIRE(edited != conf);
  return edited;
}

std::string LineOf(const std::string& conf, const std::string& text) {
  return absl::StrCat("line ", 1 + std::ranges::count(conf.substr(0, conf.find(text)), '\n'));
}

TEST_CASE_METHOD(Fixture, "an edit of the ConfigMap that turns on preempt acts at once") {
  REQUIRE(harness.StopBasalt(SIGTERM) == 0);
  harness.SetConf(Edited(harness.cooldown_conf(), "preempt, ", ""));
  harness.StartBasalt();
  Run({.name = "train", .priority = "low", .roles = {{.replicas = 8}}});
  harness.Submit(Gang("urgent", "high", 1));
  journal.AwaitPendingMessage("urgent-worker-0", "Insufficient cpu");
  AwaitIdle();
  CHECK(Evicted().empty());

  const absl::Time edited = absl::Now();
  harness.SetConf(harness.cooldown_conf());
  ReportLatency("from a conf edit to the eviction", journal.Await(Step::kDeleted, "train").seen - edited);
  journal.Await(Step::kRunning, "urgent");
  CHECK(Evicted().size() == 1);
}

TEST_CASE_METHOD(Fixture, "a bad conf is refused with an event, and the last good one keeps working") {
  Run({.name = "train", .priority = "low", .roles = {{"cold", 1}, {"cooling", 7, {{kCooldown, "1h"}}}}});

  const kube::ObjectKey config_map = {"volcano-system", "volcano-scheduler-configmap"};
  Json event;
  SECTION("broken YAML") {
    harness.SetConf(Edited(harness.cooldown_conf(), "name: gang", "name: gang: oops"));
    event = harness.AwaitEvent(config_map, LineOf(harness.cooldown_conf(), "name: gang"));
  }
  SECTION("a misspelt plugin") {
    harness.SetConf(Edited(harness.cooldown_conf(), "name: cdp", "name: cpd"));
    event = harness.AwaitEvent(config_map, "cpd");
    CHECK_THAT(event.view()["message"].Text(),
               Contains(LineOf(harness.cooldown_conf(), "name: cdp")) && Contains("cdp"));

    SECTION("in the same process") {}
    SECTION("after a restart") {
      REQUIRE(harness.StopBasalt(SIGTERM) == 0);
      harness.StartBasalt();
    }
  }
  CHECK(event.view()["type"].Text() == "Warning");

  // The built-in conf would not evict for the first, and one without cdp would for the second.
  Run(Gang("first", "high", 1));
  harness.Submit(Gang("second", "high", 1));
  journal.AwaitPendingMessage("second-worker-0", "cooldown");
  AwaitIdle();
  CHECK(Evicted() == std::vector<std::string>{"train-cold-0"});
}

}  // namespace
}  // namespace basalt::harness
