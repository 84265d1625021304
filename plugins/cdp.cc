// Cooldown protection: spares a new pod, so that an elastic job gets work done between evictions.
//
// Bound at 12:00 and started at 12:03 with a cooldown of 10m, a pod is safe from 12:00 to 12:13. Once a
// container restarts, the cooldown counts from 12:00 instead, so a crash loop cannot renew it.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/model/names.h"
#include "scheduler/session/phrases.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

class Cooldown final : public Plugin, public EvictionGuard, public SettingsCheck {
 public:
  explicit Cooldown(Arguments& arguments)
      : fallback_(arguments.Duration("cdp.defaultCooldown", absl::Minutes(10))),
        longest_(arguments.Duration("cdp.maxCooldown", absl::InfiniteDuration())) {}

  Verdict MayEvict(const SessionView& session, const Task& victim) const override {
    const Symbol* setting = SettingOf(victim.pod);
    if (setting == nullptr || victim.assumed()) return Verdict::Allow();
    const absl::Time ends = victim.first_ran() + Length(*setting);
    return session.now < ends ? Verdict::NotBefore(ends, kInCooldown) : Verdict::Allow();
  }

  void CheckPod(const PodInfo& pod, std::vector<std::string>& mistakes) const override {
    const Symbol* setting = SettingOf(pod);
    if (setting == nullptr) return;
    const absl::StatusOr<absl::Duration> asked = ParseDuration(setting->view());
    if (asked.ok() && *asked <= longest_) return;
    const std::string fault = asked.ok() ? Quote(setting->view()) + " is more than this cluster allows"
                                         : std::string(asked.status().message());
    mistakes.push_back(absl::StrCat(key_.view(), ": ", fault, "; the pod is protected for ",
                                    absl::FormatDuration(Length(*setting)), " instead"));
  }

 private:
  // Unlike for other settings, Volcano reads the label first.
  const Symbol* SettingOf(const PodInfo& pod) const {
    const Symbol* label = pod.labels.Find(key_);
    return label != nullptr ? label : pod.annotations.Find(key_);
  }

  // Victims are judged job by job, so the same text comes many times in a row.
  absl::Duration Length(const Symbol& setting) const {
    if (last_setting_ != setting) {
      last_setting_ = setting;
      last_length_ = std::min(longest_, ParseDuration(setting.view()).value_or(fallback_));
    }
    return last_length_;
  }

  const Symbol key_{kCooldownKey};
  const absl::Duration fallback_;  // For a value that does not parse.
  const absl::Duration longest_;
  mutable std::optional<Symbol> last_setting_;
  mutable absl::Duration last_length_;
};

BASALT_REGISTER_PLUGIN("cdp", Cooldown);

}  // namespace
}  // namespace basalt
