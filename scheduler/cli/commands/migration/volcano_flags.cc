#include "scheduler/cli/commands/migration/volcano_flags.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/text.h"

namespace basalt::commands {
namespace {

constexpr IgnoredFlag kIgnoredFlags[] = {
    // Logs and debugging.
    {"v"},
    {"vmodule"},
    {"logtostderr", true},
    {"alsologtostderr", true},
    {"stderrthreshold"},
    {"log-flush-frequency"},
    {"log-dir"},
    {"log-file"},
    {"log-file-max-size"},
    {"log-backtrace-at"},
    {"add-dir-header", true},
    {"one-output", true},
    {"skip-headers", true},
    {"skip-log-headers", true},
    {"enable-metrics", true},
    {"enable-pprof", true},
    {"cache-dumper", true},
    {"cache-dump-dir"},
    // Rates, periods, threads and node sampling.
    {"kube-api-qps"},
    {"kube-api-burst"},
    {"schedule-period"},
    {"resync-period"},
    {"resource-sync-timeout"},
    {"node-worker-threads"},
    {"gate-removal-worker-num"},
    {"minimum-feasible-nodes"},
    {"percentage-nodes-to-find"},
    {"minimum-percentage-nodes-to-find"},
    // What Basalt does in any case, or has no need of.
    {"leader-elect-resource-lock"},
    {"disable-default-scheduler-config", true},
    {"csi-storage", true},
    {"ignored-provisioners"},
    {"ca-cert-file"},
    {"tls-private-key-file"},
    {"scheduler-sharding-name"},
    // These can have an effect.
    {"tls-cert-file"},
    {"scheduler-sharding-mode"},
    {"plugins-dir"},
    {"priority-class", true},
    {"feature-gates"},
};

bool IsFalse(absl::string_view value) { return !ParseBool(value).value_or(true); }

// A gate that is turned on needs no word: a pod that needs a feature which Basalt lacks waits, and says so.
std::string GatesTurnedOff(absl::string_view gates) {
  std::vector<std::string> names;
  for (const absl::string_view gate : absl::StrSplit(gates, ',')) {
    const std::pair<absl::string_view, absl::string_view> setting = absl::StrSplit(gate, '=');
    if (IsFalse(setting.second)) names.push_back(Quote(absl::StripAsciiWhitespace(setting.first)));
  }
  return absl::StrJoin(names, ", ");
}

}  // namespace

absl::Span<const IgnoredFlag> IgnoredFlags() { return kIgnoredFlags; }

std::string EffectOfIgnoring(absl::string_view name, absl::string_view value) {
  if (value.empty()) return "";
  if (name == "plugins-dir") return "Go plugins are not loaded, so a conf that names one is refused";
  if (name == "tls-cert-file") return "/healthz is served over plain HTTP";
  if (name == "scheduler-sharding-mode" && value != "none")
    return "NodeShards are not read, so every node is used unless --node-selector says otherwise";
  if (name == "priority-class" && IsFalse(value)) return "PriorityClasses always count";
  if (name == "inherit-owner-annotations" && IsFalse(value))
    return "a workload's PodGroup always gets its annotations";
  if (name == "feature-gates") {
    const std::string off = GatesTurnedOff(value);
    if (!off.empty()) return "Basalt has no feature gates, so it does not turn off " + off;
  }
  return "";
}

}  // namespace basalt::commands
