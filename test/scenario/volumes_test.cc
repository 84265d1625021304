#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

constexpr const char* kZone = "topology.kubernetes.io/zone";

Selector InZone(const char* zone) { return {{{.key = Symbol(kZone), .values = {Symbol(zone)}}}}; }

ClaimInfo MakeClaim(const char* name, const char* storage_class, Amount bytes = 1) {
  return {.key = {Symbol("default"), Symbol(name)},
          .uid = name,
          .traits = {
              .storage_class = Symbol(storage_class), .bytes = bytes, .access_modes = VolumeTraits::kOnce}};
}

VolumeInfo MakeVolume(const char* name, const char* zone, Amount bytes = 1) {
  return {.name = Symbol(name),
          .traits = MakeClaim("", "local", bytes).traits,
          .required_nodes = std::vector<NodeTerm>{{.labels = InZone(zone)}},
          .driver = Symbol("csi"),
          .available = true};
}

MakeJob Mounting(MakeJob job, const char* claim) {
  return job.EditPod([claim](PodInfo& pod) { pod.claims.push_back({Symbol(claim)}); });
}

// a1 and a2 are in zone a, and b1 in zone b. Both classes wait for a consumer, and only `cloud` provisions.
struct Zones {
  Zones() {
    cluster.Add(MakeNode("a1", "2").Label(kZone, "a"));
    cluster.Add(MakeNode("a2", "1").Label(kZone, "a"));
    cluster.Add(MakeNode("b1", "1").Label(kZone, "b"));
    cluster.Store(StorageClassInfo{.name = Symbol("local"), .waits_for_consumer = true});
    cluster.Store(cloud);
  }

  void Bind(ClaimInfo claim, VolumeInfo volume) {
    volume.claim = claim.key;
    volume.available = false;
    claim.volume = volume.name;
    cluster.Store(volume);
    cluster.Store(claim);
    claim.bound = true;
    cluster.Store(claim);
  }

  StorageClassInfo cloud{.name = Symbol("cloud"), .provisioner = Symbol("csi"), .waits_for_consumer = true};
  TestCluster cluster;
};

}  // namespace

TEST_CASE_METHOD(Zones, "a pod waits for its claim, says why, and evicts nobody meanwhile") {
  cluster.Add(MakeJob("low").On("b1"));
  cluster.Add(Mounting(MakeJob("job"), "data").Priority(9));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("job"),
             Contains("Pod job-0 cannot start: persistentvolumeclaim \"data\" not found."));

  cluster.Store(MakeClaim("data", "fast"));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("job"), Contains("its storage class \"fast\" does not exist"));

  cluster.Store(StorageClassInfo{.name = Symbol("fast")});
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("job"), Contains("\"data\" is not bound yet"));

  Bind(MakeClaim("data", "fast"), MakeVolume("pv", "b"));
  CHECK(cluster.Run() == Lines{"evict low-0", "hold job-0 b1"});
}

TEST_CASE_METHOD(Zones, "a bound volume's zone labels count like its node affinity") {
  VolumeInfo volume = MakeVolume("pv", "a");
  volume.required_nodes.reset();
  const std::string key = GENERATE(as<std::string>(), kZone, "failure-domain.beta.kubernetes.io/zone");
  CAPTURE(key);
  volume.labels.Set(Symbol(key), Symbol("c__b"));
  Bind(MakeClaim("data", ""), volume);
  cluster.Add(Mounting(MakeJob("job"), "data"));
  CHECK(cluster.Run() == Lines{"bind job-0 b1"});
}

TEST_CASE_METHOD(Zones, "late claims take the smallest free volumes, and no member is bound before all are") {
  for (const VolumeInfo& volume :
       {MakeVolume("tiny", "b", 1), MakeVolume("fits", "b", 2), MakeVolume("huge", "b", 9)}) {
    cluster.Store(volume);
  }
  cluster.Add(MakeNode("b1", "3").Label(kZone, "b"));
  cluster.RemoveNode("a1");
  cluster.RemoveNode("a2");
  cluster.Store(MakeClaim("x", "local", 2));
  cluster.Store(MakeClaim("y", "local", 2));
  cluster.Add(MakeJob("job", 3));
  cluster.EditPod("job-0", [](PodInfo& pod) { pod.claims = {{Symbol("x")}}; });
  cluster.EditPod("job-1", [](PodInfo& pod) { pod.claims = {{Symbol("y")}}; });
  CHECK(cluster.Run() ==
        Lines{"hold job-0 b1", "hold job-1 b1", "hold job-2 b1", "match x fits", "match y huge"});
  CHECK_THAT(cluster.WhyPending("job"), Contains("while its volumes are bound"));

  Bind(MakeClaim("x", "local", 2), MakeVolume("fits", "b", 2));
  cluster.Add(MakeJob("other"));
  CHECK(cluster.Run().empty());
  CHECK(cluster.RunFor(absl::Seconds(5)) == Lines{"match y huge"});

  cluster.Restart();
  Bind(MakeClaim("y", "local", 2), MakeVolume("huge", "b", 9));
  CHECK(cluster.Run() == Lines{"bind job-0 b1", "bind job-1 b1", "bind job-2 b1"});
}

