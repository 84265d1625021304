#include "scheduler/controllers/hypernode/hypernode_controller.h"

#include "scheduler/base/text.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/kube/requests.h"

namespace basalt {
namespace {

// A tree is applied object by object, and is not faulty for lacking those that are about to come.
constexpr absl::Duration kReadingDelay = absl::Seconds(1);

}  // namespace

HyperNodeController::HyperNodeController(const Cluster& cluster, kube::Client& client, WriteQueue& api,
                                         EventRecorder& recorder)
    : cluster_(cluster),
      client_(client),
      api_(api),
      writer_(api, recorder,
              {.priority = WritePriority::kPod,
               .prepare = std::bind_front(&HyperNodeController::Prepare, this)}) {}

void HyperNodeController::Start() {
  writer_.Start();
  const auto on_object = [this](const kube::WireObject& object) {
    api_.loop().Post([this, name = Symbol(object.key.name), revision = codec::RevisionOf(object.json)] {
      writer_.Observe(name, revision);
      writer_.Enqueue(name);
    });
  };
  const auto on_deleted = [this](const kube::ObjectId& id) {
    api_.loop().Post([this, name = Symbol(id.name)] { writer_.Forget(name); });
  };
  watcher_.emplace(client_, kube::WatchOptions{.resource = kube::kHyperNodes},
                   kube::WatchHandlers{.on_object = on_object, .on_deleted = on_deleted});
}

void HyperNodeController::Follow() {
  if (!watcher_ || reading_due_ || !reader_.Refresh(cluster_)) return;
  reading_due_ = true;
  api_.loop().After(kReadingDelay, [this] {
    reading_due_ = false;
    reader_.Refresh(cluster_);
    const auto before = std::exchange(findings_, reader_.Read(cluster_).findings);
    for (const auto& [name, finding] : findings_) {
      if (const auto known = before.find(name); known == before.end() || known->second != finding)
        writer_.Enqueue(name);
    }
  });
}

std::optional<Update> HyperNodeController::Prepare(const Symbol& name, const kube::Revision& revision) const {
  const auto found = findings_.find(name);
  if (found == findings_.end()) return std::nullopt;
  const auto& [nodes, fault] = found->second;
  Json object = Json::Parse(revision.body);
  const JsonView stored = object.view()["status"];

  Json valid = Json::Object({{"type", "Valid"},
                             {"status", fault.empty() ? "True" : "False"},
                             {"reason", fault.empty() ? "AllMembersUsed" : "MemberLeftOut"},
                             {"message", fault},
                             {"lastTransitionTime", basalt::FormatTime(absl::Now())}});
  Json status = Json::Object({{"nodeCount", nodes}});
  bool says_so = false;
  for (const JsonView condition : stored["conditions"].Items()) {
    if (condition["type"].Text() != "Valid") {
      status.AppendTo("conditions", Json(condition));
    } else if (condition["status"].Text() == valid.view()["status"].Text()) {
      says_so = condition["message"].Text() == fault;
      valid.Set("lastTransitionTime", Json(condition["lastTransitionTime"]));
    }
  }
  if (says_so && stored["nodeCount"].Int32() == nodes) return std::nullopt;

  std::vector<kube::Event> events;
  if (!says_so && !fault.empty())
    events.push_back({kube::kHyperNodes,
                      {"", name.str()},
                      object.view()["metadata"]["uid"].Text(),
                      kube::Event::Type::kWarning,
                      "MemberLeftOut",
                      fault});
  object.Set("status", status.AppendTo("conditions", std::move(valid)));
  return Update{kube::ReplaceStatus(kube::kHyperNodes, {"", name.str()}, object.Dump()), std::move(events)};
}

}  // namespace basalt
