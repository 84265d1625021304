// The flags of the subcommands in commands/. A value's type name also says how it is completed.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands.h"
#include "scheduler/cli/commands/commands.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/controllers/job/api/spec.h"
#include "scheduler/model/accounts.h"
#include "scheduler/model/quantity.h"
#include "scheduler/model/run_time.h"
#include "scheduler/server/address.h"

namespace basalt::cli {
namespace {

using commands::Names;

// Of all the subcommands, since only one is ever parsed.
struct ClientFlags {
  commands::Options options;
  std::string name;
  Names names;
  Names files;
  std::string conf;
  commands::JobFilter filter;
  commands::JobRecipe recipe;
  commands::UsageQuery usage;
  commands::LogQuery logs;
  commands::NodeQuery nodes;
  commands::ConsoleOptions console;
  commands::PreflightTargets targets;
  bool dry_run = false;
  bool strict = false;
  bool client_only = false;
};

absl::StatusOr<bool> Done(const absl::Status& status) {
  if (!status.ok()) return status;
  return true;
}

CLI::Validator NamespacedName() {
  return {[](const std::string& text) {
            const Names parts = absl::StrSplit(text, '/');
            const bool fits = text.empty() || (parts.size() == 2 && !parts[0].empty() && !parts[1].empty());
            return fits ? "" : Quote(text) + " is not NAMESPACE/NAME";
          },
          ""};
}

class ClientDefinitions {
 public:
  std::map<const CLI::App*, ClientCommand> Define(CLI::App& program, const Names& after_dashes) && {
    after_dashes_ = &after_dashes;
    DefineQuestions(program);
    CLI::App& job =
        Group(program, "job", "List, view, run, suspend, resume and delete Jobs, and read their logs");
    DefineJobViews(job);
    DefineJobLogs(job);
    DefineJobRun(job);
    DefineOrder(job, "suspend", "Stop Jobs' pods, until they are resumed", "JOB", commands::SuspendJob);
    DefineOrder(job, "resume", "Start suspended Jobs again", "JOB", commands::ResumeJob);
    DefineOrder(job, "delete", "Delete Jobs with their pods", "JOB", commands::DeleteJob);
    DefineQueues(Group(program, "queue", "List, show, open and close queues"));
    DefineNodes(Group(program, "node", "List nodes and racks"));
    DefineUsage(program);
    DefineConsole(program);
    DefineChecks(program);
    DefineHandBack(program);
    return std::move(commands_);
  }

 private:
  using Action = std::function<absl::StatusOr<bool>(ClientFlags&)>;
  using Order = absl::Status (*)(const commands::Options&, const std::string&);

  static CLI::App& Group(CLI::App& program, const char* name, const char* help) {
    return *program.add_subcommand(name, help)->require_subcommand(1);
  }

  CLI::App& Add(CLI::App& parent, const char* name, const char* help, const Names& formats, Action action) {
    CLI::App& app = *parent.add_subcommand(name, help);
    commands_[&app] = [flags = flags_, action = std::move(action)] { return action(*flags); };
    app.callback([&after_dashes = *after_dashes_] {
      if (!after_dashes.empty()) throw CLI::ExtrasError(after_dashes);
    });
    if (!formats.empty())
      app.add_option("-o,--output", options_.output, "The format")
          ->type_name("FORMAT")
          ->check(CLI::IsMember(formats));
    return app;
  }

