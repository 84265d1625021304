#define CATCH_CONFIG_EXTERNAL_INTERFACES
#include "test/e2e/fixture.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <csignal>
#include <iostream>

#include "absl/strings/str_format.h"

namespace basalt::harness {
namespace {

size_t failures = 0;

class FailureCounter final : public Catch::TestEventListenerBase {
 public:
  using TestEventListenerBase::TestEventListenerBase;

  bool assertionEnded(const Catch::AssertionStats& stats) override {
    if (!stats.assertionResult.isOk()) ++failures;
    return true;
  }
};
CATCH_REGISTER_LISTENER(FailureCounter)

Harness& ClearedHarness() {
  static Harness harness;
  static const std::filesystem::path kAccount = harness.InstallChart();
  harness.Clear();
  return harness;
}

}  // namespace

Fixture::Fixture() : harness(ClearedHarness()), journal(harness.journal()), failures_before_(failures) {
  harness.AddNodes(2, 4);
  harness.StartBasalt();
}

Fixture::Fixture(const std::string& conf)
    : harness(ClearedHarness()), journal(harness.journal()), failures_before_(failures) {
  harness.SetConf(conf);
  harness.StartBasalt();
}

Fixture::~Fixture() {
  CHECK(harness.sandbox().kubelets().TakeOverfills() == std::vector<std::string>());
  CHECK(harness.StopBasalt(SIGTERM) == 0);
  if (failures > failures_before_ || std::uncaught_exceptions() > 0) {
    std::cout << "What happened to the pods:\n"
              << journal.ToString() << "Basalt's log:\n"
              << harness.BasaltLog();
  }
}

void Fixture::Run(const Job& job) {
  harness.Submit(job);
  for (const Role& role : job.roles) journal.Await(Step::kRunning, job.name + "-" + role.name, role.replicas);
}

std::vector<std::string> Fixture::Evicted() const {
  std::vector<std::string> names;
  for (const Journal::Entry& entry : journal.Entries(Step::kDeleted)) names.push_back(entry.pod);
  std::ranges::sort(names);
  return names;
}

void Fixture::ReportLatency(const std::string& what, absl::Duration latency) {
  std::cout << absl::StreamFormat("latency: %.0f ms %s\n", absl::ToDoubleMilliseconds(latency), what);
}

}  // namespace basalt::harness
