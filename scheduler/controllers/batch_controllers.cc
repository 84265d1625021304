#include "scheduler/controllers/batch_controllers.h"

#include "scheduler/controllers/definitions.h"
#include "scheduler/log/log.h"

namespace basalt {

using kube::JsonView;

void BatchControllers::Start() {
  if (!options_.job && !options_.cron) return;
  Begin(
      job_watch_, kube::kJobs, [this](JsonView job) { return ReadJob(job); },
      [this](const kube::ObjectId& id) {
        jobs_.OnJobRemoved(id);
        crons_.OnJobRemoved(id);
      });
  if (options_.job) {
    Begin(
        command_watch_, kube::kCommands, [this](JsonView command) { return ReadCommand(command); },
        [this](const kube::ObjectId& id) { jobs_.OnCommandRemoved(id); });
  }
  if (options_.cron) {
    const auto read = [this](JsonView object) -> Loop::Callback {
      return [this, spec = cron::DecodeCronJob(object),
              status = cron::DecodeCronStatus(object["status"])]() mutable {
        crons_.OnCronJob(std::move(spec), std::move(status));
      };
    };
    Begin(cron_watch_, kube::kCronJobs, read,
          [this](const kube::ObjectId& id) { crons_.OnCronJobRemoved(id); });
  }
}

bool BatchControllers::MayEvict(const std::string& pod_uid) const {
  const bool off = !options_.job || !job_watch_.watcher || job_watch_.undefined;
  return off || jobs_.MayEvict(pod_uid);
}

void BatchControllers::Begin(Watch& watch, const kube::Resource& resource,
                             std::function<Loop::Callback(JsonView)> read,
                             std::function<void(const kube::ObjectId&)> remove) {
  Loop& loop = api_.loop();
  kube::WatchHandlers handlers;
  handlers.on_object = [&loop, read = std::move(read)](const kube::WireObject& object) {
    loop.Post(read(object.json));
  };
  handlers.on_deleted = [&loop, remove = std::move(remove)](const kube::ObjectId& id) {
    loop.Post([remove, id] { remove(id); });
  };
  handlers.on_sync = [this, &loop, &watch, resource](const absl::Status& sync) {
    loop.Post([this, &watch, resource, sync] { OnSync(watch, resource, sync); });
  };
  watch.watcher.emplace(client_, kube::WatchOptions{.resource = resource}, std::move(handlers));
}

Loop::Callback BatchControllers::ReadJob(JsonView object) {
  return [this, spec = jobs::DecodeJob(object), status = jobs::DecodeStatus(object["status"]),
          owner = jobs::ControllerOf(object, kube::kCronJobs)]() mutable {
    if (options_.cron) crons_.OnJob(owner, cron::Run::Of(spec.meta, status));
    if (options_.job) jobs_.OnJob(std::move(spec), std::move(status));
  };
}

Loop::Callback BatchControllers::ReadCommand(JsonView object) {
  const JsonView target = object["target"];
  const jobs::Metadata meta = jobs::Metadata::Of(object);
  if (target["apiVersion"].Text() != kube::kJobs.api_version || target["kind"].Text() != kube::kJobs.kind)
    return [] {};
  // One that a finalizer keeps must not block those behind it.
  if (meta.deleting) return [this, id = meta.id] { jobs_.OnCommandRemoved(id); };
  return [this, job = target["name"].Text(),
          command = jobs::Command{meta.id, meta.created, object["action"].Text()}] {
    jobs_.OnCommand(job, command);
  };
}

void BatchControllers::OnSync(Watch& watch, const kube::Resource& resource, const absl::Status& sync) {
  watch.undefined = absl::IsNotFound(sync);
  if (watch.undefined) {
    log::Warning("%s objects are not served: their definition is missing; apply deploy/crds", resource.kind);
  } else if (!sync.ok()) {
    log::Warning("cannot watch %s objects: %s", resource.kind, sync.message());
  }
  if (!sync.ok() || std::exchange(watch.listed, true) || &watch == &command_watch_) return;
  WarnOfDroppedFields(api_, resource);
  if (&watch == &job_watch_ && options_.job) jobs_.Start();
  if (job_watch_.listed && cron_watch_.listed) crons_.Start();
}

}  // namespace basalt
