#include "test/fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/k8s/core.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/base/file.h"
#include "scheduler/base/text.h"
#include "scheduler/cache/cache.h"
#include "scheduler/cel/evaluator.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/manifests/built_in.h"
#include "scheduler/codec/pod.h"
#include "scheduler/codec/queue.h"
#include "scheduler/codec/slots_to_keep.h"
#include "scheduler/controllers/cron/decide.h"
#include "scheduler/controllers/flow/decide.h"
#include "scheduler/controllers/job/decide/decide.h"
#include "scheduler/controllers/job/redeploy/machine.h"
#include "scheduler/controllers/job/render/pod_draft.h"
#include "scheduler/explain/status/reasons.h"
#include "scheduler/explain/what_if/submission.h"
#include "scheduler/kube/auth/config.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/kube/watch/wire_format.h"
#include "scheduler/model/quantity.h"
#include "scheduler/session/scheduler.h"
#include "scheduler/simulator/input/reader.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::fuzz {
namespace {

using Texts = std::vector<std::string>;

constexpr absl::Time kNow = absl::FromUnixSeconds(1'800'000'000);

bool RunQuantity(absl::string_view text) {
  for (const ResourceName& name : {ResourceName::Cpu(), ResourceName::Memory()}) {
    const absl::StatusOr<Amount> amount = ParseAmount(name, text);
    if (!amount.ok()) return false;
    BASALT_CHECK(ParseAmount(name, FormatAmount(name, *amount)) == amount);
  }
  return true;
}

bool RunCel(absl::string_view text) {
  const absl::StatusOr<cel::Expression> parsed = cel::Parse(text);
  return parsed.ok() && !cel::Evaluate(*parsed, "device", cel::Value::Of(cel::Map())).value.failed();
}

bool RunDuration(absl::string_view text) {
  const absl::StatusOr<absl::Duration> duration = ParseDuration(text);
  BASALT_CHECK(!duration.ok() || ParseDuration(absl::FormatDuration(*duration)) == duration);
  return duration.ok();
}

bool RunTime(absl::string_view text) {
  const absl::StatusOr<absl::Time> time = ParseTime(text);
  if (!time.ok()) return false;
  BASALT_CHECK(ParseTime(codec::ExactTime(*time)) == time);
  BASALT_CHECK(kube::FromWire(kube::ToWire(WholeSeconds(*time))) == WholeSeconds(*time));
  return true;
}

// A zone, and a schedule on the next line.
bool RunCron(absl::string_view text) {
  const std::pair<absl::string_view, absl::string_view> lines =
      absl::StrSplit(text, absl::MaxSplits('\n', 1));
  const auto schedule =
      cron::Schedule::Parse(lines.second, cron::LoadZone(lines.first).value_or(absl::UTCTimeZone()));
  if (!schedule.ok()) return false;
  const absl::Time tick = schedule->Next(kNow);
  BASALT_CHECK(tick > kNow);
  if (tick == kNever) return true;
  BASALT_CHECK(schedule->Latest(kNow, tick) == tick);
  BASALT_CHECK(!schedule->Latest(kNow, tick - absl::Seconds(1)));
  return true;
}

// A pod in Protobuf, whose selectors are tried on its own labels.
bool RunSelectors(absl::string_view bytes) {
  const absl::StatusOr<codec::DecodedPod> pod = codec::PodDecoder({"volcano"}).Decode(bytes);
  if (!pod.ok()) return false;
  const Shape& shape = *pod->info.shape;
  std::vector<Selector> selectors = {shape.node_selector};
  for (const NodeTerm& term : shape.required_nodes.value_or(std::vector<NodeTerm>()))
    selectors.insert(selectors.end(), {term.labels, term.fields});
  for (const PodTerm& term : shape.anti_affinity.required)
    selectors.push_back(term.selector.value_or(Selector()));
  for (const Spread& spread : shape.spread) selectors.push_back(spread.selector.value_or(Selector()));
  for (Selector& selector : selectors) {
    const bool matched = selector.Matches(pod->info.labels);
    if (!selector.requirements.empty()) selector.requirements.pop_back();
    BASALT_CHECK(!matched || selector.Matches(pod->info.labels));
  }
  FormatNodeRules(shape);
  return true;
}

// As each of the kinds that tenants write, and as far as the first pod.
void UseCustomObject(JsonView object) {
  codec::DecodeSlotsToKeep(codec::DecodeGroup(object).spec);
  codec::DecodeQueue(object);
  cron::Decide({.cron = cron::DecodeCronJob(object), .status = cron::DecodeCronStatus(object["status"])},
               kNow);
  const flow::JobTemplate job_template = flow::DecodeJobTemplate(object);
  flow::EncodeFlowStatus(flow::Decide({.flow = flow::DecodeJobFlow(object),
                                       .status = flow::DecodeFlowStatus(object["status"]),
                                       .find_template = [&](const std::string&) { return &job_template; }},
                                      kNow)
                             .status);
  flow::WithoutSelfDeletion(object);

  jobs::Observed observed{.job = jobs::DecodeJob(object),
                          .status = jobs::DecodeStatus(object["status"]),
                          .resource_state = jobs::ResourceState::kCreated};
  jobs::ApplyRevisionInForce(observed.job, observed.status);
  const jobs::Changes changes = jobs::Decide(observed, kNow);
  jobs::EncodeStatus(changes.status);
  if (changes.group) codec::DecodeGroup(jobs::NewGroup(observed.job, *changes.group).view());
  if (observed.job.fault.empty())
    jobs::PodManifest(observed.job, changes.status, {observed.job.tasks.front().name, 0},
                      {"group", "volcano"});
}

// How a stream is cut into pieces must make no difference.
bool ReadsAlike(const kube::WireFormat& format, absl::string_view stream) {
  Texts whole;
  const absl::StatusOr<size_t> used =
      format.ReadEvents(stream, [&](kube::EventType, const kube::WireObject& each) {
        whole.push_back(each.key.ToString());
        if (each.json) UseCustomObject(each.json);
      });
  format.ReadPage(stream, [](const kube::PageEnd&) {}, [](const kube::WireObject&) {}).IgnoreError();
  format.ReadRefusal(stream);
  if (!used.ok()) return false;

  Texts pieces;
  const auto note = [&](kube::EventType, const kube::WireObject& each) {
    pieces.push_back(each.key.ToString());
  };
  const size_t first = format.ReadEvents(stream.substr(0, stream.size() / 2), note).value();
  BASALT_CHECK(first + format.ReadEvents(stream.substr(first), note).value() == *used && pieces == whole);
  return !whole.empty();
}

bool RunWatch(absl::string_view stream) {
  kube::VersionOf(stream);
  const bool as_protobuf = ReadsAlike(kube::ProtobufFormat(), stream);
  return ReadsAlike(kube::JsonFormat(), stream) || as_protobuf;
}

bool RunConf(absl::string_view text) {
  absl::StatusOr<std::unique_ptr<Profile>> profile = Profile::Load(text);
  if (!profile.ok()) {
    BASALT_CHECK(absl::StartsWith(profile.status().message(), "line "));
    return false;
  }
  const Resources size = {{ResourceName::Cpu(), 1000}, {ResourceName::Pods(), 1}};
  Cache cache;
  cache.PutQueue({.name = Symbol("default")});
  cache.PutNode({.name = Symbol("node"), .allocatable = size});
  for (const char* name : {"a", "b"}) {
    cache.PutPod(
        {.uid = name, .name = name, .shape = Shape::Intern({.requests = size}), .group = Symbol(name)});
    cache.PutGroup(
        {.key = {{}, Symbol(name)}, .uid = name, .spec = {.min_member = 1, .queue = Symbol("default")}});
  }
  Scheduler scheduler(cache.cluster(), {});
  scheduler.SetProfile(*std::move(profile));
  BASALT_CHECK(scheduler.RunSession(kNow).binds.size() <= 1);
  return true;
}

// Loading runs no credential plugin, and connects to nothing.
bool RunKubeconfig(absl::string_view text) {
  const int file = memfd_create("kubeconfig", MFD_CLOEXEC);
  BASALT_CHECK(std::cmp_equal(write(file, text.data(), text.size()), text.size()));
  const bool loaded = kube::LoadKubeconfig({absl::StrCat("/dev/fd/", file)}).ok();
  close(file);
  return loaded;
}

bool RunManifests(absl::string_view text) {
  const auto documents = manifests::ParseDocuments("input", std::string(text));
  if (!documents.ok()) return false;
  Texts warnings;
  const Cluster cluster;
  const WorkloadExpander::Options options{.scheduler_names = {"volcano"}, .now = kNow, .most_pods = 100};
  api::ReadSubmissions(*documents, cluster, "default", options, warnings).IgnoreError();
  simulator::ReadScenario(*documents, {"volcano"}, warnings).IgnoreError();
  return true;
}

Texts FilesIn(const char* folder, const char* extension) {
  Texts texts;
  for (const auto& file : std::filesystem::recursive_directory_iterator(sandbox::SourcePath(folder))) {
    if (file.path().extension() == extension) texts.push_back(ReadSmallFile(file).value());
  }
  return texts;
}

k8s::Pod PodWithSelectors() {
  const Json manifest = Json::Parse(R"({
    "metadata": {"name": "a", "labels": {"size": "4", "job": "a"}},
    "spec": {
      "schedulerName": "volcano", "nodeSelector": {"job": "a"}, "tolerations": [{"operator": "Exists"}],
      "containers": [{"resources": {"limits": {"cpu": "1", "a.io/gpu": "2"}}, "ports": [{"hostPort": 80}]}],
      "initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"memory": "1Gi"}}}],
      "topologySpreadConstraints": [{"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["job"]}],
      "affinity": {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
          {"matchExpressions": [{"key": "size", "operator": "Gt", "values": ["2"]}]}]}},
        "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "host",
          "labelSelector": {"matchExpressions": [{"key": "job", "operator": "NotIn", "values": ["b"]}]}}]}}}})");
  absl::Status error;
  return manifests::ReadPod(manifests::Field(manifest.view(), "seed", error));
}

