// bench-jobs: how soon the pods of Jobs are bound, and with how many writes, on a real API server.

#include <CLI/CLI.hpp>
#include <future>
#include <iostream>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "test/harness/harness.h"
#include "test/harness/metrics.h"

namespace basalt::harness {
namespace {

constexpr int kPodsPerNode = 100;
constexpr int kSubmitters = 4;

using Writes = std::map<std::string, int>;

// Basalt's, refused ones included, by the API server's own count. The kubelets only patch, which it does not.
Writes CountWrites(kube::Client& client) {
  const std::set<std::string> resources = {"events", "jobs", "podgroups", "pods", "queues"};
  Writes writes;
  for (const Sample& sample : Scrape(client, "apiserver_request_total")) {
    if (!resources.contains(sample.Label("resource"))) continue;
    const std::string verb = sample.Label("verb");
    const std::string part = sample.Label("subresource");
    const std::string write =
        absl::StrCat(verb, " ", sample.Label("resource"), part.empty() ? "" : "/", part);
    if ((verb != "POST" && verb != "PUT" && verb != "DELETE") || write == "POST jobs") continue;
    writes[write] += static_cast<int>(sample.value);
  }
  return writes;
}

Writes AwaitQuiet(kube::Client& client) {
  for (Writes before;; absl::SleepFor(absl::Seconds(4))) {
    Writes now = CountWrites(client);
    if (std::exchange(before, now) == now) return now;
  }
}

void Submit(kube::Client& client, int jobs, int pods_each) {
  std::vector<std::future<void>> submitters(kSubmitters);
  for (int first = 0; first < kSubmitters; ++first) {
    submitters[first] = std::async(std::launch::async, [&, first] {
      for (int index = first; index < jobs; index += kSubmitters)
        Must(client.Call(CreateJob(Gang(absl::StrCat("job-", index), "", pods_each))));
    });
  }
  for (std::future<void>& submitter : submitters) submitter.get();
}

void Measure(int jobs, int pods_each) {
  const size_t pods = static_cast<size_t>(jobs) * pods_each;
  const auto sandbox = Must(sandbox::Sandbox::Start());
  kube::Client& client = sandbox->client();
  for (size_t node = 0; node * kPodsPerNode < pods; ++node) {
    Must(sandbox->AddNode({.name = absl::StrCat("node-", node), .cpu = absl::StrCat(kPodsPerNode)}));
  }
  const auto basalt = Must(sandbox->control_plane().workspace().Start(
      {BuiltProgram("basalt"), "run", "--kubeconfig", sandbox->control_plane().kubeconfig(),
       "--listen-address", "", "--grpc-address", ""}));
  Await("the default queue exists",
        [&] { return client.Call(kube::Get(kube::kQueues, {"", "default"})).ok(); });

  std::set<std::string> bound;
  std::promise<absl::Time> all_bound;
  const kube::Watcher watcher(client, {.resource = kube::kPods, .field_selector = "spec.nodeName!="},
                              {.on_object = [&](const kube::WireObject& pod) {
                                if (bound.insert(pod.uid).second && bound.size() == pods)
                                  all_bound.set_value(absl::Now());
                              }});
  Writes before = AwaitQuiet(client);
  const absl::Time began = absl::Now();
  Submit(client, jobs, pods_each);
  const absl::Time submitted = absl::Now();
  std::future<absl::Time> ended = all_bound.get_future();
  if (ended.wait_for(std::chrono::minutes(10)) != std::future_status::ready)
    throw std::runtime_error("not all pods were bound:\n" + basalt->Output());

  std::cout << absl::StreamFormat("%d x %d pods: submitted after %.1f s, all bound after %.1f s\n", jobs,
                                  pods_each, absl::ToDoubleSeconds(submitted - began),
                                  absl::ToDoubleSeconds(ended.get() - began));
  double total = 0;
  for (const auto& [write, count] : AwaitQuiet(client)) {
    const double per_pod = static_cast<double>(count - before[write]) / static_cast<double>(pods);
    if (per_pod > 0) std::cout << absl::StreamFormat("  %6.3f %s\n", per_pod, write);
    total += per_pod;
  }
  std::cout << absl::StreamFormat("  %6.3f writes per pod, until all run and nothing more is written", total)
            << std::endl;
}

}  // namespace
}  // namespace basalt::harness

int main(int argc, char** argv) {
  int pods = 2000;
  CLI::App app("Times one Job of many pods, then as many Jobs of one pod, on a real API server.");
  app.add_option("--pods", pods, "How many pods")->check(CLI::Range(1, 20'000))->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  try {
    basalt::harness::Measure(1, pods);
    basalt::harness::Measure(pods, 1);
  } catch (const std::runtime_error& error) {
    std::cerr << "bench-jobs: " << error.what() << "\n";
    return 1;
  }
  return 0;
}
