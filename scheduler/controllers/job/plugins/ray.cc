// Starts a Ray head and its workers. With an entrypoint, a submitter pod runs that on them once the head is
// ready, and its exit is the Job's outcome.
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/plugins/plugin.h"

namespace basalt::jobs {
namespace {

// A submitter that replaces another follows its submission, so the entrypoint runs again only after it has
// failed and a policy has asked for that. `ray job submit` would pass it through a second shell.
constexpr absl::string_view kSubmitScript = R"py(import asyncio, os, sys, time
from ray.job_submission import JobStatus, JobSubmissionClient

wanted = os.environ["RAY_SUBMISSION_ID"]

def submit(client):
    known = {job.submission_id or "": job.status for job in client.list_jobs()}
    ours = [name for name in known if name.rpartition("-")[0] == wanted.rpartition("-")[0]]
    name = next((name for name in ours if known[name] not in (JobStatus.FAILED, JobStatus.STOPPED)), wanted)
    if name not in known:
        client.submit_job(entrypoint=os.environ["RAY_ENTRYPOINT"], submission_id=name)
    return name

while True:  # The dashboard answers some time before it can take a job.
    try:
        client = JobSubmissionClient(os.environ["RAY_ADDRESS"])
        name = submit(client)
        break
    except (OSError, RuntimeError) as error:
        print("Waiting for the head:", error, flush=True)
        time.sleep(2)

async def follow():
    async for text in client.tail_job_logs(name):
        print(text, end="", flush=True)

asyncio.run(follow())
while not (status := client.get_job_status(name)).is_terminal():
    time.sleep(1)
sys.exit(status != JobStatus.SUCCEEDED)
)py";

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

  void MutatePod(const JobSpec& job, PodDraft& pod) const override {
    const TaskSpec* head = job.FindTask(head_);
    if (head == nullptr) return;
    const auto& [gcs, dashboard, client] = ports_;
    if (pod.task.name == head_) pod.annotations[std::string(codec::kNoSurplus)] = "true";
    if (pod.task.decisive) {
      constexpr auto kInto = PodDraft::Into::kContainers;
      pod.AddVariable(kInto, "RAY_ADDRESS", absl::StrCat("http://", ServiceName(job), ":", dashboard.number));
      pod.AddVariable(
          kInto, "RAY_SUBMISSION_ID",
          absl::StrCat(job.name(), "-", pod.status.expectations ? pod.status.expectations->reruns : 0));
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
                                                    ShellWord(HostOf(job, *head, 0)), ":", gcs.number)));
      }
    }
  }

  void AddOwnedResources(const JobSpec& job, std::vector<OwnedResource>& owned_resources) const override {
    const Json head =
        Json::Object({{kJobNameKey, job.name()}, {kJobNamespaceKey, job.meta.id.ns}, {kTaskKey, head_}});
    Json spec = Json::Object({{"selector", head}});
    // By number, because the template may have declared a port under another name.
    for (const NamedPort& port : ports_)
      spec.AppendTo("ports", Json::Object({{"name", port.name}, {"port", port.number}}));
    owned_resources.emplace_back(OwnedResource::Of(job, kube::kServices, ServiceName(job)))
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

  // The submitter has neither the head's containers nor its volumes, so no variable may name them.
  static void CopyVariables(JsonView from, Json& to) {
    for (const JsonView variable : from["env"].Items()) {
      const JsonView source = variable["valueFrom"];
      if (source["fileKeyRef"]) continue;
      Json copy(variable);
      if (const JsonView resource = source["resourceFieldRef"]; resource["containerName"])
        copy.Set("valueFrom", Json(source).Set("resourceFieldRef", Json(resource).Erase("containerName")));
      to.AppendTo("env", std::move(copy));
    }
  }

  // The head's image, with what it takes to pull and run that, and small requests.
  static Json Submitter(JsonView head, JsonView head_container) {
    Json container = Pick(head_container, {"image", "imagePullPolicy", "envFrom", "securityContext"});
    CopyVariables(head_container, container);
    container.Set("name", "submitter").Set("command", Json::Array({"python", "-c", kSubmitScript}));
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
