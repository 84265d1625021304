// Jobs come and go on a real control plane while everything between them and Basalt fails.
// docs/internals/architecture.md has the rules.
#include <catch2/catch.hpp>
#include <iostream>
#include <list>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "scheduler/base/file.h"
#include "test/chaos/replica.h"
#include "test/chaos/tenants.h"
#include "test/harness/bind_ban.h"
#include "test/harness/metrics.h"
#include "test/sandbox/control_plane/relay.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::chaos {
namespace {

using harness::Must;
using sandbox::Relay;

constexpr absl::Duration kTimeOfCrashes = absl::Minutes(7);
constexpr absl::Duration kTimeOfOneLife = absl::Minutes(8);

constexpr absl::string_view kKubeconfig = R"(current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: "https://$0", certificate-authority: ca.crt}}]
users: [{name: a, user: {tokenFile: token}}]
)";

// The API server's own flow control, set to refuse all of Basalt's requests.
constexpr absl::string_view kJail = R"(apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: jail}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: jail}
spec:
  matchingPrecedence: 2
  priorityLevelConfiguration: {name: jail}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: volcano-system, name: basalt}}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]
)";

class Chaos {
 protected:
  Chaos() {
    harness_.InstallPermissions();
    harness_.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/checkpoint.conf"))));
    harness_.AddNodes(kNodes, kCpusOfANode);
    IssueToken("10m");  // The shortest that can be had.
  }

  ~Chaos() {
    if (std::uncaught_exceptions() == 0) return;
    for (const Replica& replica : replicas_) std::cout << replica.Log();
    std::cout
        << plane_.Kubectl({"get", "vcjob,podgroup,pod", "--all-namespaces", "--output=wide"}).value_or("");
  }

  void StartReplicas(int count, std::vector<std::string> flags) {
    replicas_.clear();
    flags.push_back(
        "--kubeconfig=" +
        Must(plane_.workspace().Write("chaos-kubeconfig", absl::Substitute(kKubeconfig, relay_.address())))
            .string());
    while (std::ssize(replicas_) < count) replicas_.emplace_back(plane_.workspace(), flags);
  }

  void IssueToken(const std::string& life) {
    const std::string token = Must(
        plane_.Kubectl({"create", "token", "basalt", "--namespace=volcano-system", "--duration=" + life}));
    token_ = std::string(absl::StripAsciiWhitespace(token));
    Must(plane_.workspace().Write("token", token_));
  }

  // The users carry on meanwhile.
  void Pass(absl::Duration time) {
    for (const absl::Time end = absl::Now() + time; absl::Now() < end;
         absl::SleepFor(absl::Milliseconds(200))) {
      for (Replica& replica : replicas_) replica.RestartIfEnded();
      if (churning_) tenants_.Churn();
    }
  }
  void PassSeconds(int least, int most) {
    Pass(absl::Seconds(std::uniform_int_distribution(least, most)(random_)));
  }

  void PassUntil(const std::string& what, const std::function<bool()>& holds) {
    const absl::Time deadline = absl::Now() + absl::Minutes(5);
    for (; !holds(); Pass(absl::Milliseconds(200))) {
      if (absl::Now() > deadline) throw std::runtime_error("gave up waiting until " + what);
    }
  }

  void Note(const char* fault) {
    ++faults_[fault];
    std::cout << absl::FormatTime("%T ", absl::Now(), absl::UTCTimeZone()) << fault << std::endl;  // NOLINT
  }

  void KillLeader() {
    Note("kill -9");
    for (Replica& replica : replicas_) {
      if (replica.leads()) replica.Kill();
    }
  }

  void RestartApiServer() {
    Note("API server restart");
    plane_.KillApiServer();
    relay_.set_flow(Relay::Flow::kCut);  // The checker must not miss what Basalt does next.
    Must(plane_.StartApiServer());
    PassUntil("the checker is in step", [this] { return checker_.in_step(); });
    relay_.set_flow(Relay::Flow::kOpen);
  }

  void Stall() {
    Note("stall");
    relay_.set_flow(Relay::Flow::kStalled);
    PassSeconds(1, 4);
    relay_.set_flow(Relay::Flow::kOpen);
  }

  void Cut() {
    Note("stall and cut");
    relay_.set_flow(Relay::Flow::kStalled);
    PassSeconds(0, 12);
    relay_.set_flow(Relay::Flow::kCut);
    PassSeconds(1, 2);
    relay_.set_flow(Relay::Flow::kOpen);
  }

  void Throttle() {
    Note("429s");
    Must(plane_.Apply(kJail));
    PassSeconds(4, 8);
    Must(plane_.Kubectl({"delete", "flowschema/jail"}));
    for (const harness::Sample& each :
         harness::Scrape(client_, "apiserver_flowcontrol_rejected_requests_total"))
      throttled_ |= each.Label("priority_level") == "jail";
  }

  void RenewTokenIfExpired() {
    const auto probe = Must(kube::Client::Connect(
        {.server = plane_.url(), .ca_pem = plane_.credentials().authority, .token = token_}));
    if (!absl::IsUnauthenticated(probe->Call(kube::List(kube::kQueues)).status())) return;
    Note("expired token");
    Pass(absl::Seconds(15));
    IssueToken("1h");
  }

