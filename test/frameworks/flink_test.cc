#include <catch2/catch.hpp>
#include <iostream>

#include "absl/strings/substitute.h"
#include "scheduler/base/file.h"
#include "test/frameworks/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::batch {
namespace {

using Catch::Contains;

class Flink : public ProcessFixture {
 protected:
  Flink() {
    Must(control_plane().workspace().Run({"javac", "-proc:none", "-classpath", libraries_, "-d", folder,
                                          sandbox::SourcePath("test/frameworks/Count.java")},
                                         absl::Minutes(5)));
  }

  ~Flink() {
    if (std::uncaught_exceptions() == 0) return;
    std::cout << Read(kube::kJobs, "count").view()["status"]["redeploy"]["message"].Text() << "\n"
              << Output("count-jobmanager-0") << Output("count-taskmanager-0");
  }

  void Deploy(const std::string& version, const std::string& options = "",
              const std::string& main_class = "Count") {
    const auto task = [&](const char* name, const std::string& arguments) {
      return absl::Substitute(
          R"({name: $0, replicas: 1, template: {metadata: {annotations: {basalt.sh/checkpoint-grace: 10m}},
        spec: {restartPolicy: Never, containers: [{
          name: flink, image: none, command: ['$1'], args: [$2], resources: {requests: {cpu: 1}}, env: [
            {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}},
            {name: HA, value: zookeeper},
            {name: FLINK_CLASSPATH, value: '$3:$4'},
            {name: FLINK_PROPERTIES, value: "jobmanager.rpc.address: count-jobmanager-0.count\njobmanager.bind-host: $$(IP)\n\
              rest.bind-address: $$(IP)\ntaskmanager.host: $$(IP)\ntaskmanager.bind-host: $$(IP)\n$5"}]}]}}},)",
          name, sandbox::SourcePath("test/frameworks/flink-entrypoint.sh").string(), arguments, libraries_,
          folder, properties);
    };
    Apply(Job("count",
              absl::Substitute(R"(redeploy: {driver: flink, $0}, plugins: {svc: []}, priorityClassName: low,
        policies: [{event: TaskCompleted, action: CompleteJob}, {event: PodFailed, action: TerminateJob}], tasks: [$1$2])",
                               options,
                               task("jobmanager", absl::Substitute("standalone-job, --job-classname, $0, $1",
                                                                   main_class, version)),
                               task("taskmanager", "taskmanager"))));
  }

  // The number after the last such words in the TaskManager's output, or -1.
  int Last(const std::string& words) {
    const std::string output = Output("count-taskmanager-0");
    const size_t at = output.rfind(words);
    return at == std::string::npos
               ? -1
               : static_cast<int>(std::strtol(output.c_str() + at + words.size(), nullptr, 10));
  }

  // Waits until the version has counted on for a while, and gives the count at which it began.
  int AwaitCounting(const std::string& version) {
    const std::string began = version + " began at ";
    Await(version + " counts",
          [&] { return Last(began) >= 0 && Last(version + " counted ") >= Last(began) + 20; });
    std::cout << "  " << began << Last(began) << "\n";
    return Last(began);
  }

  // Waits until the version's pod is gone, and gives its last count. The next takes seconds to say anything.
  int AwaitEnd(const std::string& version) {
    int last = -1;
    Await(version + " has ended", [&] {
      const int seen = Last(version + " counted ");
      last = std::max(last, seen);
      return seen < 0;
    });
    if (last >= 0) std::cout << "  " << version << " ended at " << last << "\n";
    return last;
  }

  std::string AwaitEvent(const std::string& words) {
    const std::string message = harness.AwaitEvent({"default", "count"}, words).view()["message"].Text();
    std::cout << "  event: " << message << "\n";
    return message;
  }

  void AwaitDeployPhase(const std::string& phase) {
    AwaitField(kube::kJobs, "count", "status.redeploy.phase", phase);
  }

  // Flink's own copy of it, on loopback.
  std::unique_ptr<sandbox::Process> StartZooKeeper() {
    sandbox::Workspace& workspace = control_plane().workspace();
    const std::string conf = Must(workspace.Write(
        "zoo.cfg", "clientPort=2181\nclientPortAddress=127.0.0.1\ndataDir=" + folder + "/zookeeper\n"));
    return Must(workspace.Start({"java", "-Xmx128m", "-classpath", libraries_,
                                 "org.apache.flink.runtime.zookeeper.FlinkZooKeeperQuorumPeer",
                                 "--zkConfigFile", conf, "--peerId", "1"}));
  }

  const std::string folder = control_plane().workspace().folder();
  const std::string savepoints = "execution.checkpointing.savepoint-dir: file://" + folder + "/savepoints\\n";
  const std::string unwritable_savepoints =
      "execution.checkpointing.savepoint-dir: file:///proc/savepoints\\n";
  const std::string checkpoints =
      "execution.checkpointing.interval: 2s\\nexecution.checkpointing.num-retained: 10\\n"
      "execution.checkpointing.dir: file://" +
      folder + "/checkpoints\\n";
  std::string properties;  // Lines of Flink's configuration, escaped for YAML.

 private:
  const std::string libraries_ = FrameworkSetting("FLINK_LIB") + "/*";
};

}  // namespace