  void AddClusterFlags(CLI::App& app) {
    const std::string group = "Cluster";
    app.add_option("-n,--namespace", options_.ns, "Else the context's")->type_name("NAMESPACE")->group(group);
    app.add_option("--context", options_.context, "Else the kubeconfig's current one")
        ->type_name("CONTEXT")
        ->group(group);
    app.add_option("--kubeconfig", options_.kubeconfig,
                   "Else $KUBECONFIG, the pod's account, then ~/.kube/config")
        ->type_name("FILE")
        ->group(group);
    const auto set_timeout = [&timeout = options_.timeout](const std::string& text) {
      const absl::StatusOr<absl::Duration> time = ParseDuration(text);
      if (!time.ok()) throw CLI::ValidationError("--timeout", std::string(time.status().message()));
      if (*time <= absl::ZeroDuration()) throw CLI::ValidationError("--timeout", "must be positive");
      timeout = *time;
    };
    app.add_option_function<std::string>("--timeout", set_timeout, "For each request, and for waiting")
        ->default_str(absl::FormatDuration(options_.timeout))
        ->group(group);
  }

  void AddSchedulerFlags(CLI::App& app) {
    AddClusterFlags(app);
    const std::string group = "Scheduler";
    const auto problem = [](const std::string& text) {
      return std::string(Address::Parse(text).status().message());
    };
    app.add_option("--address", options_.address, "Its gRPC port; else it is reached through the API server")
        ->envname("BASALT_ADDRESS")
        ->check(CLI::Validator(problem, ""))
        ->group(group);
    app.add_flag("--tls", options_.tls, "Use TLS on loopback too")->group(group);
    app.add_option("--tls-ca", options_.tls_ca, "Trust this authority instead of the system's; implies --tls")
        ->envname("BASALT_TLS_CA")
        ->type_name("FILE")
        ->group(group);
    app.add_option("--tls-server-name", options_.tls_server_name, "The name in its certificate")
        ->group(group);
    app.add_option("--token-file", options_.token_file,
                   "A Kubernetes token to send under TLS; else the kubeconfig's")
        ->type_name("FILE")
        ->group(group);
  }

  CLI::Option* AddFiles(CLI::App& app) {
    return app
        .add_option("-f,--filename", flags_->files, "A file, a folder, or - for standard input; repeatable")
        ->type_name("FILE")
        ->allow_extra_args(false);
  }

  void DefineQuestions(CLI::App& program) {
    CLI::App& explain =
        Add(program, "explain", "Say why a Job or a pod waits, and what would let it start", {"json", "yaml"},
            [](ClientFlags& flags) { return Done(commands::Explain(flags.options, flags.name)); });
    explain.add_option("name", flags_->name, "NAME, job/NAME, pod/NAME or podgroup/NAME")
        ->type_name("JOB|POD")
        ->required();
    AddSchedulerFlags(explain);

    CLI::App& what_if =
        Add(program, "what-if", "Say who would start and who would be evicted, for a job, a Queue or a conf",
            {"wide", "json", "yaml"},
            [](ClientFlags& flags) { return commands::WhatIf(flags.options, flags.files, flags.conf); });
    AddFiles(what_if);
    what_if.add_option("--scheduler-conf", flags_->conf, "Try it under this conf")->type_name("FILE");
    what_if.callback([&flags = *flags_, &after_dashes = *after_dashes_] {
      if (!after_dashes.empty()) throw CLI::ExtrasError(after_dashes);
      if (flags.files.empty() && flags.conf.empty())
        throw CLI::RequiredError("--filename or --scheduler-conf");
    });
    AddSchedulerFlags(what_if);

    CLI::App& snapshot =
        Add(program, "snapshot", "Print the cluster, without secrets, for `simulate`", {"json", "yaml"},
            [](ClientFlags& flags) { return Done(commands::Snapshot(flags.options, flags.conf)); });
    snapshot.add_option("--scheduler-conf", flags_->conf, "Add the objects that this conf's plugins read")
        ->type_name("FILE");
    AddClusterFlags(snapshot);
  }

