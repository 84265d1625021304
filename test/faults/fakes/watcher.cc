// Lists and watches that come late, in odd batches, and expire. They feed the product's own `Reflector`.
#include "scheduler/kube/watch/watcher.h"

#include <deque>

#include "absl/strings/strip.h"
#include "scheduler/kube/watch/reflector.h"
#include "test/faults/network.h"

namespace basalt::kube {

using faults::Change;
using faults::Version;

class Watcher::Driver {
 public:
  Driver(WatchOptions options, WatchHandlers handlers)
      : options_(std::move(options)), reflector_(std::move(handlers)) {
    network_.Watch(listener_);
    After(network_.Latency(), [this] { List(); });
  }

  void CatchUp(std::function<void()> done) {
    after_listing_ = std::move(done);
    Restart(network_.Latency());
  }

 private:
  // Unless the watcher is gone by then, or has started over.
  void After(absl::Duration delay, std::function<void()> step) {
    timeline_.After(delay, [attempt = std::weak_ptr(attempt_), step = std::move(step)] {
      if (!attempt.expired()) step();
    });
  }

  void Restart(absl::Duration delay) {
    attempt_ = std::make_shared<int>();
    delivering_ = true;
    After(delay, [this] { List(); });
  }

  bool Selects(const faults::Stored& object) const {
    const absl::string_view name = absl::StripPrefix(options_.field_selector, "metadata.name=");
    return object.Is(options_.resource) && (name.empty() || name == object.id.name);
  }

  void List() {
    if (network_.weather.outage) {
      Fail(absl::UnavailableError("the API server is away"));
      return;
    }
    unsent_.clear();
    reflector_.BeginList();
    for (const auto& [key, object] : network_.store().All(options_.resource)) {
      if (Selects(*object)) unsent_.push_back({nullptr, object});
    }
    listed_left_ = unsent_.size();
    After(Lag(), [this] { Deliver(); });
  }

  void Fail(const absl::Status& why) {
    timeline_.Tell("the watch of ", options_.resource.plural, " fails: ", why.message());
    reflector_.Report(why);
    Restart(timeline_.Millis(100, 3000));
  }

  void OnChange(const Change& change) {
    if (!Selects(change.object())) return;
    unsent_.push_back(change);
    if (!std::exchange(delivering_, true)) After(Lag(), [this] { Deliver(); });
  }

  absl::Duration Lag() {
    return timeline_.OneIn(network_.weather.late_watch) ? timeline_.Millis(100, 15'000)
                                                        : timeline_.Millis(1, 8);
  }

  void Deliver() {
    if (timeline_.OneIn(network_.weather.expired_watch)) {
      Fail(absl::OutOfRangeError("too old a version"));
      return;
    }
    size_t count = timeline_.OneIn(3) ? timeline_.Between(1, 4) : unsent_.size();
    count = std::min(count, listed_left_.value_or(unsent_.size()));
    for (size_t index = 0; index < count; ++index, unsent_.pop_front()) Pass(unsent_.front());
    reflector_.Pause();
    if (listed_left_ && (*listed_left_ -= count) == 0) EndList();
    delivering_ = !unsent_.empty();
    if (delivering_) After(Lag(), [this] { Deliver(); });
  }

  void EndList() {
    listed_left_.reset();
    reflector_.EndList();
    if (after_listing_) std::exchange(after_listing_, nullptr)();
    reflector_.Report(absl::OkStatus());
  }

  void Pass(const Change& change) {
    if (const Version& object = change.after) {
      reflector_.Observe({{object->id.ns, object->id.name},
                          object->id.uid,
                          object->version,
                          object->bytes,
                          object->json.view()});
    } else {
      reflector_.Forget(change.before->id);
    }
  }

  faults::Network& network_ = faults::Network::Current();
  faults::Timeline& timeline_ = network_.timeline();
  const WatchOptions options_;
  Reflector reflector_;
  const std::shared_ptr<std::function<void(const Change&)>> listener_ =
      std::make_shared<std::function<void(const Change&)>>(std::bind_front(&Driver::OnChange, this));
  std::shared_ptr<int> attempt_ = std::make_shared<int>();

  std::deque<Change> unsent_;
  std::optional<size_t> listed_left_;  // How many of those belong to a list that is not over.
  bool delivering_ = true;
  std::function<void()> after_listing_;
};

Watcher::Watcher(Client& /*client*/, WatchOptions options, WatchHandlers handlers)
    : driver_(std::make_unique<Driver>(std::move(options), std::move(handlers))) {}

Watcher::~Watcher() = default;

void Watcher::CatchUp(std::function<void()> done) { driver_->CatchUp(std::move(done)); }

}  // namespace basalt::kube
