#include "scheduler/kube/watch/reflector.h"

#include <algorithm>
#include <vector>

#include "absl/hash/hash.h"

namespace basalt::kube {
namespace {

ObjectKey KeyFromString(const std::string& text) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos) return {.name = text};
  return {text.substr(0, slash), text.substr(slash + 1)};
}

}  // namespace

void Reflector::Pause() const {
  if (handlers_.on_pause) handlers_.on_pause();
}

void Reflector::Observe(const WireObject& object) {
  const size_t version_hash = absl::HashOf(object.resource_version);
  Seen& seen = seen_[object.key.ToString()];
  seen.listing = listing_;
  if (seen.uid == object.uid && seen.version_hash == version_hash) return;

  if (seen.uid != object.uid) {
    if (!seen.uid.empty() && handlers_.on_deleted) handlers_.on_deleted({object.key, seen.uid});
    seen.uid = object.uid;
  }
  seen.version_hash = version_hash;
  if (handlers_.on_object) handlers_.on_object(object);
}

void Reflector::Forget(const ObjectKey& key) {
  const auto gone = seen_.extract(key.ToString());
  if (gone && handlers_.on_deleted) handlers_.on_deleted({key, gone.mapped().uid});
}

void Reflector::EndList() {
  std::vector<ObjectKey> gone;
  for (const auto& [key, seen] : seen_) {
    if (seen.listing != listing_) gone.push_back(KeyFromString(key));
  }
  std::ranges::sort(gone);
  for (const ObjectKey& key : gone) Forget(key);
  Pause();
}

void Reflector::Report(const absl::Status& sync) {
  if (sync == sync_) return;
  sync_ = sync;
  if (handlers_.on_sync) handlers_.on_sync(sync);
}

}  // namespace basalt::kube