TEST_CASE_METHOD(Zones, "no volume is taken for a gang that cannot have all of its own") {
  cluster.Store(MakeVolume("pv", "a"));
  cluster.Store(MakeClaim("x", "local"));
  cluster.Store(MakeClaim("y", "local"));
  cluster.Add(Mounting(MakeJob("job", 2), "x"));
  cluster.EditPod("job-1", [](PodInfo& pod) { pod.claims = {{Symbol("y")}}; });
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("job"), Contains("didn't find available persistent volumes to bind"));
}

TEST_CASE_METHOD(Zones, "a gang that shares a new volume is seated anew if the volume does not reach all") {
  ClaimInfo claim = MakeClaim("data", "cloud");
  cluster.Store(claim);
  cluster.Add(MakeJob("busy").On("a2"));
  cluster.Add(Mounting(MakeJob("job", 3), "data"));
  CHECK(Only(cluster.Run(), "provision") == Lines{"provision data a1"});
  claim.selected_node = Symbol("a1");
  cluster.Store(claim);
  CHECK(cluster.RunFor(absl::Minutes(5)).empty());

  Bind(claim, MakeVolume("pv", "a"));
  CHECK(cluster.Run().empty());
  cluster.RemoveJob("busy");
  const Lines lines = cluster.Run();
  CHECK(Count(lines, "bind job") == 3);
}

TEST_CASE_METHOD(Zones,
                 "a class's topology limits where a volume is made, and a node that failed is avoided") {
  cloud.topologies = {InZone("a")};
  cluster.Store(cloud);
  ClaimInfo claim = MakeClaim("data", "cloud");
  cluster.Store(claim);
  cluster.Add(Mounting(MakeJob("job"), "data"));
  for (const std::string node : {"a2", "a1", "a2"}) {
    CHECK(Only(cluster.RunFor(absl::Seconds(4)), "provision") == Lines{"provision data " + node});
    claim.selected_node = Symbol(node);
    cluster.Store(claim);
    cluster.RunFor(absl::Seconds(10));
    cluster.Store(MakeClaim("data", "cloud"));
  }
}

TEST_CASE_METHOD(Zones, "with the filters off, a pod with a refused and a missing claim is still scored") {
  cluster.SetConf(ShippedConf("cooldown", "name: predicates", "{name: predicates, enablePredicate: false}"));
  ClaimInfo claim = MakeClaim("data", "cloud");
  claim.selected_node = Symbol("a2");
  cluster.Store(claim);
  cluster.Store(MakeClaim("data", "cloud"));
  cluster.Add(Mounting(Mounting(MakeJob("job"), "data"), "missing"));
  CHECK(cluster.Run() == Lines{"bind job-0 b1"});
}

TEST_CASE_METHOD(Zones, "room is not held for ever for a volume that never comes") {
  ClaimInfo claim = MakeClaim("data", "cloud");
  claim.selected_node = Symbol("a1");
  cluster.Store(claim);
  cluster.Add(Mounting(MakeJob("job"), "data").Cpu("2"));
  cluster.Add(MakeJob("other").Cpu("2"));
  CHECK(cluster.RunFor(absl::Seconds(599)) == Lines{"hold job-0 a1"});
  CHECK(cluster.RunFor(absl::Seconds(1)) == Lines{"bind other-0 a1"});
  CHECK_THAT(cluster.WhyPending("job"), Contains("volumes were not bound in time"));
}

