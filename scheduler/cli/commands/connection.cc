#include "scheduler/cli/commands/connection.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace basalt::commands {

absl::StatusOr<Connection> Connection::Open(const Options& options) {
  const absl::StatusOr<kube::ClusterConfig> config =
      kube::FindClusterConfig(options.kubeconfig, options.context);
  if (!config.ok()) return config.status();
  absl::StatusOr<std::unique_ptr<kube::Client>> client = kube::Client::Connect(*config);
  if (!client.ok()) return client.status();
  Connection connection;
  connection.client_ = std::move(*client);
  connection.ns_ = options.ns.empty() ? config->default_namespace : options.ns;
  connection.server_ = config->server;
  connection.wait_ = options.wait;
  connection.timeout_ = options.timeout;
  return connection;
}

absl::StatusOr<Json> Connection::Do(kube::Request request) const {
  request.time_limit = timeout_;
  const kube::Reply reply = client_->Call(request);
  if (reply.ok()) return Json::Parse(*reply);
  // An object that is missing is named in quotes; a kind that is missing is not.
  if (absl::IsNotFound(reply.status()) && absl::StrContains(request.target, ".volcano.sh/") &&
      !absl::StrContains(reply.status().message(), '"')) {
    return absl::NotFoundError("the cluster lacks Basalt's custom resources; see `basalt preflight`");
  }
  return reply.status();
}

absl::StatusOr<Json> Connection::Get(const kube::Resource& resource, const kube::ObjectKey& key) const {
  if (key.name.empty()) return absl::InvalidArgumentError("a name may not be empty");
  return Do(kube::Get(resource, key));
}

absl::Status Connection::ForEach(const kube::Request& list, absl::FunctionRef<void(JsonView)> visit) const {
  std::string next;
  do {
    kube::Request request = list;
    kube::AddQuery(request, "limit", "500");
    kube::AddQuery(request, "continue", next);
    const absl::StatusOr<Json> page = Do(std::move(request));
    if (!page.ok()) return page.status();
    for (const JsonView item : page->view()["items"].Items()) visit(item);
    next = page->view()["metadata"]["continue"].Text();
  } while (!next.empty());
  return absl::OkStatus();
}

absl::Status Connection::Order(absl::string_view action, const kube::Resource& resource,
                               JsonView target) const {
  const Json reference = Json::Object({{"apiVersion", resource.api_version},
                                       {"kind", resource.kind},
                                       {"name", target["metadata"]["name"].Text()},
                                       {"uid", target["metadata"]["uid"].Text()}});
  // With an owner, one that nobody takes goes with its target.
  const Json meta =
      Json::Object({{"generateName", "basalt-"}, {"ownerReferences", Json::Array({reference})}});
  const Json command = Json::Object({{"apiVersion", kube::kCommands.api_version},
                                     {"kind", kube::kCommands.kind},
                                     {"metadata", meta},
                                     {"action", action},
                                     {"target", reference}});
  return Do(kube::Create(kube::kCommands, ns_, command.Dump())).status();
}

absl::Status Connection::Await(const kube::Resource& resource, const kube::ObjectKey& key,
                               absl::string_view what, absl::FunctionRef<bool(JsonView)> done) const {
  const absl::Time deadline = absl::Now() + timeout_;
  for (absl::Duration pause = absl::Milliseconds(20); wait_; pause = std::min(pause * 2, absl::Seconds(1))) {
    const absl::StatusOr<Json> object = Get(resource, key);
    if (!object.ok() && !absl::IsNotFound(object.status())) return object.status();
    if (done(object.ok() ? object->view() : JsonView())) break;
    if (!object.ok()) return object.status();
    if (absl::Now() >= deadline) {
      return absl::DeadlineExceededError(absl::StrCat(resource.kind, " ", key.ToString(), " is not ", what,
                                                      " after ", absl::FormatDuration(timeout_),
                                                      "; the request stands. Are the controllers running?"));
    }
    absl::SleepFor(pause);
  }
  return absl::OkStatus();
}

JsonView FindCondition(JsonView object, absl::string_view type, absl::string_view status) {
  for (const JsonView condition : object["status"]["conditions"].Items()) {
    if (condition["type"].Text() == type && condition["status"].Text() == status) return condition;
  }
  return {};
}

}  // namespace basalt::commands
