// Cooldown protection: spares a new pod, so that an elastic job gets work done between evictions.
//
// Bound at 12:00 and started at 12:03 with a cooldown of 10m, a pod is safe from 12:00 to 12:13. Once a
// container restarts, the cooldown counts from 12:00 instead, so a crash loop cannot renew it.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/model/names.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

const Setting<absl::Duration> kCooldown(kCooldownKey, ParseDuration);

class Cooldown final : public Plugin, public EvictionGuard, public SettingsCheck {
 public:
  explicit Cooldown(Arguments& arguments)
      : fallback_(arguments.Duration("cdp.defaultCooldown", absl::Minutes(10))),
        longest_(arguments.Duration("cdp.maxCooldown", absl::InfiniteDuration())) {}

  Verdict MayEvict(const SessionView& session, const Task& victim) const override {
    const Symbol* setting = SettingOf(victim.pod);
    if (setting == nullptr || victim.assumed()) return Verdict::Allow();
    const absl::Time ends = victim.first_ran() + Length(*kCooldown.Parse(setting, victim.settings));
    return session.now < ends ? Verdict::NotBefore(ends, "in cooldown", ReasonCode::kCooldown)
                              : Verdict::Allow();
  }

  void CheckPod(const PodInfo& pod, std::vector<std::string>& mistakes) const override {
    const Symbol* setting = SettingOf(pod);
    if (setting == nullptr) return;
    const absl::StatusOr<absl::Duration> asked = ParseDuration(setting->view());
    if (asked.ok() && *asked <= longest_) return;
    const std::string fault = asked.ok() ? Quote(setting->view()) + " is more than this cluster allows"
                                         : std::string(asked.status().message());
    mistakes.push_back(absl::StrCat(kCooldownKey, ": ", fault, "; the pod is protected for ",
                                    absl::FormatDuration(Length(asked)), " instead"));
  }

 private:
  // Unlike for other settings, Volcano reads the label first.
  static const Symbol* SettingOf(const PodInfo& pod) {
    const Symbol* label = pod.labels.Find(kCooldown.key());
    return label != nullptr ? label : pod.annotations.Find(kCooldown.key());
  }

  absl::Duration Length(const absl::StatusOr<absl::Duration>& asked) const {
    return std::min(longest_, asked.value_or(fallback_));
  }

  const absl::Duration fallback_;  // For a value that does not parse.
  const absl::Duration longest_;
};

BASALT_REGISTER_PLUGIN("cdp", Cooldown);

}  // namespace
}  // namespace basalt
