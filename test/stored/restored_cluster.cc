#include "test/stored/restored_cluster.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <csignal>
#include <iostream>
#include <map>
#include <regex>
#include <stdexcept>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "scheduler/base/file.h"
#include "scheduler/base/text.h"
#include "scheduler/base/yaml_converter.h"
#include "scheduler/base/yaml_documents.h"
#include "scheduler/kube/requests.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::harness {
namespace {

// In the order of creation. An object follows those whose UIDs it names: a pod names its Job's, and a
// PodGroup its victims'.
constexpr kube::Resource kStoredKinds[] = {kube::kConfigMaps,     kube::kQueues,   kube::kNodes,
                                           kube::kStorageClasses, kube::kClaims,   kube::kJobs,
                                           kube::kPods,           kube::kPodGroups};

const kube::Resource& KindOf(JsonView object) {
  const auto* found = std::ranges::find(kStoredKinds, object["kind"].Text(), &kube::Resource::kind);
  if (found == std::end(kStoredKinds)) throw std::runtime_error("cannot restore a " + object["kind"].Text());
  return *found;
}

kube::ObjectKey KeyOf(JsonView object) {
  return {object["metadata"]["namespace"].Text(), object["metadata"]["name"].Text()};
}

// Moves every RFC 3339 time by whole seconds, so that its fraction and its zone stay as they are written.
std::string ShiftTimes(const std::string& text, absl::Duration shift) {
  const std::regex date_and_time(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)");
  std::map<std::string, std::string> shifted;
  for (auto match = std::sregex_iterator(text.begin(), text.end(), date_and_time);
       match != std::sregex_iterator(); ++match) {
    const absl::Time time = Must(ParseTime(match->str() + "Z")) + absl::Floor(shift, absl::Seconds(1));
    shifted[match->str()] = absl::FormatTime("%Y-%m-%dT%H:%M:%S", time, absl::UTCTimeZone());
  }
  return absl::StrReplaceAll(text, shifted);
}

Harness& ClearedHarness() {
  static Harness harness;
  static const std::filesystem::path kAccount = harness.InstallPermissions();
  harness.Clear();
  return harness;
}

}  // namespace

RestoredCluster::RestoredCluster() : harness(ClearedHarness()), journal(harness.journal()) {}

RestoredCluster::~RestoredCluster() {
  CHECK(harness.sandbox().kubelets().TakeOverfills() == std::vector<std::string>());
  if (started_) CHECK(harness.StopBasalt(SIGTERM) == 0);
  if (std::uncaught_exceptions() > 0) std::cout << journal.ToString() << harness.BasaltLog();
  // `Clear` leaves Jobs, and they would make pods in the next case.
  for (const Json& object : restored_) {
    if (object.view()["kind"].Text() == kube::kJobs.kind)
      CHECK(harness.sandbox().client().Call(kube::Delete(kube::kJobs, KeyOf(object.view()))).ok());
  }
}

void RestoredCluster::Restore(const std::string& file, absl::Duration age) {
  const std::string text = Must(ReadSmallFile(sandbox::SourcePath("test/stored/" + file)));
  const Json saved = YamlConverter(text.size()).Convert(LoadYamlDocuments(text).at(0));
  const absl::Duration shift = absl::Now() - age - Must(ParseTime(saved.view()["savedAt"].Text()));

  std::vector<JsonView> items = saved.view()["items"].Items();
  std::ranges::stable_sort(items, {}, [](JsonView item) { return &KindOf(item); });
  std::map<std::string, std::string> new_uids;
  for (const JsonView item : items) {
    if (item["kind"].Text() == kube::kConfigMaps.kind) {
      harness.SetConf(item["data"]["volcano-scheduler.conf"].Text());
      continue;
    }
    const Json object = Json::Parse(absl::StrReplaceAll(ShiftTimes(item.Dump(), shift), new_uids));
    const std::string uid = Create(object);
    new_uids[item["metadata"]["uid"].Text()] = uid;
    restored_.push_back(Json(object).Set("metadata", Json(object.view()["metadata"]).Set("uid", uid)));
  }
}

std::string RestoredCluster::Create(Json object) {
  const kube::Resource& kind = KindOf(object.view());
  const kube::ObjectKey key = KeyOf(object.view());
  const bool terminating = static_cast<bool>(object.view()["metadata"]["deletionTimestamp"]);
  Json metadata(object.view()["metadata"]);
  object.Set("metadata",
             metadata.Erase("uid").Erase("deletionTimestamp").Erase("deletionGracePeriodSeconds"));

  // Queues outlive a case, since an admission policy forbids deleting `default` and `root`.
  const kube::Reply created = harness.sandbox().client().Call(kube::Create(kind, key.ns, object.Dump()));
  if (kind.kind != kube::kQueues.kind || !absl::IsAlreadyExists(created.status())) Must(created);
  // A PodGroup has no status subresource, so its status was a part of the creation.
  if (const JsonView status = object.view()["status"]; status && kind.kind != kube::kPodGroups.kind) {
    const Json patch =
        Json::Array({Json::Object({{"op", "add"}, {"path", "/status"}, {"value", Json(status)}})});
    harness.Do(kube::PatchStatus(kind, key, kube::PatchType::kJson, patch.Dump()));
  }
  const Json stored = harness.Do(terminating ? kube::Delete(kind, key) : kube::Get(kind, key));
  return stored.view()["metadata"]["uid"].Text();
}

void RestoredCluster::StartBasalt() {
  started_ = true;
  harness.StartBasalt({"--leader-elect=false"});
}

JsonView RestoredCluster::Stored(const kube::Resource& resource, const std::string& name) const {
  for (const Json& object : restored_) {
    if (object.view()["kind"].Text() == resource.kind && KeyOf(object.view()).name == name)
      return object.view();
  }
  throw std::runtime_error(name + " was not restored");
}

Json RestoredCluster::Read(const kube::Resource& resource, const std::string& name) {
  const kube::Reply reply = harness.sandbox().client().Call(kube::Get(resource, {"default", name}));
  return absl::IsNotFound(reply.status()) ? Json() : Json::Parse(Must(reply));
}

}  // namespace basalt::harness
