#include "scheduler/kube/transport/curl_transfer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/kube/transport/url.h"

namespace basalt::kube {
namespace {

// Keeps an endless limit from overflowing the clock.
constexpr absl::Duration kLongestLimit = absl::Hours(24 * 365);

// The message leaves the URL out, for the password that it may hold.
absl::StatusOr<std::string> ProxyForCurl(const std::string& proxy) {
  if (proxy.empty()) return proxy;
  const std::string scheme = Url::Parse(proxy).value_or(Url()).scheme;
  if (scheme == "http" || scheme == "https" || scheme == "socks5h") return proxy;
  // Go leaves it to the proxy to look up the server's name, which libcurl spells with an h.
  if (scheme == "socks5") return "socks5h" + proxy.substr(scheme.size());
  return absl::InvalidArgumentError("proxy-url, or $HTTPS_PROXY, is not an http, https or socks5 URL");
}

curl_blob Borrow(const std::string& text) {
  return {const_cast<char*>(text.data()), text.size(), CURL_BLOB_NOCOPY};
}

std::chrono::nanoseconds ToChrono(absl::Duration limit) {
  return absl::ToChronoNanoseconds(std::min(limit, kLongestLimit));
}

}  // namespace

absl::StatusOr<Origin> Origin::Of(const ClusterConfig& config) {
  const Url url = Url::Parse(config.server).value_or(Url());
  // Errors and logs name the server.
  if (!url.scheme.empty() && config.server.find_first_of("@?") != std::string::npos)
    return absl::InvalidArgumentError("the server's URL must not hold a user, a password or a query");
  if (url.scheme != "https" && url.scheme != "http") {
    const bool may_be_secret = config.server.find_first_of("@?") != std::string::npos;
    return absl::InvalidArgumentError(
        absl::StrCat("server ", may_be_secret ? "" : Quote(config.server) + " ", "is not an http(s) URL"));
  }
  absl::StatusOr<std::string> proxy = ProxyForCurl(config.proxy_url);
  if (!proxy.ok()) return proxy.status();
  absl::StatusOr<TlsSettings> tls = TlsSettings::Parse(config);
  if (!tls.ok()) return tls.status();
  const auto own = Credential::Of("", {config.client_certificate_pem, config.client_key_pem});
  if (!own.ok()) return own.status();

  Origin origin{.server = absl::StrCat(config.server, proxy->empty() ? "" : " (through a proxy)"),
                .proxy = *std::move(proxy),
                .verify = !config.skip_tls_verify,
                .certificate = own->certificate,
                .tls = *std::move(tls)};
  Url named = url;
  if (const std::string& name = config.tls_server_name; !name.empty() && url.scheme == "https") {
    named.host = absl::StrContains(name, ':') ? absl::StrCat("[", name, "]") : name;
    if (!absl::EqualsIgnoreCase(Url::Parse("https://" + named.host).value_or(Url()).host, named.host)) {
      return absl::InvalidArgumentError(absl::StrCat("tls-server-name ", Quote(name), " is not a host name"));
    }
    origin.connect_to = absl::StrCat("::", url.host, ":");
    origin.authority = url.authority();
  }
  origin.url = absl::StrCat(url.scheme, "://", named.authority(), url.path);
  return origin;
}

template <typename Value>
void Transfer::Set(CURLoption option, Value value) {
  if (const CURLcode error = curl_easy_setopt(handle(), option, value); error != CURLE_OK) {
    fault_.Update(absl::UnavailableError(absl::StrCat(origin_.server, ": ", curl_easy_strerror(error))));
  }
}

Transfer::Transfer(const Origin& origin, Request request, const std::string& bearer_token,
                   std::optional<Transport::Reader> reader)
    : origin_(origin), request_(std::move(request)), reader_(reader) {
  BASALT_CHECK(handle_ != nullptr);
  Set(CURLOPT_URL, absl::StrCat(origin.url, request_.target.empty() ? "/" : request_.target).c_str());
  Set(CURLOPT_PATH_AS_IS, 1L);
  Set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  Set(CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  Set(CURLOPT_NOSIGNAL, 1L);
  Set(CURLOPT_ERRORBUFFER, error_.data());
  Set(CURLOPT_HEADERFUNCTION, OnHeader);
  Set(CURLOPT_HEADERDATA, this);
  Set(CURLOPT_WRITEFUNCTION, OnBody);
  Set(CURLOPT_WRITEDATA, this);
  Set(CURLOPT_PREREQFUNCTION, OnConnected);
  Set(CURLOPT_PREREQDATA, this);
  SetRoute();
  SetTls();

  AddHeader("Accept", request_.accept);
  AddHeader("User-Agent", "basalt");
  if (!bearer_token.empty()) AddHeader("Authorization", "Bearer " + bearer_token);
  if (request_.method != "GET") {
    // An empty value takes the library's own header away.
    AddHeader("Content-Type", request_.body.empty() ? "" : request_.content_type);
    AddHeader("Expect", "");
    Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    Set(CURLOPT_POSTFIELDS, request_.body.data());
  }
  Set(CURLOPT_HTTPHEADER, headers_.get());
  // With no URL the library fails it at once, so nothing is sent under settings that did not take.
  if (!fault_.ok()) Set(CURLOPT_URL, nullptr);
}

void Transfer::SetRoute() {
  // Both are always set, or the library would read the environment by rules of its own.
  Set(CURLOPT_PROXY, origin_.proxy.c_str());
  Set(CURLOPT_NOPROXY, "");
  Set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (origin_.connect_to.empty()) return;
  connect_to_.reset(curl_slist_append(nullptr, origin_.connect_to.c_str()));
  Set(CURLOPT_CONNECT_TO, connect_to_.get());
  AddHeader("Host", origin_.authority);
}

void Transfer::SetTls() {
  // The library would parse the system's authorities for every connection, whether or not they are wanted.
  Set(CURLOPT_CAINFO, nullptr);
  Set(CURLOPT_CAPATH, nullptr);
  Set(CURLOPT_SSL_CTX_FUNCTION, OnTlsContext);
  Set(CURLOPT_SSL_CTX_DATA, this);
  Set(CURLOPT_SSL_VERIFYPEER, origin_.verify ? 1L : 0L);
  Set(CURLOPT_SSL_VERIFYHOST, origin_.verify ? 2L : 0L);
  if (!origin_.proxy.empty()) {  // As in kubectl, an https proxy is trusted as the server is.
    // The library would add these to the store that the two share.
    Set(CURLOPT_PROXY_CAINFO, nullptr);
    Set(CURLOPT_PROXY_CAPATH, nullptr);
    Set(CURLOPT_PROXY_SSL_VERIFYPEER, origin_.verify ? 1L : 0L);
    Set(CURLOPT_PROXY_SSL_VERIFYHOST, origin_.verify ? 2L : 0L);
  }
  const ClientCertificate* certificate =
      (request_.certificate ? request_.certificate : origin_.certificate).get();
  if (certificate == nullptr) return;
  // Given this way, it is a part of what a kept connection must match, so a new one takes effect at once.
  curl_blob chain = Borrow(certificate->chain_pem);
  curl_blob key = Borrow(certificate->key_pem);
  Set(CURLOPT_SSLCERT_BLOB, &chain);
  Set(CURLOPT_SSLKEY_BLOB, &key);
}

void Transfer::AddHeader(absl::string_view name, absl::string_view value) {
  if (value.find_first_of("\r\n") != absl::string_view::npos) {
    fault_.Update(absl::InvalidArgumentError(absl::StrCat("the header ", name, " has a line break")));
  }
  headers_.reset(
      curl_slist_append(headers_.release(), absl::StrCat(name, value.empty() ? ":" : ": ", value).c_str()));
}

Transfer::Clock::time_point Transfer::deadline() const {
  return std::min(last_heard_ + ToChrono(request_.silence_limit), began_ + ToChrono(request_.time_limit));
}

size_t Transfer::OnHeader(char* bytes, size_t /*unit*/, size_t count, void* self) {
  constexpr absl::string_view kRetryAfter = "Retry-After:";
  Transfer& transfer = *static_cast<Transfer*>(self);
  const absl::string_view line = absl::StripAsciiWhitespace({bytes, count});
  if (int seconds = 0; absl::StartsWithIgnoreCase(line, kRetryAfter) &&
                       absl::SimpleAtoi(line.substr(kRetryAfter.size()), &seconds)) {
    transfer.response_.retry_after = absl::Seconds(std::max(seconds, 0));
  } else if (line.empty()) {
    long code = 0;  // NOLINT(google-runtime-int): the library's type.
    curl_easy_getinfo(transfer.handle(), CURLINFO_RESPONSE_CODE, &code);
    transfer.response_.code = static_cast<int>(code);
    if (transfer.streams()) transfer.fault_ = (*transfer.reader_)("");
  }
  transfer.last_heard_ = Clock::now();
  return transfer.fault_.ok() ? count : CURL_WRITEFUNC_ERROR;
}

size_t Transfer::OnBody(char* bytes, size_t /*unit*/, size_t count, void* self) {
  Transfer& transfer = *static_cast<Transfer*>(self);
  transfer.received_ += count;
  if (transfer.received_ > transfer.request_.most_bytes) {
    transfer.fault_ = absl::DataLossError(absl::StrCat(transfer.origin_.server, " answered with more than ",
                                                       transfer.request_.most_bytes, " bytes"));
  } else if (transfer.streams()) {
    transfer.fault_ = (*transfer.reader_)({bytes, count});
  } else {
    transfer.response_.body.append(bytes, count);
  }
  transfer.last_heard_ = Clock::now();  // After the reader, whose time is not the server's silence.
  return transfer.fault_.ok() ? count : CURL_WRITEFUNC_ERROR;
}

int Transfer::OnConnected(void* self, char* /*peer*/, char* /*local*/, int /*peer_port*/,
                          int /*local_port*/) {
  Transfer& transfer = *static_cast<Transfer*>(self);
  if (Clock::now() < transfer.request_.send_by) return CURL_PREREQFUNC_OK;
  transfer.fault_ = absl::CancelledError("the time to send it has passed");
  return CURL_PREREQFUNC_ABORT;
}

CURLcode Transfer::OnTlsContext(CURL* /*handle*/, void* context, void* self) {
  static_cast<Transfer*>(self)->origin_.tls.ApplyTo(static_cast<SSL_CTX*>(context));
  return CURLE_OK;
}

absl::StatusOr<Response> Transfer::Finish(CURLcode outcome) {
  BASALT_RETURN_IF_ERROR(fault_);
  if (outcome == CURLE_OK) return std::move(response_);
  if (outcome == CURLE_OPERATION_TIMEDOUT) {
    const bool too_slow = Clock::now() >= began_ + ToChrono(request_.time_limit);
    return absl::DeadlineExceededError(
        absl::StrCat(origin_.server, too_slow ? " took too long" : " went silent"));
  }
  const bool in_handshake = outcome == CURLE_SSL_CONNECT_ERROR || outcome == CURLE_PEER_FAILED_VERIFICATION;
  return absl::UnavailableError(
      absl::StrCat(origin_.server, in_handshake ? ": SSL handshake failed: " : ": ",
                   error_[0] != '\0' ? error_.data() : curl_easy_strerror(outcome)));
}

}  // namespace basalt::kube
