#include "test/sandbox/cluster/pod_status.h"

#include "scheduler/base/text.h"

namespace basalt::sandbox {
namespace {

JsonView FirstContainerStatus(JsonView pod) {
  const std::vector<JsonView> statuses = pod["status"]["containerStatuses"].Items();
  return statuses.empty() ? JsonView() : statuses.front();
}

Json Condition(absl::string_view type, bool holds, absl::Time now) {
  return Json::Object({{"type", type},
                       {"status", holds ? "True" : "False"},
                       {"lastTransitionTime", basalt::FormatTime(now)}});
}

Json Running(absl::Time now) {
  return Json::Object({{"running", Json::Object({{"startedAt", basalt::FormatTime(now)}})}});
}

Json Terminated(JsonView pod, int exit_code, absl::Time now) {
  return Json::Object(
      {{"terminated",
        Json::Object({{"exitCode", exit_code},
                      {"reason", exit_code == 0 ? "Completed" : "Error"},
                      {"startedAt", Json(FirstContainerStatus(pod)["state"]["running"]["startedAt"])},
                      {"finishedAt", basalt::FormatTime(now)}})}});
}

Json ContainerStatuses(JsonView pod, const Json& state, int restart_count, const Json& last_state) {
  const bool running = static_cast<bool>(state.view()["running"]);
  Json statuses = Json::Array();
  for (const JsonView container : pod["spec"]["containers"].Items()) {
    statuses.Append(Json::Object({{"name", container["name"].Text()},
                                  {"image", container["image"].Text()},
                                  {"ready", running},
                                  {"started", running},
                                  {"restartCount", restart_count},
                                  {"state", state},
                                  {"lastState", last_state}}));
  }
  return statuses;
}

}  // namespace

Json StartedStatus(JsonView pod, absl::Time now) {
  Json conditions = Json::Array({Condition("Initialized", true, now), Condition("ContainersReady", true, now),
                                 Condition("Ready", true, now)});
  // A pod that was created with its node never went through a bind.
  if (!FindCondition(pod, "PodScheduled")) conditions.Append(Condition("PodScheduled", true, now));
  return Json::Object({{"phase", "Running"},
                       {"startTime", basalt::FormatTime(now)},
                       {"conditions", conditions},
                       {"containerStatuses", ContainerStatuses(pod, Running(now), 0, Json::Object())}});
}

Json RestartedStatus(JsonView pod, int exit_code, absl::Time now) {
  const Json containers =
      ContainerStatuses(pod, Running(now), RestartCount(pod) + 1, Terminated(pod, exit_code, now));
  return Json::Object({{"containerStatuses", containers}});
}

Json EndedStatus(JsonView pod, int exit_code, absl::Time now) {
  const Json containers = ContainerStatuses(pod, Terminated(pod, exit_code, now), RestartCount(pod),
                                            Json(FirstContainerStatus(pod)["lastState"]));
  return Json::Object({{"phase", exit_code == 0 ? "Succeeded" : "Failed"},
                       {"conditions", Json::Array({Condition("ContainersReady", false, now),
                                                   Condition("Ready", false, now)})},
                       {"containerStatuses", containers}});
}

Json RejectedStatus(absl::string_view reason, absl::string_view message) {
  return Json::Object({{"phase", "Failed"}, {"reason", reason}, {"message", message}});
}

int RestartCount(JsonView pod) { return FirstContainerStatus(pod)["restartCount"].Int32().value_or(0); }

JsonView FindCondition(JsonView object, absl::string_view type) {
  for (const JsonView condition : object["status"]["conditions"].Items()) {
    if (condition["type"].Text() == type) return condition;
  }
  return {};
}

}  // namespace basalt::sandbox
