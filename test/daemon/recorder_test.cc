#include <catch2/catch.hpp>
#include <map>

#include "absl/strings/str_cat.h"
#include "scheduler/kube/event_recorder.h"
#include "test/daemon/support/fixture.h"

namespace basalt::daemon_test {

TEST_CASE_METHOD(Fixture, "an object that repeats itself gets 25 events, and takes none from others") {
  Loop loop;
  WriteQueue api(loop, harness.sandbox().client(), {});
  EventRecorder recorder(api, "recorder-test");
  const auto record = [&](const std::string& pod, const char* reason) {
    recorder.Record({.resource = kube::kPods, .object = {"default", pod}, .uid = pod, .reason = reason});
  };
  for (int repeat = 0; repeat < 100; ++repeat) record("noisy", "Again");
  record("noisy", "Other");
  record("quiet", "Again");
  for (api.Dispatch(); !api.idle(); api.Dispatch()) loop.RunBatch(absl::Seconds(1));

  const Json events = harness.Do(kube::List(kube::kEvents, "default"));
  std::map<std::string, int> counts;
  for (const JsonView event : events.view()["items"].Items()) {
    if (event["source"]["component"].Text() != "recorder-test") continue;
    ++counts[absl::StrCat(event["involvedObject"]["name"].Text(), " ", event["reason"].Text())];
  }
  CHECK(counts == std::map<std::string, int>{{"noisy Again", 25}, {"noisy Other", 1}, {"quiet Again", 1}});
}

}  // namespace basalt::daemon_test