  // Each kind of fault comes once in a round, in any order.
  void Rage(absl::Duration time, std::vector<void (Chaos::*)()> faults,
            const std::function<void()>& between) {
    for (const absl::Time end = absl::Now() + time; absl::Now() < end;) {
      std::ranges::shuffle(faults, random_);
      for (const auto fault : faults) {
        if (absl::Now() >= end) break;
        (this->*fault)();
        PassSeconds(8, 16);
        RenewTokenIfExpired();
        between();
      }
    }
  }

  void RageWithCrashes() {
    StartReplicas(2, {"--leader-elect-lease-duration=9s", "--leader-elect-renew-deadline=4s",
                      "--leader-elect-retry-period=1s"});
    Rage(kTimeOfCrashes,
         {&Chaos::KillLeader, &Chaos::KillLeader, &Chaos::KillLeader, &Chaos::RestartApiServer, &Chaos::Stall,
          &Chaos::Cut, &Chaos::Throttle},
         [] {});
  }

  // With no Lease to lose, one process lives through it all, so a leak would show.
  std::vector<Replica::Usage> RageInOneLife() {
    StartReplicas(1, {"--leader-elect=false"});
    std::vector<Replica::Usage> samples;
    Rage(kTimeOfOneLife,
         {&Chaos::RestartApiServer, &Chaos::Stall, &Chaos::Cut, &Chaos::Cut, &Chaos::Throttle},
         [&] { samples.push_back(replicas_.front().usage()); });
    return samples;
  }

  std::mt19937 random_{Catch::rngSeed()};
  harness::Harness harness_{{.api_server_flags = {"--etcd-compaction-interval=10s"}}};
  sandbox::ControlPlane& plane_ = harness_.sandbox().control_plane();
  kube::Client& client_ = harness_.sandbox().client();
  const std::unique_ptr<sandbox::Process> collector_ = Must(plane_.StartControllers("garbagecollector"));
  Relay relay_{Relay::Kind::kPlain, std::stoi(plane_.url().substr(plane_.url().rfind(':') + 1))};
  Checker checker_{client_};
  Tenants tenants_{harness_, checker_, random_};
  std::list<Replica> replicas_;
  std::string token_;
  std::map<std::string, int> faults_;
  bool churning_ = true;
  bool throttled_ = false;
};

// The most in a half of the samples.
int Peak(const std::vector<Replica::Usage>& samples, int half, int Replica::Usage::* measure) {
  int peak = 0;
  for (size_t index = half * samples.size() / 2; index < (half + 1) * samples.size() / 2; ++index)
    peak = std::max(peak, samples[index].*measure);
  return peak;
}

}  // namespace

TEST_CASE_METHOD(Chaos, "no rule is broken in 15 minutes of faults", "[chaos]") {
  const harness::BindBan ban(harness_, "banned-w-5");
  tenants_.SubmitGang("banned", 6, /*stays=*/true);
  RageWithCrashes();
  const std::vector<Replica::Usage> samples = RageInOneLife();

  churning_ = false;
  tenants_.SuspendCronJob();
  const auto only_banned_is_left = [this] { return checker_.jobs().size() == 1; };
  PassUntil("every Job has completed", only_banned_is_left);
  // It starts only if the refused gang stands back, and Basalt counts no pod that has gone.
  tenants_.SubmitGang("whole", kNodes * kCpusOfANode, /*stays=*/true);
  PassUntil("a gang as large as the cluster runs", [this] { return checker_.jobs()["whole"] == "Running"; });

  const Checker::Counts counts = checker_.counts();
  for (const auto& [fault, times] : faults_) std::cout << fault << ": " << times << "\n";
  std::cout << absl::StreamFormat(
      "%d Jobs, %d cron ticks, %d binds, %d evictions, %d pods of the refused gang released\n",
      tenants_.submitted(), counts.ticks, counts.binds, counts.evictions, counts.releases);
  for (const auto& [name, measure] : {std::pair("KiB", &Replica::Usage::resident_kib),
                                      std::pair("descriptors", &Replica::Usage::descriptors)}) {
    std::cout << absl::StreamFormat("peak %s: %d, then %d\n", name, Peak(samples, 0, measure),
                                    Peak(samples, 1, measure));
  }
  CHECK(checker_.Verdict() == std::vector<std::string>());
  CHECK(harness_.sandbox().kubelets().TakeOverfills() == std::vector<std::string>());
  CHECK(Peak(samples, 1, &Replica::Usage::resident_kib) <=
        1.1 * Peak(samples, 0, &Replica::Usage::resident_kib));
  // How many connections are kept depends on the last burst of requests, of which 24 go at once.
  CHECK(Peak(samples, 1, &Replica::Usage::descriptors) <=
        Peak(samples, 0, &Replica::Usage::descriptors) + 24);

  // The faults took effect, and the rules were put to the test.
  kube::Request old_list = kube::List(kube::kPods);
  kube::AddQuery(old_list, "resourceVersion", "100");
  kube::AddQuery(old_list, "resourceVersionMatch", "Exact");
  CHECK(absl::IsOutOfRange(client_.Call(old_list).status()));
  CHECK(throttled_);
  CHECK(faults_.contains("expired token"));
  CHECK(counts.evictions > 0);
  CHECK(counts.releases > 0);
  CHECK(counts.ticks > 0);
}

}  // namespace basalt::chaos
