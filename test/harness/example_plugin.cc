#include "test/harness/example_plugin.h"

#include <stdexcept>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "scheduler/base/file.h"
#include "test/harness/await.h"
#include "test/sandbox/control_plane/ports.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::harness {

ExamplePlugin::ExamplePlugin(sandbox::Workspace& workspace, std::vector<std::string> arguments)
    : workspace_(workspace),
      arguments_(std::move(arguments)),
      address_(absl::StrCat("127.0.0.1:", Must(sandbox::FreeLoopbackPorts(1)).front())) {
  Start();
}

std::string ExamplePlugin::Conf(const std::string& more) const {
  return absl::StrReplaceAll(
      Must(ReadSmallFile(sandbox::SourcePath("deploy/examples/plugin/scheduler.conf"))),
      {{"127.0.0.1:9191", absl::StrCat(address_, "\n      ", more)}});
}

void ExamplePlugin::Start() {
  std::vector<std::string> command = {"env", "XDG_CACHE_HOME=" + workspace_.folder().string(),
                                      sandbox::SourcePath("deploy/examples/plugin/run.sh"),
                                      "--address=" + address_};
  command.insert(command.end(), arguments_.begin(), arguments_.end());
  process_ = Must(workspace_.Start(std::move(command)));
  Await("the example plugin serves", [this] {
    if (!process_->Running())
      throw std::runtime_error("the example plugin has exited:\n" + process_->Output());
    return absl::StrContains(process_->Output(), "serving on");
  });
}

}  // namespace basalt::harness
