#include "scheduler/cli/commands/scheduler_client.h"

#include <google/protobuf/util/json_util.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/basalt/api.grpc.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/base/file.h"
#include "scheduler/cli/commands/connection.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/server/address.h"

namespace basalt::commands {
namespace {

using Stub = v1::Scheduler::Stub;

constexpr int kConnectMilliseconds = 5000;
constexpr int kLargestAnswer = 64 << 20;

absl::StatusOr<std::string> FindToken(const Options& options) {
  if (!options.token_file.empty()) return ReadSmallFile(options.token_file);
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  return cluster->client().Token();
}

// The token travels only under TLS.
absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Secure(const Options& options,
                                                                 grpc::ClientContext& context) {
  const absl::StatusOr<std::string> found = FindToken(options);
  if (!found.ok()) return found.status();
  const absl::string_view token = absl::StripAsciiWhitespace(*found);
  if (token.empty() || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return absl::UnauthenticatedError(
        "the scheduler takes a Kubernetes token, and there is none in the kubeconfig or --token-file");
  }
  context.AddMetadata("authorization", absl::StrCat("Bearer ", token));
  const absl::StatusOr<std::string> authority =
      options.tls_ca.empty() ? std::string() : ReadSmallFile(options.tls_ca);
  if (!authority.ok()) return authority.status();
  return grpc::SslCredentials({.pem_root_certs = *authority});
}

template <typename Request, typename Response>
absl::StatusOr<Response> CallPort(const Options& options, const Request& request,
                                  grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                               Response*)) {
  const absl::StatusOr<Address> address =
      Address::Parse(options.address.empty() ? GrpcOptions().address : options.address);
  if (!address.ok()) return address.status();
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + options.timeout));
  const bool tls = options.tls || !options.tls_ca.empty() || !address->loopback();
  const auto credentials = tls ? Secure(options, context) : grpc::InsecureChannelCredentials();
  if (!credentials.ok()) return credentials.status();

  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectMilliseconds);  // It limits each attempt too.
  arguments.SetMaxReceiveMessageSize(kLargestAnswer);
  if (address->loopback()) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!options.tls_server_name.empty()) arguments.SetSslTargetNameOverride(options.tls_server_name);
  const auto channel = grpc::CreateCustomChannel("dns:///" + address->ToString(), *credentials, arguments);
  Stub stub(channel);
  Response response;
  const grpc::Status status = (stub.*method)(&context, request, &response);
  if (status.ok()) return response;
  if (status.error_code() == grpc::UNAVAILABLE && channel->GetState(false) != GRPC_CHANNEL_READY) {
    const std::string message = status.error_message();
    const size_t colon = message.rfind(": ");  // The cause comes last.
    return absl::UnavailableError(absl::StrCat("cannot reach the scheduler at ", address->ToString(), " (",
                                               message.substr(colon == std::string::npos ? 0 : colon + 2),
                                               "); check --address, and the port-forward if there is one"));
  }
  return absl::Status(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
}

auto MethodOf(const v1::ExplainRequest& /*request*/) { return &Stub::Explain; }
auto MethodOf(const v1::WhatIfRequest& /*request*/) { return &Stub::WhatIf; }
auto MethodOf(const v1::ListStartsRequest& /*request*/) { return &Stub::ListStarts; }
auto MethodOf(const v1::GetOverviewRequest& /*request*/) { return &Stub::GetOverview; }
auto MethodOf(const v1::ListQueuesRequest& /*request*/) { return &Stub::ListQueues; }
auto MethodOf(const v1::GetVersionRequest& /*request*/) { return &Stub::GetVersion; }

}  // namespace

template <typename Request>
absl::StatusOr<api::ResponseTo<Request>> SchedulerClient::Ask(const Request& request) const {
  const bool is_direct = options_.tls || !(options_.address + options_.tls_ca + options_.token_file).empty();
  if (is_direct || cluster_ == nullptr) return CallPort(options_, request, MethodOf(request));

  const kube::Reply reply =
      cluster_->client().Call({.method = "POST",
                               .target = absl::StrCat(api::kApiPath, "/", api::RouteOf(request).resource),
                               .accept = absl::StrCat(api::kProtobufType, ", application/json"),
                               .content_type = api::kProtobufType,
                               .body = request.SerializeAsString(),
                               .silence_limit = options_.timeout,
                               .time_limit = options_.timeout});
  if (reply.ok()) {
    api::ResponseTo<Request> response;
    if (!response.ParseFromString(*reply))
      return absl::DataLossError("the scheduler's answer cannot be read");
    return response;
  }
  if (absl::IsDeadlineExceeded(reply.status())) return reply.status();
  const absl::Status route = cluster_->Do({.target = api::kApiPath}).status();
  if (route.ok()) return reply.status();
  BASALT_RETURN_IF_ERROR(CheckLocalScheduler(route));
  return CallPort(options_, request, MethodOf(request));
}

template absl::StatusOr<api::ResponseTo<v1::ExplainRequest>> SchedulerClient::Ask(
    const v1::ExplainRequest&) const;
template absl::StatusOr<api::ResponseTo<v1::WhatIfRequest>> SchedulerClient::Ask(
    const v1::WhatIfRequest&) const;
template absl::StatusOr<api::ResponseTo<v1::ListStartsRequest>> SchedulerClient::Ask(
    const v1::ListStartsRequest&) const;
template absl::StatusOr<api::ResponseTo<v1::GetOverviewRequest>> SchedulerClient::Ask(
    const v1::GetOverviewRequest&) const;
template absl::StatusOr<api::ResponseTo<v1::ListQueuesRequest>> SchedulerClient::Ask(
    const v1::ListQueuesRequest&) const;
template absl::StatusOr<api::ResponseTo<v1::GetVersionRequest>> SchedulerClient::Ask(
    const v1::GetVersionRequest&) const;

// A scheduler that runs outside the cluster, or in a dry run, has no APIService. The one on the default port
// is believed only if it proves to be this cluster's.
absl::Status SchedulerClient::CheckLocalScheduler(const absl::Status& no_route) const {
  if (const absl::StatusOr<Json> queue = cluster_->Get(kube::kQueues, {"", "default"}); queue.ok()) {
    Options local = options_;
    local.timeout = std::min(local.timeout, absl::Milliseconds(kConnectMilliseconds));
    const auto version = CallPort(local, v1::GetVersionRequest(), &Stub::GetVersion);
    if (version.ok() && version->default_queue_uid() == queue->view()["metadata"]["uid"].Text())
      return absl::OkStatus();
  }
  return absl::UnavailableError(absl::StrCat("cannot reach the scheduler through the API server (",
                                             absl::IsNotFound(no_route)
                                                 ? "the cluster has no APIService v1.api.basalt.sh"
                                                 : absl::StripAsciiWhitespace(no_route.message()),
                                             "); check that Basalt runs and is ready, or give --address"));
}

std::string AsJson(const google::protobuf::Message& message) {
  std::string text;
  return google::protobuf::util::MessageToJsonString(message, &text).ok() ? text : "{}";
}

absl::Status PrintMessage(const Options& options, const google::protobuf::Message& message) {
  std::string text;
  if (const auto status = google::protobuf::util::MessageToJsonString(message, &text); !status.ok())
    return absl::InternalError("the answer cannot be printed: " + status.ToString());
  return PrintObject(options, Json::Parse(text).view());
}

}  // namespace basalt::commands
