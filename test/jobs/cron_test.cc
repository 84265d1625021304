#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <set>

#include "absl/strings/str_join.h"
#include "scheduler/base/text.h"
#include "scheduler/controllers/cron/decide.h"
#include "test/jobs/test_job.h"

namespace basalt::cron {
namespace {

using jobs::Phase;
using jobs::test::At;
using jobs::test::Lines;

Schedule Parsed(const std::string& text, const std::string& zone = "UTC") {
  return Schedule::Parse(text, LoadZone(zone).value()).value();
}

// The CronJob `c`, created at the start of 2030, in a pretend cluster.
struct TestCron {
  explicit TestCron(const std::string& spec, const std::string& tasks = "[{replicas: 1}]") {
    Edit(spec, tasks);
  }

  void Edit(const std::string& spec, const std::string& tasks = "[{replicas: 1}]") {
    Json wire = jobs::test::Yaml("{" + spec + "}");
    if (!wire.view()["timeZone"]) wire.Set("timeZone", "UTC");
    wire.Set("jobTemplate", jobs::test::JobObject("tasks: " + tasks, "labels: {team: a}"));
    Json object = jobs::test::Yaml(
        "{metadata: {namespace: default, name: c, uid: cu, creationTimestamp: '2030-01-01T00:00:00Z'}}");
    const int32_t generation = observed.cron.meta.generation;
    observed.cron = DecodeCronJob(object.Set("spec", wire).view());
    observed.cron.meta.generation = generation + 1;
  }

  // Decides until nothing changes. Gives the ticks that were fired (+) and whose Jobs were deleted (-).
  std::string RunAt(const std::string& time) {
    const absl::Time now = At(time + "Z");
    Lines story;
    for (bool busy = true; busy;) {
      const Changes changes = Decide(observed, now);
      busy = changes.fire || !changes.delete_jobs.empty() || changes.status != observed.status;
      observed.status = DecodeCronStatus(EncodeCronStatus(changes.status, "default").view());
      REQUIRE(observed.status == changes.status);
      wake_at = changes.wake_at;
      for (const auto* recorded : {&changes.events, &changes.persistent_events}) {
        for (const jobs::KubeEvent& event : *recorded) {
          if (event.warning) warnings.push_back(event.reason + ": " + event.message);
        }
      }
      for (const kube::ObjectId& job : changes.delete_jobs)
        story.push_back("-" + Clock(observed.runs.extract(job.name).mapped().tick));
      if (!changes.fire) continue;
      story.push_back("+" + Clock(*changes.fire));
      Run run = Run::Of(jobs::Metadata::Of(JobManifest(observed.cron, *changes.fire).view()), {});
      run.created = run.since = now;
      REQUIRE_FALSE(observed.runs.contains(run.id.name));
      observed.Put(run, now);
    }
    return absl::StrJoin(story, " ");
  }

  void EndNewest(Phase phase) {
    Run run = observed.runs.rbegin()->second;
    run.phase = phase;
    observed.Put(run, run.since);
  }

  static std::string Clock(absl::Time time) {
    return absl::FormatTime("%H:%M:%S", time, absl::UTCTimeZone());
  }

  Observed observed;
  absl::Time wake_at;
  Lines warnings;
};

// A random field, with what it means worked out apart from the parser.
struct RandomField {
  RandomField(int least, int most, int wildcard_percent) : wildcard(Pick(1, 100) <= wildcard_percent) {
    if (wildcard) text = Pick(0, 1) == 0 ? "*" : "?";
    for (int items = wildcard ? 0 : Pick(1, 3); items > 0; --items) AddItem(least, most);
  }

  static int Pick(int from, int to) { return *rc::gen::resize(100, rc::gen::inRange(from, to + 1)); }

  void AddItem(int least, int most) {
    const int form = Pick(0, 4);  // n, a-b, a-b/s, n/s or */s
    const int first = form == 4 ? least : Pick(least, most);
    const int last = form == 0 ? first : form >= 3 ? most : Pick(first, most);
    const int step = form >= 2 ? Pick(2, 20) : 1;
    text += (text.empty() ? "" : ",") + (form == 4 ? "*" : std::to_string(first));
    if (form == 1 || form == 2) text += "-" + std::to_string(last);
    if (form >= 2) text += "/" + std::to_string(step);
    for (int value = first; value <= last; value += step) values.insert(value);
  }

  bool Has(int value) const { return wildcard || values.contains(value); }

