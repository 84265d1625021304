#include "scheduler/kube/auth/exec_plugin.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <map>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/json.h"
#include "scheduler/base/text.h"

namespace basalt::kube {
namespace {

constexpr size_t kMostOutputBytes = size_t{1} << 20;
constexpr absl::Duration kTimeForAPerson = absl::Minutes(10);
// How soon the plugin's end, or a request to stop, is noticed.
constexpr int kLookEveryMilliseconds = 10;

std::vector<std::string> EnvironmentFor(const ExecPlugin& plugin, bool interactive) {
  Json spec = Json::Object({{"interactive", interactive}});
  if (!plugin.cluster_info.empty()) spec.Set("cluster", Json::Parse(plugin.cluster_info));
  const Json info =
      Json::Object({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});

  std::map<std::string, std::string> by_name;
  const auto set = [&](const std::string& entry) { by_name[entry.substr(0, entry.find('='))] = entry; };
  for (char** entry = environ; *entry != nullptr; ++entry) set(*entry);
  for (const std::string& entry : plugin.environment) set(entry);
  set("KUBERNETES_EXEC_INFO=" + info.Dump());

  std::vector<std::string> entries;
  for (auto& [name, entry] : by_name) entries.push_back(std::move(entry));
  return entries;
}

std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Without a terminal it leads a process group, so that its children can be ended with it.
absl::StatusOr<pid_t> Spawn(const ExecPlugin& plugin, bool interactive, int output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  if (!interactive) posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  // It must not inherit the signals that the daemon blocks or ignores.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            (interactive ? 0 : POSIX_SPAWN_SETPGROUP));

  std::vector<std::string> command = plugin.command;
  std::vector<std::string> environment = EnvironmentFor(plugin, interactive);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &files, &attributes,
                                 Pointers(command).data(), Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return child;
  if (error != ENOENT) return absl::ErrnoToStatus(error, "cannot be started");
  const absl::string_view hint = absl::StripAsciiWhitespace(plugin.install_hint);
  return absl::NotFoundError(absl::StrCat("is not installed", hint.empty() ? "" : ". ", hint));
}

// Takes what there is to read. False once nobody can write any more.
bool DrainPipe(int pipe, std::string& output) {
  std::array<char, 8192> block{};
  while (output.size() <= kMostOutputBytes) {
    const ssize_t count = read(pipe, block.data(), block.size());
    if (count <= 0) return count < 0;
    output.append(block.data(), static_cast<size_t>(count));
  }
  return true;
}

// Waits for the process, not for the end of its output: a browser that it opened may hold the pipe.
absl::StatusOr<std::string> CollectOutput(pid_t child, int pipe, absl::Duration limit,
                                          const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + absl::ToChronoNanoseconds(limit);
  std::string output;
  for (pollfd readable{.fd = pipe, .events = POLLIN};; poll(&readable, 1, kLookEveryMilliseconds)) {
    siginfo_t end{};
    // It stays a zombie, so that its id is still ours to signal.
    if (waitid(P_PID, static_cast<id_t>(child), &end, WEXITED | WNOHANG | WNOWAIT) != 0) {
      return absl::ErrnoToStatus(errno, "cannot be waited for");
    }
    if (!DrainPipe(pipe, output)) readable.fd = -1;
    if (output.size() > kMostOutputBytes) return absl::DataLossError("printed more than 1 MiB");
    if (end.si_pid != 0 && end.si_status == 0) return output;
    if (end.si_pid != 0) {
      return absl::UnknownError(
          absl::StrCat(end.si_code == CLD_EXITED ? "exited with " : "was ended by signal ", end.si_status));
    }
    if (stop.stop_requested()) return absl::CancelledError("was stopped");
    if (std::chrono::steady_clock::now() >= deadline) {
      return absl::DeadlineExceededError("did not finish within " + absl::FormatDuration(limit));
    }
  }
}

absl::StatusOr<std::string> OutputOf(const ExecPlugin& plugin, const std::stop_token& stop) {
  // A process in the background would be stopped for reading the terminal.
  const bool interactive =
      plugin.terminal != ExecPlugin::Terminal::kNever && tcgetpgrp(STDIN_FILENO) == getpgrp();
  if (plugin.terminal == ExecPlugin::Terminal::kAlways && !interactive) {
    return absl::FailedPreconditionError("has interactiveMode Always, but standard input is not a terminal");
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot be started");
  const absl::Cleanup close_pipe = [&ends] { close(ends[0]); };
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  const absl::StatusOr<pid_t> child = Spawn(plugin, interactive, ends[1]);
  close(ends[1]);
  if (!child.ok()) return child.status();

  absl::StatusOr<std::string> output =
      CollectOutput(*child, ends[0], interactive ? kTimeForAPerson : plugin.time_limit, stop);
  if (!output.ok()) kill(interactive ? *child : -*child, SIGKILL);
  waitpid(*child, nullptr, 0);
  return output;
}

absl::StatusOr<Credential> ReadExecCredential(absl::string_view output, const std::string& api_version) {
  const Json document = Json::Parse(output);
  const JsonView answer = document.view();
  if (answer["kind"].Text() != "ExecCredential")
    return absl::DataLossError("printed no ExecCredential as JSON");
  if (const std::string version = answer["apiVersion"].Text(); version != api_version) {
    return absl::DataLossError(
        absl::StrCat("answered in ", Quote(version), ", but the kubeconfig asks for ", api_version));
  }
  const JsonView status = answer["status"];
  absl::StatusOr<Credential> credential = Credential::Of(
      status["token"].Text(), {status["clientCertificateData"].Text(), status["clientKeyData"].Text()});
  if (!credential.ok()) {
    return absl::DataLossError(absl::StrCat("gave what cannot be used: ", credential.status().message()));
  }
  if (credential->token.empty() && !credential->certificate) {
    return absl::DataLossError("gave neither a token nor a client certificate");
  }
  if (const JsonView expiry = status["expirationTimestamp"]) {
    const absl::StatusOr<absl::Time> time = ParseTime(expiry.Text());
    if (!time.ok()) return absl::DataLossError("gave an expirationTimestamp that is not in RFC 3339");
    credential->expires_at = *time;
  }
  return credential;
}

}  // namespace

absl::StatusOr<Credential> RunExecPlugin(const ExecPlugin& plugin, const std::stop_token& stop) {
  const absl::StatusOr<std::string> output = OutputOf(plugin, stop);
  absl::StatusOr<Credential> credential =
      output.ok() ? ReadExecCredential(*output, plugin.api_version) : output.status();
  if (credential.ok()) return credential;
  return absl::UnauthenticatedError(
      absl::StrCat("the credential plugin ", plugin.command.front(), " ", credential.status().message()));
}

}  // namespace basalt::kube
