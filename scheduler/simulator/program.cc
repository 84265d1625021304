#include "scheduler/simulator/program.h"

#include <algorithm>

namespace basalt::simulator {

Program::Program(const Behaviour& behaviour, size_t pods, int32_t minimum, absl::Time now)
    : behaviour_(behaviour),
      minimum_(std::max(1, minimum)),
      pods_(pods),
      left_(behaviour.run_time * static_cast<int64_t>(pods)),
      now_(now) {}

absl::Time Program::next_end() const {
  if (!running()) return kNever;
  if (save_ends_ != kNever) return save_ends_;
  const absl::Duration each = left_ / running_;
  // Rounded up, so that no crumb of work is left.
  return now_ + (each * running_ < left_ ? each + absl::Nanoseconds(1) : each);
}

Program::News Program::Advance(absl::Time now) {
  News news;
  if (save_ends_ <= now) {
    news.saved_at = now_ = std::exchange(save_ends_, kNever);
    Save();
  }
  if (next_checkpoint_ <= now) {
    const absl::Duration interval = behaviour_.checkpoint_interval;
    const absl::Time last = next_checkpoint_ + absl::Floor(now - next_checkpoint_, interval);
    next_checkpoint_ = last + interval;
    if (save_ends_ == kNever && last >= now_) {
      Work(last);
      Save();
      news.saved_at = last;
    }
  }
  Work(now);
  news.finished = running() && save_ends_ == kNever && left_ <= absl::ZeroDuration();
  return news;
}

void Program::Work(absl::Time until) {
  const absl::Duration time = until - std::exchange(now_, until);
  if (!running() || save_ends_ != kNever) return;
  for (Pod& pod : pods_) {
    if (pod.running) pod.unsaved += time;
  }
  left_ -= time * running_;
}

void Program::Save() {
  for (Pod& pod : pods_) pod.saved += std::exchange(pod.unsaved, absl::ZeroDuration());
}

void Program::Start(size_t pod, absl::Time since) {
  pods_[pod].running = true;
  pods_[pod].unsaved = now_ - since;
  if (++running_ == minimum_) next_checkpoint_ = now_ + behaviour_.checkpoint_interval;
}

std::vector<absl::Duration> Program::Stop(const std::vector<size_t>& pods) {
  for (const size_t pod : pods) pods_[pod].running = false;
  running_ -= std::ssize(pods);
  if (!running()) next_checkpoint_ = save_ends_ = kNever;

  std::vector<absl::Duration> lost;
  lost.reserve(pods.size());
  for (const size_t pod : pods) lost.push_back(pods_[pod].unsaved);
  for (Pod& pod : pods_) {
    if (!pod.running || !running()) left_ += std::exchange(pod.unsaved, absl::ZeroDuration());
  }
  return lost;
}

void Program::AskToSave() {
  if (running() && save_ends_ == kNever) save_ends_ = now_ + behaviour_.save_time;
}

}  // namespace basalt::simulator
