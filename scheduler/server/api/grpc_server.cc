#include "scheduler/server/api/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/auth_metadata_processor.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "proto/grpc/health.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/base/file.h"
#include "scheduler/base/runtime/rate_limiter.h"
#include "scheduler/kube/auth/tls.h"
#include "scheduler/server/address.h"
#include "scheduler/server/api/api_service.h"
#include "scheduler/server/api/connection_limiter.h"
#include "scheduler/server/token_review.h"

namespace basalt {
namespace {

constexpr int kLargestRequest = 2 << 20;
// Each call has one, and a stream of reflection or health keeps its own.
constexpr int kMostThreads = 64;
constexpr int kMostReviews = 16;
constexpr size_t kMostGrpcConnections = 256;
constexpr size_t kMostMemory = size_t{256} << 20;

// So that no caller keeps a connection, or a thread, for good.
void LimitConnections(grpc::ServerBuilder& builder) {
  constexpr int kSecond = 1000;
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 16);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10 * kSecond);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 30 * kSecond);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 300 * kSecond);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS, 120 * kSecond);
}

class TokenCheck final : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenCheck(kube::Client& client) : client_(client) {}

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    const absl::Cleanup leave = [this] { --reviews_; };
    if (++reviews_ > kMostReviews || !WithinRateLimit())
      return {grpc::StatusCode::RESOURCE_EXHAUSTED, "too many tokens are being checked; try again"};
    const auto header = metadata.find("authorization");
    const absl::Status status =
        ReviewToken(client_, header == metadata.end()
                                 ? ""
                                 : absl::string_view(header->second.data(), header->second.size()))
            .status();
    if (status.ok()) return grpc::Status::OK;
    return {grpc::StatusCode::UNAUTHENTICATED, std::string(status.message())};
  }

 private:
  // gRPC does not say here who calls, so all share it. It spares the API server.
  bool WithinRateLimit() {
    const std::lock_guard lock(mutex_);
    return rate_limiter_.Take();
  }

  kube::Client& client_;
  std::mutex mutex_;
  RateLimiter rate_limiter_{1000, absl::Seconds(5)};
  std::atomic<int> reviews_ = 0;
};

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials(const GrpcOptions& options,
                                                                     kube::Client& client) {
  if (options.certificate_file.empty()) return grpc::InsecureServerCredentials();
  const absl::StatusOr<std::string> certificate = ReadSmallFile(options.certificate_file);
  if (!certificate.ok()) return certificate.status();
  const absl::StatusOr<std::string> key = ReadSmallFile(options.key_file);
  if (!key.ok()) return key.status();

  // gRPC would start all the same, and then neither serve nor close a connection.
  if (!kube::CheckCertificate({*certificate, *key}).ok()) {
    return absl::InvalidArgumentError(
        "--grpc-tls-cert and --grpc-tls-key must be a PEM certificate and its key, without a password");
  }

  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({*key, *certificate});
  std::shared_ptr<grpc::ServerCredentials> credentials = grpc::SslServerCredentials(tls);
  credentials->SetAuthMetadataProcessor(std::make_shared<TokenCheck>(client));
  return credentials;
}

class RunningServer final : public GrpcServer {
 public:
  RunningServer(ApiHandler& handler, kube::Client* reviewer)
      : service_(MakeApiService(handler, reviewer, stop_.get_token())) {}

  // A watch of the health service never ends by itself, so calls are cancelled rather than waited for.
  ~RunningServer() override {
    limiter_.reset();
    stop_.request_stop();
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
  }

  absl::Status Listen(const Address& address, std::shared_ptr<grpc::ServerCredentials> credentials) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::health::v1::HealthCheckRequest::descriptor();  // Links it in, for reflection to find.
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.SetMaxReceiveMessageSize(kLargestRequest);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMostThreads).Resize(kMostMemory));
    LimitConnections(builder);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, std::move(credentials));
    builder.RegisterService(service_.get());
    server_ = builder.BuildAndStart();
    const auto failure = [&](absl::string_view cause) {
      return absl::UnavailableError(absl::StrCat("cannot serve gRPC on ", address.ToString(), ": ", cause));
    };
    if (!server_) return failure("the server does not start");
    SetServing(false);
    const absl::StatusOr<ListeningSocket> listener = ListenOn(address);
    if (!listener.ok()) return failure(listener.status().message());
    limiter_.emplace(*listener, kMostGrpcConnections, [this](int socket) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection{.fd = socket};
      acceptor_->HandleNewConnection(&connection);
    });
    return absl::OkStatus();
  }

  void SetServing(bool serving) override { server_->GetHealthCheckService()->SetServingStatus(serving); }

 private:
  std::stop_source stop_;
  const std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::optional<ConnectionLimiter> limiter_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(const GrpcOptions& options,
                                                              kube::Client& client, ApiHandler& handler) {
  const absl::StatusOr<Address> address = GrpcAddress(options);
  if (!address.ok()) return address.status();
  auto credentials = Credentials(options, client);
  if (!credentials.ok()) return credentials.status();
  auto server =
      std::make_unique<RunningServer>(handler, options.certificate_file.empty() ? nullptr : &client);
  BASALT_RETURN_IF_ERROR(server->Listen(*address, *std::move(credentials)));
  return server;
}

}  // namespace basalt
