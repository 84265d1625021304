#pragma once

// The subcommands that are clients, of the API server or of a running scheduler. Each prints its result.

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/server/options.h"

namespace basalt::commands {

// The flags that they share.
struct Options {
  bool structured() const { return output == "json" || output == "yaml"; }

  std::string kubeconfig;
  std::string context;
  std::string ns;  // Empty for the context's.
  bool all_namespaces = false;
  std::string output;  // Empty, wide, name, json or yaml.
  bool no_headers = false;
  bool wait = true;
  absl::Duration timeout = absl::Seconds(70);

  // The scheduler's gRPC port. Without any of these it is reached through the API server.
  std::string address;
  bool tls = false;
  std::string tls_ca;
  std::string tls_server_name;
  std::string token_file;
};

using Names = std::vector<std::string>;

// `target` is NAME or KIND/NAME.
absl::Status Explain(const Options& options, const std::string& target);
// Whether every job would start without waiting. `conf` is a path, or empty.
absl::StatusOr<bool> WhatIf(const Options& options, const Names& files, const std::string& conf);
// With the objects that the plugins of `conf` read. That is a path, or empty.
absl::Status Snapshot(const Options& options, const std::string& conf);

struct JobFilter {
  std::string selector;
  std::string queue;
};
// A Job of one task, for those who have no manifest.
struct JobRecipe {
  std::string name;
  std::string image;
  Names command;
  int replicas = 1;
  int min_available = 0;  // All of them.
  std::string queue;
  std::string priority_class;
  std::map<std::string, std::string> requests;
  std::map<std::string, std::string> limits;
};
absl::Status ListJobs(const Options& options, const JobFilter& filter);
absl::Status ViewJob(const Options& options, const std::string& name);
struct LogQuery {
  bool follow = false;
  int tail = -1;  // All lines.
  std::string container;
  std::string task;
};
absl::Status ShowLogs(const Options& options, const std::string& target, const LogQuery& query);
// From the files if there are any. A dry run has the API server check the Jobs and store nothing.
absl::Status RunJobs(const Options& options, const Names& files, const JobRecipe& recipe, bool dry_run);
absl::Status SuspendJob(const Options& options, const std::string& name);
absl::Status ResumeJob(const Options& options, const std::string& name);
absl::Status DeleteJob(const Options& options, const std::string& name);

struct NodeQuery {
  bool only_racks = false;
  bool without_gpus = false;
};
absl::Status ListNodes(const Options& options, const NodeQuery& query);

absl::Status ListQueues(const Options& options);
absl::Status GetQueue(const Options& options, const std::string& name);
absl::Status OpenQueue(const Options& options, const std::string& name);
absl::Status CloseQueue(const Options& options, const std::string& name);

struct UsageQuery {
  absl::Duration since = absl::Hours(7 * 24);
  std::string by = "queue";
  std::string ns = "volcano-system";  // Basalt's own.
};
absl::Status ShowUsage(const Options& options, const UsageQuery& query);

struct ConsoleOptions {
  int port = 0;  // Any free one.
  bool opens_browser = true;
  UsageQuery usage;
};
// Until `stop`.
absl::Status ServeConsole(const Options& options, const ConsoleOptions& console, const std::stop_token& stop);

// False for a conf that is refused, or that has warnings when `strict`.
absl::StatusOr<bool> CheckConf(const Options& options, const std::string& path, bool strict);
absl::Status Version(const Options& options, bool client_only);

struct PreflightTargets {
  std::string service_account = "volcano-system/basalt";  // Empty for the caller's own rights.
  ConfOptions conf;
};
// Whether nothing failed.
absl::StatusOr<bool> Preflight(const Options& options, const PreflightTargets& targets);

// Whether Volcano will then treat every object as Basalt did. `scheduler_name` may be empty.
absl::StatusOr<bool> HandBack(const Options& options, const std::string& scheduler_name, bool dry_run);

// For the shell's completion: `kind` is job, pod, queue, namespace or context. Empty on any failure.
Names NamesOf(const Options& options, const std::string& kind);

}  // namespace basalt::commands
