#include "scheduler/controllers/flow/status.h"

#include "scheduler/base/text.h"
#include "scheduler/codec/custom_fields.h"

namespace basalt::flow {
namespace {

using jobs::Phase;

Period ReadPeriod(JsonView wire) {
  return {jobs::ReadWord<Phase>(wire["state"].Text()).value_or(Phase::kNew),
          codec::DecodeTime(wire["startTimestamp"], absl::InfinitePast()),
          codec::DecodeTime(wire["endTimestamp"], absl::InfinitePast())};
}

void SetTime(Json& wire, absl::string_view field, absl::Time time) {
  if (time != absl::InfinitePast()) wire.Set(field, basalt::FormatTime(time));
}

Json WritePeriod(const Period& period) {
  Json wire = Json::Object({{"state", jobs::Spell(period.phase)}});
  SetTime(wire, "startTimestamp", period.start);
  SetTime(wire, "endTimestamp", period.end);
  return wire;
}

Json WriteCondition(const StepStatus& step) {
  Json wire = Json::Object({{"phase", jobs::Spell(step.phase)}});
  SetTime(wire, "createTime", step.start);
  if (!step.running_duration.empty()) wire.Set("runningDuration", step.running_duration);
  if (!step.tasks.empty())
    wire.Set("taskStatusCount", Json(jobs::EncodeStatus({.tasks = step.tasks}).view()["taskStatusCount"]));
  return wire;
}

// Null for the two phases that Volcano lists nowhere.
const char* ListFor(Phase phase) {
  switch (phase) {
    case Phase::kPending:
      return "pendingJobs";
    case Phase::kRunning:
      return "runningJobs";
    case Phase::kCompleted:
      return "completedJobs";
    case Phase::kFailed:
      return "failedJobs";
    case Phase::kTerminated:
      return "terminatedJobs";
    case Phase::kCompleting:
    case Phase::kTerminating:
      return nullptr;
    default:
      return "unKnowJobs";
  }
}

}  // namespace

FlowStatus DecodeFlowStatus(JsonView wire) {
  const JsonView state = wire["state"];
  FlowStatus status{.phase = jobs::ReadWord<FlowPhase>(state["phase"].Text()).value_or(FlowPhase::kNew),
                    .reason = state["reason"].Text(),
                    .message = state["message"].Text()};
  for (const JsonView job : wire["jobStatusList"].Items()) {
    const std::string name = job["name"].Text();
    const Period whole = ReadPeriod(job);
    // A condition has these two fields as a Job's status does.
    jobs::JobStatus condition = jobs::DecodeStatus(wire["conditions"][name]);
    StepStatus& step = status.jobs[name] = {.phase = whole.phase,
                                            .start = whole.start,
                                            .end = whole.end,
                                            .restarts = job["restartCount"].Int32().value_or(0),
                                            .running_duration = std::move(condition.running_duration),
                                            .tasks = std::move(condition.tasks)};
    for (const JsonView period : job["runningHistories"].Items()) step.history.push_back(ReadPeriod(period));
  }
  return status;
}

Json EncodeFlowStatus(const FlowStatus& status) {
  Json state = Json::Object({{"phase", jobs::Spell(status.phase)}});
  if (!status.reason.empty()) state.Set("reason", status.reason).Set("message", status.message);
  Json wire = Json::Object({{"state", state}});
  Json conditions;
  for (const auto& [name, step] : status.jobs) {
    if (const char* list = ListFor(step.phase)) wire.AppendTo(list, name);
    Json job = WritePeriod({step.phase, step.start, step.end});
    job.Set("name", name);
    if (step.restarts > 0) job.Set("restartCount", step.restarts);
    for (const Period& period : step.history) job.AppendTo("runningHistories", WritePeriod(period));
    wire.AppendTo("jobStatusList", std::move(job));
    conditions.Set(name, WriteCondition(step));
  }
  if (conditions.view()) wire.Set("conditions", std::move(conditions));
  return wire;
}

bool DiffersBeyondCounts(FlowStatus before, FlowStatus next) {
  for (FlowStatus* status : {&before, &next}) {
    for (auto& [name, step] : status->jobs) step.tasks.clear();
  }
  return before != next;
}

}  // namespace basalt::flow
