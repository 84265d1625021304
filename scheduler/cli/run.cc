// basalt run
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>
#include <memory>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands.h"
#include "scheduler/cli/commands/migration/volcano_flags.h"
#include "scheduler/daemon/daemon.h"
#include "scheduler/kube/transport/transport.h"
#include "scheduler/model/names.h"

namespace basalt::cli {
namespace {

struct Flags {
  DaemonOptions daemon;
  std::string kubeconfig;
  std::string context;
  std::string log_format = "text";
  std::string listen_address = daemon.listen_addresses.front();
  bool enable_healthz = false;
  std::string healthz_address = ":11251";
  bool debug = false;
  std::vector<std::string> warnings;  // Logged once the format is known.
};

using Text = const std::string&;

// The library reports a bad value by this exception, with the flag's name.
[[noreturn]] void Refuse(Text flag, absl::string_view why) {
  throw CLI::ValidationError(flag, std::string(why));
}

bool IsName(absl::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-' || c == '.';
  });
}

CLI::Validator NameCheck() {
  return {[](Text text) { return IsName(text) ? "" : Quote(text) + " is not a name"; }, ""};
}

void ParseConfigMap(Text text, ConfOptions& conf) {
  const std::pair<std::string, std::string> object_and_key = absl::StrSplit(text, absl::MaxSplits(':', 1));
  const std::pair<std::string, std::string> name =
      absl::StrSplit(object_and_key.first, absl::MaxSplits('/', 1));
  if (!IsName(name.first) || !IsName(name.second)) {
    Refuse("--scheduler-configmap", Quote(text) + " is not NAMESPACE/NAME or NAMESPACE/NAME:KEY");
  }
  conf.config_map = {name.first, name.second};
  if (!object_and_key.second.empty()) conf.key = object_and_key.second;
}

void ParseControllers(Text list, DaemonOptions& options) {
  options.job_controller = options.cron_controller = options.flow_controller = list == "all";
  options.podgroup_controller = options.queue_controller = options.hypernode_controller = list == "all";
  if (list == "all" || list == "none") return;
  for (const absl::string_view name : absl::StrSplit(list, ',')) {
    if (name == "podgroup") {
      options.podgroup_controller = true;
    } else if (name == "queue") {
      options.queue_controller = true;
    } else if (name == "hypernode") {
      options.hypernode_controller = true;
    } else if (name == "job") {
      options.job_controller = true;
    } else if (name == "cron") {
      options.cron_controller = true;
    } else if (name == "flow") {
      options.flow_controller = true;
    } else {
      Refuse("--controllers",
             Quote(name) + " is not job, cron, flow, podgroup, queue or hypernode; all and none stand alone");
    }
  }
}

// Volcano drops an entry that it cannot read, and with none left uses every node.
void ParseNodeSelector(const std::vector<std::string>& entries, DaemonOptions& options) {
  for (const std::string& entry : entries) {
    if (entry.empty()) continue;
    const std::pair<absl::string_view, absl::string_view> label =
        absl::StrSplit(entry, absl::MaxSplits(':', 1));
    const absl::string_view key = absl::StripAsciiWhitespace(label.first);
    const absl::string_view value = absl::StripAsciiWhitespace(label.second);
    if (key.empty() || value.empty()) Refuse("--node-selector", Quote(entry) + " is not KEY:VALUE");
    options.node_selector.emplace_back(key, value);
  }
}