TEST_CASE_METHOD(Zones, "a node attaches no more volumes than its driver can, and a shared one counts once") {
  cluster.Add(MakeNode("b1", "8").Label(kZone, "b"));
  cluster.Store(AttachLimits{Symbol("b1"), {{Symbol("csi"), 1}}});
  Bind(MakeClaim("x", ""), MakeVolume("pv-x", "b"));
  Bind(MakeClaim("y", ""), MakeVolume("pv-y", "b"));
  cluster.Add(Mounting(MakeJob("first", 2), "x"));
  cluster.Add(Mounting(MakeJob("second"), "y"));
  CHECK(cluster.Run() == Lines{"bind first-0 b1", "bind first-1 b1"});
  CHECK_THAT(cluster.WhyPending("second"), Contains("1 node(s) exceed max volume count"));
}

TEST_CASE_METHOD(Zones, "a ReadWriteOncePod claim serves one pod at a time") {
  ClaimInfo claim = MakeClaim("data", "");
  claim.traits.access_modes = VolumeTraits::kOncePod;
  Bind(claim, MakeVolume("pv", "a"));
  cluster.Add(Mounting(MakeJob("first"), "data").On("a1"));
  cluster.Add(Mounting(MakeJob("second"), "data"));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("second"), Contains("ReadWriteOncePod"));

  cluster.Add(Mounting(MakeJob("urgent"), "data").Priority(9));
  CHECK(cluster.Run() == Lines{"evict first-0", "hold urgent-0 a1"});
  cluster.FinishAndRecreate();
  CHECK(cluster.Run() == Lines{"bind urgent-0 a1"});
}

TEST_CASE_METHOD(Zones, "an ephemeral volume's claim must be the pod's own") {
  cluster.Add(MakeJob("job").EditPod([](PodInfo& pod) { pod.claims = {{Symbol("job-0-tmp"), true}}; }));
  ClaimInfo claim = MakeClaim("job-0-tmp", "");
  Bind(claim, MakeVolume("pv", "b"));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("job"), Contains("was not created for this pod"));

  claim.controller_uid = cluster.pod("job-0").uid;
  Bind(claim, MakeVolume("pv", "b"));
  CHECK(cluster.Run() == Lines{"bind job-0 b1"});
}

TEST_CASE_METHOD(Zones, "a job whose provisioner gave up can still wait for a victim to save") {
  cluster.SetConf(ShippedConf("checkpoint"));
  ClaimInfo claim = MakeClaim("data", "cloud");
  claim.selected_node = Symbol("b1");
  cluster.Store(claim);
  cluster.Store(MakeClaim("data", "cloud"));
  cluster.Add(MakeJob("low").Cpu("2").Annotation("basalt.sh/checkpoint-grace", "1m").On("a1"));
  cluster.Add(Mounting(MakeJob("job"), "data").Cpu("2").Priority(9));
  CHECK(cluster.RunFor(absl::Minutes(1)) == Lines{"ask low-0", "evict low-0", "hold job-0 a1"});
  cluster.FinishEvictions();
  CHECK(cluster.Run() == Lines{"provision data a1"});
}

TEST_CASE_METHOD(Zones, "an overdue job does not take the node of one whose volume is being provisioned") {
  cluster.SetConf(ShippedConf("sla"));
  cluster.Store(MakeClaim("data", "cloud"));
  if (GENERATE(false, true)) {  // Or its quota.
    cluster.Add(MakeNode("b1", "2").Label(kZone, "b"));
    cluster.Add(MakeQueue("default").Capability("cpu=2"));
  }
  cluster.Add(MakeJob("running").Cpu("2").On("a1"));
  cluster.Add(Mounting(MakeJob("first"), "data").Cpu("2"));
  cluster.Add(MakeJob("second").Cpu("2"));
  REQUIRE(cluster.RunFor(absl::Minutes(31)) == Lines{"hold first-0 a1"});
  cluster.RemoveJob("running");
  CHECK(Only(cluster.Run(), "provision") == Lines{"provision data a1"});
  CHECK(Count(cluster.RunFor(absl::Seconds(2)), "bind") == 0);
  Bind(MakeClaim("data", "cloud"), MakeVolume("pv", "a"));
  CHECK(Only(cluster.Run(), "bind") == Lines{"bind first-0 a1"});
  CHECK(Count(cluster.RunFor(absl::Minutes(1)), "bind") == 0);
}

