// The script of the pytorch plugin's init container, in a real shell.
#include <sys/socket.h>
#include <unistd.h>

#include <catch2/catch.hpp>

#include "absl/strings/substitute.h"
#include "scheduler/controllers/job/render/pod_draft.h"
#include "test/sandbox/control_plane/ports.h"
#include "test/sandbox/control_plane/workspace.h"

namespace basalt {
namespace {

// The master's hostname and subdomain make up the loopback address.
std::string WaitScript(int port) {
  const Json job = Json::Parse(absl::Substitute(R"({"metadata": {"name": "j"}, "spec": {
      "plugins": {"pytorch": ["--wait-master-enabled", "--wait-master-timeout=1", "--port=$0"]}, "tasks": [
      {"name": "master", "replicas": 1, "template": {"spec": {"hostname": "127.0", "subdomain": "0.1", "containers": [{}]}}},
      {"name": "worker", "replicas": 1, "template": {"spec": {"containers": [{}]}}}]}})",
                                                port));
  const Json pod = jobs::PodManifest(jobs::DecodeJob(job.view()), {}, {"worker", 0}, {});
  return pod.view()["spec"]["initContainers"].Items().at(0)["command"].Texts().at(2);
}

}  // namespace

TEST_CASE("wait-for-master needs no nc") {
  const std::string tool = GENERATE("bash", "python3");
  const auto workspace = sandbox::Workspace::Create().value();
  const std::string folder = workspace->folder();
  for (const std::string& name : std::vector<std::string>{tool, "date", "sleep", "timeout"})
    std::filesystem::create_symlink("/usr/bin/" + name, workspace->folder() / name);

  const int master = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const std::string script = WaitScript(sandbox::ListenOnLoopback(master));
  const auto wait = [&] {
    return workspace->Run({"env", "PATH=" + folder, "/bin/sh", "-c", script}, absl::Minutes(1))
        .status()
        .ToString();
  };
  CHECK(wait() == "OK");
  shutdown(master, SHUT_RDWR);
  CHECK_THAT(wait(), Catch::Contains("Connection refused"));
  close(master);
}

}  // namespace basalt
