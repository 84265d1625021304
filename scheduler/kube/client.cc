#include "scheduler/kube/client.h"

#include "absl/strings/str_cat.h"
#include "scheduler/kube/auth/login.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/kube/watch/wire_format.h"

namespace basalt::kube {
namespace {

constexpr int kAttemptsWhenOverloaded = 10;

absl::Status RefusalOf(const Response& response) {
  const WireFormat& format = IsProtobuf(response.body) ? ProtobufFormat() : JsonFormat();
  const Refusal refusal = format.ReadRefusal(response.body);
  return ApiError(response.code, refusal.reason, refusal.message, response.retry_after);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Client::Connect(const ClusterConfig& config,
                                                        const std::stop_token& stop) {
  absl::StatusOr<std::unique_ptr<Transport>> transport = MakeTransport(config);
  if (!transport.ok()) return transport.status();
  absl::StatusOr<std::unique_ptr<Login>> login = Login::Start(config, stop);
  if (!login.ok()) return login.status();
  return std::make_unique<Client>(*std::move(transport), *std::move(login));
}

Client::Client(std::unique_ptr<Transport> transport, std::unique_ptr<Login> login)
    : login_(std::move(login)), transport_(std::move(transport)) {}

Client::~Client() = default;

std::string Client::Token() { return login_->AwaitUsable({})->token; }

void Client::Send(Request request, std::function<void(Reply)> done) {
  const SharedCredential credential = login_->Current();
  request.certificate = credential->certificate;
  transport_->Send(std::move(request), credential->token,
                   [this, credential, done = std::move(done)](absl::StatusOr<Response> response) {
                     done(ToReply(std::move(response), credential));
                   });
}

Reply Client::Call(const Request& request, const std::stop_token& stop) {
  Backoff backoff(absl::Milliseconds(100), absl::Seconds(5));
  SharedCredential credential = login_->AwaitUsable(stop);
  bool renewed = false;
  for (int attempt = 1;; ++attempt) {
    std::string body;
    absl::Status status = StreamAs(credential, request, stop, [&body](absl::string_view piece) {
      body.append(piece.data(), piece.size());
      return absl::OkStatus();
    });
    if (status.ok()) return body;
    if (absl::IsUnauthenticated(status) && !std::exchange(renewed, true)) {
      const SharedCredential refused = std::exchange(credential, login_->AwaitUsable(stop));
      if (!credential->ProvesTheSameAs(*refused)) continue;
      const absl::Status fault = login_->fault();
      return fault.ok() ? status
                        : absl::UnauthenticatedError(absl::StrCat(status.message(), "; ", fault.message()));
    }
    // A write that met a 5xx may have been made.
    const bool overloaded = absl::IsResourceExhausted(status) ||
                            (request.method == "GET" && RetryAfter(status) > absl::ZeroDuration());
    if (!overloaded || attempt >= kAttemptsWhenOverloaded) return status;
    if (!SleepFor(Jittered(std::max(RetryAfter(status), backoff.Next())), stop)) return status;
  }
}

absl::Status Client::Stream(Request request, const std::stop_token& stop, Transport::Reader read) {
  return StreamAs(login_->AwaitUsable(stop), std::move(request), stop, read);
}

absl::Status Client::StreamAs(const SharedCredential& credential, Request request,
                              const std::stop_token& stop, Transport::Reader read) {
  request.certificate = credential->certificate;
  return ToReply(transport_->Stream(std::move(request), credential->token, stop, read), credential).status();
}

Reply Client::ToReply(absl::StatusOr<Response> response, const SharedCredential& credential) {
  if (response.ok() && response->code / 100 == 2) return std::move(response->body);
  absl::Status failure = response.ok() ? RefusalOf(*response) : response.status();
  ++failures_.at(static_cast<size_t>(failure.code()));
  if (absl::IsUnauthenticated(failure)) login_->OnRefused(credential);
  return failure;
}

}  // namespace basalt::kube
