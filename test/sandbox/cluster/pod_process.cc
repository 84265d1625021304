#include "test/sandbox/cluster/pod_process.h"

#include <csignal>
#include <cstdlib>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/check.h"

namespace basalt::sandbox {
namespace {

using Variables = std::map<std::string, std::string>;

constexpr int kStartErrorExitCode = 128;

// As the kubelet does: $(NAME) is replaced if it is known, and $$ is one dollar sign.
std::string Expand(absl::string_view text, const Variables& variables) {
  std::string expanded;
  while (!text.empty()) {
    const size_t end = absl::StartsWith(text, "$(") ? text.find(')') : absl::string_view::npos;
    const auto known = end == absl::string_view::npos ? variables.end()
                                                      : variables.find(std::string(text.substr(2, end - 2)));
    if (known != variables.end()) {
      expanded += known->second;
      text.remove_prefix(end + 1);
    } else {
      expanded += text.front();
      text.remove_prefix(absl::StartsWith(text, "$$") ? 2 : 1);
    }
  }
  return expanded;
}

absl::StatusOr<std::string> ValueFrom(JsonView source, JsonView pod, kube::Client& client) {
  if (const JsonView entry = source["configMapKeyRef"]) {
    const kube::Reply map = client.Call(
        kube::Get(kube::kConfigMaps, {pod["metadata"]["namespace"].Text(), entry["name"].Text()}));
    if (!map.ok()) return map.status();
    return Json::Parse(*map).view()["data"][entry["key"].Text()].Text();
  }
  const std::string path = source["fieldRef"]["fieldPath"].Text();
  JsonView field = pod;
  for (const absl::string_view step : absl::StrSplit(path, '.')) field = field[step];
  if (!field.IsString())
    return absl::UnimplementedError("the sandbox cannot provide the variable from " + source.Dump());
  return field.Text();
}

JsonView FirstContainer(JsonView pod) { return pod["spec"]["containers"].Items().at(0); }

}  // namespace

bool PodProcess::HasCommand(JsonView pod) { return !FirstContainer(pod)["command"].Items().empty(); }

PodProcess::PodProcess(JsonView pod, kube::Client& client) : started_(Start(pod, client)) {}

absl::Status PodProcess::Start(JsonView pod, kube::Client& client) {
  auto workspace = Workspace::Create();
  BASALT_RETURN_IF_ERROR(workspace.status());
  workspace_ = *std::move(workspace);

  Variables variables;
  for (const JsonView variable : FirstContainer(pod)["env"].Items()) {
    const absl::StatusOr<std::string> value = variable["valueFrom"]
                                                  ? ValueFrom(variable["valueFrom"], pod, client)
                                                  : Expand(variable["value"].Text(), variables);
    BASALT_RETURN_IF_ERROR(value.status());
    variables[variable["name"].Text()] = *value;
  }

  const std::string folder = workspace_->folder();
  const char* path = std::getenv("PATH");
  std::vector<std::string> words = {"env",
                                    "--ignore-environment",
                                    "--chdir=" + folder,
                                    "HOME=" + folder,
                                    "TMPDIR=" + folder,
                                    absl::StrCat("PATH=", path == nullptr ? "" : path)};
  for (const auto& [name, value] : variables) words.push_back(absl::StrCat(name, "=", value));
  for (const char* list : {"command", "args"}) {
    for (const JsonView word : FirstContainer(pod)[list].Items())
      words.push_back(Expand(word.Text(), variables));
  }
  auto process = workspace_->Start(std::move(words));
  if (process.ok()) process_ = std::move(*process);
  return process.status();
}

void PodProcess::Terminate() {
  if (process_ && !std::exchange(terminated_, true)) process_->Signal(SIGTERM);
}

std::optional<int> PodProcess::ExitCode() {
  return process_ ? process_->Wait(absl::ZeroDuration()) : kStartErrorExitCode;
}

std::string PodProcess::Output() const {
  return process_ ? process_->Output() : std::string(started_.message());
}

}  // namespace basalt::sandbox
