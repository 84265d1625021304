#include "scheduler/daemon/volcano_watch.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace basalt {
namespace {

constexpr absl::string_view kScheduler = "volcano-scheduler";
constexpr absl::string_view kController = "volcano-controller";

bool RunsBasalt(JsonView pod) {
  return std::ranges::any_of(pod["spec"]["containers"].Items(), [](JsonView container) {
    const std::string image = container["image"].Text();
    return absl::StrContains(image.substr(image.rfind('/') + 1), "basalt");
  });
}

}  // namespace

VolcanoWatch::VolcanoWatch(kube::Client& client, std::string own_pod,
                           std::function<void(const Clearance&)> listener)
    : own_pod_(std::move(own_pod)),
      listener_(std::move(listener)),
      // A fresh list would have the server read every pod from etcd, which takes seconds on a large cluster.
      watcher_(client,
               {.resource = kube::kPods,
                .label_selector = absl::StrCat("app in (", kScheduler, ",", kController, ")"),
                .as_json = true,
                .may_start_stale = true},
               {.on_object = [this](const kube::WireObject& pod) { OnPod(pod); },
                .on_deleted =
                    [this](const kube::ObjectKey& pod) {
                      apps_.erase(pod);
                      if (sync_.ok()) Tell();
                    },
                .on_sync =
                    [this](const absl::Status& sync) {
                      sync_ = sync;
                      Tell();
                    }}) {}

void VolcanoWatch::OnPod(const kube::WireObject& pod) {
  if (pod.json["status"]["phase"].Text() == "Running" && pod.key.name != own_pod_ && !RunsBasalt(pod.json)) {
    apps_[pod.key] = pod.json["metadata"]["labels"]["app"].Text();
  } else {
    apps_.erase(pod.key);
  }
  if (sync_.ok()) Tell();
}

absl::Status VolcanoWatch::Clear(absl::string_view app) const {
  if (!sync_.ok()) return absl::UnavailableError(absl::StrCat("cannot look for Volcano: ", sync_.message()));
  for (const auto& [pod, its_app] : apps_) {
    if (its_app != app) continue;
    return absl::FailedPreconditionError(
        absl::StrCat(app, " is running as pod ", pod.ToString(), "; stop it, or give --force"));
  }
  return absl::OkStatus();
}

void VolcanoWatch::Tell() {
  const Clearance clearance{Clear(kScheduler), Clear(kController)};
  if (std::exchange(told_, clearance) != clearance) listener_(clearance);
}

}  // namespace basalt
