#include "test/support/confs.h"

#include <fstream>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"

namespace basalt::test {

std::string ShippedConf(absl::string_view name) {
  const std::ifstream file(absl::StrCat(BASALT_CONF_DIR, "/", name, ".conf"));
  BASALT_CHECK(file.good());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::string ShippedConf(absl::string_view name, absl::string_view from, absl::string_view to) {
  std::string text = ShippedConf(name);
  const size_t at = text.find(std::string(from));
  BASALT_CHECK(at != std::string::npos);
  return text.replace(at, from.size(), std::string(to));
}

}  // namespace basalt::test
