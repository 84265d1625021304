#include "test/jobs/test_job.h"

#include <yaml-cpp/yaml.h>

#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/decide/decide.h"
#include "scheduler/controllers/job/redeploy/machine.h"
#include "scheduler/controllers/job/render/pod_draft.h"

namespace basalt::jobs::test {
namespace {

Json FromNode(const YAML::Node& node) {
  Json json = node.IsMap() ? Json::Object() : Json::Array();
  if (node.IsMap()) {
    for (const auto& member : node) json.Set(member.first.Scalar(), FromNode(member.second));
  } else if (node.IsSequence()) {
    for (const auto& item : node) json.Append(FromNode(item));
  } else {
    const Json plain = node.Tag() == "!" ? Json() : Json::Parse(node.Scalar());
    json = plain.view() ? plain : Json(node.Scalar());
  }
  return json;
}

ReplicaId ReplicaOf(const std::string& name) { return ReplicaId::OfPod("j", "j-" + name).value(); }

}  // namespace

absl::Time At(absl::string_view rfc3339) { return ParseTime(rfc3339).value(); }

Json Yaml(const std::string& text) { return FromNode(YAML::Load(text)); }

Json JobObject(const std::string& spec, const std::string& metadata) {
  YAML::Node job =
      YAML::Load(absl::StrCat("{spec: {", spec, "}, metadata: {namespace: default, name: j, uid: u, ",
                              "creationTimestamp: '2030-01-01T00:00:00Z', ", metadata, "}}"));
  for (YAML::Node task : job["spec"]["tasks"]) {
    if (task["template"]) continue;
    task["template"] = YAML::Load(
        "{spec: {restartPolicy: Never, containers: [{image: i, resources: {requests: {cpu: 1}}}]}}");
    task["template"]["spec"]["containers"][0]["name"] = task["name"].as<std::string>("main");
  }
  return FromNode(job);
}

TestJob::TestJob(const std::string& spec, const std::string& metadata) { Edit(spec, metadata); }

void TestJob::Edit(const std::string& spec, const std::string& metadata) {
  const std::vector<std::string> finalizers = observed.job.meta.finalizers;
  const int32_t generation = observed.job.meta.generation;
  observed.job = DecodeJob(JobObject(spec, metadata).view());
  observed.job.meta.generation = generation + 1;
  observed.job.meta.finalizers = finalizers;
  ApplyRevisionInForce(observed.job, status());
}

std::string TestJob::Run() {
  Lines story;
  for (int round = 0; !deleted && Apply(Decide(observed, now), story); ++round) {
    if (round == 50) throw std::runtime_error("it never settles: " + absl::StrJoin(story, " "));
  }
  return absl::StrJoin(story, " ");
}

bool TestJob::Apply(const Changes& changes, Lines& story) {
  const JobStatus stored = DecodeStatus(EncodeStatus(changes.status).view());
  if (stored != changes.status) throw std::runtime_error("the status changes when it is stored");
  if (stored.phase != status().phase) story.emplace_back(Spell(stored.phase));
  if (stored.redeploy && status().redeploy && stored.redeploy->phase != status().redeploy->phase)
    story.push_back(absl::StrCat("[", Spell(stored.redeploy->phase), "]"));
  const bool changed = std::exchange(observed.status, stored) != stored;
  ApplyRevisionInForce(observed.job, stored);
  flink_query = changes.flink;
  if (changes.finalizer)
    observed.job.meta.finalizers.assign(*changes.finalizer ? 1 : 0, std::string(kSavepointFinalizer));
  for (const KubeEvent& event : changes.events) events_.push_back(event.reason + ": " + event.message);
  wake_at = changes.wake_at;
  observed.vanished.clear();

  for (const ReplicaId& replica : changes.delete_pods) {
    story.push_back("-" + replica.PodName("").substr(1));
    observed.pods.at(replica).terminating = true;
  }
  if (!stops_slowly) FinishDeletions();
  for (const ReplicaId& replica : changes.create_pods) {
    story.push_back("+" + replica.PodName("").substr(1));
    observed.pods[replica] = {.uid = absl::StrCat("pod-", ++pods_),
                              .created = now,
                              .version = stored.version,
                              .template_hash = observed.job.template_hash};
    manifests_[replica] = PodManifest(observed.job, stored, replica, {});
  }
  const bool tried = changes.dry_run && AnswerDryRun();
  if (changes.resource_state) observed.resource_state = *changes.resource_state;
  if (changes.delete_command) observed.command.reset();
  if (changes.delete_group) observed.group.reset();
  if (changes.group) {
    const GroupStatus before = observed.group ? observed.group->status : GroupStatus();
    group_ = observed.group ? UpdatedGroup(group_, observed.job, *changes.group)
                            : NewGroup(observed.job, *changes.group);
    observed.group = codec::DecodeGroup(group_.view());
    observed.group_body = group_.Dump();
    observed.group->status = before;
  }
  const bool admitted = admits && observed.group && !observed.group->status.phase;
  if (admitted) observed.group->status.phase = GroupPhase::kInqueue;
  deleted = changes.delete_job;
  return changed || admitted || tried || changes.resource_state || changes.delete_command ||
         changes.delete_group || changes.group || !changes.create_pods.empty() ||
         !changes.delete_pods.empty();
}

bool TestJob::AnswerDryRun() {
  const DryRunResult* last = observed.FindDryRun();
  if (last != nullptr && last->answer == dry_run_answer && last->fit_error == fit_error) return false;
  ++dry_runs;
  observed.dry_run = {observed.job.meta.generation, dry_run_answer, fit_error, now};
  return true;
}

Lines TestJob::PersistentEvents() const {
  Lines recorded;
  for (const KubeEvent& event : Decide(observed, now).persistent_events)
    recorded.push_back(event.reason + ": " + event.message);
  return recorded;
}

std::string TestJob::RunAfter(absl::Duration time) {
  now += time;
  return Run();
}

void TestJob::Launch() {
  Run();
  for (auto& [replica, job_pod] : observed.pods) {
    if (job_pod.live()) Start(replica.PodName("").substr(1));
  }
  Run();
}

JobPod& TestJob::pod(const std::string& name) { return observed.pods.at(ReplicaOf(name)); }

JsonView TestJob::container(const std::string& name) const {
  return manifests_.at(ReplicaOf(name)).view()["spec"]["containers"].Items().at(0);
}

void TestJob::Start(const std::string& name) {
  pod(name).phase = PodPhase::kRunning;
  pod(name).ready = true;
  pod(name).bound = now;
}

void TestJob::Exit(const std::string& name, int code) {
  pod(name).phase = code == 0 ? PodPhase::kSucceeded : PodPhase::kFailed;
  pod(name).exit_codes = {{"", code}};
  pod(name).finished = now;
  pod(name).ended_first = !pod(name).terminating;
}

void TestJob::Remove(const std::string& name) { observed.RemovePod(ReplicaOf(name), pod(name).uid, now); }

void TestJob::Evict(const std::string& name) {
  pod(name).evicted = true;
  if (!Run().empty()) throw std::runtime_error("the mark alone had an effect");
  Remove(name);
}

void TestJob::IssueCommand(const std::string& action) {
  observed.command = {{{"default", "order"}, absl::StrCat("command-", ++commands_)}, now, action};
}

void TestJob::FinishDeletions() {
  for (const auto& [replica, job_pod] : JobPods(observed.pods)) {
    if (job_pod.terminating) observed.RemovePod(replica, job_pod.uid, now);
  }
}

void TestJob::AnnotateGroup(absl::string_view key, const std::string& value) {
  codec::SetAnnotation(group_, key, value);
  StoreGroup(group_);
}

void TestJob::StoreGroup(Json group) {
  group_ = std::move(group);
  observed.group_body = group_.Dump();
  observed.group.value().spec = codec::DecodeGroup(group_.view()).spec;
}

}  // namespace basalt::jobs::test
