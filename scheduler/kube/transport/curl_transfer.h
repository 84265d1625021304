#pragma once

// One HTTP exchange on libcurl. Only the transport uses this.

#include <curl/curl.h>

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "scheduler/kube/auth/tls.h"
#include "scheduler/kube/transport/transport.h"

namespace basalt::kube {

// Where requests go. Immutable.
struct Origin {
  static absl::StatusOr<Origin> Of(const ClusterConfig& config);

  std::string server;      // As configured, for messages.
  std::string url;         // With the name that the certificate must have, and no final slash.
  std::string connect_to;  // The server's own host, if that is another name.
  std::string authority;   // And then its host and port, for the Host header.
  std::string proxy;       // Empty for none. It may hold a password.
  bool verify = true;
  std::shared_ptr<const ClientCertificate> certificate;
  TlsSettings tls;
};

// Not thread-safe, and its address must not change.
class Transfer {
 public:
  using Clock = std::chrono::steady_clock;

  // With a reader, the body of a 2xx answer goes there instead of into the response.
  Transfer(const Origin& origin, Request request, const std::string& bearer_token,
           std::optional<Transport::Reader> reader = std::nullopt);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  CURL* handle() const { return handle_.get(); }
  // When it counts as timed out, unless more bytes come first.
  Clock::time_point deadline() const;
  // `CURLE_OPERATION_TIMEDOUT` stands for a deadline that has passed.
  absl::StatusOr<Response> Finish(CURLcode outcome);

 private:
  static size_t OnHeader(char* bytes, size_t unit, size_t count, void* self);
  static size_t OnBody(char* bytes, size_t unit, size_t count, void* self);
  static int OnConnected(void* self, char* peer, char* local, int peer_port, int local_port);
  static CURLcode OnTlsContext(CURL* handle, void* context, void* self);

  template <typename Value>
  void Set(CURLoption option, Value value);
  void SetRoute();
  void SetTls();
  void AddHeader(absl::string_view name, absl::string_view value);
  bool streams() const { return reader_ && response_.code / 100 == 2; }

  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  const Origin& origin_;
  const Request request_;
  const std::optional<Transport::Reader> reader_;
  const Clock::time_point began_ = Clock::now();
  Clock::time_point last_heard_ = began_;
  size_t received_ = 0;
  Response response_;
  absl::Status fault_;  // Why a callback ended it.
  std::array<char, CURL_ERROR_SIZE> error_{};
  List headers_{nullptr, curl_slist_free_all};
  List connect_to_{nullptr, curl_slist_free_all};
  const std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace basalt::kube