Texts WatchSeeds() {
  k8s::WatchEvent event;
  event.set_type("ADDED");
  event.mutable_object()->set_raw(kube::EncodeProtobuf(kube::kPods, PodWithSelectors()));
  const size_t size = event.ByteSizeLong();
  Texts seeds = {std::string{0, 0, static_cast<char>(size >> 8U), static_cast<char>(size)} +
                 event.SerializeAsString()};
  const auto add = [&seeds](Json object) {
    seeds.push_back(Json::Object({{"type", "MODIFIED"}, {"object", std::move(object)}}).Dump() + "\n");
  };
  for (const std::string& text : FilesIn("deploy/examples", ".yaml")) {
    const auto documents = manifests::ParseDocuments("seed", text).value();
    Json object(documents.front().object);
    const jobs::Changes first = jobs::Decide({.job = jobs::DecodeJob(object.view())}, kNow);
    add(object.Set("status", jobs::EncodeStatus(first.status)));
  }
  add(Json::Parse(R"({"spec": {"minMember": 2, "minResources": {"cpu": "1", "limits.cpu": "2"}},
    "metadata": {"annotations": {"basalt.sh/hold": "{\"seats\":{\"a\":\"n\"},\"victims\":[\"u\"],\"requests\":[{}]}"}}})"));
  return seeds;
}

