#include "scheduler/kube/watch/informers.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace basalt {
namespace {

absl::Status StillReading(const kube::Resource& resource) {
  return absl::UnavailableError(absl::StrCat("still reading ", resource.plural));
}

}  // namespace

void Informers::Watch(const kube::Resource& resource, const kube::ObjectKey& only,
                      kube::WatchHandlers handlers) {
  Informer& informer = informers_.emplace_back(resource, StillReading(resource));
  handlers.on_sync = [this, &informer](const absl::Status& sync) {
    loop_.Post([this, &informer, sync] { OnSync(informer, sync); });
  };
  handlers.on_pause = [this] { loop_.Wake(); };
  informer.watcher = std::make_unique<kube::Watcher>(
      client_,
      kube::WatchOptions{.resource = resource,
                         .ns = only.ns,
                         .field_selector = only.name.empty() ? "" : "metadata.name=" + only.name},
      std::move(handlers));
  Summarise();
}

void Informers::MakeLastOptional(std::function<void(bool)> on_usable) {
  informers_.back().on_usable = std::move(on_usable);
}

void Informers::CatchUp() {
  for (Informer& informer : informers_) {
    informer.catching_up = true;
    informer.watcher->CatchUp([this, &informer] {
      loop_.Post([this, &informer] {
        informer.catching_up = false;
        Summarise();
      });
    });
    Summarise();
  }
}

void Informers::OnSync(Informer& informer, const absl::Status& sync) {
  const bool undefined = absl::IsNotFound(sync) && informer.resource.custom;
  // An optional kind with no definition has no objects, which is all there is to know.
  informer.sync = undefined && informer.on_usable ? absl::OkStatus() : sync;
  informer.forbidden = absl::IsPermissionDenied(sync);
  informer.undefined = undefined;
  if (!informer.sync.ok()) {
    informer.sync = absl::UnavailableError(
        absl::StrCat("cannot watch ", informer.resource.plural, ": ",
                     undefined ? "their definition is missing; apply deploy/crds" : sync.message()));
    log::Warning("%s", informer.sync.message());
  }
  Summarise();
}

void Informers::Summarise() {
  absl::Status sync;
  absl::Status catching_up;
  for (const Informer& informer : informers_) {
    if (informer.on_usable) informer.on_usable(!informer.forbidden);
    if (informer.on_usable && informer.forbidden) continue;
    sync.Update(informer.sync);
    if (informer.catching_up && !informer.undefined) catching_up.Update(StillReading(informer.resource));
  }
  sync.Update(catching_up);
  if (sync.ok() && !sync_.ok()) log::Info("in step with the API server");
  sync_ = sync;
  on_change_();
}

}  // namespace basalt
