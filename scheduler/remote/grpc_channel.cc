// Questions as calls of proto/basalt/plugin.proto.
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include "absl/strings/str_cat.h"
#include "proto/basalt/plugin.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/remote/channel.h"

namespace basalt::remote {
namespace {

namespace wire = plugin::v1;
using Message = google::protobuf::MessageLite;

// Keeps a request below the 4 MiB that servers take by default.
constexpr size_t kMostItemsInCall = 1000;

void Fill(const Labels& labels, google::protobuf::Map<std::string, std::string>* map) {
  for (const auto& [key, value] : labels) (*map)[key.str()] = value.str();
}

void Fill(const Resources& resources, google::protobuf::Map<std::string, int64_t>* map) {
  resources.ForEach(
      [map](const ResourceName& name, Amount amount) { (*map)[std::string(name.view())] = amount; });
}

void Fill(const PodFacts& facts, wire::Pod* pod) {
  const PodInfo& info = facts.info;
  pod->set_namespace_(info.ns.str());
  pod->set_name(info.name);
  pod->set_uid(info.uid);
  Fill(info.labels, pod->mutable_labels());
  Fill(info.annotations, pod->mutable_annotations());
  Fill(info.shape->requests, pod->mutable_requests());
  pod->set_job(info.group.str());
  pod->set_queue(facts.queue.str());
  pod->set_role(facts.role.str());
  pod->set_priority(info.priority);
  pod->set_node(info.node.str());
  if (info.started != kNever) pod->set_started(absl::ToUnixSeconds(info.started));
}

void Fill(const NodeFacts& facts, wire::Node* node) {
  node->set_name(facts.info.name.str());
  Fill(facts.info.labels, node->mutable_labels());
  Fill(facts.info.allocatable, node->mutable_allocatable());
  Fill(facts.used, node->mutable_requested());
}

void Fill(const JobFacts& facts, wire::Job* job) {
  job->set_namespace_(facts.key.ns.str());
  job->set_name(facts.key.name.str());
  Fill(facts.spec.labels, job->mutable_labels());
  Fill(facts.spec.annotations, job->mutable_annotations());
  job->set_queue(facts.spec.queue.str());
  job->set_priority(facts.priority);
  job->set_created(absl::ToUnixSeconds(facts.created));
  job->set_min_member(facts.spec.min_member);
  Fill(facts.spec.min_resources.value_or(Resources()), job->mutable_min_resources());
  Fill(facts.allocated, job->mutable_allocated());
  Fill(facts.waiting, job->mutable_waiting());
}

void Read(const wire::RateNodesResponse& response, Opinions& opinions) {
  for (const auto& each : response.ratings()) opinions[each.node()] = {each.refusal(), each.score()};
}

void Read(const wire::RankJobsResponse& response, Opinions& opinions) {
  for (const auto& each : response.ranks())
    opinions[each.namespace_() + "/" + each.name()] = {.number = each.rank()};
}

void Read(const wire::AdmitJobsResponse& response, Opinions& opinions) {
  for (const auto& each : response.decisions())
    opinions[each.namespace_() + "/" + each.name()] = {each.refusal()};
}

void Read(const wire::JudgeVictimsResponse& response, Opinions& opinions) {
  for (const auto& each : response.judgements()) opinions[each.uid()] = {each.veto(), each.cost()};
}

std::shared_ptr<grpc::Channel> Dial(const Endpoint& endpoint, const TlsFiles& tls) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A new channel must not inherit the back-off of the one that it replaces.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (!endpoint.server_name.empty()) arguments.SetSslTargetNameOverride(endpoint.server_name);
  const auto credentials = tls.ca.empty() ? grpc::InsecureChannelCredentials()
                                          : grpc::SslCredentials({tls.ca, tls.key, tls.certificate});
  return grpc::CreateCustomChannel(endpoint.address, credentials, arguments);
}

class GrpcChannel final : public Channel {
 public:
  GrpcChannel(const Endpoint& endpoint, const TlsFiles& tls)
      : timeout_(endpoint.timeout), stub_(Dial(endpoint, tls)) {}

  absl::StatusOr<Opinions> Ask(const Question& question, const std::stop_token& stop) override {
    if (question.topic == Topic::kNodes) {
      wire::RateNodesRequest request;
      Fill(question.pod, request.mutable_pod());
      Fill(question.job, request.mutable_job());
      return CallFor<wire::RateNodesResponse>("RateNodes", request, request.mutable_nodes(), question.nodes,
                                              stop);
    }
    if (question.topic == Topic::kJobOrder) {
      wire::RankJobsRequest request;
      return CallFor<wire::RankJobsResponse>("RankJobs", request, request.mutable_jobs(), question.jobs,
                                             stop);
    }
    if (question.topic == Topic::kAdmission) {
      wire::AdmitJobsRequest request;
      return CallFor<wire::AdmitJobsResponse>("AdmitJobs", request, request.mutable_jobs(), question.jobs,
                                              stop);
    }
    wire::JudgeVictimsRequest request;
    Fill(question.job, request.mutable_claimant());
    request.set_reclaim(question.topic == Topic::kReclaim);
    return CallFor<wire::JudgeVictimsResponse>("JudgeVictims", request, request.mutable_victims(),
                                               question.victims, stop);
  }

 private:
  // `list` is the field of `request` that the items go in.
  template <typename Response, typename List, typename Item>
  absl::StatusOr<Opinions> CallFor(absl::string_view method, const Message& request, List* list,
                                   const std::vector<Item>& items, const std::stop_token& stop) {
    Opinions opinions;
    for (size_t first = 0; first < items.size(); first += kMostItemsInCall) {
      list->Clear();
      for (const Item& item : absl::MakeConstSpan(items).subspan(first, kMostItemsInCall))
        Fill(item, list->Add());
      Response response;
      BASALT_RETURN_IF_ERROR(Call(method, request, response, stop));
      Read(response, opinions);
    }
    return opinions;
  }

  absl::Status Call(absl::string_view method, const Message& request, Message& response,
                    const std::stop_token& stop) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + absl::ToChronoMilliseconds(timeout_));
    const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
    grpc::CompletionQueue done;
    const std::string path = absl::StrCat("/basalt.plugin.v1.Plugin/", method);
    const auto call = stub_.PrepareUnaryCall(&context, path, request, &done);
    grpc::Status status;
    call->StartCall();
    call->Finish(&response, &status, /*tag=*/&status);
    void* tag = nullptr;
    bool ok = false;
    done.Next(&tag, &ok);
    if (status.ok()) return absl::OkStatus();
    const auto code = static_cast<absl::StatusCode>(status.error_code());
    return {code,
            absl::StrCat(method, ": ", absl::StatusCodeToString(code), " ", Quote(status.error_message()))};
  }

  const absl::Duration timeout_;
  grpc::TemplatedGenericStub<Message, Message> stub_;
};

}  // namespace

std::unique_ptr<Channel> MakeGrpcChannel(const Endpoint& endpoint, const TlsFiles& tls) {
  return std::make_unique<GrpcChannel>(endpoint, tls);
}

}  // namespace basalt::remote
