#include "test/demo/story.h"

#include <algorithm>
#include <stdexcept>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "test/harness/harness.h"

namespace basalt::harness {
namespace {

constexpr int kNodes = 2;
constexpr int kCpusPerNode = 4;
constexpr int kWorkers = 6;
constexpr int kServers = 2;
constexpr int kTrainingMinimum = 3;
constexpr int kUrgentPods = 3;

void Expect(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

class Story {
 public:
  Story(absl::Duration cooldown, std::ostream& out) : cooldown_(cooldown), out_(out) {}

  void Tell() {
    harness_.AddNodes(kNodes, kCpusPerNode);
    harness_.StartBasalt();
    out_ << absl::StreamFormat("Basalt runs %d nodes of %d CPUs with conf/cooldown.conf.\n", kNodes,
                               kCpusPerNode);
    began_ = absl::Now();
    FillTheCluster();
    SubmitTheUrgentGang();
    WatchTheWorkersGo();
    SumUp();
  }

 private:
  void FillTheCluster() {
    Heading("1. An elastic Job fills the cluster");
    const std::string cooldown = absl::FormatDuration(cooldown_);
    const Annotations of_workers = {
        {kPreemptable, "true"}, {kCooldown, cooldown}, {std::string(sandbox::kStopTakes), "1s"}};
    Say(absl::Now(),
        "train is submitted at low priority: %d ps and %d workers of 1 CPU, of which it needs %d.", kServers,
        kWorkers, kTrainingMinimum);
    Say(absl::Now(), "Only its workers are marked preemptable, with a cooldown of %s.", cooldown);
    harness_.Do(CreateJob({.name = "train",
                           .priority = "low",
                           .min_member = kTrainingMinimum,
                           .roles = {{"ps", kServers}, {"worker", kWorkers, of_workers}}}));
    Say(journal().Await(Step::kRunning, "train", kServers + kWorkers).seen, "All of train is running.");
    ShowNodes();
  }

  void SubmitTheUrgentGang() {
    Heading("2. An urgent gang waits out the cooldown");
    Say(absl::Now(), "urgent is submitted at high priority: %d pods of 1 CPU, all or none.", kUrgentPods);
    const Job urgent = {
        .name = "urgent", .priority = "high", .min_member = kUrgentPods, .roles = {{"task", kUrgentPods}}};
    harness_.Do(CreateJob(urgent));
    const std::string excuse = journal().AwaitPendingMessage("urgent-task-0", "cooldown");
    Say(absl::Now(), "Nothing is evicted yet, and its pods say why:");
    Quote(excuse);
  }

  void WatchTheWorkersGo() {
    Heading("3. Just enough workers go");
    for (size_t count = 1; count <= kUrgentPods; ++count) {
      const Journal::Entry victim = journal().Await(Step::kDeleted, "train", count);
      const absl::Duration late = victim.seen - (StartedAt(journal().Pod(victim.pod)) + cooldown_);
      Expect(late >= absl::ZeroDuration(), "a pod was evicted inside its cooldown");
      Say(victim.seen, "%s is evicted from %s, %.2f s after its cooldown ended.", victim.pod, victim.node,
          absl::ToDoubleSeconds(late));
    }
    Say(journal().Await(Step::kGone, "train", kUrgentPods).seen,
        "They have stopped. Their resources were reserved meanwhile.");
    Say(journal().Await(Step::kRunning, "urgent", kUrgentPods).seen, "All of urgent is running.");
    ShowNodes();
  }

  void SumUp() {
    const size_t evicted = journal().Count(Step::kDeleted);
    Expect(evicted == kUrgentPods, "more pods were evicted than needed");
    Expect(journal().Count(Step::kDeleted, "train-ps") == 0, "a ps pod was evicted");
    Expect(harness_.sandbox().kubelets().TakeOverfills().empty(), "a node was overfilled");
    out_ << absl::StreamFormat(
        "\n%d workers made room for %d urgent pods, none inside its cooldown. train runs on with %d pods.\n",
        evicted, kUrgentPods, kServers + kWorkers - evicted);
  }

  void ShowNodes() {
    std::map<std::string, std::vector<std::string>> pods_by_node;
    for (const Journal::Entry& bound : journal().Entries(Step::kBound)) {
      if (journal().Count(Step::kGone, bound.pod) == 0) pods_by_node[bound.node].push_back(bound.pod);
    }
    for (auto& [node, pods] : pods_by_node) {
      std::ranges::sort(pods);
      out_ << absl::StreamFormat("%12s%s: %s\n", "", node, absl::StrJoin(pods, "  "));
    }
  }

  void Heading(const char* text) { out_ << "\n" << text << std::endl; }

  template <typename... Args>
  void Say(absl::Time when, const absl::FormatSpec<Args...>& format, const Args&... args) {
    out_ << absl::StreamFormat("%6.1f s  ", absl::ToDoubleSeconds(when - began_))
         << absl::StreamFormat(format, args...) << std::endl;
  }

  // Indented, and broken between words.
  void Quote(absl::string_view text) {
    constexpr size_t kWidth = 88;
    while (!text.empty()) {
      const size_t end = std::min(text.size() <= kWidth ? text.size() : text.rfind(' ', kWidth), text.size());
      out_ << absl::StreamFormat("%12s%s", "", text.substr(0, end)) << std::endl;
      text.remove_prefix(std::min(end + 1, text.size()));
    }
  }

  const Journal& journal() const { return harness_.journal(); }

  const absl::Duration cooldown_;
  std::ostream& out_;
  Harness harness_;
  absl::Time began_;
};

}  // namespace

void TellCooldownStory(absl::Duration cooldown, std::ostream& out) {
  out << "Starting etcd, kube-apiserver and simulated kubelets on loopback..." << std::endl;
  Story(cooldown, out).Tell();
}

}  // namespace basalt::harness
