#include "scheduler/kube/watcher.h"

#include <algorithm>
#include <future>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"
#include "scheduler/model/check.h"

namespace basalt::kube {
namespace {

// A watch that ends sooner than this is treated as failing, so a broken server is not hammered.
constexpr absl::Duration kHealthyWatch = absl::Milliseconds(500);

ObjectKey KeyFromString(const std::string& text) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos) return {.name = text};
  return {text.substr(0, slash), text.substr(slash + 1)};
}

// Whether resuming from the same version is bound to fail in the same way.
bool NeedsList(const absl::Status& status) {
  return absl::IsOutOfRange(status) || absl::IsDataLoss(status) || absl::IsNotFound(status) ||
         absl::IsInternal(status);  // Includes a version that is ahead of a restored server's.
}

}  // namespace

Watcher::Watcher(Client& client, WatchOptions options, WatchHandlers handlers)
    : client_(client),
      options_(std::move(options)),
      handlers_(std::move(handlers)),
      format_(options_.as_json || options_.resource.custom ? JsonFormat() : ProtobufFormat()),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Watcher::Run(const std::stop_token& stop) {
  Backoff backoff(absl::Milliseconds(100), absl::Seconds(5));
  while (!stop.stop_requested()) {
    const std::stop_source attempt = BeginAttempt();
    const std::stop_callback on_stop(stop, [&attempt] { attempt.request_stop(); });
    absl::Status status = resource_version_.empty() ? ListAll(attempt.get_token()) : absl::OkStatus();
    const absl::Time started = absl::Now();
    if (status.ok()) status = Follow(attempt.get_token());
    if (attempt.stop_requested()) continue;

    const bool lasted = absl::Now() - started >= kHealthyWatch;
    if (lasted) backoff.Reset();
    if (status.ok() && lasted) continue;

    if (!status.ok()) Report(status);
    if (NeedsList(status)) resource_version_.clear();
    SleepFor(Jittered(std::max(RetryAfter(status), backoff.Next())), stop);
  }
}

void Watcher::CatchUp(std::function<void()> done) {
  const std::lock_guard lock(mutex_);
  catch_up_ = std::move(done);
  attempt_.request_stop();
}

std::stop_source Watcher::BeginAttempt() {
  const std::lock_guard lock(mutex_);
  if (catch_up_) {
    after_listing_ = std::exchange(catch_up_, nullptr);
    resource_version_.clear();
  }
  attempt_ = std::stop_source();
  return attempt_;
}

absl::Status Watcher::ListAll(const std::stop_token& stop) {
  ++listing_;
  PageEnd end;
  std::future<Reply> next;
  // The server makes the next page while this one is decoded.
  const auto on_end = [&](const PageEnd& found) {
    end = found;
    if (!end.continue_token.empty())
      next = std::async(std::launch::async, &Watcher::FetchPage, this, end.continue_token, stop);
  };
  for (Reply body = FetchPage("", stop);; body = next.get()) {
    if (!body.ok()) return body.status();
    const absl::Status status =
        format_.ReadPage(*body, on_end, [this](const WireObject& each) { Observe(each); });
    Pause();
    BASALT_RETURN_IF_ERROR(status);
    if (end.continue_token.empty()) break;
  }

  if (end.resource_version.empty()) return absl::DataLossError("the list has no resourceVersion");
  ForgetUnlisted();
  Pause();
  resource_version_ = end.resource_version;
  if (after_listing_) std::exchange(after_listing_, nullptr)();
  return absl::OkStatus();
}

Reply Watcher::FetchPage(const std::string& continue_token, const std::stop_token& stop) const {
  Request request = CollectionRequest();
  AddQuery(request, "limit", absl::StrCat(options_.page_size));
  AddQuery(request, "continue", continue_token);
  if (options_.may_start_stale && listing_ == 1 && continue_token.empty())
    AddQuery(request, "resourceVersion", "0");
  return client_.Call(request, stop);
}

void Watcher::Pause() const {
  if (handlers_.on_pause) handlers_.on_pause();
}

absl::Status Watcher::Follow(const std::stop_token& stop) {
  Request request = CollectionRequest();
  AddQuery(request, "watch", "true");
  AddQuery(request, "allowWatchBookmarks", "true");
  AddQuery(request, "resourceVersion", resource_version_);
  AddQuery(request, "timeoutSeconds", absl::StrCat(absl::ToInt64Seconds(options_.watch_length)));
  request.silence_limit = options_.watch_length * 1.25;

  const auto apply = [this](EventType type, const WireObject& object) {
    if (type == EventType::kChanged) Observe(object);
    if (type == EventType::kDeleted) Forget(object.key);
    resource_version_ = object.resource_version;
  };
  std::string unread;
  return client_.Stream(std::move(request), stop, [&](absl::string_view piece) {
    unread.append(piece.data(), piece.size());
    const absl::StatusOr<size_t> used = format_.ReadEvents(unread, apply);
    Pause();
    if (!used.ok()) return used.status();
    unread.erase(0, *used);
    Report(absl::OkStatus());
    return absl::OkStatus();
  });
}

Request Watcher::CollectionRequest() const {
  Request request = List(options_.resource, options_.ns);
  AddQuery(request, "labelSelector", options_.label_selector);
  AddQuery(request, "fieldSelector", options_.field_selector);
  return &format_ == &ProtobufFormat() ? AcceptProtobuf(std::move(request)) : request;
}

void Watcher::Observe(const WireObject& object) {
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

void Watcher::Forget(const ObjectKey& key) {
  const auto gone = seen_.extract(key.ToString());
  if (gone && handlers_.on_deleted) handlers_.on_deleted({key, gone.mapped().uid});
}

void Watcher::ForgetUnlisted() {
  std::vector<ObjectKey> gone;
  for (const auto& [key, seen] : seen_) {
    if (seen.listing != listing_) gone.push_back(KeyFromString(key));
  }
  std::ranges::sort(gone);
  for (const ObjectKey& key : gone) Forget(key);
}

void Watcher::Report(const absl::Status& sync) {
  if (sync == sync_) return;
  sync_ = sync;
  if (handlers_.on_sync) handlers_.on_sync(sync);
}

}  // namespace basalt::kube
