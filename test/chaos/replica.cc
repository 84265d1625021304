#include "test/chaos/replica.h"

#include <fstream>
#include <stdexcept>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "test/harness/harness.h"

namespace basalt::chaos {

Replica::Replica(sandbox::Workspace& workspace, std::vector<std::string> flags)
    : workspace_(workspace), flags_(std::move(flags)) {
  Start();
}

void Replica::Start() {
  std::vector<std::string> command = {harness::BuiltProgram("basalt"), "run", "--listen-address=127.0.0.1:0",
                                      "--grpc-address=127.0.0.1:0"};
  command.insert(command.end(), flags_.begin(), flags_.end());
  process_ = harness::Must(workspace_.Start(std::move(command)));
}

void Replica::RestartIfEnded() {
  if (process_->Running()) return;
  if (process_->Wait(absl::ZeroDuration()) != 1 || !absl::StrContains(process_->Output(), "lost Lease"))
    throw std::runtime_error("Basalt has crashed:\n" + process_->Output());
  Kill();
}

void Replica::Kill() {
  earlier_logs_ = Log();
  process_.reset();
  Start();
}

bool Replica::leads() const { return absl::StrContains(process_->Output(), "leading: took Lease"); }

Replica::Usage Replica::usage() const {
  const std::filesystem::path folder = absl::StrCat("/proc/", process_->pid());
  Usage usage{.descriptors = static_cast<int>(
                  std::ranges::distance(std::filesystem::directory_iterator(folder / "fd")))};
  std::ifstream status(folder / "status");
  for (std::string word; status >> word;) {
    if (word == "VmRSS:") status >> usage.resident_kib;
  }
  return usage;
}

}  // namespace basalt::chaos