TEST_CASE_METHOD(Zones, "a node that one member's volume does not reach is still cleared for another") {
  Bind(MakeClaim("x", ""), MakeVolume("pv-x", "b"));
  Bind(MakeClaim("y", ""), MakeVolume("pv-y", "a"));
  cluster.Add(MakeNode("a1", "1").Label(kZone, "a"));
  cluster.Add(MakeJob("low", 2).Min(0).On({"a1", "a2"}));
  cluster.Add(MakeJob("middle").Priority(1).On("b1"));
  cluster.Add(MakeJob("job", 3).Priority(9));
  cluster.EditPod("job-1", [](PodInfo& pod) { pod.claims = {{Symbol("x")}}; });
  cluster.EditPod("job-2", [](PodInfo& pod) { pod.claims = {{Symbol("y")}}; });
  CHECK(Count(cluster.Run(), "hold") == 3);
}

TEST_CASE_METHOD(Zones, "a provisioner that keeps refusing does not renew the hold") {
  ClaimInfo claim = MakeClaim("data", "cloud");
  claim.selected_node = Symbol("a1");
  cluster.Store(claim);
  cluster.Add(Mounting(MakeJob("job"), "data").Cpu("2"));
  cluster.Add(MakeJob("other").Cpu("2"));
  for (int refusal = 0; refusal < 5; ++refusal) {
    cluster.RunFor(absl::Seconds(100));
    cluster.Store(MakeClaim("data", "cloud"));
    CHECK(Only(cluster.Run(), "provision") == Lines{"provision data a1"});
    cluster.Store(claim);
  }
  CHECK(Count(cluster.RunFor(absl::Seconds(99)), "bind") == 0);
  CHECK(cluster.RunFor(absl::Seconds(1)) == Lines{"bind other-0 a1"});
}

TEST_CASE_METHOD(Zones, "a volume is not kept for a claim that has got another") {
  cluster.Store(MakeVolume("spare", "a"));
  cluster.Store(MakeClaim("x", "local"));
  cluster.Store(MakeClaim("y", "local"));
  cluster.Add(Mounting(MakeJob("first", 2), "x"));
  CHECK(Only(cluster.Run(), "match") == Lines{"match x spare"});
  Bind(MakeClaim("x", "local"), MakeVolume("other", "a"));
  cluster.Add(Mounting(MakeJob("second"), "y"));
  CHECK(Only(cluster.Run(), "match") == Lines{"match y spare"});
}

TEST_CASE_METHOD(Zones, "a volume that is kept for a claim but could never be bound to it is passed over") {
  const ClaimInfo claim = MakeClaim("x", "local");
  VolumeInfo block = MakeVolume("block", "a");
  block.claim = claim.key;
  block.traits.block = true;
  cluster.Store(block);
  cluster.Store(MakeVolume("spare", "b"));
  cluster.Store(claim);
  cluster.Add(Mounting(MakeJob("first"), "x"));
  CHECK(Only(cluster.Run(), "match") == Lines{"match x spare"});
}

TEST_CASE_METHOD(Zones, "a job whose volume never comes evicts once, and again only when that changes") {
  ClaimInfo claim = MakeClaim("data", "cloud");
  claim.selected_node = Symbol("a1");
  cluster.Store(claim);
  cluster.Add(MakeJob("low").Cpu("2").On("a1"));
  cluster.Add(Mounting(MakeJob("urgent"), "data").Cpu("2").Priority(9));
  CHECK(cluster.Run() == Lines{"evict low-0", "hold urgent-0 a1"});
  cluster.FinishAndRecreate();
  CHECK(cluster.RunFor(absl::Minutes(5)).empty());
  const bool restarts = GENERATE(false, true);
  if (restarts) cluster.Restart();
  CHECK(cluster.RunFor(absl::Minutes(6)) == Lines{"bind low-0 a1"});
  if (restarts) cluster.Restart();
  cluster.Store(MakeClaim("unrelated", "cloud"));
  CHECK(cluster.RunFor(absl::Hours(48)).empty());
  CHECK_THAT(cluster.WhyPending("urgent"), Contains("its volumes did not come after its last eviction"));

  Bind(claim, MakeVolume("pv", "a"));
  CHECK(cluster.Run() == Lines{"evict low-0", "hold urgent-0 a1"});
  cluster.FinishEvictions();
  CHECK(cluster.Run() == Lines{"bind urgent-0 a1"});
  CHECK(cluster.group("urgent").persisted.plugins.empty());
}

}  // namespace basalt::test
