#include "scheduler/daemon/feeds.h"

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
  feed.watcher =
      std::make_unique<kube::Watcher>(client_, kube::WatchOptions{.resource = resource}, std::move(handlers));
  Summarise();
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
  for (const Feed& feed : feeds_) sync.Update(feed.sync);
  for (const Feed& feed : feeds_) {
    if (feed.catching_up) sync.Update(StillReading(feed.resource));
  }
  if (sync.ok() && !sync_.ok()) log::Info("in step with the API server");
  sync_ = sync;
  on_change_();
}

}  // namespace basalt
