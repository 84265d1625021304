// The HttpServer on cpprestsdk. Its exceptions end here.
#include "scheduler/daemon/http_server.h"

#include <cpprest/http_listener.h>

#include "absl/strings/str_cat.h"
#include "scheduler/daemon/address.h"
#include "scheduler/kube/transport.h"
#include "scheduler/log/log.h"

namespace basalt {
namespace {

namespace http = web::http;

class CpprestServer final : public HttpServer {
 public:
  CpprestServer(const Address& address, std::map<std::string, Page> pages)
      : pages_(std::move(pages)), listener_("http://" + address.ToString()) {
    listener_.support([this](const http::http_request& request) { Answer(request); });
    listener_.open().wait();
  }

 private:
  void Answer(const http::http_request& request) const {
    const auto page = pages_.find(request.request_uri().path());
    if (page == pages_.end()) return Reply(request, http::status_codes::NotFound, "no such page\n");
    if (request.method() != http::methods::GET) {
      return Reply(request, http::status_codes::MethodNotAllowed, "only GET is served\n");
    }
    absl::StatusOr<std::string> text = page->second();
    if (text.ok()) return Reply(request, http::status_codes::OK, *std::move(text));
    Reply(request, http::status_codes::ServiceUnavailable, absl::StrCat(text.status().message(), "\n"));
  }

  static void Reply(const http::http_request& request, http::status_code code, std::string text) {
    // The library aborts the process when a task fails and nobody looks, as when the caller hangs up.
    request.reply(code, std::move(text), "text/plain; charset=utf-8").then([](const pplx::task<void>& sent) {
      try {
        sent.wait();
      } catch (const std::exception& error) {
        log::Debug("an HTTP answer was not delivered: %s", error.what());
      }
    });
  }

  const std::map<std::string, Page> pages_;
  http::experimental::listener::http_listener listener_;  // Last, so that it closes first.
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& address,
                                                              std::map<std::string, Page> pages_by_path) {
  const absl::StatusOr<Address> parsed = Address::Parse(address);
  if (!parsed.ok()) return parsed.status();
  kube::StartHttpThreads();
  try {
    return std::make_unique<CpprestServer>(*parsed, std::move(pages_by_path));
  } catch (const std::exception& error) {
    return absl::UnavailableError(absl::StrCat("cannot listen on ", address, ": ", error.what()));
  }
}

}  // namespace basalt