void AddSchedulingFlags(CLI::App& app, Flags& flags) {
  DaemonOptions& options = flags.daemon;
  app.add_option("--kubeconfig", flags.kubeconfig,
                 "Else $KUBECONFIG, the pod's account, then ~/.kube/config");
  app.add_option("--context", flags.context, "The kubeconfig's context; else its current one");
  app.add_option("--scheduler-name", options.scheduler_names, "Schedule pods with this name; repeatable")
      ->delimiter(',')
      ->check(NameCheck())
      ->allow_extra_args(false);
  app.add_option_function<std::vector<std::string>>(
         "--node-selector", [&options](const auto& entries) { ParseNodeSelector(entries, options); },
         "Use only nodes with one of these labels, as KEY:VALUE; repeatable")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--default-queue", options.default_queue,
                 "The queue of jobs that name none, or name default")
      ->check(NameCheck())
      ->check([](Text name) { return name == kRootQueue ? "the root queue takes no jobs" : ""; });
  AddConfigMapFlag(app, options.conf);
  app.add_option_function<std::string>(
      "--scheduler-conf", [&options](Text path) { options.conf.file = path; },
      "Read the conf from this file instead");
  app.add_option_function<std::string>(
         "--controllers", [&options](Text list) { ParseControllers(list, options); },
         "all, none, or a list of job,cron,flow,podgroup,queue,hypernode")
      ->default_str("all");
  app.add_option("--max-evictions-per-minute", options.scheduler.max_evictions_per_minute,
                 "A rate limit that never splits a gang; 0 turns evictions off")
      ->check(CLI::Range(0, std::numeric_limits<int>::max()).description(""));
  app.add_flag("--dry-run", options.dry_run, "Log decisions, and write nothing");
  app.add_flag("--force", options.force, "Start even beside a running Volcano");
  app.add_flag("--debug", flags.debug, "Also log each bind and each retried write");
  app.add_option("--log-format", flags.log_format, "text or json")->check([](Text format) {
    return format == "text" || format == "json" ? "" : Quote(format) + " is not text or json";
  });
}

void AddLeaseFlags(CLI::App& app, DaemonOptions& options) {
  kube::LeaseOptions& lease = options.lease;
  app.add_flag("--leader-elect", options.leader_elect,
               "Schedule only while holding the Lease (default true)");
  app.add_option("--leader-elect-resource-namespace,--lock-object-namespace", lease.lease.ns,
                 "The Lease's namespace")
      ->check(NameCheck());
  app.add_option("--leader-elect-resource-name", lease.lease.name, "The Lease's name")->check(NameCheck());
  AddDuration(app, "--leader-elect-lease-duration", lease.duration, "When a standby takes a silent Lease");
  AddDuration(app, "--leader-elect-renew-deadline", lease.renew_deadline,
              "When a leader that cannot renew stops");
  AddDuration(app, "--leader-elect-retry-period", lease.renew_period, "How often the leader renews");
  app.callback([&lease] {
    if (lease.renew_period <= absl::ZeroDuration() || lease.renew_period * 1.2 >= lease.renew_deadline ||
        lease.renew_deadline >= lease.duration) {
      Refuse("--leader-elect-*",
             "the times must rise: 0 < 1.2 x retry-period < renew-deadline < lease-duration");
    }
  });
}

void AddTlsFlags(CLI::App& app, Text prefix, std::filesystem::path& certificate_file,
                 std::filesystem::path& key_file, Text help) {
  CLI::Option* certificate = app.add_option_function<std::string>(
      prefix + "-tls-cert", [&](Text path) { certificate_file = path; }, help);
  CLI::Option* key = app.add_option_function<std::string>(
      prefix + "-tls-key", [&](Text path) { key_file = path; }, "Its PEM key");
  certificate->needs(key);
  key->needs(certificate);
}

void AddServerFlags(CLI::App& app, Flags& flags) {
  GrpcOptions& grpc = flags.daemon.grpc;
  app.add_option("--listen-address", flags.listen_address,
                 "Serves /metrics, /healthz and /readyz; '' for none");
  app.add_option("--grpc-address", grpc.address, "Needs TLS unless it is loopback; '' for none");
  AddTlsFlags(app, "--grpc", grpc.certificate_file, grpc.key_file,
              "A PEM certificate for gRPC; callers then need a Kubernetes token");
  app.add_option("--api-service-address", flags.daemon.api_service_address,
                 "Where the API server passes the command line's calls on to; '' for none")
      ->envname("BASALT_API_SERVICE_ADDRESS");
  CheckpointEndpointOptions& route = flags.daemon.workloads;
  app.add_option("--workload-address", route.listener.address,
                 "Where pods report checkpoints and learn of requests");
  AddTlsFlags(app, "--workload", route.listener.certificate_file, route.listener.key_file,
              "A PEM certificate for that address");
  app.add_option("--workload-url", route.url, "How pods reach that address, for the job plugin checkpoint")
      ->check([](Text url) {
        return url.empty() || url.starts_with("http://") || url.starts_with("https://")
                   ? ""
                   : Quote(url) + " starts with neither http:// nor https://";
      });
  app.add_option("--sidecar-image", route.sidecar_image, "An image of Basalt, for that plugin's --watch");
  app.add_option("--workload-audience", route.audience,
                 "The audience of the pods' tokens; '' for the API server's");
}

