// The Transport on cpprestsdk. Its exceptions end here.
#include <cpprest/http_client.h>
#include <pplx/threadpool.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "scheduler/kube/tls.h"
#include "scheduler/kube/transport.h"
#include "scheduler/model/check.h"

namespace basalt::kube {
namespace {

namespace http = web::http;

// They only move bytes and run TLS; decoding happens on the callers' threads.
constexpr size_t kHttpThreads = 3;
constexpr size_t kReadBytes = size_t{64} << 10;

Response HeadOf(const http::http_response& answer) {
  Response response{.code = answer.status_code()};
  const auto header = answer.headers().find("Retry-After");
  if (int seconds = 0; header != answer.headers().end() && absl::SimpleAtoi(header->second, &seconds)) {
    response.retry_after = absl::Seconds(std::max(seconds, 0));
  }
  return response;
}

pplx::task<Response> ReadWhole(const http::http_response& answer) {
  return answer.extract_vector().then([answer](const std::vector<unsigned char>& body) {
    Response response = HeadOf(answer);
    response.body.assign(reinterpret_cast<const char*>(body.data()), body.size());
    return response;
  });
}

absl::Status ReadPieces(const http::http_response& answer, Transport::Reader read) {
  BASALT_RETURN_IF_ERROR(read(""));
  Concurrency::streams::streambuf<uint8_t> body = answer.body().streambuf();
  std::vector<uint8_t> piece(kReadBytes);
  // A read waits until it is satisfied in full, so ask for one byte and then for whatever came with it.
  while (body.getn(piece.data(), 1).get() == 1) {
    const size_t more = std::min(body.in_avail(), piece.size() - 1);
    const size_t size = 1 + (more == 0 ? 0 : body.getn(piece.data() + 1, more).get());
    BASALT_RETURN_IF_ERROR(read({reinterpret_cast<const char*>(piece.data()), size}));
  }
  answer.content_ready().wait();  // Throws if the body was cut short.
  return absl::OkStatus();
}

// The library aborts the process when a task fails and nobody looks.
void IgnoreOutcome(const pplx::task<http::http_response>& task) {
  task.then([](const pplx::task<http::http_response>& finished) {
    try {
      finished.wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  });
}

class CpprestTransport final : public Transport {
 public:
  CpprestTransport(const ClusterConfig& config, TlsSettings tls)
      : server_(config.server), tls_server_name_(config.tls_server_name) {
    settings_.set_max_redirects(0);
    settings_.set_validate_certificates(!config.skip_tls_verify);
    settings_.set_ssl_context_callback(
        [tls = std::move(tls)](boost::asio::ssl::context& context) { tls.ApplyTo(context.native_handle()); });
  }

  ~CpprestTransport() override {
    closing_.cancel();
    const absl::MutexLock lock(&mutex_);
    mutex_.Await(absl::Condition(+[](int* pending) { return *pending == 0; }, &pending_));
  }

  void Send(Request request, const std::string& bearer_token, Done done) override {
    AddPending(1);
    Start(std::move(request), bearer_token, closing_.get_token())
        .then(ReadWhole, pplx::cancellation_token::none())
        .then([this, done = std::move(done)](const pplx::task<Response>& finished) {
          absl::StatusOr<Response> result;
          try {
            result = finished.get();
          } catch (const std::exception& error) {
            result = Failure(error);
          }
          done(std::move(result));
          AddPending(-1);
        });
  }

  absl::StatusOr<Response> Stream(Request request, const std::string& bearer_token,
                                  const std::stop_token& stop, Reader read) override {
    const pplx::cancellation_token_source cancel;
    const std::stop_callback on_stop(stop, [&cancel] { cancel.cancel(); });
    try {
      const http::http_response answer = Start(std::move(request), bearer_token, cancel.get_token()).get();
      if (answer.status_code() / 100 != 2) return ReadWhole(answer).get();
      IgnoreOutcome(answer.content_ready());
      absl::Status status = ReadPieces(answer, read);
      if (status.ok()) return HeadOf(answer);
      cancel.cancel();
      return status;
    } catch (const std::exception& error) {
      return stop.stop_requested() ? absl::CancelledError("stopped") : Failure(error);
    }
  }

 private:
  pplx::task<http::http_response> Start(Request request, const std::string& bearer_token,
                                        const pplx::cancellation_token& cancel) {
    try {
      http::http_request message(request.method);
      message.set_request_uri(request.target);
      message.headers().add("Accept", request.accept);
      message.headers().add("User-Agent", "basalt");
      if (!bearer_token.empty()) message.headers().add("Authorization", "Bearer " + bearer_token);
      // The library checks the certificate against this header.
      if (!tls_server_name_.empty()) message.headers().add("Host", tls_server_name_);
      if (!request.body.empty()) {
        message.set_body(std::move(request.body), request.content_type);
        message.headers().set_content_type(request.content_type);
      }
      return ClientFor(request.silence_limit).request(message, cancel);
    } catch (const std::exception&) {
      return pplx::task_from_exception<http::http_response>(std::current_exception());
    }
  }

  // The library sets its inactivity timer per client, not per request.
  http::client::http_client ClientFor(absl::Duration silence_limit) {
    const absl::MutexLock lock(&mutex_);
    if (const auto found = clients_.find(silence_limit); found != clients_.end()) return found->second;
    http::client::http_client_config settings = settings_;
    settings.set_timeout(absl::ToChronoMilliseconds(silence_limit));
    return clients_.try_emplace(silence_limit, server_, settings).first->second;
  }

  absl::Status Failure(const std::exception& error) const {
    const auto* failure = dynamic_cast<const http::http_exception*>(&error);
    if (failure != nullptr && failure->error_code().value() == static_cast<int>(std::errc::timed_out)) {
      return absl::DeadlineExceededError(absl::StrCat(server_, " went silent"));
    }
    return absl::UnavailableError(absl::StrCat(server_, ": ", error.what()));
  }

  void AddPending(int change) {
    const absl::MutexLock lock(&mutex_);
    pending_ += change;
  }

  const std::string server_;
  const std::string tls_server_name_;
  http::client::http_client_config settings_;
  pplx::cancellation_token_source closing_;

  absl::Mutex mutex_;
  std::map<absl::Duration, http::client::http_client> clients_ ABSL_GUARDED_BY(mutex_);
  int pending_ ABSL_GUARDED_BY(mutex_) = 0;
};

bool IsHttpUrl(const std::string& text) {
  if (!web::uri::validate(text)) return false;
  const web::uri url(text);
  return (url.scheme() == "https" || url.scheme() == "http") && !url.host().empty();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> MakeTransport(const ClusterConfig& config) {
  if (!IsHttpUrl(config.server)) {
    return absl::InvalidArgumentError(absl::StrCat("server \"", config.server, "\" is not an http(s) URL"));
  }
  absl::StatusOr<TlsSettings> tls = TlsSettings::Parse(config);
  if (!tls.ok()) return tls.status();
  StartHttpThreads();
  return std::make_unique<CpprestTransport>(config, *std::move(tls));
}

void SkipSystemTrustStore() { setenv("SSL_CERT_FILE", "/dev/null", /*replace=*/1); }

void StartHttpThreads() {
  static std::once_flag once;
  std::call_once(once, [] { crossplat::threadpool::initialize_with_threads(kHttpThreads); });
}

}  // namespace basalt::kube
