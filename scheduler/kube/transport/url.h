#pragma once

#include <optional>
#include <string>

namespace basalt::kube {

struct Url {
  // Empty unless the text has a scheme and a host.
  static std::optional<Url> Parse(const std::string& text);

  std::string authority() const { return port.empty() ? host : host + ":" + port; }

  std::string scheme;  // In lower case.
  std::string host;    // An IPv6 address keeps its brackets.
  std::string port;    // Empty if there is none.
  std::string path;    // Without a final slash.
};

}  // namespace basalt::kube
