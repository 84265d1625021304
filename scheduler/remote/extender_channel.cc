// Questions as the POSTs of Volcano's extender.
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/kube/transport/transport.h"
#include "scheduler/remote/channel.h"
#include "scheduler/remote/extender_objects.h"

namespace basalt::remote {
namespace {

constexpr size_t kLongestReply = size_t{10} << 20;

// A verb is a path, and nothing in it starts a query.
std::string PathOf(absl::string_view verb) {
  std::string path = "/";
  for (const char c : absl::StripPrefix(verb, "/")) {
    const bool plain =
        absl::ascii_isalnum(c) || absl::string_view("/-._~").find(c) != absl::string_view::npos;
    path += plain ? std::string(1, c) : absl::StrFormat("%%%02X", static_cast<unsigned char>(c));
  }
  return path;
}

template <typename Item, typename Encode>
Json ArrayOf(const std::vector<Item>& items, Encode encode) {
  Json array = Json::Array();
  for (const Item& item : items) array.Append(encode(item));
  return array;
}

// The calls of one question.
class Exchange {
 public:
  Exchange(kube::Transport& transport, const Endpoint& endpoint, const Question& question,
           const std::stop_token& stop)
      : transport_(transport), endpoint_(endpoint), question_(question), stop_(stop) {}

  absl::StatusOr<Opinions> Run() && {
    if (question_.topic == Topic::kNodes) {
      BASALT_RETURN_IF_ERROR(Filter());
      BASALT_RETURN_IF_ERROR(Prioritize());
    } else {
      BASALT_RETURN_IF_ERROR(question_.topic == Topic::kAdmission ? Admit() : ChooseVictims());
    }
    return std::move(opinions_);
  }

 private:
  absl::Status Filter() {
    if (endpoint_.verbs.predicate.empty()) return absl::OkStatus();
    Json request = Json::Object({{"task", ExtenderTask(question_.pod)}});
    for (const NodeFacts& node : question_.nodes) {
      const absl::StatusOr<Json> reply =
          Post(endpoint_.verbs.predicate, request.Set("node", ExtenderNode(node)));
      if (!reply.ok()) return reply.status();
      opinions_[node.info.name.str()].refusal = reply->view()["status"].Text();
    }
    return absl::OkStatus();
  }

  absl::Status Prioritize() {
    const std::string& verb = endpoint_.verbs.prioritize;
    std::vector<NodeFacts> passed = question_.nodes;
    std::erase_if(passed,
                  [this](const NodeFacts& node) { return !opinions_[node.info.name.str()].refusal.empty(); });
    if (verb.empty() || passed.empty()) return absl::OkStatus();
    const absl::StatusOr<Json> reply =
        Post(verb,
             Json::Object({{"task", ExtenderTask(question_.pod)}, {"nodes", ArrayOf(passed, ExtenderNode)}}));
    if (!reply.ok()) return reply.status();
    if (const std::string error = reply->view()["errorMessage"].Text(); !error.empty()) {
      return absl::InternalError(absl::StrCat(verb, ": ", Quote(error)));
    }
    for (const auto& [node, score] : reply->view()["nodeScore"].Members()) {
      if (!absl::SimpleAtod(score.Text(), &opinions_[node].number)) {
        return absl::InvalidArgumentError(
            absl::StrCat(verb, ": nodeScore[", Quote(node), "] is not a number"));
      }
    }
    return absl::OkStatus();
  }

  // A vote is 1 to permit, 0 to abstain and -1 to reject.
  absl::Status Admit() {
    for (const JobFacts& job : question_.jobs) {
      const absl::StatusOr<Json> reply =
          Post(endpoint_.verbs.enqueueable, Json::Object({{"job", ExtenderJob(job)}}));
      if (!reply.ok()) return reply.status();
      const int32_t vote = reply->view()["status"].Int32().value_or(0);
      if (vote != 0) opinions_[job.key.str()].refusal = vote < 0 ? "not enqueueable" : "";
    }
    return absl::OkStatus();
  }

  // Unless it abstains, only the pods that it lists may go.
  absl::Status ChooseVictims() {
    const absl::StatusOr<Json> reply =
        Post(question_.topic == Topic::kPreempt ? endpoint_.verbs.preemptable : endpoint_.verbs.reclaimable,
             Json::Object({{"evictor", ExtenderTask(question_.pod)},
                           {"evictees", ArrayOf(question_.victims, ExtenderTask)}}));
    if (!reply.ok()) return reply.status();
    const std::optional<int32_t> vote = reply->view()["status"].Int32();
    if (!vote) return absl::InvalidArgumentError("the reply has no whole number in \"status\"");
    if (*vote == 0) return absl::OkStatus();
    for (const PodFacts& victim : question_.victims)
      opinions_[victim.info.uid].refusal = "not among its victims";
    for (const JsonView victim : reply->view()["victims"].Items()) opinions_.erase(victim["UID"].Text());
    return absl::OkStatus();
  }

  absl::StatusOr<Json> Post(const std::string& verb, const Json& body) {
    std::string text;
    const auto read = [&](absl::string_view piece) {
      absl::StrAppend(&text, piece);
      return absl::OkStatus();
    };
    const absl::StatusOr<kube::Response> response = transport_.Stream({.method = "POST",
                                                                       .target = PathOf(verb),
                                                                       .content_type = "application/json",
                                                                       .body = body.Dump(),
                                                                       .silence_limit = endpoint_.timeout,
                                                                       .time_limit = endpoint_.timeout,
                                                                       .most_bytes = kLongestReply},
                                                                      /*bearer_token=*/"", stop_, read);
    if (!response.ok())
      return absl::Status(response.status().code(), absl::StrCat(verb, ": ", response.status().message()));
    if (response->code != 200)
      return absl::InternalError(absl::StrCat(verb, ": HTTP status ", response->code));
    Json reply = Json::Parse(text);
    if (!reply.view().IsObject())
      return absl::InvalidArgumentError(absl::StrCat(verb, ": the reply is not a JSON object"));
    return reply;
  }

  kube::Transport& transport_;
  const Endpoint& endpoint_;
  const Question& question_;
  const std::stop_token& stop_;
  Opinions opinions_;
};

class ExtenderChannel final : public Channel {
 public:
  explicit ExtenderChannel(std::unique_ptr<kube::Transport> transport) : transport_(std::move(transport)) {}

  absl::StatusOr<Opinions> Ask(const Question& question, const std::stop_token& stop) override {
    return Exchange(*transport_, *question.endpoint, question, stop).Run();
  }

 private:
  const std::unique_ptr<kube::Transport> transport_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Channel>> MakeExtenderChannel(const Endpoint& endpoint, const TlsFiles& tls) {
  absl::StatusOr<std::unique_ptr<kube::Transport>> transport =
      kube::MakeTransport({.server = endpoint.address,
                           .ca_pem = tls.ca,
                           .tls_server_name = endpoint.server_name,
                           .client_certificate_pem = tls.certificate,
                           .client_key_pem = tls.key});
  if (!transport.ok()) return transport.status();
  return std::make_unique<ExtenderChannel>(*std::move(transport));
}

}  // namespace basalt::remote
