#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace basalt {

// Serves a few pages of plain text until it is destroyed.
class HttpServer {
 public:
  // Runs on any thread and must not block. An error is served as 503 with its message.
  using Page = std::function<absl::StatusOr<std::string>()>;

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& address,
                                                           std::map<std::string, Page> pages_by_path);
  virtual ~HttpServer() = default;
};

}  // namespace basalt
