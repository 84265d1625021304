// Starts a Ray head and its workers. With an entrypoint, a submitter pod runs that on them once the head is
// ready, and its exit is the Job's outcome.
#include "absl/strings/str_cat.h"
#include "scheduler/jobs/keys.h"
#include "scheduler/jobs/plugin.h"
#include "scheduler/model/text.h"

namespace basalt::jobs {
namespace {

using kube::Json;
using kube::JsonView;

// A submitter that replaces a lost one follows the same submission, so the entrypoint does not run twice.
constexpr absl::string_view kSubmitScript = R"sh(until ray job list >/dev/null 2>&1; do sleep 2; done
ray job status "$RAY_SUBMISSION_ID" >/dev/null 2>&1 ||
  exec ray job submit --submission-id "$RAY_SUBMISSION_ID" -- sh -c "$RAY_ENTRYPOINT"
ray job logs --follow "$RAY_SUBMISSION_ID"
ray job status "$RAY_SUBMISSION_ID" | grep -q "' succeeded"
)sh";

class Ray final : public JobPlugin {
 public:
  explicit Ray(Flags& flags)
      : head_(flags.Text("head", "head")),
        head_container_(flags.Text("headContainer", "head")),
        worker_(flags.Text("worker", "worker")),
        worker_container_(flags.Text("workerContainer", "worker")),
        ports_{{{"gcs", flags.Port("port", 6379)},
                {"dashboard", flags.Port("dashboardPort", 8265)},
                {"client-server", flags.Port("clientPort", 10001)}}},
        entrypoint_(flags.Text("entrypoint", "")) {}

  absl::Status Amend(JobSpec& job) const override {
    const TaskSpec* head = job.FindTask(head_);
    if (head == nullptr) return absl::InvalidArgumentError("there is no task " + Quote(head_));
    OfferHead(job, head_);
    if (entrypoint_.empty()) return absl::OkStatus();
    if (job.FindTask("submitter") != nullptr)
      return absl::InvalidArgumentError("--entrypoint needs the task name \"submitter\" for itself");
    const JsonView pod = head->pod.view()["spec"];
    for (const JsonView container : pod["containers"].Items()) {
      if (container["name"].Text() != head_container_) continue;
      job.tasks.push_back({.name = "submitter",
                           .replicas = 1,
                           .pod = Submitter(pod, container),
                           .depends_on = {head_},
                           .decisive = true});
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError("the head has no container " + Quote(head_container_));
  }

  void Dress(const JobSpec& job, PodDraft& pod) const override {
    const auto& [gcs, dashboard, client] = ports_;
    if (pod.task.decisive) {
      constexpr auto kInto = PodDraft::Into::kContainers;
      pod.AddVariable(kInto, "RAY_ADDRESS", absl::StrCat("http://", ServiceName(job), ":", dashboard.number));
      pod.AddVariable(kInto, "RAY_SUBMISSION_ID",
                      absl::StrCat(job.name(), "-", pod.annotations.at(std::string(kRetryCountKey))));
      pod.AddVariable(kInto, "RAY_ENTRYPOINT", entrypoint_);
    }
    for (Json& container : pod.containers) {
      const std::string name = container.view()["name"].Text();
      if (pod.task.name == head_ && name == head_container_) {
        container.Set("command", Shell(absl::StrCat(
                                     "ray start --head --block --dashboard-host=0.0.0.0 --port=", gcs.number,
                                     " --dashboard-port=", dashboard.number,
                                     " --ray-client-server-port=", client.number)));
        for (const NamedPort& port : ports_) PodDraft::AddPort(container, port.name, port.number);
      } else if (pod.task.name == worker_ && name == worker_container_) {
        container.Set("command", Shell(absl::StrCat("ray start --block --address=",
                                                    HostOf(job, *job.FindTask(head_), 0), ":", gcs.number)));
      }
    }
  }

  void Provide(const JobSpec& job, std::vector<Supply>& supplies) const override {
    const Json head =
        Json::Object({{kJobNameKey, job.name()}, {kJobNamespaceKey, job.meta.id.ns}, {kTaskKey, head_}});
    Json spec = Json::Object({{"selector", head}});
    // By number, because the template may have declared a port under another name.
    for (const NamedPort& port : ports_)
      spec.AppendTo("ports", Json::Object({{"name", port.name}, {"port", port.number}}));
    supplies.emplace_back(Supply::Of(job, kube::kServices, ServiceName(job)))
        .manifest.Set("spec", std::move(spec));
  }

 private:
  struct NamedPort {
    const char* name;
    int32_t number;
  };

  static std::string ServiceName(const JobSpec& job) { return job.name() + "-head-svc"; }
  static Json Shell(absl::string_view script) { return Json::Array({"sh", "-c", script}); }

  static Json Pick(JsonView from, std::initializer_list<const char*> fields) {
    Json picked = Json::Object();
    for (const char* field : fields) {
      if (from[field]) picked.Set(field, Json(from[field]));
    }
    return picked;
  }

  // The head's image, with what it takes to pull and run that, and little room.
  static Json Submitter(JsonView head, JsonView head_container) {
    Json container = Pick(head_container, {"image", "imagePullPolicy", "env", "envFrom", "securityContext"});
    container.Set("name", "submitter").Set("command", Shell(kSubmitScript));
    container.Set(
        "resources",
        Json::Parse(
            R"({"requests": {"cpu": "100m", "memory": "200Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}})"));
    Json spec = Pick(head, {"imagePullSecrets", "serviceAccountName", "securityContext", "nodeSelector",
                            "tolerations", "schedulerName"});
    spec.Set("restartPolicy", "Never").AppendTo("containers", std::move(container));
    return Json::Object({{"spec", spec}});
  }

  const std::string head_;
  const std::string head_container_;
  const std::string worker_;
  const std::string worker_container_;
  const std::array<NamedPort, 3> ports_;
  const std::string entrypoint_;
};

}  // namespace

std::unique_ptr<JobPlugin> MakeRayPlugin(Flags& flags) { return std::make_unique<Ray>(flags); }

}  // namespace basalt::jobs
