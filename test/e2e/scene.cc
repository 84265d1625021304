#define CATCH_CONFIG_EXTERNAL_INTERFACES
#include "test/e2e/scene.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <csignal>
#include <iostream>

#include "absl/strings/str_format.h"

namespace basalt::stage {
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

Stage& ClearedStage() {
  static Stage stage;
  static const std::filesystem::path kAccount = stage.InstallChart();
  stage.Clear();
  return stage;
}

}  // namespace

Scene::Scene() : stage(ClearedStage()), journal(stage.journal()), failures_before_(failures) {
  stage.AddNodes(2, 4);
  stage.StartBasalt();
}

Scene::Scene(const std::string& conf)
    : stage(ClearedStage()), journal(stage.journal()), failures_before_(failures) {
  stage.SetConf(conf);
  stage.StartBasalt();
}

Scene::~Scene() {
  CHECK(stage.sandbox().kubelets().TakeOverfills() == std::vector<std::string>());
  CHECK(stage.StopBasalt(SIGTERM) == 0);
  if (failures > failures_before_ || std::uncaught_exceptions() > 0) {
    std::cout << "What happened to the pods:\n"
              << journal.ToString() << "Basalt's log:\n"
              << stage.BasaltLog();
  }
}

void Scene::Run(const Job& job) {
  stage.Submit(job);
  for (const Role& role : job.roles) journal.Await(Step::kRunning, job.name + "-" + role.name, role.replicas);
}

std::vector<std::string> Scene::Evicted() const {
  std::vector<std::string> names;
  for (const Journal::Entry& entry : journal.Entries(Step::kDeleted)) names.push_back(entry.pod);
  std::ranges::sort(names);
  return names;
}

void Scene::ReportLatency(const std::string& what, absl::Duration latency) {
  std::cout << absl::StreamFormat("latency: %.0f ms %s\n", absl::ToDoubleMilliseconds(latency), what);
}

}  // namespace basalt::stage
