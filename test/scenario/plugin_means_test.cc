// What a plugin can own, tried with plugins that exist only here.
#include "absl/strings/str_cat.h"
#include "scheduler/session/plugin.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

std::string ConfWith(absl::string_view plugin) {
  return absl::StrCat("actions: enqueue, allocate\ntiers: [{plugins: [{name: gang}, {name: ", plugin, "}]}]");
}

// Refuses the first pod of each job, although it differs from the others only in its name.
class SkipFirst final : public Plugin, public ClusterFilter {
 public:
  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& /*session*/, const Task& task,
                                          Horizon /*horizon*/) const override {
    return task.ordinal == 0 ? std::make_unique<RefuseAllNodes>(Refusal::Regardless("node(s) were skipped"))
                             : nullptr;
  }
};
BASALT_REGISTER_PLUGIN("test-skip-first", SkipFirst);

int notes_parsed = 0;
const Setting<std::string> kNote("example.com/note",
                                 [](absl::string_view text) -> absl::StatusOr<std::string> {
                                   ++notes_parsed;
                                   return std::string(text);
                                 });
const StateKey kLastNote("example.com/last-note");

// Keeps a group's note as state on the job, its queue and the cluster.
class KeepNotes final : public Plugin, public JobHook {
 public:
  void OnClose(Handle& handle, const Job& job) const override {
    const auto* note = job.group ? kNote.Of(job) : nullptr;
    if (note == nullptr) return;
    handle.SetState(job, kLastNote, **note);
    handle.SetState(*job.queue, kLastNote, **note);
    handle.SetState(kLastNote, **note);
  }
};
BASALT_REGISTER_PLUGIN("test-keep-notes", KeepNotes);

// Orders a permit before each bind, and waits until the ConfigMap `permits` lists the pod.
class Permits final : public Plugin, public BindRule {
 public:
  std::shared_ptr<const Allocation> Allocate(const SessionView& /*session*/, const Task& /*task*/,
                                             const Node& node) const override {
    return std::make_shared<Permit>(node.name());
  }

  std::optional<PreBindWait> PreBind(Handle& handle, const Task& task,
                                     std::vector<Write>& writes) const override {
    const ConfigMapInfo* permits =
        handle.view().cluster.Store<ConfigMaps>().Find(task.pod.ns, Symbol("permits"));
    if (permits != nullptr && permits->data.Find(Symbol(task.pod.name)) != nullptr) return std::nullopt;
    writes.push_back(WriteFor(task.pod.name, "order", task.allocations));
    return PreBindWait{.reason = {.text = "its permits are ordered", .lifted_by = {kInputChanged}},
                       .timeout = absl::Seconds(3)};
  }

  void Undo(const SessionView& /*session*/, const PreparedBind& bind,
            std::vector<Write>& writes) const override {
    writes.push_back(WriteFor(bind.pod.name, "cancel", bind.allocations));
  }

 private:
  struct Permit final : Allocation {
    explicit Permit(Symbol on) : node(std::move(on)) {}
    Symbol node;
  };

  static Write WriteFor(const std::string& pod, absl::string_view verb, const Allocations& allocations) {
    return {.object = {.kind = "ConfigMap", .name = Symbol(pod)},
            .patch = absl::StrCat("\"", verb, " ", allocations.Find<Permit>()->node.view(), "\"")};
  }
};
BASALT_REGISTER_PLUGIN("test-permits", Permits);

MakeJob WithNote(const std::string& note) {
  return MakeJob("job").EditGroup(
      [note](GroupInfo& group) { group.spec.annotations.Set(kNote.key(), Symbol(note)); });
}

}  // namespace

TEST_CASE("a filter that promises nothing is asked about each pod of a gang") {
  TestCluster cluster(ConfWith("test-skip-first"));
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("job", 4).Min(2));
  CHECK(cluster.Run() == Lines{"bind job-1 n1", "bind job-2 n1", "bind job-3 n1"});
}

TEST_CASE("a setting is parsed once, and state outlives a conf and a restart") {
  TestCluster cluster(ConfWith("test-keep-notes"));
  notes_parsed = 0;
  cluster.Add(WithNote("first"));
  cluster.Run();
  cluster.Add(MakeNode("n1", "4"));
  cluster.Run();
  CHECK(notes_parsed == 1);

  cluster.SetConf(ConfWith("priority"));
  cluster.Run();
  cluster.Restart();
  cluster.Run();
  const Cluster& state = cluster.cache().cluster();
  CHECK(kLastNote.Of(*state.FindJob(cluster.group("job").key)) == "first");
  CHECK(kLastNote.Of(state, *state.FindQueue(Symbol("default"))) == "first");
  CHECK(kLastNote.Of(state) == "first");
}

TEST_CASE("state that is too large to store is refused aloud") {
  TestCluster cluster(ConfWith("test-keep-notes"));
  cluster.Add(WithNote(std::string(40'000, 'x')));
  cluster.Run();
  CHECK(kLastNote.Of(cluster.cache().cluster()).empty());
  CHECK(Count(cluster.TakeNotices(), "job StateTooLarge: example.com/last-note") > 0);
}

TEST_CASE("a gang is bound once its plugin's writes have had their effect, and they are undone otherwise") {
  TestCluster cluster(ConfWith("test-permits"));
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("job", 2));
  CHECK(Only(cluster.Run(), "patch") == Lines{R"(patch job-0 "order n1")", R"(patch job-1 "order n1")"});
  CHECK_THAT(cluster.WhyPending("job"), Contains("its permits are ordered"));
  cluster.Store<ConfigMaps>(ConfigMapInfo{Symbol("default"), Symbol("permits"), {{"job-0", "yes"}}});
  CHECK(cluster.Run().empty());

  SECTION("all come") {
    cluster.Store<ConfigMaps>(
        ConfigMapInfo{Symbol("default"), Symbol("permits"), {{"job-0", "yes"}, {"job-1", "yes"}}});
    CHECK(cluster.RunFor(absl::Minutes(1)) == Lines{"bind job-0 n1", "bind job-1 n1"});
  }
  SECTION("one never does") {
    CHECK(cluster.RunFor(absl::Seconds(4)) ==
          Lines{R"(patch job-0 "cancel n1")", R"(patch job-1 "cancel n1")"});
  }
}

}  // namespace basalt::test