  void DefineJobViews(CLI::App& job) {
    CLI::App& list =
        Add(job, "list", "List Jobs, and the PodGroups of other workloads", {"wide", "name", "json", "yaml"},
            [](ClientFlags& flags) { return Done(commands::ListJobs(flags.options, flags.filter)); });
    list.add_flag("-A,--all-namespaces", options_.all_namespaces, "In every namespace");
    list.add_option("-l,--selector", flags_->filter.selector, "Only those with these labels");
    list.add_option("-q,--queue", flags_->filter.queue, "Only those in this queue")->type_name("QUEUE");
    list.add_flag("--no-headers", options_.no_headers, "Leave out the headings");
    AddSchedulerFlags(list);

    CLI::App& view =
        Add(job, "view", "Show a Job with its tasks, pods and events", {"json", "yaml"},
            [](ClientFlags& flags) { return Done(commands::ViewJob(flags.options, flags.name)); });
    view.add_option("name", flags_->name, "The Job")->type_name("JOB")->required();
    AddSchedulerFlags(view);
  }

  void DefineJobLogs(CLI::App& job) {
    CLI::App& app = Add(
        job, "logs", "Print the logs of all of a job's pods, each line with its pod", {},
        [](ClientFlags& flags) { return Done(commands::ShowLogs(flags.options, flags.name, flags.logs)); });
    commands::LogQuery& query = flags_->logs;
    app.add_option("name", flags_->name, "As `job list` shows it, or pod/NAME")
        ->type_name("JOB|POD")
        ->required();
    app.add_flag("-f,--follow", query.follow, "Go on until the job ends, also with pods that start later");
    app.add_option("--tail", query.tail, "Only this many of each pod's last lines")
        ->check(CLI::NonNegativeNumber);
    app.add_option("--task", query.task, "Only the pods of this task");
    app.add_option("-c,--container", query.container, "Else each pod's default container");
    AddClusterFlags(app);
  }

  void DefineNodes(CLI::App& node) {
    CLI::App& list =
        Add(node, "list", "Show used and free GPUs by node, rack and model", {"wide", "json", "yaml"},
            [](ClientFlags& flags) { return Done(commands::ListNodes(flags.options, flags.nodes)); });
    list.add_flag("--racks", flags_->nodes.only_racks, "Only the totals of the racks");
    list.add_flag("--all", flags_->nodes.without_gpus, "Also the nodes that have no GPUs");
    list.add_flag("--no-headers", options_.no_headers, "Leave out the headings, and print one table");
    AddSchedulerFlags(list);
  }

  void DefineConsole(CLI::App& program) {
    CLI::App& app = Add(program, "ui", "Serve a read-only console on loopback, and open it in the browser",
                        {}, [](ClientFlags& flags) {
                          const std::stop_source stop;
                          const std::jthread signals = StopOnSignal(stop);
                          return Done(commands::ServeConsole(flags.options, flags.console, stop.get_token()));
                        });
    commands::ConsoleOptions& console = flags_->console;
    app.add_option("--port", console.port, "Else any free one")->check(CLI::Range(0, 65535));
    app.add_flag_callback(
        "--no-browser", [&console] { console.opens_browser = false; }, "Only print the link");
    app.add_option("--system-namespace", console.usage.ns, "Where Basalt is installed")
        ->type_name("NAMESPACE")
        ->capture_default_str();
    AddSchedulerFlags(app);
    app.get_option("--namespace")->description("Only its jobs; else all that you may see");
  }

  static CLI::Option* AddAmounts(CLI::App& app, const std::string& flag,
                                 std::map<std::string, std::string>& amounts) {
    const auto parse = [flag, &amounts](const std::string& list) {
      for (const absl::string_view entry : absl::StrSplit(list, ',')) {
        const std::pair<std::string, std::string> pair = absl::StrSplit(entry, absl::MaxSplits('=', 1));
        if (pair.first.empty() || ParseQuantity(pair.second).value_or(-1) < 0)
          throw CLI::ValidationError(flag, Quote(entry) + " is not RESOURCE=QUANTITY, such as memory=4Gi");
        amounts[pair.first] = pair.second;
      }
    };
    return app.add_option_function<std::string>(flag, parse, "Of each pod, as in cpu=2,nvidia.com/gpu=1");
  }