void AddVolcanoFlags(CLI::App& app, Flags& flags) {
  const std::string hidden;
  app.add_flag("--enable-healthz", flags.enable_healthz)->group(hidden);
  app.add_option("--healthz-address", flags.healthz_address)->group(hidden);
  for (const commands::IgnoredFlag& flag : commands::IgnoredFlags()) {
    const std::string name(flag.name);
    std::string spellings = name.size() == 1 ? absl::StrCat("-", name, ",--", name) : "--" + name;
    if (absl::StrContains(name, '-'))
      absl::StrAppend(&spellings, ",--", absl::StrReplaceAll(name, {{"-", "_"}}));
    CLI::Option* option = flag.is_boolean ? app.add_flag(spellings) : app.add_option(spellings);
    option->group(hidden)->take_all()->each([name, &flags](Text value) {
      if (const std::string effect = commands::EffectOfIgnoring(name, value); !effect.empty())
        flags.warnings.push_back(absl::StrCat("--", name, " is ignored: ", effect));
    });
  }
}

absl::Status Run(Flags flags) {
  if (flags.log_format == "json") log::UseJson();
  if (flags.debug) log::SetLevel(log::Level::kDebug);
  for (const std::string& warning : flags.warnings) log::Warning("%s", warning);
  std::vector<std::string>& addresses = flags.daemon.listen_addresses;
  addresses = {flags.listen_address};
  if (flags.enable_healthz && flags.healthz_address != flags.listen_address) {
    addresses.push_back(flags.healthz_address);
  }
  std::erase(addresses, "");

  const absl::StatusOr<kube::ClusterConfig> cluster =
      kube::FindClusterConfig(flags.kubeconfig, flags.context);
  if (!cluster.ok()) return cluster.status();

  const std::stop_source stop;
  const std::jthread signals = StopOnSignal(stop);
  return RunDaemon(*cluster, flags.daemon, stop.get_token());
}

}  // namespace

std::jthread StopOnSignal(const std::stop_source& stop) {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return std::jthread([signals, stop](const std::stop_token& done) {
    const std::stop_callback wake(done, [self = pthread_self()] { pthread_kill(self, SIGINT); });
    int signal = 0;
    sigwait(&signals, &signal);
    stop.request_stop();
  });
}

void AddDuration(CLI::App& app, Text flag, absl::Duration& value, Text help) {
  const auto parse = [flag, &value](Text text) {
    const absl::StatusOr<absl::Duration> duration = ParseDuration(text);
    if (!duration.ok()) Refuse(flag, duration.status().message());
    value = *duration;
  };
  app.add_option_function<std::string>(flag, parse, help)->default_str(absl::FormatDuration(value));
}

void AddConfigMapFlag(CLI::App& app, ConfOptions& conf) {
  app.add_option_function<std::string>(
         "--scheduler-configmap", [&conf](Text text) { ParseConfigMap(text, conf); },
         "Where the conf is, as NAMESPACE/NAME:KEY")
      ->default_str(absl::StrCat(conf.config_map.ToString(), ":", conf.key));
}

Command DefineRun(CLI::App& app) {
  const auto flags = std::make_shared<Flags>();
  app.option_defaults()->always_capture_default();
  AddSchedulingFlags(app, *flags);
  AddLeaseFlags(app, flags->daemon);
  AddServerFlags(app, *flags);
  AddVolcanoFlags(app, *flags);
  return [flags] { return Run(*flags); };
}

}  // namespace basalt::cli
