#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "scheduler/server/certificates.h"

namespace basalt {

// Serves HTTP/1.1 on a thread of its own until it is destroyed. What a caller can cost is bounded: the size
// of a request, the time to send it and to read its answer, the rate of requests, and the connections.
class HttpServer {
 public:
  struct Options {
    std::string address;
    // PEM files, for TLS. They are read again when they change.
    std::filesystem::path certificate_file;
    std::filesystem::path key_file;
    size_t most_connections = 10'000;  // Beyond that, the address that has the most loses its oldest.
    uint32_t most_kibibytes = 16;      // Of a request's headers, and of its body.
    // For TLS under a certificate that the server makes for itself. A caller must show one too, and this
    // judges its chain during the handshake.
    std::function<bool(const CertificateChain&)> trusts_caller;
  };

  struct Request {
    std::string method;
    std::string path;
    std::map<std::string, std::string> query;  // Unescaped.
    std::string authorization;
    std::string body;
    std::multimap<std::string, std::string> headers;  // Their names are in lower case, and unescaped.
  };

  struct Response {
    int code = 200;
    std::string body;
    std::string content_type = "text/plain; charset=utf-8";
    std::map<std::string, std::string> headers;
  };

  // Call it once, from any thread, within two minutes. It does nothing once the server is gone.
  using Respond = std::function<void(Response)>;
  // Runs on the server's thread and must not block.
  using Handler = std::function<void(Request, Respond)>;

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Options& options, Handler handler);
  virtual ~HttpServer() = default;

  virtual int port() const = 0;
};

}  // namespace basalt
