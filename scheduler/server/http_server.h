#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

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
  };

  struct Request {
    std::string method;
    std::string path;
    std::map<std::string, std::string> query;  // Unescaped.
    std::string authorization;
    std::string body;
  };

  struct Response {
    int code = 200;
    std::string body;
    std::string content_type = "text/plain; charset=utf-8";
  };

  // Call it once, from any thread, within two minutes. It does nothing once the server is gone.
  using Respond = std::function<void(Response)>;
  // Runs on the server's thread and must not block.
  using Handler = std::function<void(Request, Respond)>;

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Options& options, Handler handler);
  virtual ~HttpServer() = default;
};

}  // namespace basalt
