#include "scheduler/kube/curl_transfer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "scheduler/model/check.h"

namespace basalt::kube {
namespace {

// Keeps an endless limit from overflowing the clock.
constexpr absl::Duration kLongestLimit = absl::Hours(24 * 365);

// Empty if the URL has no such part.
std::string PartOf(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, 0) != CURLUE_OK) return "";
  std::string copy = text;
  curl_free(text);
  return copy;
}

std::chrono::nanoseconds ToChrono(absl::Duration limit) {
  return absl::ToChronoNanoseconds(std::min(limit, kLongestLimit));
}

}  // namespace

absl::StatusOr<Origin> Origin::Of(const ClusterConfig& config) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  const bool parsed = curl_url_set(url.get(), CURLUPART_URL, config.server.c_str(), 0) == CURLUE_OK;
  const std::string scheme = parsed ? PartOf(url.get(), CURLUPART_SCHEME) : "";
  if (scheme != "https" && scheme != "http") {
    return absl::InvalidArgumentError(absl::StrCat("server \"", config.server, "\" is not an http(s) URL"));
  }
  absl::StatusOr<TlsSettings> tls = TlsSettings::Parse(config);
  if (!tls.ok()) return tls.status();

  Origin origin{.server = config.server, .verify = !config.skip_tls_verify, .tls = *std::move(tls)};
  if (!config.tls_server_name.empty()) {
    origin.connect_to = absl::StrCat("::", PartOf(url.get(), CURLUPART_HOST), ":");
    if (curl_url_set(url.get(), CURLUPART_HOST, config.tls_server_name.c_str(), 0) != CURLUE_OK) {
      return absl::InvalidArgumentError(
          absl::StrCat("tls-server-name \"", config.tls_server_name, "\" is not a host name"));
    }
  }
  origin.url = std::string(absl::StripSuffix(PartOf(url.get(), CURLUPART_URL), "/"));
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
  Set(CURLOPT_PROXY, "");  // Otherwise the environment could send a token elsewhere.
  Set(CURLOPT_NOSIGNAL, 1L);
  Set(CURLOPT_ERRORBUFFER, error_.data());
  Set(CURLOPT_HEADERFUNCTION, OnHeader);
  Set(CURLOPT_HEADERDATA, this);
  Set(CURLOPT_WRITEFUNCTION, OnBody);
  Set(CURLOPT_WRITEDATA, this);

  // The library would parse the system's authorities for every connection, whether or not they are wanted.
  Set(CURLOPT_CAINFO, nullptr);
  Set(CURLOPT_CAPATH, nullptr);
  Set(CURLOPT_SSL_CTX_FUNCTION, OnTlsContext);
  Set(CURLOPT_SSL_CTX_DATA, this);
  Set(CURLOPT_SSL_VERIFYPEER, origin.verify ? 1L : 0L);
  Set(CURLOPT_SSL_VERIFYHOST, origin.verify ? 2L : 0L);
  if (!origin.connect_to.empty()) {
    connect_to_.reset(curl_slist_append(nullptr, origin.connect_to.c_str()));
    Set(CURLOPT_CONNECT_TO, connect_to_.get());
  }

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
