// What Basalt writes when the reason of thousands of waiting pods changes at once.
#include <catch2/catch.hpp>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "test/harness/harness.h"
#include "test/harness/metrics.h"

namespace basalt::chaos {
namespace {

constexpr int kGangs = 160;
constexpr int kGangSize = 50;
constexpr absl::Duration kWindow = absl::Seconds(20);

class Storm {
 protected:
  // Each is of a size of its own, so that all are tried again. The journal does not watch their namespace.
  void SubmitGiants() {
    harness_.Do(kube::Create(kube::kNamespaces, "", R"({"metadata": {"name": "giants"}})"));
    for (int index = 0; index < kGangs; ++index) {
      const harness::Job gang = harness::Gang(absl::StrCat("giant", index), "", kGangSize);
      harness_.Do(kube::Create(kube::kPodGroups, "giants", harness::CreateGroup(gang).body));
      for (int pod = 0; pod < kGangSize; ++pod) {
        const kube::Request create = harness::CreatePod(gang.Member({.cpus = 100 + index}, pod));
        harness::Must(client_.Call(kube::AcceptProtobuf(kube::Create(kube::kPods, "giants", create.body))));
      }
    }
  }

  int64_t WritesIn(absl::Duration time) {
    const int64_t before = harness::CountWrites(client_);
    absl::SleepFor(time);
    return harness::CountWrites(client_) - before;
  }

  // The median, from the request that creates a pod.
  double MillisecondsToBind() {
    std::vector<absl::Duration> waits;
    while (waits.size() < 21) {
      const std::string name = absl::StrFormat("probe-%03d", ++probes_);
      const absl::Time began = absl::Now();
      harness_.Do(harness::CreatePod({.name = name, .cpus = 0}));
      waits.push_back(harness_.journal().Await(harness::Step::kBound, name).seen - began);
      absl::SleepFor(absl::Milliseconds(130));
    }
    std::ranges::sort(waits);
    return absl::ToDoubleMilliseconds(waits[waits.size() / 2]);
  }

  harness::Harness harness_;
  kube::Client& client_ = harness_.sandbox().client();
  int probes_ = 0;
};

}  // namespace

TEST_CASE_METHOD(Storm, "a new node behind 8,000 pods that fit nowhere causes a trickle of writes",
                 "[storm]") {
  harness_.AddNodes(1, 4);
  SubmitGiants();
  harness_.Do(harness::CreatePod({.name = "heir", .cpus = 8}));
  harness_.StartBasalt({}, harness_.InstallPermissions());
  harness_.journal().AwaitPendingMessage("heir");
  for (int64_t writes = 1; writes > 0;) writes = WritesIn(absl::Seconds(3));
  const double quiet = MillisecondsToBind();
  absl::SleepFor(absl::Seconds(5));
  CHECK(WritesIn(kWindow) == 0);

  const absl::Time added = absl::Now();
  const int64_t before = harness::CountWrites(client_);
  harness::Must(harness_.sandbox().AddNode({.name = "new", .cpu = "8"}));
  const absl::Duration heir = harness_.journal().Await(harness::Step::kBound, "heir").seen - added;
  absl::SleepFor(kWindow);
  const double rate = static_cast<double>(harness::CountWrites(client_) - before) /
                      absl::ToDoubleSeconds(absl::Now() - added);
  const double busy = MillisecondsToBind();
  std::cout << absl::StreamFormat(
      "%.1f writes/s; the new node was used after %.0f ms; a new pod is bound in %.1f ms, against %.1f "
      "before\n",
      rate, absl::ToDoubleMilliseconds(heir), busy, quiet);

  // Ten pods and ten PodGroups a second, each with its event, and the few writes of the node and its pod.
  CHECK(rate > 0);
  CHECK(rate <= 42);
  // Every bind went ahead of them, since most are still to come.
  absl::SleepFor(absl::Seconds(5));
  CHECK(WritesIn(absl::Seconds(2)) > 0);
}

}  // namespace basalt::chaos
