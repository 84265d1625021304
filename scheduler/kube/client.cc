#include "scheduler/kube/client.h"

#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/kube/wire_format.h"
#include "scheduler/model/check.h"

namespace basalt::kube {
namespace {

constexpr int kAttemptsWhenOverloaded = 10;

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Client::Connect(const ClusterConfig& config) {
  absl::StatusOr<std::unique_ptr<Transport>> transport = MakeTransport(config);
  if (!transport.ok()) return transport.status();
  auto client = std::make_unique<Client>(*std::move(transport), config);
  BASALT_RETURN_IF_ERROR(client->token_.Refresh());
  return client;
}

Client::Client(std::unique_ptr<Transport> transport, const ClusterConfig& config)
    : token_(config.token, config.token_file), transport_(std::move(transport)) {}

void Client::Send(Request request, std::function<void(Reply)> done) {
  transport_->Send(std::move(request), token_.Get(),
                   [this, done = std::move(done)](absl::StatusOr<Response> response) {
                     done(ToReply(std::move(response)));
                   });
}

Reply Client::Call(const Request& request, const std::stop_token& stop) {
  Backoff backoff(absl::Milliseconds(100), absl::Seconds(5));
  for (int attempt = 1;; ++attempt) {
    std::string body;
    absl::Status status = Stream(request, stop, [&body](absl::string_view piece) {
      body.append(piece.data(), piece.size());
      return absl::OkStatus();
    });
    if (status.ok()) return body;
    if (!absl::IsResourceExhausted(status) || attempt == kAttemptsWhenOverloaded) return status;
    if (!SleepFor(Jittered(std::max(RetryAfter(status), backoff.Next())), stop)) return status;
  }
}

absl::Status Client::Stream(Request request, const std::stop_token& stop, Transport::Reader read) {
  return ToReply(transport_->Stream(std::move(request), token_.Get(), stop, read)).status();
}

Reply Client::ToReply(absl::StatusOr<Response> response) {
  if (!response.ok()) return response.status();
  if (response->code / 100 == 2) return std::move(response->body);

  // The token may have been rotated since it was read. If the file is unreadable, the 401 says enough.
  if (response->code == 401) token_.Refresh().IgnoreError();
  const WireFormat& format = IsProtobuf(response->body) ? ProtobufFormat() : JsonFormat();
  const Refusal refusal = format.ReadRefusal(response->body);
  return ApiError(response->code, refusal.reason, refusal.message, response->retry_after);
}

}  // namespace basalt::kube
