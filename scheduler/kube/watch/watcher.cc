#include "scheduler/kube/watch/watcher.h"

#include <algorithm>
#include <future>
#include <mutex>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/watch/reflector.h"

namespace basalt::kube {
namespace {

// A watch that ends sooner than this is treated as failing, so a broken server is not hammered.
constexpr absl::Duration kHealthyWatch = absl::Milliseconds(500);

// Whether resuming from the same version is bound to fail in the same way.
bool NeedsList(const absl::Status& status) {
  return absl::IsOutOfRange(status) || absl::IsDataLoss(status) || absl::IsNotFound(status) ||
         absl::IsInternal(status);
}

}  // namespace

class Watcher::Driver {
 public:
  Driver(Client& client, WatchOptions options, WatchHandlers handlers)
      : client_(client),
        options_(std::move(options)),
        format_(options_.as_json || options_.resource.custom ? JsonFormat() : ProtobufFormat()),
        reflector_(std::move(handlers)),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  void CatchUp(std::function<void()> done);

 private:
  void Run(const std::stop_token& stop);
  std::stop_source BeginAttempt();
  absl::Status ListAll(const std::stop_token& stop);
  absl::Status Follow(const std::stop_token& stop);
  Request CollectionRequest() const;
  Reply FetchPage(const std::string& continue_token, bool may_be_stale, const std::stop_token& stop) const;

  Client& client_;
  const WatchOptions options_;
  const WireFormat& format_;

  Reflector reflector_;
  bool has_tried_ = false;
  bool page_expired_ = false;     // In the last list, which may take too long to be read in pages.
  bool watch_answered_ = false;   // In the last attempt.
  std::string resource_version_;  // Empty when a list is needed.
  std::function<void()> after_listing_;

  std::mutex mutex_;  // Guards the next two.
  std::stop_source attempt_;
  std::function<void()> catch_up_;

  std::jthread thread_;  // Last, so that it stops before the rest is destroyed.
};

Watcher::Watcher(Client& client, WatchOptions options, WatchHandlers handlers)
    : driver_(std::make_unique<Driver>(client, std::move(options), std::move(handlers))) {}

Watcher::~Watcher() = default;

void Watcher::CatchUp(std::function<void()> done) { driver_->CatchUp(std::move(done)); }

void Watcher::Driver::Run(const std::stop_token& stop) {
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

    if (!status.ok()) reflector_.Report(status);
    // A server answers a watch before it has sent what was missed, and waits in silence for a version that a
    // restore has undone. So after an outage only a list can tell that all is known. An overloaded server is
    // spared that.
    const bool outage = !watch_answered_ && !absl::IsResourceExhausted(status);
    if (outage || NeedsList(status)) resource_version_.clear();
    SleepFor(Jittered(std::max(RetryAfter(status), backoff.Next())), stop);
  }
}

void Watcher::Driver::CatchUp(std::function<void()> done) {
  const std::lock_guard lock(mutex_);
  catch_up_ = std::move(done);
  attempt_.request_stop();
}

std::stop_source Watcher::Driver::BeginAttempt() {
  const std::lock_guard lock(mutex_);
  if (catch_up_) {
    after_listing_ = std::exchange(catch_up_, nullptr);
    resource_version_.clear();
  }
  watch_answered_ = false;
  attempt_ = std::stop_source();
  return attempt_;
}

absl::Status Watcher::Driver::ListAll(const std::stop_token& stop) {
  reflector_.BeginList();
  const bool may_be_stale = options_.may_start_stale && !std::exchange(has_tried_, true);
  PageEnd end;
  std::future<Reply> next;
  // The server makes the next page while this one is decoded.
  const auto on_end = [&](const PageEnd& found) {
    end = found;
    if (!end.continue_token.empty())
      next = std::async(std::launch::async, &Driver::FetchPage, this, end.continue_token, false, stop);
  };
  for (Reply body = FetchPage("", may_be_stale, stop);; body = next.get()) {
    page_expired_ = absl::IsOutOfRange(body.status());
    if (!body.ok()) return body.status();
    const absl::Status status =
        format_.ReadPage(*body, on_end, [this](const WireObject& each) { reflector_.Observe(each); });
    reflector_.Pause();
    BASALT_RETURN_IF_ERROR(status);
    if (end.continue_token.empty()) break;
  }

  if (end.resource_version.empty()) return absl::DataLossError("the list has no resourceVersion");
  reflector_.EndList();
  resource_version_ = end.resource_version;
  if (after_listing_) std::exchange(after_listing_, nullptr)();
  return absl::OkStatus();
}

Reply Watcher::Driver::FetchPage(const std::string& continue_token, bool may_be_stale,
                                 const std::stop_token& stop) const {
  Request request = CollectionRequest();
  if (!continue_token.empty() || !page_expired_) AddQuery(request, "limit", absl::StrCat(options_.page_size));
  AddQuery(request, "continue", continue_token);
  if (may_be_stale) AddQuery(request, "resourceVersion", "0");
  return client_.Call(request, stop);
}

absl::Status Watcher::Driver::Follow(const std::stop_token& stop) {
  Request request = CollectionRequest();
  AddQuery(request, "watch", "true");
  AddQuery(request, "allowWatchBookmarks", "true");
  AddQuery(request, "resourceVersion", resource_version_);
  AddQuery(request, "timeoutSeconds", absl::StrCat(absl::ToInt64Seconds(options_.watch_length)));
  request.silence_limit = options_.watch_length * 1.25;

  const auto apply = [this](EventType type, const WireObject& object) {
    if (type == EventType::kChanged) reflector_.Observe(object);
    if (type == EventType::kDeleted) reflector_.Forget(object.key);
    resource_version_ = object.resource_version;
  };
  std::string unread;
  return client_.Stream(std::move(request), stop, [&](absl::string_view piece) {
    watch_answered_ = true;
    unread.append(piece.data(), piece.size());
    const absl::StatusOr<size_t> used = format_.ReadEvents(unread, apply);
    reflector_.Pause();
    if (!used.ok()) return used.status();
    unread.erase(0, *used);
    reflector_.Report(absl::OkStatus());
    return absl::OkStatus();
  });
}

Request Watcher::Driver::CollectionRequest() const {
  Request request = List(options_.resource, options_.ns);
  AddQuery(request, "labelSelector", options_.label_selector);
  AddQuery(request, "fieldSelector", options_.field_selector);
  return &format_ == &ProtobufFormat() ? AcceptProtobuf(std::move(request)) : request;
}

}  // namespace basalt::kube
