#include "scheduler/log/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>
#include <string>

#include "absl/strings/str_replace.h"

namespace basalt::log {
namespace {

spdlog::logger& Logger() {
  // Never destroyed: other threads may log while the process exits.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("basalt", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return *logger;
}

spdlog::level::level_enum ToSpdlog(Level level) {
  switch (level) {
    case Level::kDebug:
      return spdlog::level::debug;
    case Level::kInfo:
      return spdlog::level::info;
    case Level::kWarning:
      return spdlog::level::warn;
    case Level::kError:
      break;
  }
  return spdlog::level::err;
}

}  // namespace

void SetLevel(Level level) { Logger().set_level(ToSpdlog(level)); }

bool IsEnabled(Level level) { return Logger().should_log(ToSpdlog(level)); }

void Write(Level level, absl::string_view line) {
  // Lines quote users' text, which must not be able to forge a line of its own.
  const std::string escaped = absl::StrReplaceAll(line, {{"\n", "\\n"}, {"\r", "\\r"}, {"\x1b", "\\e"}});
  Logger().log(ToSpdlog(level), spdlog::string_view_t(escaped));
}

}  // namespace basalt::log
