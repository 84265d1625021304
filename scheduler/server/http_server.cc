// The HttpServer on Boost.Beast. The library's exceptions end here.
#include "scheduler/server/http_server.h"

#include <curl/curl.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <optional>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/base/runtime/rate_limiter.h"
#include "scheduler/server/listening.h"

namespace basalt {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

constexpr std::chrono::seconds kTimeToAsk(30);  // Also to read the answer.
constexpr std::chrono::seconds kTimeToAnswer(120);
constexpr std::chrono::seconds kTimeToReadRefusal(2);

std::string Unescape(absl::string_view text) {
  const std::string escaped(text);  // For a length of 0, curl looks for a terminator.
  int size = 0;
  const std::unique_ptr<char, void (*)(void*)> plain(
      curl_easy_unescape(nullptr, escaped.c_str(), static_cast<int>(escaped.size()), &size), curl_free);
  return plain ? std::string(plain.get(), size) : std::string();
}

HttpServer::Request ToRequest(http::request<http::string_body> message) {
  const std::pair<std::string, std::string> target =
      absl::StrSplit(std::string(message.target()), absl::MaxSplits('?', 1));
  HttpServer::Request request{.method = std::string(message.method_string()),
                              .path = target.first,
                              .authorization = std::string(message[http::field::authorization]),
                              .body = std::move(message.body())};
  for (const auto& field : message)
    request.headers.emplace(Unescape(absl::AsciiStrToLower(std::string(field.name_string()))),
                            std::string(field.value()));
  for (const absl::string_view each : absl::StrSplit(target.second, '&', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> entry =
        absl::StrSplit(each, absl::MaxSplits('=', 1));
    request.query[Unescape(entry.first)] = Unescape(entry.second);
  }
  return request;
}

// Lives while an operation or its deadline is pending.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  // What a server's connections have in common.
  struct Shared {
    HttpServer::Handler handler;
    std::weak_ptr<asio::io_context> io;
    uint32_t most_kibibytes = 0;
    ConnectionTable<HttpConnection*> callers;
    RateLimiter requests{1000, absl::Seconds(5)};
  };

  HttpConnection(tcp::socket socket, std::shared_ptr<Shared> shared, asio::ssl::context* tls)
      : shared_(std::move(shared)), stream_(std::move(socket)), deadline_(stream_.get_executor()) {
    if (tls != nullptr) tls_.emplace(stream_, *tls);
  }

  void Start() {
    ErrorCode ignored;
    address_ = stream_.socket().remote_endpoint(ignored).address().to_string();
    place_ = shared_->callers.Add(address_, this);
    if (!tls_) return ReadRequest();
    stream_.expires_after(kTimeToAsk);
    tls_->async_handshake(asio::ssl::stream_base::server, Then(&HttpConnection::ReadRequest));
  }

  void Close() {
    if (place_) shared_->callers.Remove(address_, *std::exchange(place_, std::nullopt));
    stream_.close();
    deadline_.cancel();
  }

 private:
  // One type for every operation, so that the library's templates are compiled once.
  using Completion = std::function<void(ErrorCode, size_t)>;

  uint32_t most_bytes() const { return shared_->most_kibibytes << 10U; }

  std::function<void(ErrorCode)> Then(void (HttpConnection::*next)()) {
    return [self = shared_from_this(), next](ErrorCode error) {
      ((*self).*(error ? &HttpConnection::Close : next))();
    };
  }

  Completion ThenAfterTransfer(void (HttpConnection::*next)()) {
    return [then = Then(next)](ErrorCode error, size_t /*size*/) { then(error); };
  }

  void ReadRequest() {
    stream_.expires_after(kTimeToAsk);
    parser_.emplace();
    parser_->header_limit(most_bytes());
    parser_->body_limit(most_bytes());
    Completion done = [self = shared_from_this()](ErrorCode error, size_t /*size*/) {
      self->OnRequest(error);
    };
    tls_ ? http::async_read(*tls_, buffer_, *parser_, std::move(done))
         : http::async_read(stream_, buffer_, *parser_, std::move(done));
  }

  void OnRequest(ErrorCode error) {
    if (!error) return Handle();
    if (error == http::error::body_limit)
      return Refuse({413, absl::StrCat("the body is larger than ", shared_->most_kibibytes, " KiB\n")});
    if (error == http::error::header_limit || error == http::error::buffer_overflow)
      return Refuse({431, absl::StrCat("the headers are larger than ", shared_->most_kibibytes, " KiB\n")});
    const bool malformed = error.category() == make_error_code(http::error::bad_method).category() &&
                           error != http::error::end_of_stream && error != http::error::partial_message;
    malformed ? Refuse({400, "this is not an HTTP request\n"}) : Close();
  }

  void Handle() {
    if (!shared_->requests.Take(address_)) return Refuse({429, "more than 1000 requests in 5 s\n"});
    CloseAfter(kTimeToAnswer);
    keep_alive_ = parser_->keep_alive() && parser_->get().method() != http::verb::head;
    shared_->handler(ToRequest(parser_->release()),
                     [io = shared_->io, weak = weak_from_this()](HttpServer::Response response) {
                       const auto running = io.lock();
                       if (!running) return;
                       asio::post(*running, [weak, response = std::move(response)]() mutable {
                         const auto self = weak.lock();
                         if (!self) return;
                         self->deadline_.cancel();
                         self->Write(std::move(response), self->keep_alive_ ? &HttpConnection::ReadRequest
                                                                            : &HttpConnection::Close);
                       });
                     });
  }

  void Refuse(HttpServer::Response response) {
    keep_alive_ = false;
    CloseAfter(kTimeToReadRefusal);
    Write(std::move(response), &HttpConnection::Discard);
  }

  // Closing with unread data would reset the connection before the client has read the refusal.
  void Discard() {
    buffer_.clear();
    stream_.socket().async_read_some(buffer_.prepare(most_bytes()),
                                     ThenAfterTransfer(&HttpConnection::Discard));
  }

  void Write(HttpServer::Response response, void (HttpConnection::*next)()) {
    response_ = {};
    response_.result(response.code);
    response_.set(http::field::content_type, response.content_type);
    response_.set(http::field::connection, keep_alive_ ? "keep-alive" : "close");
    for (const auto& [name, value] : response.headers) response_.set(name, value);
    response_.content_length(response.body.size());
    response_.body() = std::move(response.body);
    stream_.expires_after(kTimeToAsk);
    tls_ ? http::async_write(*tls_, response_, ThenAfterTransfer(next))
         : http::async_write(stream_, response_, ThenAfterTransfer(next));
  }

  // The stream's time-out covers only its own reads and writes. This covers the handler and `Discard`.
  void CloseAfter(std::chrono::seconds time) {
    deadline_.expires_after(time);
    deadline_.async_wait([self = shared_from_this()](ErrorCode cancelled) {
      if (!cancelled) self->Close();
    });
  }

  const std::shared_ptr<Shared> shared_;
  boost::beast::tcp_stream stream_;
  std::string address_;
  std::optional<ConnectionTable<HttpConnection*>::Place> place_;  // Until it is closed.
  std::optional<asio::ssl::stream<boost::beast::tcp_stream&>> tls_;
  asio::steady_timer deadline_;
  std::optional<http::request_parser<http::string_body>> parser_;
  boost::beast::flat_buffer buffer_{most_bytes()};
  http::response<http::string_body> response_;
  bool keep_alive_ = false;
};

class BeastServer final : public HttpServer {
 public:
  BeastServer(ListeningSocket listener, Options options, Handler handler)
      : options_(std::move(options)),
        shared_(std::make_shared<HttpConnection::Shared>(std::move(handler), io_, options_.most_kibibytes)) {
    acceptor_.assign(listener.ipv6 ? tcp::v6() : tcp::v4(), listener.descriptor);
    port_ = acceptor_.local_endpoint().port();
    if (options_.trusts_caller) RequireCertificates();
    LoadCertificate();
    Accept();
    thread_ = std::jthread([this] { io_->run(); });
  }