constexpr char kKubeconfigSeed[] = R"(current-context: a
contexts: [{name: a, context: {cluster: a, user: a, namespace: ml}}]
clusters:
  - name: a
    cluster: &cluster {server: "https://127.0.0.1", insecure-skip-tls-verify: true, tls-server-name: b}
  - {name: b, cluster: {<<: *cluster, certificate-authority-data: YQ==}}
users:
  - {name: b, user: {token: t, client-certificate-data: YQ==, client-key-data: YQ==}}
  - name: a
    user:
      exec: {apiVersion: client.authentication.k8s.io/v1, command: login, args: [a], interactiveMode: Never,
             env: [{name: A, value: b}], provideClusterInfo: true}
)";

constexpr char kConfSeed[] = R"(actions: "enqueue, allocate, gangpreempt, reclaim"
tiers:
- plugins:
  - &first {name: priority, enableJobOrder: yes}
  - {<<: *first, name: task-topology, arguments: {task-topology.weight: "10"}}
  - {name: nodegroup, arguments: {strict: false}}
  - {name: overcommit, arguments: {overcommit-factor: 1.5}}
  - name: resource-strategy-fit
    arguments: {resources: {cpu: {type: MostAllocated, weight: 2}}}
configurations: [{name: allocate, arguments: {predicateErrorCacheEnable: true}}]
)";

}  // namespace

const std::vector<Target>& Targets() {
  static const std::vector<Target> kTargets = [] {
    Texts confs = FilesIn("conf", ".conf");
    confs.emplace_back(kConfSeed);
    return std::vector<Target>{
        {"quantity", RunQuantity, {"500m", "1.5Gi", "+12e-3", "9E"}},
        {"duration", RunDuration, {"1h30m", " 500µs", "-1.5s"}},
        {"time", RunTime, {"2030-01-31T12:00:00Z", "2030-01-31T12:00:00.25+02:00"}},
        {"cron",
         RunCron,
         {"Europe/Oslo\n30 2 * * *", "UTC\n*/5 1-3,7 29 feb mon", "\n@every 90s", "\n@daily"}},
        {"selectors", RunSelectors, {PodWithSelectors().SerializeAsString()}},
        {"cel",
         RunCel,
         {"cel.bind(a, device.?b.orValue({'c': [1, 2u, .5]}), a.c.exists(i, x, x * 2u > 1) ? -1 : 0x1F)",
          R"('%s %.2f'.format(['é\x41', 1.5]).split('').join('-').replace('-', r'\d', 2).findAll('[a-z]+').sort())",
          "semver('v1.2', true).compareTo(semver('1.0.0-rc.1+b')) + quantity('1Gi').sub(1).asInteger() in "
          "lists.range(3)"}},
        {"watch", RunWatch, WatchSeeds()},
        {"conf", RunConf, confs},
        {"kubeconfig", RunKubeconfig, {kKubeconfigSeed}},
        {"manifests", RunManifests, FilesIn("deploy/examples", ".yaml")},
    };
  }();
  return kTargets;
}

}  // namespace basalt::fuzz
