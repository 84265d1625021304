// A Job's PodGroup follows the Job.
#include <catch2/catch.hpp>

#include "scheduler/controllers/job/decide/decide.h"
#include "test/jobs/test_job.h"

namespace basalt::jobs::test {
namespace {

void StoreSpec(TestJob& job, const std::string& spec) {
  job.StoreGroup(Json(job.stored_group()).Set("spec", Yaml(spec)));
}

bool WritesGroup(const TestJob& job) { return Decide(job.observed, job.now).group.has_value(); }

StringMap GroupAnnotations(const TestJob& job) {
  StringMap annotations = DecodeStrings(job.stored_group()["metadata"]["annotations"]);
  annotations.erase("basalt.sh/inherited");
  return annotations;
}

}  // namespace

TEST_CASE("edits of topology, partitions and limits reach the PodGroup") {
  TestJob job("networkTopology: {highestTierAllowed: 1}, tasks: [{name: w, replicas: 2}]");
  job.Run();
  const auto after = [&](const std::string& spec) {
    job.Edit(spec);
    job.Run();
    return job.stored_group()["spec"];
  };
  CHECK(after("networkTopology: {highestTierAllowed: 2}, tasks: [{name: w, replicas: 2}]")["networkTopology"]
            .Dump() == R"({"highestTierAllowed":2})");
  CHECK_FALSE(after("tasks: [{name: w, replicas: 2}]")["networkTopology"]);
  CHECK(after("tasks: [{name: w, replicas: 2, partitionPolicy: {totalPartitions: 1, partitionSize: 2}}]")
            ["subGroupPolicy"]
                .Items()
                .at(0)["subGroupSize"]
                .Int32() == 2);
  CHECK_FALSE(after("tasks: [{name: w, replicas: 2}]")["subGroupPolicy"]);
  CHECK(after("tasks: [{name: w, replicas: 2, template: {spec: {containers: [{name: w, image: i, "
              "resources: {requests: {cpu: 1}, limits: {cpu: 3}}}]}}}]")["minResources"]["limits.cpu"]
            .Text() == "6");
}

TEST_CASE("a PodGroup that only spells its spec differently is not written") {
  TestJob job(R"(networkTopology: {highestTierAllowed: 1}, tasks: [{name: w, replicas: 2,
      partitionPolicy: {totalPartitions: 2, partitionSize: 1}, template: {spec: {containers: [{name: w, image: i,
      resources: {limits: {memory: 1Gi, nvidia.com/gpu: 1}}}]}}}])");
  job.Run();
  StoreSpec(job,
            R"({minMember: 2, minTaskMember: {w: 2}, networkTopology: {mode: hard, highestTierAllowed: 1},
      minResources: {memory: 2048Mi, limits.memory: 2048Mi, nvidia.com/gpu: 2, pods: 2, count/pods: 2},
      subGroupPolicy: [{name: w, labelSelector: {matchLabels: {volcano.sh/task-spec: w}},
                        matchLabelKeys: [volcano.sh/partition-id]}]})");
  CHECK_FALSE(WritesGroup(job));
}

TEST_CASE("a field that the API server drops is sent once, until it is edited") {
  TestJob job("networkTopology: {mode: soft}, tasks: [{name: w, replicas: 1}]");
  job.Run();
  const std::string sent = job.observed.group_body;
  StoreSpec(job, "{minMember: 1, minTaskMember: {w: 1}, minResources: {cpu: 1, pods: 1}}");
  CHECK(WritesGroup(job));
  job.observed.group_write = SpecWrite::Of(sent, job.observed.group_body);
  CHECK_FALSE(WritesGroup(job));
  job.Edit("networkTopology: {mode: hard}, tasks: [{name: w, replicas: 1}]");
  CHECK(WritesGroup(job));
}

TEST_CASE("labels and annotations follow the Job, and what others set on the PodGroup stays") {
  TestJob job(kPair,
              "labels: {team: a}, annotations: {edited: a, removed: a, overridden: a, basalt.sh/hold: a}");
  job.Run();
  for (const char* key : {"overridden", "foreign", "basalt.sh/hold"}) job.AnnotateGroup(key, "x");
  CHECK_FALSE(WritesGroup(job));
  job.Edit(kPair, "labels: {tier: b}, annotations: {edited: b, added: b, overridden: a}");
  job.Run();
  CHECK(job.stored_group()["metadata"]["labels"].Dump() == R"({"tier":"b"})");
  CHECK(GroupAnnotations(job) ==
        StringMap{
            {"added", "b"}, {"basalt.sh/hold", "x"}, {"edited", "b"}, {"foreign", "x"}, {"overridden", "x"}});
  job.Edit(kPair);
  job.Run();
  CHECK(DecodeStrings(job.stored_group()["metadata"]["annotations"]) ==
        StringMap{{"basalt.sh/hold", "x"}, {"foreign", "x"}, {"overridden", "x"}});
}

TEST_CASE("a grace that an older Basalt copied is told from one that was set on the PodGroup") {
  const std::string on_group = GENERATE("2m", "5m");
  TestJob job(kPair);
  job.Run();
  job.AnnotateGroup("basalt.sh/inherited-checkpoint-grace", "2m");
  job.AnnotateGroup("basalt.sh/checkpoint-grace", on_group);
  job.Edit(kPair, "annotations: {basalt.sh/checkpoint-grace: 2m}");
  job.Run();
  CHECK(GroupAnnotations(job) == StringMap{{"basalt.sh/checkpoint-grace", on_group}});
  job.Edit(kPair);
  job.Run();
  CHECK(GroupAnnotations(job).size() == (on_group == "5m" ? 1 : 0));
}

}  // namespace basalt::jobs::test
