#include "scheduler/kube/transport/url.h"

#include <curl/curl.h>

#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace basalt::kube {

std::optional<Url> Url::Parse(const std::string& text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK) {
    return std::nullopt;
  }
  const auto part = [&parsed](CURLUPart which) -> std::string {
    char* value = nullptr;
    if (curl_url_get(parsed.get(), which, &value, 0) != CURLUE_OK) return "";
    std::string copy = value;
    curl_free(value);
    return copy;
  };
  Url url{.scheme = absl::AsciiStrToLower(part(CURLUPART_SCHEME)),
          .host = part(CURLUPART_HOST),
          .port = part(CURLUPART_PORT),
          .path = part(CURLUPART_PATH)};
  if (url.host.empty()) return std::nullopt;
  if (const std::string zone = part(CURLUPART_ZONEID); !zone.empty()) {
    url.host.insert(url.host.size() - 1, absl::StrCat("%25", zone));
  }
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

}  // namespace basalt::kube
