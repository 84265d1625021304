#include "plugins/fairshare/fairshare.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "scheduler/base/text.h"
#include "scheduler/model/run_time.h"
#include "scheduler/session/action.h"

// Fair share that remembers. Use counts half after each half-life, and whoever has used less goes first:
// among the namespaces of a queue here, and among queues in queue_fairness.cc.
namespace basalt::fairshare {
namespace {

Settings ReadSettings(Arguments& arguments) {
  Settings settings{.resource = ResourceName(arguments.String("fairshare.resourceKey", "nvidia.com/gpu"))};
  const std::string queues(arguments.String("fairshare.targetQueues", ""));
  for (const absl::string_view name : absl::StrSplit(queues, ',', absl::SkipWhitespace()))
    settings.queues.emplace(absl::StripAsciiWhitespace(name));
  for (const std::string& key : arguments.Keys()) {
    if (absl::string_view queue = key; absl::ConsumePrefix(&queue, "fairshare.resourceKey."))
      settings.resource_by_queue.emplace(Symbol(queue),
                                         ResourceName(arguments.String(key, settings.resource.view())));
  }

  Accounts::HalfLives& half_lives = settings.half_lives;
  half_lives.of_namespaces =
      absl::Minutes(1) *
      arguments.Number("fairshare.halfLifeMinutes", absl::ToDoubleMinutes(half_lives.of_namespaces));
  if (std::ranges::count(arguments.Keys(), "fairshare.halfLifeMinutes") > 0)
    half_lives.of_queues = half_lives.of_namespaces;
  const auto check = [&arguments](const char* key, absl::Duration half_life) {
    if (half_life < absl::Seconds(1) || half_life > absl::Hours(24 * 365))
      arguments.Refuse(key, "must be from a second to a year");
  };
  check("fairshare.halfLifeMinutes", half_lives.of_namespaces);
  const absl::StatusOr<absl::Duration> of_queues =
      ParseRunTime(arguments.String("fairshare.queueHalfLife", absl::FormatDuration(half_lives.of_queues)));
  if (!of_queues.ok()) arguments.Refuse("fairshare.queueHalfLife", std::string(of_queues.status().message()));
  half_lives.of_queues = of_queues.value_or(half_lives.of_queues);
  check("fairshare.queueHalfLife", half_lives.of_queues);

  // The usage is always stored, with the accounts.
  for (const char* key : {"persistState", "flushIntervalSeconds", "stateNamespace", "stateConfigMap"})
    arguments.Accept(std::string("fairshare.") + key);
  return settings;
}

class FairShare final : public Plugin, public JobOrder, public Action, public TwinRule {
 public:
  explicit FairShare(Arguments& arguments) : settings_(ReadSettings(arguments)) {
    AddPart(MakeQueueFairness(settings_));
    if (arguments.Bool("fairshare.enableEnqueueGate", false)) AddPart(MakeEnqueueGate(settings_));
  }

  std::weak_ordering CompareJobs(const SessionView& session, const Job& a, const Job& b) const override {
    if (a.key.ns == b.key.ns || a.queue != b.queue || !settings_.Targets(*a.queue))
      return std::weak_ordering::equivalent;
    const auto& accounts = session.cluster.Store<Accounts>();
    const ResourceName& resource = settings_.ResourceOf(*a.queue);
    const ShareKey first(a.queue->name(), a.key.ns);
    const ShareKey second(b.queue->name(), b.key.ns);
    const std::weak_ordering by_past = std::weak_order(accounts.Decayed(first, resource, session.now),
                                                       accounts.Decayed(second, resource, session.now));
    return std::is_neq(by_past) ? by_past
                                : accounts.Rate(first, resource) <=> accounts.Rate(second, resource);
  }

  std::string ExplainJobOrder(const SessionView& session, const Job& job) const override {
    if (!settings_.Targets(*job.queue)) return "";
    const ResourceName& resource = settings_.ResourceOf(*job.queue);
    const double used =
        session.cluster.Store<Accounts>().Decayed({job.queue->name(), job.key.ns}, resource, session.now);
    return absl::StrFormat("Within the queue, its namespace has used %s.",
                           DescribeUsage(resource, used, settings_.half_lives.of_namespaces));
  }

  void Run(Session& session) const override {
    if (session.cluster().Store<Accounts>().half_lives() != settings_.half_lives)
      Handle(session).Edit<Accounts>().SetHalfLives(settings_.half_lives, session.now());
  }

 private:
  const Settings settings_;
};

BASALT_REGISTER_PLUGIN("fairshare", FairShare);

}  // namespace

std::string DescribeUsage(const ResourceName& resource, double seconds, absl::Duration half_life) {
  const bool bytes = IsInBytes(resource.view());
  return absl::StrFormat("%.2f %s%s-hours, with a half-life of %s", seconds / 3600 / (bytes ? 1 << 30 : 1),
                         resource.view(), bytes ? " GiB" : "", InSeconds(half_life));
}

}  // namespace basalt::fairshare
