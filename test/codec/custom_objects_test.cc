// PodGroups and Queues.
#include <catch2/catch.hpp>

#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/persisted_state.h"
#include "scheduler/codec/queue.h"
#include "scheduler/model/plugin_state.h"
#include "scheduler/model/quantity.h"

namespace basalt::codec {
namespace {

using Catch::StartsWith;

Json WithSpec(absl::string_view spec) {
  const Json parsed = Json::Parse(spec);
  REQUIRE(parsed.view());
  return Json::Object({{"metadata", Json::Object({{"name", "a"}})}, {"spec", parsed}});
}

GroupSpec GroupOf(absl::string_view spec) { return DecodeGroup(WithSpec(spec).view()).spec; }
QueueInfo QueueOf(absl::string_view spec) { return DecodeQueue(WithSpec(spec).view()).info; }

}  // namespace

TEST_CASE("a PodGroup's spec is read with Volcano's defaults") {
  CHECK(GroupOf("{}") == GroupSpec{.queue = Symbol("default"), .queue_is_default = true});
  CHECK(GroupOf(R"({"minMember": -1, "queue": "", "minTaskMember": 3})") == GroupOf("{}"));

  const GroupSpec spec = GroupOf(R"({
      "minMember": 3, "minTaskMember": {"worker": 2, "ps": 1}, "queue": "ml", "priorityClassName": "high",
      "minResources": {"cpu": 3, "memory": "1Gi", "count/pods": "3", "requests.cpu": "3", "limits.cpu": "9"}})");
  CHECK(spec.min_member == 3);
  CHECK(spec.min_role_members == decltype(spec.min_role_members){{Symbol("ps"), 1}, {Symbol("worker"), 2}});
  CHECK(spec.queue.str() == "ml");
  CHECK(spec.priority_class.str() == "high");
  CHECK(FormatResources(spec.min_resources.value()) == "cpu 3, memory 1Gi");
}

TEST_CASE("a PodGroup that cannot be scheduled names the field and the cause") {
  CHECK_THAT(GroupOf(R"({"minResources": {"cpu": "lots"}})").fault,
             StartsWith(R"(spec.minResources["cpu"]: "lots" is not a quantity)"));
  CHECK_THAT(GroupOf(R"({"minResources": {"cpu": -1}})").fault,
             StartsWith(R"(spec.minResources["cpu"]: "-1" is negative)"));
  CHECK(GroupOf(R"({"networkTopology": {"highestTierAllowed": 1, "highestTierName": "rack"}})").fault ==
        "spec.networkTopology takes highestTierAllowed or highestTierName, not both");
  CHECK(GroupOf(R"({"subGroupPolicy": [{"name": "rack", "networkTopology": {"mode": "Hard"}}]})").fault ==
        R"(spec.subGroupPolicy[0].networkTopology.mode: "Hard" is not hard or soft)");
  CHECK(GroupOf(R"({"networkTopology": {"mode": "soft"}, "subGroupPolicy": [{"subGroupSize": 1}]})")
            .fault.empty());
}

const StateKey kExampleState("example.com/state");