  std::string text;
  std::set<int> values;
  bool wildcard = false;
};

}  // namespace

TEST_CASE("the next tick follows the grammar") {
  // 2030-01-01 is a Tuesday.
  const auto [text, next] = GENERATE(table<std::string, std::string>({
      {"* * * * *", "2030-01-01T00:01"},
      {" 5/20\t3,,1 ? * ? ", "2030-01-01T01:05"},
      {"0 0 * Feb-MAR sun", "2030-02-03T00:00"},
      {"0 0 * * 7", "2030-01-06T00:00"},
      {"0 0 * * 6-7", "2030-01-05T00:00"},
      {"0 0 */10 * fri", "2030-01-04T00:00"},  // Either day.
      {"0 0 */1 * fri", "2030-01-04T00:00"},
      {"0 0 1-31 * fri", "2030-01-02T00:00"},
      {"7/99999999999 * * * *", "2030-01-01T00:07"},
      {"0 0 29 2 *", "2032-02-29T00:00"},
      {"@yearly", "2031-01-01T00:00"},
      {"@monthly", "2030-02-01T00:00"},
      {"@weekly", "2030-01-06T00:00"},
      {"@midnight", "2030-01-02T00:00"},
      {"@hourly", "2030-01-01T01:00"},
      {"@every 1h30m0.9s", "2030-01-01T01:30"},
  }));
  CAPTURE(text);
  CHECK(Parsed(text).Next(At("2030-01-01T00:00:00Z")) == At(next + ":00Z"));
}

TEST_CASE("a schedule that does not parse says where") {
  const auto [text, words] = GENERATE(table<std::string, std::string>({
      {"* * * *", "five fields"},
      {"@reboot", "five fields"},
      {"60 * * * *", R"(minute "60" is not from 0 to 59)"},
      {"* 5-2 * * *", "backwards"},
      {"*/0 * * * *", "step"},
      {"* * 1-2-3 * *", "second"},
      {"* * L * *", "day of month"},
      {"* * * * 8", "day of week"},
      {"* * * , *", "month is empty"},
      {"@every day", "day"},
      {"TZ=UTC * * * * *", "timeZone"},
  }));
  CHECK_THAT(Schedule::Parse(text, absl::UTCTimeZone()).status().ToString(), Catch::Contains(words));
  for (const char* zone :
       {"", "Local", "localtime", "Mars/Olympus", "../zoneinfo/UTC", "/usr/share/zoneinfo/UTC"}) {
    CHECK_FALSE(LoadZone(zone).ok());
  }
}

TEST_CASE("a skipped wall time ticks as the gap ends, and a repeated one once") {
  const Schedule spring = Parsed("15,30 2 * * *", "America/New_York");
  CHECK(spring.Next(At("2012-03-11T00:00:00-05:00")) == At("2012-03-11T03:00:00-04:00"));
  CHECK(spring.Next(At("2012-03-11T03:00:00-04:00")) == At("2012-03-12T02:15:00-04:00"));

  const Schedule autumn = Parsed("30 1 * * *", "America/New_York");
  CHECK(autumn.Next(At("2012-11-04T00:00:00-04:00")) == At("2012-11-04T01:30:00-04:00"));
  CHECK(autumn.Next(At("2012-11-04T01:30:00-04:00")) == At("2012-11-05T01:30:00-05:00"));
  CHECK(autumn.Next(At("2012-11-04T01:10:00-05:00")) == At("2012-11-05T01:30:00-05:00"));
  CHECK(Parsed("0 0 29 2 *").Next(At("2096-03-01T00:00:00Z")) == At("2104-02-29T00:00:00Z"));
}

TEST_CASE("ticks are those that a minute-by-minute scan finds") {
  // Each is two days before its clocks change: by an hour, at midnight, by half an hour, and by a whole day.
  const std::vector<std::pair<std::string, std::string>> starts = {{"UTC", "2028-02-27"},
                                                                   {"America/New_York", "2012-03-09"},
                                                                   {"America/New_York", "2012-11-02"},
                                                                   {"America/Sao_Paulo", "2017-10-13"},
                                                                   {"America/Sao_Paulo", "2018-02-16"},
                                                                   {"Australia/Lord_Howe", "2020-04-02"},
                                                                   {"Australia/Lord_Howe", "2020-10-01"},
                                                                   {"Pacific/Apia", "2011-12-28"}};
  CHECK(rc::check([&] {
    const RandomField minute(0, 59, 10), hour(0, 23, 40), day(1, 31, 60), month(1, 12, 85), weekday(0, 6, 60);
    const auto [name, date] = *rc::gen::elementOf(starts);
    const absl::TimeZone zone = LoadZone(name).value();
    const Schedule schedule =
        Parsed(absl::StrJoin({minute.text, hour.text, day.text, month.text, weekday.text}, " "), name);
    const auto matches = [&](absl::CivilMinute wall) {
      const bool by_date = day.Has(wall.day());
      const bool by_weekday = weekday.Has((static_cast<int>(absl::GetWeekday(wall)) + 1) % 7);
      return minute.Has(wall.minute()) && hour.Has(wall.hour()) && month.Has(wall.month()) &&
             (day.wildcard || weekday.wildcard ? by_date && by_weekday : by_date || by_weekday);
    };

    const absl::Time start = At(date + "T00:00:00Z");
    const absl::Time end = start + absl::Hours(96);
    std::vector<absl::Time> ticks;
    absl::CivilMinute reached = absl::ToCivilMinute(start, zone);
    for (absl::Time time = start + absl::Minutes(1); time <= end; time += absl::Minutes(1)) {
      bool due = false;
      while (reached < absl::ToCivilMinute(time, zone)) due |= matches(++reached);
      if (due) ticks.push_back(time);
    }
    for (absl::Time time = start; time < end; time += absl::Seconds(1790)) {
      const auto next = std::ranges::upper_bound(ticks, time);
      const bool next_agrees = next == ticks.end() ? schedule.Next(time) > end : schedule.Next(time) == *next;
      const bool latest_agrees =
          schedule.Latest(start, time) == (next == ticks.begin() ? std::nullopt : std::optional(next[-1]));
      RC_ASSERT(next_agrees);
      RC_ASSERT(latest_agrees);
    }
  }));
}

TEST_CASE("nothing fires at creation, and each tick fires once") {
  TestCron cron("schedule: '* * * * *'");
  CHECK(cron.RunAt("2030-01-01T00:00:59").empty());
  CHECK(cron.observed.status == CronStatus());
  CHECK(cron.wake_at == At("2030-01-01T00:01:00Z"));
  CHECK(cron.RunAt("2030-01-01T00:01:00") == "+00:01:00");
  CHECK(cron.observed.status.active.at(0).first == "c-31557601");

  SECTION("also if the status was never stored") { cron.observed.status = {}; }
  SECTION("also if its Job has gone") {
    cron.observed.runs.clear();
    cron.observed.fired = absl::InfinitePast();
  }
  CHECK(cron.RunAt("2030-01-01T00:01:30").empty());
  CHECK(cron.RunAt("2030-01-01T00:02:00") == "+00:02:00");
}

TEST_CASE("its Job has the template's marks, the CronJob's name and the tick") {
  const TestCron cron("schedule: '@daily', timeZone: Europe/Oslo");
  const Json job = JobManifest(cron.observed.cron, At("2030-01-01T23:00:00Z"));
  const jobs::Metadata meta = jobs::Metadata::Of(job.view());
  CHECK(meta.labels == jobs::StringMap{{"team", "a"}, {"basalt.sh/cronjob-name", "c"}});
  CHECK(meta.annotations ==
        jobs::StringMap{{"volcano.sh/cronjob-scheduled-timestamp", "2030-01-02T00:00:00+01:00"}});
  CHECK(jobs::ControllerOf(job.view(), kube::kCronJobs).uid == "cu");
}

TEST_CASE("after a year of missed ticks only the latest runs, deadline permitting") {
  CHECK(TestCron("schedule: '* * * * *'").RunAt("2031-01-01T10:20:30") == "+10:20:00");
  CHECK(TestCron("schedule: '@every 7s'").RunAt("2031-01-01T00:00:07") == "+00:00:01");
  CHECK(TestCron("schedule: '@hourly', startingDeadlineSeconds: 30").RunAt("2031-01-01T10:00:30") ==
        "+10:00:00");

  TestCron late("schedule: '@hourly', startingDeadlineSeconds: 30");
  CHECK(late.RunAt("2031-01-01T10:00:31").empty());
  CHECK(late.warnings ==
        Lines{"MissSchedule: the tick of 2031-01-01T10:00:00Z is past startingDeadlineSeconds"});
  CHECK(late.wake_at == At("2031-01-01T11:00:00Z"));
}

TEST_CASE("ticks within one minute have Jobs of their own") {
  TestCron cron("schedule: '@every 10s'");
  CHECK(cron.RunAt("2030-01-01T00:00:11") == "+00:00:10");
  CHECK(cron.RunAt("2030-01-01T00:00:20") == "+00:00:20");
}

TEST_CASE("a suspended CronJob fires its latest missed tick when it is resumed") {
  TestCron cron("schedule: '@hourly', suspend: true");
  CHECK(cron.RunAt("2030-01-01T05:30:00").empty());
  cron.Edit("schedule: '@hourly'");
  CHECK(cron.RunAt("2030-01-01T05:30:00") == "+05:00:00");
}

TEST_CASE("the concurrency policy goes by the Jobs that it owns") {
  const auto [policy, story] = GENERATE(table<std::string, std::string>(
      {{"Allow", "+02:00:00"}, {"Forbid", ""}, {"Replace", "-01:00:00 +02:00:00"}}));
  TestCron cron("schedule: '@hourly', concurrencyPolicy: " + policy);
  cron.RunAt("2030-01-01T01:00:00");
  cron.observed.status.active.clear();
  CHECK(cron.RunAt("2030-01-01T02:00:00") == story);
  if (policy != "Forbid") return;
  cron.EndNewest(GENERATE(Phase::kCompleted, Phase::kAborted));
  CHECK(cron.RunAt("2030-01-01T02:40:00") == "+02:00:00");
}

TEST_CASE("history keeps the newest of each outcome") {
  TestCron cron("schedule: '@hourly', successfulJobsHistoryLimit: 0");
  cron.RunAt("2030-01-01T01:00:00");
  cron.EndNewest(Phase::kTerminated);
  CHECK(cron.RunAt("2030-01-01T02:00:00") == "+02:00:00");
  cron.EndNewest(Phase::kFailed);
  CHECK(cron.RunAt("2030-01-01T03:00:00") == "-01:00:00 +03:00:00");
  cron.EndNewest(Phase::kCompleted);
  CHECK(cron.RunAt("2030-01-01T03:10:00") == "-03:00:00");
  CHECK(cron.observed.status.last_success == At("2030-01-01T03:00:00Z"));
  CHECK(cron.observed.status.active.empty());
}

TEST_CASE("a CronJob that cannot work warns once, and waits for a change") {
  const auto [spec, tasks, warning] = GENERATE(table<std::string, std::string, std::string>({
      {"schedule: '0 0 31 2 *'", "[{}]",
       R"(InvalidSchedule: spec.schedule: "0 0 31 2 *" names no date that exists)"},
      {"schedule: '@daily', timeZone: Mars", "[{}]",
       R"(InvalidTimeZone: spec.timeZone: "Mars" is not a known time zone)"},
      {"schedule: '@daily'", "[]", "InvalidJobTemplate: spec.jobTemplate.spec.tasks: there must be one"},
      {"schedule: '@daily'", "[{}]", "FailedCreate: denied"},
  }));
  TestCron cron(spec, tasks);
  cron.observed.refused = {1, {"FailedCreate", "denied", true}};
  CHECK(cron.RunAt("2030-02-01T00:00:00").empty());
  cron.observed.refused.reset();  // A new process.
  CHECK(cron.RunAt("2040-01-01T00:00:00").empty());
  CHECK(cron.wake_at == absl::InfiniteFuture());
  CHECK(cron.warnings == Lines{warning});

  cron.Edit("schedule: '@daily'");
  CHECK(cron.RunAt("2040-01-01T00:00:00") == "+00:00:00");
  CHECK_FALSE(cron.observed.status.refusal);
}

TEST_CASE("a tick that was not stored is known by its Job, although the clock has been set back") {
  TestCron cron("schedule: '* * * * *', concurrencyPolicy: Replace");
  REQUIRE(cron.RunAt("2030-01-01T00:05:00") == "+00:05:00");
  const Run run = cron.observed.runs.begin()->second;
  cron.observed = {.cron = cron.observed.cron};
  cron.observed.Put(run, At("2030-01-01T00:03:30Z"));
  CHECK(cron.RunAt("2030-01-01T00:03:30").empty());
  CHECK(cron.RunAt("2030-01-01T00:05:00").empty());
  CHECK(cron.RunAt("2030-01-01T00:06:00") == "-00:05:00 +00:06:00");
}

TEST_CASE("a Job that is stamped with a tick far ahead does not stop its CronJob") {
  TestCron cron("schedule: '* * * * *'");
  const absl::Time now = At("2030-01-01T00:00:30Z");
  Run run = Run::Of(jobs::Metadata::Of(JobManifest(cron.observed.cron, now + absl::Hours(24)).view()), {});
  run.created = now;
  cron.observed.Put(run, now);
  CHECK(cron.RunAt("2030-01-01T00:01:00") == "+00:01:00");
}

}  // namespace basalt::cron
