// basalt ui
//
// Loopback is open to every local user and to every site in the browser, so all data needs a token. It
// travels in the URL's fragment and then in a header: a cookie would be sent to other ports too.

#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "scheduler/base/check.h"
#include "scheduler/cli/commands/console/sources.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/server/call_threads.h"
#include "scheduler/server/http_server.h"
#include "scheduler/web/files.h"

namespace basalt::commands {
namespace {

std::string NewToken() {
  std::string bytes(32, '\0');
  BASALT_CHECK(RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())) ==
               1);
  return absl::BytesToHexString(bytes);
}

HttpServer::Response Guarded(HttpServer::Response response) {
  response.headers = {
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
       "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"X-Content-Type-Options", "nosniff"},
      {"Referrer-Policy", "no-referrer"},
      {"Cache-Control", "no-store"}};
  return response;
}

HttpServer::Response ServeFile(const std::string& path) {
  const std::string name = path == "/" ? "console.html" : path.substr(std::min<size_t>(1, path.size()));
  const absl::string_view text = web::File(name);
  if (text.empty()) return {404, "no such page\n"};
  const std::string extension = name.substr(name.rfind('.') + 1);
  return {200, std::string(text),
          absl::StrCat("text/", extension == "js" ? "javascript" : extension, "; charset=utf-8")};
}

class Console {
 public:
  explicit Console(ConsoleSources& sources) : sources_(sources) {}

  const std::string& token() const { return token_; }

  void OnRequest(HttpServer::Request request, const HttpServer::Respond& respond) {
    if (request.method != "GET") return respond(Guarded({405, "the console is read-only\n"}));
    absl::string_view source = request.path;
    if (!absl::ConsumePrefix(&source, "/api/")) return respond(Guarded(ServeFile(request.path)));
    const std::string wanted = "Bearer " + token_;
    if (request.authorization.size() != wanted.size() ||
        CRYPTO_memcmp(request.authorization.data(), wanted.data(), wanted.size()) != 0)
      return respond(Guarded({401, "open the link that `basalt ui` has printed"}));
    const auto read = [this, name = std::string(source), query = std::move(request.query), respond] {
      absl::StatusOr<std::string> json = sources_.Read(name, query);
      respond(Guarded(json.ok() ? HttpServer::Response{200, *std::move(json), "application/json"}
                                : HttpServer::Response{api::HttpCodeOf(json.status().code()),
                                                       std::string(json.status().message())}));
    };
    if (!threads_.Start("", read)) respond(Guarded({429, "too many pages are open"}));
  }

 private:
  ConsoleSources& sources_;
  const std::string token_ = NewToken();
  CallThreads threads_{/*most=*/16, /*most_each=*/16};
};

// Every local user can read a command line, so the browser gets a private file that leads on to the link.
absl::Status OpenBrowser(const std::filesystem::path& folder, const std::string& url) {
  std::string page = folder / "console.html";
  std::ofstream(page) << R"(<!doctype html><title>Basalt</title><meta http-equiv="refresh" content="0;url=)"
                      << url << R"(">)";
  std::string program = "xdg-open";
  const std::array<char*, 3> arguments = {program.data(), page.data(), nullptr};
  // The browser must neither inherit the signals that are blocked here, nor end with Ctrl-C.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
  pid_t child = 0;
  const int error = posix_spawnp(&child, program.c_str(), nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  return error == 0 ? absl::OkStatus() : absl::ErrnoToStatus(error, "cannot run xdg-open");
}

}  // namespace

absl::Status ServeConsole(const Options& options, const ConsoleOptions& console_options,
                          const std::stop_token& stop) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  ConsoleSources sources(options, *cluster, console_options.usage);
  Console console(sources);
  const auto server = HttpServer::Start(
      {.address = absl::StrCat("127.0.0.1:", console_options.port), .most_connections = 256},
      std::bind_front(&Console::OnRequest, &console));
  if (!server.ok()) return server.status();
  const std::string url = absl::StrCat("http://127.0.0.1:", (*server)->port(), "/#token=", console.token());
  Remark("The console runs until Ctrl-C. This link has its password:");
  BASALT_RETURN_IF_ERROR(Print(url + "\n"));

  std::error_code ignored;
  std::string folder = std::filesystem::temp_directory_path(ignored) / "basalt-ui-XXXXXX";
  const bool has_folder = console_options.opens_browser && mkdtemp(folder.data()) != nullptr;
  if (has_folder) {
    if (const absl::Status opened = OpenBrowser(folder, url); !opened.ok())
      Remark(absl::StrCat("Open it in a browser; ", opened.message()));
  }
  kube::SleepFor(absl::Minutes(1), stop);  // For the browser to start.
  if (has_folder) std::filesystem::remove_all(folder, ignored);
  while (kube::SleepFor(absl::Hours(1), stop)) {
  }
  return absl::OkStatus();
}

}  // namespace basalt::commands
