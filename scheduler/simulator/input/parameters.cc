#include "scheduler/simulator/input/parameters.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "scheduler/base/text.h"

namespace basalt::simulator {
namespace {

using manifests::Field;

absl::Duration Span(const Field& value, bool may_be_zero = true) {
  constexpr absl::Duration kFallback = absl::Seconds(1);
  const absl::Duration time = value.Parsed(ParseDuration, kFallback);
  if (time > absl::ZeroDuration() || (may_be_zero && time == absl::ZeroDuration())) return time;
  value.Refuse(may_be_zero ? "must not be negative" : "must be positive");
  return kFallback;
}

}  // namespace

void Parameters::Read(const Field& object) {
  for (const auto& [key, value] : object["metadata"]["annotations"].Members()) {
    absl::string_view name = key;
    if (!absl::ConsumePrefix(&name, "simulate.basalt.sh/")) continue;
    if (name == "arrival") {
      arrival = Span(value);
    } else if (name == "run-time") {
      behaviour.run_time = Span(value, /*may_be_zero=*/false);
    } else if (name == "checkpoint-interval") {
      behaviour.checkpoint_interval = Span(value, /*may_be_zero=*/false);
    } else if (name == "save-time") {
      behaviour.save_time = Span(value);
    } else if (name == "stop-time") {
      behaviour.stop_time = Span(value);
    } else if (name == "reports") {
      behaviour.reports = value.Parsed(ParseBool, true);
    } else if (name == "copies") {
      copies = value.Count(1);
    } else if (name == "arrival-interval") {
      arrival_interval = Span(value);
    } else {
      value.Refuse(
          "is none of arrival, run-time, checkpoint-interval, save-time, stop-time, reports, copies, "
          "arrival-interval");
    }
  }
}

std::string Parameters::NameOfCopy(const std::string& name, int index) const {
  return copies == 1 ? name : absl::StrCat(name, "-", index);
}

}  // namespace basalt::simulator
