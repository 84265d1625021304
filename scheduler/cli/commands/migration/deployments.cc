#include "scheduler/cli/commands/migration/deployments.h"

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/check.h"
#include "scheduler/codec/custom_fields.h"

namespace basalt::commands {
namespace {

JsonView FirstContainer(JsonView pod) {
  const std::vector<JsonView> containers = pod["containers"].Items();
  return containers.empty() ? JsonView() : containers.front();
}

std::multimap<std::string, std::string> FlagsOf(JsonView container) {
  Names words = container["command"].Texts();
  for (std::string& word : container["args"].Texts()) words.push_back(std::move(word));
  std::erase(words, "2>&1");
  std::multimap<std::string, std::string> flags;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with("--")) continue;
    std::pair<std::string, std::string> flag = absl::StrSplit(words[i].substr(2), absl::MaxSplits('=', 1));
    if (!absl::StrContains(words[i], '='))
      flag.second = i + 1 < words.size() && !words[i + 1].starts_with('-') ? words[i + 1] : "true";
    flags.insert(std::move(flag));
  }
  return flags;
}

Component::Kind KindOfComponent(JsonView deployment, JsonView container) {
  const std::string app = deployment["metadata"]["labels"]["app"].Text();
  const std::string image = container["image"].Text();
  if (absl::StrContains(image.substr(image.rfind('/') + 1), "basalt")) return Component::Kind::kBasalt;
  if (app == "volcano-scheduler") return Component::Kind::kScheduler;
  if (app == "volcano-controller") return Component::Kind::kControllers;
  return app == "volcano-admission" ? Component::Kind::kAdmission : Component::Kind::kBasalt;
}

}  // namespace

std::set<std::string> Component::Values(const std::string& flag) const {
  std::set<std::string> values;
  for (auto [each, end] = flags.equal_range(flag); each != end; ++each) {
    for (const absl::string_view value : absl::StrSplit(each->second, ',', absl::SkipWhitespace()))
      values.emplace(value);
  }
  return values;
}

std::set<std::string> Component::SchedulerNames() const {
  if (flags.contains("scheduler-name")) return Values("scheduler-name");
  if (kind != Kind::kBasalt) return {"volcano"};
  const Names names = DaemonOptions().scheduler_names;
  return {names.begin(), names.end()};
}

std::pair<kube::ObjectKey, std::string> Component::SourceOfFile(const std::string& flag) const {
  const auto given = flags.find(flag);
  if (given == flags.end()) return {};
  const std::filesystem::path file = given->second;
  for (const JsonView mount : FirstContainer(pod.view())["volumeMounts"].Items()) {
    if (mount["mountPath"].Text() / file.filename() != file) continue;
    for (const JsonView volume : pod.view()["volumes"].Items()) {
      if (volume["name"].Text() == mount["name"].Text() && volume["configMap"])
        return {{key.ns, volume["configMap"]["name"].Text()}, file.filename()};
    }
  }
  return {};
}

absl::StatusOr<std::vector<Component>> FindComponents(const Connection& cluster) {
  std::vector<Component> components;
  for (const char* selector :
       {"app in (volcano-scheduler,volcano-controller,volcano-admission)", "app.kubernetes.io/name=basalt"}) {
    kube::Request list = kube::List(kube::kDeployments);
    kube::AddQuery(list, "labelSelector", selector);
    BASALT_RETURN_IF_ERROR(cluster.ForEach(list, [&](JsonView deployment) {
      const JsonView pod = deployment["spec"]["template"]["spec"];
      const JsonView container = FirstContainer(pod);
      components.push_back(
          {KindOfComponent(deployment, container), codec::KeyOf(deployment), FlagsOf(container), Json(pod)});
    }));
  }
  return components;
}

}  // namespace basalt::commands
