#pragma once

#include <memory>
#include <string>

#include "scheduler/base/json.h"
#include "scheduler/kube/client.h"
#include "test/sandbox/control_plane/workspace.h"

namespace basalt::cli_test {

// Headless Chromium, driven over WebDriver. Any failure throws.
class Browser {
 public:
  static constexpr const char* kTab = "\uE004";
  static constexpr const char* kEnter = "\uE007";

  explicit Browser(sandbox::Workspace& workspace);
  ~Browser();

  void Open(const std::string& url);
  // The value of a JavaScript expression.
  Json Evaluate(const std::string& expression);
  // Waits until the page shows these words, with white space squeezed.
  void AwaitText(const std::string& words);
  std::string Text();
  void Press(const std::string& key);
  void PreferDark();
  // What the pages have logged as errors since the last call, such as exceptions and refused loads.
  std::string TakeErrors();

 private:
  Json Post(const std::string& path, const Json& body);

  std::unique_ptr<sandbox::Process> driver_;
  std::unique_ptr<kube::Client> client_;
  std::string session_ = "/session";
};

}  // namespace basalt::cli_test