  void DefineJobRun(CLI::App& job) {
    CLI::App& run =
        Add(job, "run", "Create Jobs from manifests, or one from flags and `-- COMMAND...`",
            {"name", "json", "yaml"}, [](ClientFlags& flags) {
              return Done(commands::RunJobs(flags.options, flags.files, flags.recipe, flags.dry_run));
            });
    commands::JobRecipe& recipe = flags_->recipe;
    const CLI::Range count(1, jobs::kMostReplicas);
    CLI::Option* files = AddFiles(run);
    for (CLI::Option* option : {
             run.add_option("name", recipe.name, "The Job's name"),
             run.add_option("--image", recipe.image, "Of its pods"),
             run.add_option("--replicas", recipe.replicas, "How many pods")
                 ->check(count)
                 ->capture_default_str(),
             run.add_option("--min-available", recipe.min_available, "How many must start together; else all")
                 ->check(count),
             run.add_option("-q,--queue", recipe.queue, "Else default")->type_name("QUEUE"),
             run.add_option("--priority-class", recipe.priority_class, "Its PriorityClass"),
             AddAmounts(run, "--requests", recipe.requests),
             AddAmounts(run, "--limits", recipe.limits),
         }) {
      option->excludes(files);
    }
    run.add_flag("--dry-run", flags_->dry_run, "Have the API server check it, and store nothing");
    run.callback([&flags = *flags_, &after_dashes = *after_dashes_] {
      flags.recipe.command = after_dashes;
      if (flags.files.empty() ? flags.recipe.name.empty() || flags.recipe.image.empty()
                              : !after_dashes.empty())
        throw CLI::ValidationError("job run", "give either -f, or a name and --image");
    });
    AddClusterFlags(run);
  }

  // As with kubectl, a failure does not keep the other names from their turn.
  void DefineOrder(CLI::App& parent, const char* name, const char* help, const char* type, Order order) {
    CLI::App& app = Add(parent, name, help, {}, [order](ClientFlags& flags) {
      absl::Status reported;
      for (const std::string& each : flags.names) {
        const absl::Status status = order(flags.options, each);
        if (!status.ok()) commands::Remark(absl::StrCat("error: ", status.message()));
        reported.Update(absl::Status(status.code(), ""));
      }
      return Done(reported);
    });
    app.add_option("name", flags_->names, "One or more")->type_name(type)->required();
    app.add_flag("--wait", options_.wait, "Wait until it has taken effect (default true)");
    AddClusterFlags(app);
  }

  void DefineQueues(CLI::App& queue) {
    CLI::App& list =
        Add(queue, "list", "Show the tree of queues, with usage against share", {"name", "json", "yaml"},
            [](ClientFlags& flags) { return Done(commands::ListQueues(flags.options)); });
    list.add_flag("--no-headers", options_.no_headers, "Leave out the headings");
    AddSchedulerFlags(list);
    CLI::App& get =
        Add(queue, "get", "Show a queue's usage, share and limits", {"json", "yaml"},
            [](ClientFlags& flags) { return Done(commands::GetQueue(flags.options, flags.name)); });
    get.add_option("name", flags_->name, "The queue")->type_name("QUEUE")->required();
    AddSchedulerFlags(get);
    DefineOrder(queue, "open", "Let queues take jobs again", "QUEUE", commands::OpenQueue);
    DefineOrder(queue, "close", "Have queues take no more jobs", "QUEUE", commands::CloseQueue);
  }

