// Where the conf comes from, and what runs when it is bad or absent.
#include <catch2/catch.hpp>
#include <filesystem>

#include "test/daemon/support/fixture.h"

namespace basalt::daemon_test {
namespace {

// It places no pod that has requests, so a pod shows whether it is in effect.
constexpr char kIdleConf[] = "actions: enqueue, backfill\n";
constexpr char kNoActionMessage[] = "has no action that places such pods";
constexpr char kMisspeltConf[] = "actions: allocate\ntiers:\n- plugins:\n  - name: cpd\n";

struct ConfFixture : Fixture {
  ConfFixture() { harness.AddNodes(1, 4); }

  void AwaitStored(absl::string_view conf) {
    harness::Await("the conf is stored", [&] {
      return Read(kube::kConfigMaps, last_good).view()["data"]["volcano-scheduler.conf"].Text() == conf;
    });
  }

  const kube::ObjectKey config_map{"volcano-system", "volcano-scheduler-configmap"};
  const kube::ObjectKey last_good{"volcano-system", "volcano-scheduler-configmap-last-good"};
};

}  // namespace

TEST_CASE_METHOD(ConfFixture, "the last good conf outlives a restart") {
  harness.SetConf(kIdleConf);
  Program& first = Run();
  AwaitStored(kIdleConf);
  CHECK(first.Stop() == 0);

  SECTION("with a bad conf") { harness.SetConf(kMisspeltConf); }
  SECTION("with no ConfigMap") { harness.Do(kube::Delete(kube::kConfigMaps, config_map)); }
  Run().AwaitLog("using ConfigMap " + last_good.ToString());
  CreatePod({.name = "solo"});
  journal().AwaitPendingMessage("solo", kNoActionMessage);
}

TEST_CASE_METHOD(ConfFixture, "with a bad conf and none stored, Basalt is unready and binds nothing") {
  harness.SetConf(kMisspeltConf);
  CreatePod({.name = "solo"});
  Program& basalt = Launch({"run"});
  basalt.AwaitUnready(R"(line 4: unknown plugin "cpd")");
  const Json event = harness.AwaitEvent(config_map, R"("cdp")");
  CHECK(event.view()["type"].Text() == "Warning");
  CHECK(event.view()["reason"].Text() == "ConfRefused");
  CHECK(event.view()["involvedObject"]["uid"].Text() ==
        Read(kube::kConfigMaps, config_map).view()["metadata"]["uid"].Text());
  basalt.AwaitQuiet();
  CHECK(basalt.Get("/healthz").ok());
  CHECK(journal().Count(Step::kBound) == 0);
  CHECK_FALSE(Read(kube::kConfigMaps, last_good).view());

  harness.SetConf(harness.cooldown_conf());
  basalt.AwaitReady();
  journal().Await(Step::kBound, "solo");
}

TEST_CASE_METHOD(ConfFixture, "a ConfigMap that may not be read is not taken for an absent one") {
  CreatePod({.name = "solo"});
  Program& basalt = Launch({"run", "--scheduler-configmap=default/conf"});
  basalt.AwaitUnready(R"(cannot watch the scheduler's ConfigMap: configmaps "conf" is forbidden)");
  CHECK(basalt.Stop() == 0);
  CHECK(basalt.proxy().Calls("POST /api/v1/namespaces/default/pods").empty());
}

TEST_CASE_METHOD(ConfFixture, "the built-in conf runs until the ConfigMap appears") {
  const kube::ObjectKey later{"volcano-system", "volcano-scheduler-configmap"};
  harness.Do(kube::Delete(kube::kConfigMaps, later, "{}"));
  Program& basalt = Run({"--scheduler-configmap=" + later.ToString() + ":my.conf"});
  basalt.AwaitLog("using the built-in conf");
  CreatePod({.name = "first"});
  journal().Await(Step::kBound, "first");

  Create(kube::kConfigMaps, later.ns,
         R"({"metadata": {"name": "volcano-scheduler-configmap"}, "data": {"other": ""}})");
  harness.AwaitEvent(later, R"(has no key "my.conf")");
  Patch(kube::kConfigMaps, later, R"({"data": {"my.conf": "actions: enqueue, shuffle"}})");
  CHECK(harness.AwaitEvent(later, R"(lacks Volcano's action "shuffle")").view()["reason"].Text() ==
        "ConfWarning");
  CreatePod({.name = "second"});
  journal().AwaitPendingMessage("second", kNoActionMessage);
}

TEST_CASE_METHOD(ConfFixture, "a conf file is read again when it changes") {
  namespace fs = std::filesystem;
  sandbox::Workspace& workspace = control_plane().workspace();
  const fs::path mount = workspace.folder() / "mount";
  // As the kubelet lays out a ConfigMap, and updates it.
  const auto publish = [&](const std::string& version, absl::string_view conf) {
    fs::create_directories(mount / version);
    Must(workspace.Write("mount/" + version + "/conf", conf));
    fs::create_directory_symlink(version, mount / "..data_tmp");
    fs::rename(mount / "..data_tmp", mount / "..data");
  };
  publish("..1", kIdleConf);
  fs::create_symlink("..data/conf", mount / "conf");
  Program& basalt = Run({"--scheduler-conf", mount / "conf"});
  CreatePod({.name = "first"});
  journal().AwaitPendingMessage("first", kNoActionMessage);

  publish("..2", harness.cooldown_conf());
  journal().Await(Step::kBound, "first");

  Must(workspace.Write("mount/conf", kMisspeltConf));  // In place, through the link.
  harness.AwaitEvent(config_map, R"(mount/conf is refused: line 4: unknown plugin "cpd")");
  fs::remove(mount / "conf");
  harness.AwaitEvent(config_map, "No such file");
  CreatePod({.name = "second"});
  journal().Await(Step::kBound, "second");
  AwaitStored(harness.cooldown_conf());
  CHECK(basalt.Metric(R"(basalt_confs_total{result="accepted"})") == 2);
}

}  // namespace basalt::daemon_test
