#include "test/chaos/tenants.h"

#include "absl/strings/str_cat.h"

namespace basalt::chaos {
namespace {

constexpr size_t kMostJobs = 14;

kube::Request Create(const kube::Resource& kind, absl::string_view ns, const std::string& name, Json spec) {
  Json object = Json::Object({{"apiVersion", kind.api_version}, {"kind", kind.kind}});
  object.Set("metadata", Json::Object({{"name", name}})).Set("spec", std::move(spec));
  return kube::Create(kind, ns, object.Dump());
}

Json JobSpec(int replicas, const char* priority, Json annotations) {
  Json pod = Json::Parse(R"({"restartPolicy": "Never",
      "containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": "1"}}}]})");
  const Json form = Json::Object({{"metadata", Json::Object({{"annotations", std::move(annotations)}})},
                                  {"spec", pod.Set("priorityClassName", priority)}});
  return Json::Object({{"priorityClassName", priority}, {"ttlSecondsAfterFinished", 1}})
      .AppendTo("tasks", Json::Object({{"name", "w"}, {"replicas", replicas}, {"template", form}}));
}

}  // namespace

Tenants::Tenants(harness::Harness& harness, const Checker& checker, std::mt19937& random)
    : harness_(harness), checker_(checker), random_(random) {
  harness.Do(Create(kube::kNamespaces, "", kNamespace, Json::Object()));
  harness.Do(Create(kube::kQueues, "", kCappedQueue,
                    Json::Object({{"capability", Json::Object({{"cpu", kCapability}})}})));
  const Json tick = JobSpec(1, "high", Json::Object({{sandbox::kRunFor, "1s"}}));
  harness.Do(
      Create(kube::kCronJobs, kNamespace, "cron",
             Json::Object({{"schedule", "@every 10s"}, {"jobTemplate", Json::Object({{"spec", tick}})}})));
}

// With at most five pods, so that none has a banned name.
Json Tenants::DrawSpec() {
  Json annotations = Json::Object({{sandbox::kRunFor, absl::StrCat(Between(2, 15), "s")},
                                   {sandbox::kStopTakes, absl::StrCat(Between(0, 1500), "ms")}});
  if (OneIn(4)) annotations.Set("volcano.sh/cooldown-time", absl::FormatDuration(kCooldown));
  if (OneIn(8)) annotations.Set("volcano.sh/preemptable", "false");
  if (OneIn(4)) annotations.Set("basalt.sh/checkpoint-grace", "2s");
  const int replicas = Between(1, 5);
  Json spec = JobSpec(replicas, OneIn(3) ? "high" : "low", std::move(annotations));
  spec.Set("queue", OneIn(3) ? kCappedQueue : "default");
  if (OneIn(3)) spec.Set("minAvailable", Between(1, replicas));
  if (OneIn(3)) spec.AppendTo("policies", Json::Object({{"event", "PodEvicted"}, {"action", "RestartJob"}}));
  return spec;
}

void Tenants::Churn() {
  if (!checker_.in_step() || checker_.jobs().size() >= kMostJobs) return;
  const kube::Request request =
      Create(kube::kJobs, kNamespace, absl::StrCat("job", ++submitted_), DrawSpec());
  harness_.sandbox().client().Call(request).IgnoreError();
}

void Tenants::SuspendCronJob() {
  harness_.Do(kube::Patch(kube::kCronJobs, {kNamespace, "cron"}, kube::PatchType::kMerge,
                          R"({"spec": {"suspend": true}})"));
}

void Tenants::SubmitGang(const std::string& name, int pods, bool stays) {
  Json annotations = Json::Object({{"volcano.sh/preemptable", "false"}});
  if (!stays) annotations.Set(sandbox::kRunFor, "1s");
  harness_.Do(Create(kube::kJobs, kNamespace, name, JobSpec(pods, "low", std::move(annotations))));
}

}  // namespace basalt::chaos