  ~BeastServer() override { io_->stop(); }

  int port() const override { return port_; }

 private:
  void RequireCertificates() {
    SSL_CTX* tls = tls_.emplace(asio::ssl::context::tls_server).native_handle();
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    UseSelfSignedCertificate(tls);
    // A session that is resumed would skip the check.
    SSL_CTX_set_options(tls, SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    const auto check = [](X509_STORE_CTX* chain, void* self) {
      return static_cast<BeastServer*>(self)->options_.trusts_caller({chain}) ? 1 : 0;
    };
    SSL_CTX_set_cert_verify_callback(tls, check, this);
  }

  void LoadCertificate() {
    if (options_.certificate_file.empty()) return;
    const std::pair stamp(last_write_time(options_.certificate_file), last_write_time(options_.key_file));
    if (std::exchange(stamp_, stamp) == stamp && tls_) return;
    asio::ssl::context tls(asio::ssl::context::tls_server);
    SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
    tls.use_certificate_chain_file(options_.certificate_file);
    tls.use_private_key_file(options_.key_file, asio::ssl::context::pem);
    tls_ = std::move(tls);
  }

  void Accept() {
    acceptor_.async_accept([this](ErrorCode error, tcp::socket socket) {
      if (error) {
        pause_.expires_after(std::chrono::milliseconds(100));
        return pause_.async_wait([this](ErrorCode /*error*/) { Accept(); });
      }
      Accept();
      if (shared_->callers.size() >= most_connections_) shared_->callers.OldestOfTheBusiestAddress()->Close();
      try {
        LoadCertificate();
      } catch (const std::exception& failure) {
        log::Warning("keeping the old certificate for %s: %s", options_.address, failure.what());
      }
      socket.set_option(tcp::no_delay(true), error);
      std::make_shared<HttpConnection>(std::move(socket), shared_, tls_ ? &*tls_ : nullptr)->Start();
    });
  }

  const Options options_;
  const size_t most_connections_ = AffordableConnections(options_.most_connections);
  int port_ = 0;
  std::optional<asio::ssl::context> tls_;
  std::pair<std::filesystem::file_time_type, std::filesystem::file_time_type> stamp_;
  const std::shared_ptr<asio::io_context> io_ = std::make_shared<asio::io_context>(1);
  const std::shared_ptr<HttpConnection::Shared> shared_;
  tcp::acceptor acceptor_{*io_};
  asio::steady_timer pause_{*io_};
  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Options& options, Handler handler) {
  const absl::StatusOr<Address> address = Address::Parse(options.address);
  if (!address.ok()) return address.status();
  const auto failure = [&](absl::string_view cause) {
    return absl::UnavailableError(absl::StrCat("cannot listen on ", options.address, ": ", cause));
  };
  const absl::StatusOr<ListeningSocket> listener = ListenOn(*address);
  if (!listener.ok()) return failure(listener.status().message());
  try {
    return std::make_unique<BeastServer>(*listener, options, std::move(handler));
  } catch (const std::exception& error) {
    return failure(error.what());
  }
}

}  // namespace basalt
