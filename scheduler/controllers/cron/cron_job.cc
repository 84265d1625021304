#include "scheduler/controllers/cron/cron_job.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/controllers/job/api/template_check.h"

namespace basalt::cron {
namespace {

std::optional<jobs::KubeEvent> ReadSchedule(JsonView spec, CronSpec& cron) {
  const auto fault = [](const char* reason, absl::string_view field, absl::string_view why) {
    return jobs::KubeEvent{reason, absl::StrCat(field, why), true};
  };
  absl::TimeZone zone = absl::LocalTimeZone();
  if (spec["timeZone"]) {
    const absl::StatusOr<absl::TimeZone> named = LoadZone(spec["timeZone"].Text());
    if (!named.ok()) return fault("InvalidTimeZone", "spec.timeZone: ", named.status().message());
    cron.stamp_zone = zone = *named;
  }
  const std::string text = spec["schedule"].Text();
  const absl::StatusOr<Schedule> schedule = Schedule::Parse(text, zone);
  if (!schedule.ok()) return fault("InvalidSchedule", "spec.schedule: ", schedule.status().message());
  const absl::Time first = schedule->Next(cron.meta.created);
  if (first == absl::InfiniteFuture())
    return fault("InvalidSchedule", "spec.schedule: ", Quote(text) + " names no date that exists");
  cron.schedule = *schedule;

  const jobs::JobSpec job = jobs::DecodeJob(JobManifest(cron, first).view());
  if (!job.fault.empty()) return fault("InvalidJobTemplate", "spec.jobTemplate.", job.fault);
  const absl::Status metadata = jobs::CheckTemplateMetadata(cron.job.view()["metadata"], "metadata");
  if (!metadata.ok()) return fault("InvalidJobTemplate", "spec.jobTemplate.", metadata.message());
  cron.warning = jobs::WarnOfRestartPolicy(job);
  if (cron.warning) cron.warning->message.insert(0, "spec.jobTemplate.");
  return std::nullopt;
}

}  // namespace

Run Run::Of(const jobs::Metadata& meta, const jobs::JobStatus& status) {
  Run run{.id = meta.id,
          .created = meta.created,
          .phase = status.phase,
          .since = status.since,
          .deleting = meta.deleting};
  if (const auto stamp = meta.annotations.find(std::string(kTickAnnotation));
      stamp != meta.annotations.end()) {
    run.tick = ParseTime(stamp->second).value_or(run.tick);
  }
  return run;
}

CronSpec DecodeCronJob(JsonView object) {
  const JsonView spec = object["spec"];
  CronSpec cron{.meta = jobs::Metadata::Of(object),
                .suspend = spec["suspend"].Bool() == true,
                .job = Json(spec["jobTemplate"])};
  if (spec["concurrencyPolicy"].Text() == "Forbid") cron.concurrency = Concurrency::kForbid;
  if (spec["concurrencyPolicy"].Text() == "Replace") cron.concurrency = Concurrency::kReplace;
  if (const auto seconds = spec["startingDeadlineSeconds"].Int32()) cron.deadline = absl::Seconds(*seconds);
  cron.successes_kept = spec["successfulJobsHistoryLimit"].Int32().value_or(cron.successes_kept);
  cron.failures_kept = spec["failedJobsHistoryLimit"].Int32().value_or(cron.failures_kept);
  cron.fault = ReadSchedule(spec, cron);
  return cron;
}

CronStatus DecodeCronStatus(JsonView wire) {
  CronStatus status{.last_tick = codec::DecodeTime(wire["lastScheduleTime"], absl::InfinitePast()),
                    .last_success = codec::DecodeTime(wire["lastSuccessfulTime"], absl::InfinitePast())};
  for (const JsonView job : wire["active"].Items())
    status.active.emplace_back(job["name"].Text(), job["uid"].Text());
  if (const JsonView refusal = wire["refusal"]) {
    status.refusal = {refusal["generation"].Int32().value_or(0),
                      {refusal["reason"].Text(), refusal["message"].Text(), true}};
  }
  return status;
}

Json EncodeCronStatus(const CronStatus& status, const std::string& ns) {
  Json wire = Json::Object();
  for (const auto& [name, uid] : status.active) {
    wire.AppendTo("active", Json::Object({{"apiVersion", kube::kJobs.api_version},
                                          {"kind", kube::kJobs.kind},
                                          {"namespace", ns},
                                          {"name", name},
                                          {"uid", uid}}));
  }
  if (status.last_tick != absl::InfinitePast())
    wire.Set("lastScheduleTime", basalt::FormatTime(status.last_tick));
  if (status.last_success != absl::InfinitePast())
    wire.Set("lastSuccessfulTime", basalt::FormatTime(status.last_success));
  if (const auto& refusal = status.refusal) {
    wire.Set("refusal", Json::Object({{"generation", refusal->generation},
                                      {"reason", refusal->event.reason},
                                      {"message", refusal->event.message}}));
  }
  return wire;
}

std::string JobName(const CronSpec& cron, absl::Time tick) {
  return absl::StrCat(cron.meta.id.name, "-",
                      absl::ToUnixSeconds(tick) / (cron.schedule->finer_than_minutes() ? 1 : 60));
}

Json JobManifest(const CronSpec& cron, absl::Time tick) {
  const JsonView form = cron.job.view();
  jobs::Child job{kube::kJobs, JobName(cron, tick), jobs::DecodeStrings(form["metadata"]["labels"]),
                  jobs::DecodeStrings(form["metadata"]["annotations"])};
  job.labels[std::string(kCronJobLabel)] = cron.meta.id.name;
  job.annotations[std::string(kTickAnnotation)] =
      cron.stamp_zone.At(tick).offset == 0 ? basalt::FormatTime(tick)
                                           : absl::FormatTime(absl::RFC3339_sec, tick, cron.stamp_zone);
  Json manifest = jobs::ChildManifest(job, kube::kCronJobs, cron.meta.id);
  manifest.Set("spec", Json(form["spec"]));
  return manifest;
}

}  // namespace basalt::cron
