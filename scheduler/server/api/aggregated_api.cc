#include "scheduler/server/api/aggregated_api.h"

#include <google/protobuf/util/json_util.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/server/api/api_routes.h"

namespace basalt {
namespace {

constexpr const char* kJsonType = "application/json";

HttpServer::Response AsFailure(const absl::Status& status) {
  const int code = api::HttpCodeOf(status.code());
  const Json body = Json::Object({{"apiVersion", "v1"},
                                  {"kind", "Status"},
                                  {"status", "Failure"},
                                  {"message", status.message()},
                                  {"code", code}});
  return {code, body.Dump(), kJsonType};
}

Json UserOf(const HttpServer::Request& request) {
  Json user;
  Json extra;
  for (const auto& [name, value] : request.headers) {
    if (name == "x-remote-user") user.Set("username", value);
    if (name == "x-remote-uid") user.Set("uid", value);
    if (name == "x-remote-group") user.AppendTo("groups", value);
    if (absl::string_view key = name; absl::ConsumePrefix(&key, "x-remote-extra-"))
      extra.AppendTo(key, value);
  }
  return user.view()["username"].Text().empty() ? Json() : user.Set("extra", std::move(extra));
}

}  // namespace

AggregatedApi::AggregatedApi(kube::Client& client, ApiHandler& handler)
    : client_(client),
      handler_(handler),
      trust_(client,
             {.resource = kube::kConfigMaps,
              .ns = "kube-system",
              .field_selector = "metadata.name=extension-apiserver-authentication",
              .as_json = true},
             {.on_object = [this](const kube::WireObject& object) { OnTrust(object.json); }}) {
  Offer<api::v1::ExplainRequest>();
  Offer<api::v1::WhatIfRequest>();
  Offer<api::v1::ListStartsRequest>();
  Offer<api::v1::GetOverviewRequest>();
  Offer<api::v1::ListQueuesRequest>();
  Offer<api::v1::GetVersionRequest>();
}

template <typename Request>
void AggregatedApi::Offer() {
  const auto answer = [this](const ApiHandler::Caller& caller,
                             const HttpServer::Request& http) -> HttpServer::Response {
    // An empty message has no body, and so may come without a type.
    const auto type = http.headers.find(http.body.empty() ? "accept" : "content-type");
    const bool is_protobuf = type != http.headers.end() && type->second.starts_with(api::kProtobufType);
    Request request;
    if (is_protobuf ? !request.ParseFromString(http.body)
                    : !google::protobuf::util::JsonStringToMessage(http.body, &request).ok())
      return AsFailure(absl::InvalidArgumentError("the body is not a " + request.GetTypeName()));
    api::ResponseTo<Request> response;
    if (const absl::Status status = handler_.Handle(caller, request, response); !status.ok())
      return AsFailure(status);
    if (is_protobuf) return {200, response.SerializeAsString(), api::kProtobufType};
    std::string text;
    if (!google::protobuf::util::MessageToJsonString(response, &text).ok())
      return AsFailure(absl::InternalError("the answer is not valid text"));
    return {200, text, kJsonType};
  };
  const auto route = api::RouteOf(Request());
  resources_[route.resource] = {route.kind, answer};
}

void AggregatedApi::OnTrust(JsonView config_map) {
  const std::lock_guard lock(mutex_);
  authorities_ = config_map["data"]["requestheader-client-ca-file"].Text();
  proxy_names_ = Json::Parse(config_map["data"]["requestheader-allowed-names"].Text()).view().Texts();
  if (authorities_.empty())
    log::Warning("the API server has no aggregation layer, so the command line needs --address");
}

absl::Status AggregatedApi::Listen(const std::string& address) {
  const auto trusts = [this](const CertificateChain& chain) {
    const std::lock_guard lock(mutex_);
    return chain.IsFrom(authorities_, proxy_names_);
  };
  auto server = HttpServer::Start(
      {.address = address, .most_connections = 256, .most_kibibytes = 2048, .trusts_caller = trusts},
      std::bind_front(&AggregatedApi::OnRequest, this));
  if (server.ok()) server_ = std::move(*server);
  return server.status();
}

HttpServer::Response AggregatedApi::Discovery() const {
  Json list =
      Json::Object({{"apiVersion", "v1"}, {"kind", "APIResourceList"}, {"groupVersion", api::kGroupVersion}});
  for (const auto& [name, resource] : resources_) {
    list.AppendTo("resources", Json::Object({{"name", name},
                                             {"singularName", ""},
                                             {"namespaced", false},
                                             {"kind", resource.kind},
                                             {"verbs", Json::Array({"create"})}}));
  }
  return {200, list.Dump(), kJsonType};
}

void AggregatedApi::OnRequest(HttpServer::Request request, const HttpServer::Respond& respond) {
  if (request.method == "GET" && request.path == api::kApiPath) return respond(Discovery());
  absl::string_view name = request.path;
  const bool is_call =
      request.method == "POST" && absl::ConsumePrefix(&name, absl::StrCat(api::kApiPath, "/"));
  const auto resource = resources_.find(std::string(name));
  if (!is_call || resource == resources_.end())
    return respond(AsFailure(absl::NotFoundError("the scheduler has no such call")));

  const Json user = UserOf(request);
  const ApiHandler::Caller caller{
      .name = user.view()["username"].Text(),
      .identify = [this, user] { return Rights(&client_, user, stop_.get_token()); },
      .stop = stop_.get_token()};
  const auto work = [resource, caller, request = std::move(request), respond] {
    respond(resource->second.answer(caller, request));
  };
  if (!threads_.Start(caller.name, work))
    respond(AsFailure(
        absl::ResourceExhaustedError("the scheduler is answering too many calls already; try again")));
}

}  // namespace basalt
