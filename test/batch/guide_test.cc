// The Job of Volcano's cooldown guide, which Volcano's own webhook refuses for its volumes.
#include <catch2/catch.hpp>

#include "absl/strings/substitute.h"
#include "test/batch_fixture/fixture.h"

namespace basalt::batch {
namespace {

constexpr absl::string_view kMarks = "volcano.sh/preemptable: 'true', volcano.sh/cooldown-time: 600s";

// Of the Job's annotations and the workers'. It fills both nodes.
constexpr absl::string_view kGuideJob = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: test-job, annotations: {$0}}
spec:
  minAvailable: 3
  schedulerName: volcano
  priorityClassName: low
  plugins: {ssh: [], env: [], svc: []}
  maxRetry: 5
  queue: default
  volumes:
    - mountPath: /myinput
    - mountPath: /myoutput
      volumeClaimName: testvolumeclaimname
      volumeClaim: {accessModes: [ReadWriteOnce], storageClassName: my-storage-class, resources: {requests: {storage: 1Gi}}}
  tasks:
    - replicas: 6
      name: worker
      template:
        metadata: {name: worker, annotations: {$1}}
        spec: {restartPolicy: OnFailure, containers: [{name: nginx, image: nginx, resources: {requests: {cpu: '1'}}}]}
    - replicas: 2
      name: ps
      template:
        metadata: {name: ps}
        spec: {restartPolicy: OnFailure, containers: [{name: nginx, image: nginx, resources: {requests: {cpu: '1'}}}]}
)";

// Of a name that is new each time, because one that has been used stays Released.
constexpr absl::string_view kGuideVolume = R"(apiVersion: v1
kind: PersistentVolume
metadata: {name: output-$0}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: my-storage-class, hostPath: {path: /none}}
)";

}  // namespace

TEST_CASE_METHOD(Fixture, "the guide's Job runs with both volumes, and is preempted as its examples say") {
  const int example = GENERATE(1, 2);
  CAPTURE(example);
  AwaitGone(kube::kClaims, "testvolumeclaimname");
  Apply(absl::Substitute(kGuideVolume, example));
  Apply(absl::Substitute(kGuideJob, example == 1 ? kMarks : "", example == 2 ? kMarks : ""));
  AwaitField(kube::kJobs, "test-job", "status.running", "8");
  CHECK(Read(kube::kClaims, "testvolumeclaimname").view()["status"]["phase"].Text() == "Bound");
  CHECK(journal.Pod("test-job-ps-0").view()["spec"]["volumes"].Items().at(0)["emptyDir"]);

  // The first needs all of the Job's resources, and the second those of all its elastic pods.
  const int needed = example == 1 ? 8 : 5;
  harness.Do(harness::CreateJob(harness::Gang("urgent", "high", needed)));
  journal.AwaitPendingMessage("urgent-worker-0", "cooldown");
  CHECK(journal.Count(Step::kDeleted) == 0);

  for (const std::string& pod : Names(kube::kPods, "test-job")) {
    const bool cools =
        static_cast<bool>(journal.Pod(pod).view()["metadata"]["annotations"][harness::kCooldown]);
    CHECK(cools == (example == 1 || pod.starts_with("test-job-worker")));
    if (cools) harness.Annotate(pod, harness::kCooldown, "1ms");
  }
  AwaitPhase("urgent", "Running");
  CHECK(journal.Count(Step::kDeleted, "test-job-worker") == (example == 1 ? 6 : 5));
  CHECK(journal.Count(Step::kDeleted, "test-job-ps") == (example == 1 ? 2 : 0));

  harness.Do(kube::Delete(kube::kJobs, {"default", "urgent"}));
  CHECK_FALSE(AwaitField(kube::kJobs, "test-job", "status.running", "8").view()["status"]["retryCount"]);
}

}  // namespace basalt::batch
