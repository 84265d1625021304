// Plugins that are other programs: `remote` speaks proto/basalt/plugin.proto, and `extender` Volcano's JSON
// over HTTP. They differ only in their arguments here; `scheduler/remote` makes the calls.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "plugins/remote/hooks.h"
#include "scheduler/base/text.h"

namespace basalt {
namespace {

class RemoteBase : public Plugin {
 protected:
  // Reads the arguments that both kinds have, under `prefix`.
  void Configure(Arguments& arguments, absl::string_view prefix, absl::string_view timeout_key,
                 Endpoint endpoint) {
    const auto key = [prefix](absl::string_view name) { return absl::StrCat(prefix, ".", name); };
    endpoint.timeout = arguments.Duration(key(timeout_key), absl::Seconds(1));
    if (endpoint.timeout < absl::Milliseconds(1) || endpoint.timeout > absl::Minutes(10)) {
      arguments.Refuse(key(timeout_key), "it must be from 1ms to 10m");
    }
    endpoint.ca_file = arguments.String(key("caFile"), "");
    endpoint.certificate_file = arguments.String(key("certFile"), "");
    endpoint.key_file = arguments.String(key("keyFile"), "");
    endpoint.server_name = arguments.String(key("serverName"), "");
    if (endpoint.certificate_file.empty() != endpoint.key_file.empty()) {
      arguments.Refuse(key("certFile"), absl::StrCat("it and ", key("keyFile"), " go together"));
    }
    if (endpoint.ca_file.empty() &&
        (!endpoint.certificate_file.empty() || absl::StartsWith(endpoint.address, "https://"))) {
      arguments.Refuse(key("caFile"), "TLS needs it, since the system's authorities are not trusted");
    }

    client_.name = absl::StrCat("plugin ", Quote(arguments.String(key("name"), prefix)));
    client_.endpoint = std::make_shared<const Endpoint>(std::move(endpoint));
    client_.ignorable = arguments.Bool(key("ignorable"), false);
    client_.max_age = arguments.Duration(key("maxAge"), absl::Seconds(30));
    if (client_.max_age < absl::Seconds(1)) arguments.Refuse(key("maxAge"), "it must be 1s or more");
    for (const std::string& name : arguments.List(key("managedResources")))
      client_.managed.emplace_back(name);
  }

  void AddParts(NodeHookOptions nodes, bool orders, bool admits, VictimHookOptions victims) {
    if (nodes.filters || nodes.scores) AddPart(MakeNodeHooks(client_, nodes));
    if (orders) AddPart(MakeJobOrder(client_));
    if (admits) AddPart(MakeAdmissionRule(client_));
    if (victims.for_preempt || victims.for_reclaim) AddPart(MakeVictimHooks(client_, victims));
  }

 private:
  RemoteClient client_;
};

class Remote final : public RemoteBase {
 public:
  explicit Remote(Arguments& arguments) {
    const std::string address = arguments.String("remote.address", "");
    if (address.empty()) arguments.Refuse("remote.address", "it is required, as host:port");
    Configure(arguments, "remote", "timeout", {.protocol = Endpoint::Protocol::kGrpc, .address = address});

    std::vector<std::string> hooks = arguments.List("remote.hooks");
    const bool any = !hooks.empty();
    const auto take = [&hooks](const char* hook) { return std::erase(hooks, hook) > 0; };
    const NodeHookOptions nodes{.filters = take("filter") && arguments.IsOn("Predicate"),
                                .scores = take("score") && arguments.IsOn("NodeOrder"),
                                .per_job = arguments.Choice("remote.askPer", {"shape", "job"}) == 1};
    const bool orders = take("order") && arguments.IsOn("JobOrder");
    const bool admits = take("admit") && arguments.IsOn("JobEnqueued");
    const bool gives_costs = take("cost");
    const bool judges = take("veto") || gives_costs;
    if (!any || !hooks.empty()) {
      arguments.Refuse("remote.hooks",
                       absl::StrCat(any ? Quote(hooks.front()) + " is no hook; " : "",
                                    "list some of filter, score, order, admit, veto and cost"));
    }
    AddParts(nodes, orders, admits,
             {judges && arguments.IsOn("Preemptable"), judges && arguments.IsOn("Reclaimable"), gives_costs});
  }
};

class Extender final : public RemoteBase {
 public:
  explicit Extender(Arguments& arguments) {
    const auto verb = [&arguments](absl::string_view name, const char* on) {
      const std::string path = arguments.String(absl::StrCat("extender.", name, "Verb"), "");
      return arguments.IsOn(on) ? path : "";
    };
    const Endpoint::Verbs verbs{.predicate = verb("predicate", "Predicate"),
                                .prioritize = verb("prioritize", "NodeOrder"),
                                .enqueueable = verb("jobEnqueueable", "JobEnqueued"),
                                .preemptable = verb("preemptable", "Preemptable"),
                                .reclaimable = verb("reclaimable", "Reclaimable")};
    for (const char* name : {"onSessionOpen", "onSessionClose", "jobEnqueued", "queueOverused", "jobReady",
                             "allocateFunc", "deallocateFunc"}) {
      arguments.Warn(absl::StrCat("extender.", name, "Verb"), "Basalt does not make this call");
    }
    const std::string address = arguments.String("extender.urlPrefix", "");
    if (!absl::StartsWith(address, "http://") && !absl::StartsWith(address, "https://")) {
      arguments.Refuse("extender.urlPrefix", "an http:// or https:// URL is required");
    }
    if (address.find_first_of("@?") != std::string::npos) {
      arguments.Refuse("extender.urlPrefix",
                       "it may not hold a password or a query, since pods show it when a call fails");
    }
    Configure(arguments, "extender", "httpTimeout",
              {.protocol = Endpoint::Protocol::kExtender, .address = address, .verbs = verbs});
    AddParts({.filters = !verbs.predicate.empty(),
              .scores = !verbs.prioritize.empty(),
              .per_job = arguments.Choice("extender.askPer", {"job", "shape"}) == 0},
             /*orders=*/false, !verbs.enqueueable.empty(),
             {!verbs.preemptable.empty(), !verbs.reclaimable.empty()});
  }
};

BASALT_REGISTER_PLUGIN("remote", Remote);
BASALT_REGISTER_PLUGIN("extender", Extender);

}  // namespace
}  // namespace basalt