TEST_CASE_METHOD(Flink, "Flink counts on from its savepoint, also after a rollback and a preemption") {
  std::cout << "Flink, with savepoints:\n";
  properties = savepoints;
  Deploy("v1");
  CHECK(AwaitCounting("v1") == 0);
  Deploy("v2", "allowNonRestoredState: true");
  const int first = AwaitEnd("v1");
  KillBasalt();
  StartBasalt();
  AwaitEvent("the new version runs");
  CHECK(AwaitCounting("v2") == first);

  Deploy("v3", "", "NoSuchClass");
  const int second = AwaitEnd("v2");
  AwaitEvent("the new version failed");
  AwaitDeployPhase("DeployFailed");
  CHECK(AwaitCounting("v2") == second);

  harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/checkpoint.conf"))));
  const int asked_at = Last("v2 counted ");
  harness.Submit(harness::Gang("urgent", "high", 8));
  journal.Await(Step::kRunning, "urgent", 8);
  std::cout << "  v2 was preempted after " << asked_at << "\n";
  for (const std::string& pod : Names(kube::kPods, "urgent")) Exit(pod, 0);
  AwaitEnd("v2");
  CHECK(AwaitCounting("v2") >= asked_at);
}

TEST_CASE_METHOD(Flink, "Flink counts on from a retained checkpoint when its savepoint fails") {
  std::cout << "Flink, with an unwritable savepoint directory and retained checkpoints:\n";
  properties = unwritable_savepoints + checkpoints +
               "execution.checkpointing.externalized-checkpoint-retention: RETAIN_ON_CANCELLATION";
  Deploy("v1");
  AwaitCounting("v1");
  const int counted = Last("v1 counted ");
  const auto saved = [&] { return Read(kube::kJobs, "count").view()["status"]["checkpoint"]["path"].Text(); };
  for (int more = 0; more < 2; ++more)
    Await("there is a newer checkpoint", [&, known = saved()] { return saved() != known; });
  Deploy("v2");
  const int last = AwaitEnd("v1");
  AwaitEvent("the savepoint failed");
  CHECK_THAT(AwaitEvent("the new version starts from"), Contains("/chk-"));
  const int began = AwaitCounting("v2");
  CHECK(began >= counted);
  CHECK(began <= last);
}

TEST_CASE_METHOD(Flink, "with neither, Flink starts from zero only under fallbackWithoutState") {
  std::cout << "Flink, with an unwritable savepoint directory and checkpoints that are not retained:\n";
  properties = unwritable_savepoints + checkpoints;
  Deploy("v1");
  AwaitCounting("v1");
  const std::string old_pod = Uid(kube::kPods, "count-taskmanager-0");
  Deploy("v2");
  AwaitEvent("there is no checkpoint; the last good version stays");
  Await("v1 counts on", [&, counted = Last("v1 counted ")] { return Last("v1 counted ") > counted + 20; });
  CHECK(Uid(kube::kPods, "count-taskmanager-0") == old_pod);

  Deploy("v2", "fallbackWithoutState: true, restartNonce: again");
  AwaitEnd("v1");
  AwaitEvent("the new version starts with no state");
  CHECK(AwaitCounting("v2") == 0);
  AwaitDeployPhase("Running");
}

TEST_CASE_METHOD(Flink, "Flink is not redeployed if its JobManager shows high availability") {
  std::cout << "Flink, with high availability:\n";
  const auto zookeeper = StartZooKeeper();
  // By way of a variable, so that the template does not show it.
  properties = savepoints +
               "high-availability.type: $(HA)\\nhigh-availability.zookeeper.quorum: 127.0.0.1:2181\\n" +
               "high-availability.storageDir: file://" + folder + "/ha";
  Deploy("v1");
  AwaitCounting("v1");
  Await("Basalt has seen the job", [&] {
    return static_cast<bool>(Read(kube::kJobs, "count").view()["status"]["redeploy"]["flinkJob"]);
  });
  Deploy("v2");
  AwaitEvent("high availability is on");
  AwaitDeployPhase("DeployFailed");
  Await("v1 counts on", [&, counted = Last("v1 counted ")] { return Last("v1 counted ") > counted + 20; });
  CHECK(journal.Count(Step::kDeleted, "count") == 0);
}

}  // namespace basalt::batch
