#include "scheduler/base/runtime/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "scheduler/base/escape.h"

namespace basalt::log {
namespace {

bool as_json = false;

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

std::string AsJsonString(absl::string_view line) {
  return nlohmann::json(std::string(line)).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void SetLevel(Level level) { Logger().set_level(ToSpdlog(level)); }

bool IsEnabled(Level level) { return Logger().should_log(ToSpdlog(level)); }

void UseJson() {
  as_json = true;
  Logger().set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
                       spdlog::pattern_time_type::utc);
}

void Write(Level level, absl::string_view line) {
  // Lines quote users' text, which must not be able to forge a line of its own or to steer a terminal.
  Logger().log(ToSpdlog(level), spdlog::string_view_t(as_json ? AsJsonString(line) : EscapeControls(line)));
}

}  // namespace basalt::log
