#include "test/daemon/support/program.h"

#include <csignal>
#include <stdexcept>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "test/harness/harness.h"
#include "test/sandbox/control_plane/ports.h"

namespace basalt::daemon_test {
namespace {

using harness::Must;

constexpr absl::string_view kKubeconfig = R"(current-context: proxy
contexts: [{name: proxy, context: {cluster: proxy, user: proxy}}]
clusters: [{name: proxy, cluster: {server: "$0"}}]
users: [{name: proxy, user: {}}]
)";

}  // namespace

std::string FreeAddress() { return absl::StrCat("127.0.0.1:", Must(sandbox::FreeLoopbackPorts(1)).front()); }

Program::Program(sandbox::Workspace& workspace, const kube::ClusterConfig& server, Arguments arguments)
    : proxy_(server) {
  const std::vector<int> ports = Must(sandbox::FreeLoopbackPorts(2));
  const std::string http_address = absl::StrCat("127.0.0.1:", ports[0]);
  grpc_address_ = absl::StrCat("127.0.0.1:", ports[1]);
  probe_ = Must(kube::Client::Connect({.server = "http://" + http_address}));

  const std::string kubeconfig = Must(
      workspace.Write(absl::StrCat("kubeconfig-", ports[0]), absl::Substitute(kKubeconfig, proxy_.url())));
  arguments.insert(arguments.begin(), harness::BuiltProgram("basalt"));
  arguments.insert(arguments.end(), {"--kubeconfig=" + kubeconfig, "--listen-address=" + http_address,
                                     "--grpc-address=" + grpc_address_});
  process_ = Must(workspace.Start(std::move(arguments)));
}

double Program::Metric(absl::string_view series) {
  const std::string page = Get("/metrics").value_or("");
  const std::string start = absl::StrCat("\n", series, " ");
  const size_t at = page.find(start);
  return at == std::string::npos ? -1 : std::stod(page.substr(at + start.size()));
}

void Program::AwaitReady() {
  AwaitWhileRunning("Basalt is ready", [&] { return Get("/readyz").ok(); });
}

void Program::AwaitUnready(absl::string_view words) {
  AwaitWhileRunning(absl::StrCat("/readyz fails with \"", words, "\""),
                    [&] { return absl::StrContains(Get("/readyz").status().message(), words); });
}

void Program::AwaitMetric(absl::string_view series, double value) {
  AwaitWhileRunning(absl::StrCat(series, " is ", value), [&] { return Metric(series) == value; });
}

void Program::AwaitLog(absl::string_view words) {
  AwaitWhileRunning(absl::StrCat("Basalt logs \"", words, "\""),
                    [&] { return absl::StrContains(Log(), words); });
}

void Program::AwaitQuiet() {
  constexpr absl::Duration kLongerThanAnyPace = absl::Milliseconds(1500);
  size_t writes = 0;
  absl::Time since = absl::Now();
  AwaitWhileRunning("Basalt stops writing", [&] {
    const size_t now = proxy_.Writes().size();
    if (std::exchange(writes, now) != now) since = absl::Now();
    return absl::Now() - since > kLongerThanAnyPace;
  });
}

int Program::AwaitExit() {
  harness::Await("Basalt has exited", [&] { return !process_->Running(); });
  return process_->Wait(absl::ZeroDuration()).value();
}

int Program::Stop() {
  process_->Signal(SIGTERM);
  return AwaitExit();
}

void Program::AwaitWhileRunning(absl::string_view what, absl::FunctionRef<bool()> holds) {
  harness::Await(what, [&] {
    const bool running = process_->Running();
    if (holds()) return true;
    if (!running) throw std::runtime_error(absl::StrCat("Basalt exited before this held: ", what));
    return false;
  });
}

}  // namespace basalt::daemon_test