TEST_CASE("a group's status and state come back as they were stored, and nothing else changes") {
  const Json original = Json::Parse(R"({
      "metadata": {"namespace": "ml", "name": "a", "resourceVersion": "7",
                   "annotations": {"example.com/note": "x", "volcano.sh/preemptable": "true"}},
      "spec": {"minMember": 2, "fieldOfALaterVersion": [1]},
      "status": {}})");
  const absl::Time noon = absl::FromUnixSeconds(1'900'000'000);
  const GroupStatus status{.phase = GENERATE(GroupPhase::kPending, GroupPhase::kInqueue, GroupPhase::kRunning,
                                             GroupPhase::kUnknown, GroupPhase::kCompleted),
                           .running = 1,
                           .succeeded = 2,
                           .failed = 3,
                           .conditions = {{"Unschedulable", true, "Why", "\"é\"\n", "1", noon},
                                          {"Scheduled", false, "", "", "", noon}}};
  const PersistedState state{
      .had_minimum = GENERATE(true, false),
      .evicted_at = GENERATE_COPY(noon + absl::Milliseconds(1), kNever),
      .reservation = {.kind = GENERATE(Reservation::Kind::kPreemption, Reservation::Kind::kDrain,
                                       Reservation::Kind::kReplacement),
                      .slots = {{"a-10", Symbol("n2")}, {"a-2", Symbol("n1")}},
                      .victims = {{"uid-1", EvictionCause::kPreempt}, {"uid-2", EvictionCause::kReclaim}},

                      .notices = {{{Symbol("ml"), Symbol("b")},
                                   noon,
                                   noon - absl::Nanoseconds(1),
                                   noon + absl::Milliseconds(1500)},
                                  {{Symbol("ml"), Symbol("c")}, noon, absl::InfinitePast(), noon}},
                      .free_since = GENERATE(true, false) ? noon : kNever,
                      .draining_since = GENERATE(true, false) ? noon : kNever},
      .plugins = GENERATE(Labels(), Labels{{"example.com/state", "a b"}})};

  const kube::Request update = UpdateGroup(RevisionOf(original.view()), status, state);
  CHECK(update.target == "/apis/scheduling.volcano.sh/v1beta1/namespaces/ml/podgroups/a");
  const Json stored = Json::Parse(update.body);
  const GroupInfo read = DecodeGroup(stored.view());
  CHECK(read.status == status);
  CHECK(read.persisted == state);
  CHECK(read.spec == DecodeGroup(original.view()).spec);

  CHECK(UpdateGroup(RevisionOf(stored.view()), {}, {}).body == original.Dump());
}

TEST_CASE("a reservation of format version 1 gets the kind that its fields show") {
  const auto read = [](const std::string& more) {
    const Json annotations = Json::Object({{kHold, R"({"seats": {"a-0": "n1"})" + more + "}"}});
    return DecodePersistedState(annotations.view()).reservation;
  };
  CHECK(read("").kind == Reservation::Kind::kPreBind);
  CHECK(read(R"(, "drainingSince": "2030-01-01T00:00:00Z")").kind == Reservation::Kind::kDrain);
  const Reservation preemption = read(R"(, "victims": ["uid"])");
  CHECK(preemption.kind == Reservation::Kind::kPreemption);
  CHECK(preemption.victims.at("uid") == EvictionCause::kUnknown);
}

TEST_CASE("a stored reservation that does not parse reads as none") {
  const char* text =
      GENERATE("", "{", "[]", "7", R"({"seats": []})", R"({"seats": {"a-0": true, "a-1": ""}})",
               R"({"victims": ["uid-1"], "freeSince": "soon"})");
  CAPTURE(text);
  Json group = WithSpec("{}");
  SetAnnotation(group, "basalt.sh/hold", text);
  CHECK(DecodeGroup(group.view()).persisted == PersistedState());
}

TEST_CASE("a Queue's spec is read with Volcano's defaults") {
  const QueueInfo plain = QueueOf("{}");
  CHECK(plain.weight == 1);
  CHECK(plain.reclaimable);
  CHECK(plain.state == QueueState::kOpen);

  const QueueInfo queue = QueueOf(R"({
      "weight": 4, "priority": 2, "parent": "org", "reclaimable": false, "deserved": {"cpu": "2"},
      "guarantee": {"resource": {"cpu": "1"}}, "capability": {"cpu": "0", "memory": "1Ki", "nvidia.com/gpu": 0}})");
  CHECK(queue.weight == 4);
  CHECK(queue.priority == 2);
  CHECK(queue.parent.str() == "org");
  CHECK_FALSE(queue.reclaimable);
  CHECK(queue.deserved[ResourceName::Cpu()] == 2000);
  CHECK(queue.deserved[ResourceName::Memory()] == kUnlimited);
  CHECK(FormatResources(queue.guarantee) == "cpu 1");
  CHECK(queue.capability[ResourceName::Cpu()] == kUnlimited);
  CHECK(queue.capability[ResourceName::Memory()] == 1024);
  CHECK(queue.capability[ResourceName("nvidia.com/gpu")] == 0);
}

