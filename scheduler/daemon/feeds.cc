#include "scheduler/daemon/feeds.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace basalt {
namespace {

absl::Status StillReading(const kube::Resource& resource) {
  return absl::UnavailableError(absl::StrCat("still reading ", resource.plural));
}

}  // namespace

void Feeds::Watch(const kube::Resource& resource, kube::WatchHandlers handlers) {
  Feed& feed = feeds_.emplace_back(resource, StillReading(resource));
  handlers.on_sync = [this, &feed](const absl::Status& sync) {
    loop_.Post([this, &feed, sync] { OnSync(feed, sync); });
  };
  handlers.on_pause = [this] { loop_.Wake(); };
  feed.watcher =
      std::make_unique<kube::Watcher>(client_, kube::WatchOptions{.resource = resource}, std::move(handlers));
  Summarise();
}

void Feeds::MakeOptional(const kube::Resource& resource, std::function<void(bool)> on_usable) {
  std::ranges::find(feeds_, resource.plural, [](const Feed& feed) {
    return feed.resource.plural;
  })->on_usable = std::move(on_usable);
}

void Feeds::CatchUp() {
  for (Feed& feed : feeds_) {
    feed.catching_up = true;
    feed.watcher->CatchUp([this, &feed] {
      loop_.Post([this, &feed] {
        feed.catching_up = false;
        Summarise();
      });
    });
    Summarise();
  }
}

void Feeds::OnSync(Feed& feed, const absl::Status& sync) {
  feed.sync = sync;
  feed.forbidden = absl::IsPermissionDenied(sync);
  if (!sync.ok()) {
    const bool undefined = absl::IsNotFound(sync) && feed.resource.custom;
    feed.sync = absl::UnavailableError(
        absl::StrCat("cannot watch ", feed.resource.plural, ": ",
                     undefined ? "their definition is missing; apply deploy/crds" : sync.message()));
    log::Warning("%s", feed.sync.message());
  }
  Summarise();
}

void Feeds::Summarise() {
  absl::Status sync;
  absl::Status catching_up;
  for (const Feed& feed : feeds_) {
    if (feed.on_usable) feed.on_usable(!feed.forbidden);
    if (feed.on_usable && feed.forbidden) continue;
    sync.Update(feed.sync);
    if (feed.catching_up) catching_up.Update(StillReading(feed.resource));
  }
  sync.Update(catching_up);
  if (sync.ok() && !sync_.ok()) log::Info("in step with the API server");
  sync_ = sync;
  on_change_();
}

}  // namespace basalt
