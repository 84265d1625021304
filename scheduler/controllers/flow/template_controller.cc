#include "scheduler/controllers/flow/template_controller.h"

#include "scheduler/base/sorted_keys.h"

namespace basalt {
namespace {

// Many flows may share a template, so changes gather for this long.
constexpr absl::Duration kTemplateStatusDelay = absl::Seconds(1);
constexpr size_t kMostJobsListed = 1000;

}  // namespace

void TemplateController::Start() {
  started_ = true;
  for (const kube::ObjectKey& key : SortedKeys(entries_)) Enqueue(key);
}

bool TemplateController::OnTemplate(flow::JobTemplate job_template) {
  EntryRef& entry = entries_[job_template.meta.id];
  if (!entry) entry = std::make_shared<Entry>();
  if (!entry->IsNewVersion(job_template.meta.version)) return false;
  const bool changed = !entry->exists || entry->object.meta.generation != job_template.meta.generation;
  entry->exists = true;
  entry->object = std::move(job_template);
  Enqueue(entry->object.meta.id);
  return changed;
}

void TemplateController::OnTemplateRemoved(const kube::ObjectKey& key) {
  if (const auto entry = entries_.extract(key)) entry.mapped()->exists = false;
}

void TemplateController::OnJob(const kube::ObjectKey& job, const std::string& job_template) {
  if (const auto known = templates_.find(job); known != templates_.end()) {
    if (known->second == job_template) return;
    const kube::ObjectKey before{job.ns, known->second};
    templates_.erase(known);
    jobs_[before].erase(job.name);
    if (jobs_[before].empty()) jobs_.erase(before);
    Enqueue(before);
  }
  if (job_template.empty()) return;
  templates_[job] = job_template;
  jobs_[{job.ns, job_template}].insert(job.name);
  Enqueue({job.ns, job_template});
}

const flow::JobTemplate* TemplateController::Find(const kube::ObjectKey& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second->object;
}

void TemplateController::Enqueue(const kube::ObjectKey& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  const EntryRef& entry = found->second;
  entry->queued = true;
  if (started_ && !entry->reconciling && entry->due()) Reconcile(entry);
}

Detached TemplateController::Reconcile(EntryRef entry) {
  entry->reconciling = true;
  jobs::Metadata& meta = entry->object.meta;
  kube::Backoff backoff(absl::Milliseconds(200), absl::Seconds(30));
  while (entry->due()) {
    co_await api_.loop().Sleep(kTemplateStatusDelay);
    co_await api_.WaitToSend(WritePriority::kGroup);
    if (!entry->due()) break;
    entry->queued = false;
    const std::vector<std::string> names = JobsOf(meta.id);
    if (names == entry->object.jobs) continue;

    Json status = Json::Object();
    for (const std::string& name : names) status.AppendTo("jobDependsOnList", name);
    const std::string version = meta.version;
    kube::Request request = kube::ReplaceStatus(
        flow::kJobTemplates, meta.id, jobs::StatusBody(flow::kJobTemplates, meta.id, version, status));
    const kube::Reply reply = co_await api_.Send(request);
    entry->OnStatusWritten(version, reply, meta.version);
    if (reply.ok()) {
      entry->object.jobs = names;
    } else {
      co_await api_.loop().Sleep(PauseAfter(reply.status(), flow::kJobTemplates, meta.id, backoff));
    }
  }
  entry->reconciling = false;
}

std::vector<std::string> TemplateController::JobsOf(const kube::ObjectKey& key) const {
  const auto found = jobs_.find(key);
  if (found == jobs_.end()) return {};
  const std::set<std::string>& names = found->second;
  return {names.begin(), std::next(names.begin(), static_cast<int>(std::min(names.size(), kMostJobsListed)))};
}

}  // namespace basalt
