#include "scheduler/controllers/job/api/disruptions.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/custom_fields.h"

namespace basalt::jobs {
namespace {

constexpr absl::Duration kMemoryOfFailures = absl::Hours(24);

}  // namespace

std::string WithoutUids(absl::string_view message) {
  constexpr absl::string_view kSuffix = "-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  const auto fits = [](char letter, char pattern) {
    return pattern == 'x' ? absl::ascii_isxdigit(letter) : letter == pattern;
  };
  std::string plain;
  while (!message.empty()) {
    const bool is_uid =
        !plain.ends_with("/podgroup") && std::ranges::equal(message.substr(0, kSuffix.size()), kSuffix, fits);
    if (!is_uid) plain += message.front();
    message.remove_prefix(is_uid ? kSuffix.size() : 1);
  }
  return plain;
}

std::vector<Disruption> DecodeDisruptions(JsonView wire) {
  std::vector<Disruption> history;
  for (const JsonView each : wire.Items()) {
    history.push_back({.time = codec::DecodeTime(each["time"], absl::UnixEpoch()),
                       .reason = each["reason"].Text(),
                       .message = each["message"].Text(),
                       .node = each["node"].Text(),
                       .pods = each["pods"].Int32().value_or(0),
                       .lost_work = ParseDuration(each["lostWork"].Text()).value_or(absl::ZeroDuration()),
                       .spent_retry = each["spentRetry"].Bool() == true});
  }
  return history;
}

Json EncodeDisruption(const Disruption& disruption) {
  Json wire = Json::Object({{"time", basalt::FormatTime(disruption.time)},
                            {"reason", disruption.reason},
                            {"message", disruption.message},
                            {"pods", disruption.pods},
                            {"lostWork", InSeconds(disruption.lost_work)}});
  if (!disruption.node.empty()) wire.Set("node", disruption.node);
  if (disruption.spent_retry) wire.Set("spentRetry", true);
  return wire;
}

std::map<std::string, absl::Time> AvoidedNodes(const std::vector<Disruption>& history, absl::Time now) {
  std::map<std::string, absl::Time> last_failure;
  std::map<std::string, absl::Time> avoided;
  for (const Disruption& each : history) {
    const bool is_failure = each.reason == kPodFailedReason || each.reason == kNodePressureReason;
    if (!is_failure || each.node.empty() || each.time + kMemoryOfFailures <= now) continue;
    if (const auto earlier = last_failure.find(each.node); earlier != last_failure.end())
      avoided[each.node] = earlier->second + kMemoryOfFailures;
    last_failure[each.node] = each.time;
  }
  return avoided;
}

}  // namespace basalt::jobs