  void DefineUsage(CLI::App& program) {
    CLI::App& app = Add(
        program, "usage", "Show the resource-hours that were used and lost", {"table", "csv", "json", "yaml"},
        [](ClientFlags& flags) { return Done(commands::ShowUsage(flags.options, flags.usage)); });
    commands::UsageQuery& query = flags_->usage;
    const auto set_since = [&query](const std::string& text) {
      const absl::StatusOr<absl::Duration> time = ParseRunTime(text);
      if (!time.ok()) throw CLI::ValidationError("--since", std::string(time.status().message()));
      if (*time > absl::Hours(24) * kAccountedDays)
        throw CLI::ValidationError("--since", "accounts are kept for 90d");
      query.since = *time;
    };
    app.add_option_function<std::string>("--since", set_since,
                                         "From the start of the day, in UTC, that was this long ago")
        ->default_str("7d");
    app.add_option("--by", query.by, "Whose accounts")
        ->check(CLI::IsMember(Names{"queue", "namespace", "user", "model"}))
        ->capture_default_str();
    app.add_option("--system-namespace", query.ns, "Where Basalt is installed")
        ->type_name("NAMESPACE")
        ->capture_default_str();
    AddClusterFlags(app);
    app.remove_option(app.get_option("--namespace"));  // The accounts are of the whole cluster.
  }

  void DefineChecks(CLI::App& program) {
    CLI::App& check = Add(Group(program, "conf", "Check a scheduler conf"), "check",
                          "Say whether Basalt would take a conf", {"json", "yaml"}, [](ClientFlags& flags) {
                            return commands::CheckConf(flags.options, flags.conf, flags.strict);
                          });
    check.add_option("file", flags_->conf, "A conf, its ConfigMap, or - for standard input")
        ->type_name("FILE")
        ->required();
    check.add_flag("--strict", flags_->strict, "Fail on warnings too");

    CLI::App& preflight =
        Add(program, "preflight", "Say whether a cluster is ready for Basalt, and how to make it so",
            {"json", "yaml"},
            [](ClientFlags& flags) { return commands::Preflight(flags.options, flags.targets); });
    commands::PreflightTargets& targets = flags_->targets;
    preflight
        .add_option("--service-account", targets.service_account, "Whose rights to check; '' for your own")
        ->check(NamespacedName())
        ->capture_default_str();
    AddConfigMapFlag(preflight, targets.conf);
    preflight.add_option("--scheduler-conf", targets.conf.file, "As for run")->type_name("FILE");
    AddClusterFlags(preflight);

    CLI::App& version =
        Add(program, "version", "Print the versions of this program, the scheduler and Kubernetes",
            {"json", "yaml"},
            [](ClientFlags& flags) { return Done(commands::Version(flags.options, flags.client_only)); });
    version.add_flag("--client", flags_->client_only, "Only this program's, with no connection");
    AddSchedulerFlags(version);

    Add(program, "completion", "Print a shell's completion script", {},
        [](ClientFlags& flags) { return Done(commands::Print(CompletionScript(flags.name))); })
        .add_option("shell", flags_->name, "The shell")
        ->check(CLI::IsMember(Names{"bash", "zsh", "fish"}))
        ->required();
  }

  void DefineHandBack(CLI::App& program) {
    CLI::App& app =
        Add(program, "hand-back", "Write into every Job what Volcano needs to carry on with it", {},
            [](ClientFlags& flags) { return commands::HandBack(flags.options, flags.name, flags.dry_run); });
    app.add_option("--scheduler-name", flags_->name, "Volcano's; else that of its Deployment, or volcano");
    app.add_flag("--dry-run", flags_->dry_run, "Say what would be changed, and store nothing");
    AddClusterFlags(app);
    app.remove_option(app.get_option("--namespace"));  // Volcano takes every namespace back at once.
  }

  const std::shared_ptr<ClientFlags> flags_ = std::make_shared<ClientFlags>();
  commands::Options& options_ = flags_->options;
  const Names* after_dashes_ = nullptr;
  std::map<const CLI::App*, ClientCommand> commands_;
};

}  // namespace

std::map<const CLI::App*, ClientCommand> DefineClients(CLI::App& program, const Names& after_dashes) {
  return ClientDefinitions().Define(program, after_dashes);
}

}  // namespace basalt::cli