TEST_CASE("a Queue's line and node groups are read, and bad limits for a group are not its fault") {
  Json object = WithSpec(R"({"dequeueStrategy": "fifo", "affinity": {
      "nodeGroupAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ["a"]},
      "nodeGroupAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": ["b"]}}})");
  const auto with_limits = [&object](const char* text) {
    SetAnnotation(object, "volcano.sh/nodegroup-resource-limits", text);
    return DecodeQueue(object.view()).info;
  };
  const QueueInfo queue = with_limits(R"({"a": {"cpu": "2"}})");
  CHECK(queue.fifo);
  CHECK(queue.node_groups.required == std::vector{Symbol("a")});
  CHECK(queue.node_groups.avoided == std::vector{Symbol("b")});
  CHECK(queue.node_groups.limits.at(0).second[ResourceName::Cpu()] == 2000);

  CHECK(with_limits("{").fault.empty());
  CHECK(with_limits(R"({"a": {"cpu": "0"}})").node_groups.limits.at(0).second[ResourceName::Cpu()] == 0);
  CHECK_THAT(with_limits(R"({"a": 2})").node_groups.fault, Catch::Contains("is not a JSON map"));
  CHECK_THAT(with_limits(R"({"a": {"cpu": "x"}})").node_groups.fault,
             StartsWith(R"(annotation volcano.sh/nodegroup-resource-limits["a"]["cpu"]: "x")"));
}

TEST_CASE("a faulty Queue names the field and the cause") {
  CHECK_THAT(QueueOf(R"({"capability": {"memory": "-1Gi"}})").fault,
             StartsWith(R"(spec.capability["memory"]: "-1Gi" is negative)"));
  CHECK_THAT(QueueOf(R"({"guarantee": {"resource": {"cpu": "1e1.5"}}})").fault,
             StartsWith(R"(spec.guarantee.resource["cpu"]: "1e1.5" is not a quantity)"));
  CHECK_THAT(QueueOf(R"({"deserved": {"cpu": ""}})").fault, StartsWith(R"(spec.deserved["cpu"]: "")"));
}

TEST_CASE("a queue's allocation comes back as it was stored, beside its state") {
  const Json original = Json::Parse(R"({"metadata": {"name": "a"}, "status": {"state": "Closing"}})");
  // A name that a pod may request, although it looks like a quota's key.
  const char* name = GENERATE("nvidia.com/gpu", "limits.example.com/seat", "count/seats");
  const Resources allocated{{ResourceName::Cpu(), GENERATE(Amount{0}, Amount{1501}, kUnlimited)},
                            {ResourceName(name), 1024}};
  const Json stored = Json::Parse(UpdateAllocated(RevisionOf(original.view()), allocated).body);
  const DecodedQueue read = DecodeQueue(stored.view());
  CHECK(FormatResources(read.allocated.value()) == FormatResources(allocated));
  CHECK(read.info.state == QueueState::kClosing);
  CHECK(stored.view()["status"]["allocated"]["memory"].Text() == "0");
}

TEST_CASE("a PodGroup with absurdly many resources or roles is refused") {
  Json many = Json::Object();
  for (int index = 0; index < 1001; ++index) many.Set("example.com/r" + std::to_string(index), 1);
  CHECK(GroupOf(R"({"minResources": )" + many.Dump() + "}").fault ==
        "spec.minResources: more than 192 entries");
  CHECK(GroupOf(R"({"minTaskMember": )" + many.Dump() + "}").fault ==
        "spec.minTaskMember: more than 1000 entries");
}

TEST_CASE("what lies absurdly deep in an object is left out, and the rest is read") {
  const std::string deep = std::string(1'000'000, '[') + std::string(1'000'000, ']');
  const Json object = Json::Parse(R"({"a": )" + deep + R"(, "b": "\"[[", "c": )" + deep + "}");
  CHECK(object.view()["b"].Text() == "\"[[");
  CHECK(Json(object).view()["c"].Dump() == std::string(199, '[') + "null" + std::string(199, ']'));
}

}  // namespace basalt::codec
