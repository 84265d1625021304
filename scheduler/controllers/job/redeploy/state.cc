#include "scheduler/controllers/job/redeploy/state.h"

#include "scheduler/base/text.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/controllers/job/api/words.h"

namespace basalt::jobs {

RedeployState DecodeRedeployState(JsonView wire) {
  return {.phase = ReadWord<DeployPhase>(wire["phase"].Text()).value_or(DeployPhase::kRunning),
          .since = codec::DecodeTime(wire["lastTransitionTime"], absl::UnixEpoch()),
          .message = wire["message"].Text(),
          .last_good = {wire["hash"].Text(), wire["templates"].Text()},
          .attempt = wire["attemptedHash"].Text(),
          .has_run = wire["hasRun"].Bool() == true,
          .known = wire["knownCheckpoint"].Text(),
          .stop_asked_at = wire["stopAskedAt"]
                               ? std::optional(codec::DecodeTime(wire["stopAskedAt"], absl::UnixEpoch()))
                               : std::nullopt,
          .savepoint_lost = wire["savepointLost"].Bool() == true,
          .settled_at = codec::DecodeTime(wire["settledAt"], absl::InfinitePast()),
          .flink_job = wire["flinkJob"].Text()};
}

Json EncodeRedeployState(const RedeployState& state) {
  Json wire =
      Json::Object({{"phase", Spell(state.phase)}, {"lastTransitionTime", basalt::FormatTime(state.since)}});
  const auto set_if_any = [&wire](absl::string_view key, const std::string& text) {
    if (!text.empty()) wire.Set(key, text);
  };
  set_if_any("message", state.message);
  set_if_any("hash", state.last_good.hash);
  set_if_any("templates", state.last_good.templates);
  set_if_any("attemptedHash", state.attempt);
  set_if_any("knownCheckpoint", state.known);
  set_if_any("flinkJob", state.flink_job);
  if (state.has_run) wire.Set("hasRun", true);
  if (state.stop_asked_at) wire.Set("stopAskedAt", basalt::FormatTime(*state.stop_asked_at));
  if (state.savepoint_lost) wire.Set("savepointLost", true);
  if (state.settled_at != absl::InfinitePast()) wire.Set("settledAt", basalt::FormatTime(state.settled_at));
  return wire;
}

}  // namespace basalt::jobs
