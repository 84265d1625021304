#include "test/cli/browser.h"

#include <stdexcept>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "test/cli/fixture.h"
#include "test/sandbox/control_plane/ports.h"

namespace basalt::cli_test {

Browser::Browser(sandbox::Workspace& workspace) {
  const int port = Must(sandbox::FreeLoopbackPorts(1)).front();
  driver_ = Must(workspace.Start({"chromedriver", absl::StrCat("--port=", port)}));
  client_ = Must(kube::Client::Connect({.server = absl::StrCat("http://127.0.0.1:", port)}));
  Await("chromedriver answers", [this] { return client_->Call({.target = "/status"}).ok(); });
  const std::string profile = workspace.folder() / absl::StrCat("chromium-", port);
  const Json arguments =
      Json::Array({"--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
                   "--no-proxy-server", "--disable-background-networking", "--disable-component-update",
                   "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                   "--window-size=1280,900", "--user-data-dir=" + profile});
  const Json wanted = Json::Object({{"goog:chromeOptions", Json::Object({{"args", arguments}})},
                                    {"goog:loggingPrefs", Json::Object({{"browser", "SEVERE"}})}});
  session_ += "/" + Post("", Json::Object({{"capabilities", Json::Object({{"alwaysMatch", wanted}})}}))
                        .view()["sessionId"]
                        .Text();
}

Browser::~Browser() { client_->Call({.method = "DELETE", .target = session_}).IgnoreError(); }

Json Browser::Post(const std::string& path, const Json& body) {
  const std::string reply = Must(client_->Call({.method = "POST",
                                                .target = session_ + path,
                                                .content_type = "application/json",
                                                .body = body.Dump(),
                                                .silence_limit = absl::Minutes(2)}));
  return Json(Json::Parse(reply).view()["value"]);
}

void Browser::Open(const std::string& url) { Post("/url", Json::Object({{"url", url}})); }

Json Browser::Evaluate(const std::string& expression) {
  return Post("/execute/sync", Json::Object({{"script", "return " + expression}, {"args", Json::Array()}}));
}

std::string Browser::Text() {
  return Evaluate(R"(document.body.innerText.replace(/\s+/g, " "))").view().Text();
}

void Browser::AwaitText(const std::string& words) {
  try {
    Await("the page shows " + words, [&] { return absl::StrContains(Text(), words); });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(absl::StrCat(error.what(), "; it shows: ", Text(), "\n", TakeErrors()));
  }
}

void Browser::Press(const std::string& key) {
  const Json strokes = Json::Array({Json::Object({{"type", "keyDown"}, {"value", key}}),
                                    Json::Object({{"type", "keyUp"}, {"value", key}})});
  Post(
      "/actions",
      Json::Object({{"actions",
                     Json::Array({Json::Object({{"type", "key"}, {"id", "keys"}, {"actions", strokes}})})}}));
}

void Browser::PreferDark() {
  Post("/goog/cdp/execute", Json::Parse(R"({"cmd": "Emulation.setEmulatedMedia",
      "params": {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}})"));
}

std::string Browser::TakeErrors() {
  const Json entries = Post("/se/log", Json::Object({{"type", "browser"}}));
  std::string errors;
  for (const JsonView entry : entries.view().Items()) absl::StrAppend(&errors, entry["message"].Text(), "\n");
  return errors;
}

}  // namespace basalt::cli_test
