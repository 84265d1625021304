#pragma once

#include <deque>
#include <functional>

#include "absl/container/flat_hash_map.h"
#include "scheduler/base/runtime/detached.h"
#include "scheduler/base/runtime/loop.h"

namespace basalt {

// Paces the writes that change a message and nothing that a program acts on. One new node can change what
// every waiting pod would say. The newest and the oldest in line go by turns, so a change that comes after
// such a flood does not wait for it. It belongs to the loop's thread.
template <typename Key>
class MessageThrottle {
 public:
  // `on_turn` is to have `Admit` asked again.
  MessageThrottle(Loop& loop, std::function<void(const Key&)> on_turn)
      : loop_(loop), on_turn_(std::move(on_turn)) {}

  // Whether the object may be written now. If not, it has joined the line.
  bool Admit(const Key& key) {
    const auto [entry, joins] = has_turn_.try_emplace(key, false);
    if (joins) line_.push_back(key);
    if (!serving_) Serve();
    if (!entry->second) return false;
    has_turn_.erase(entry);
    return true;
  }

  void Forget(const Key& key) { has_turn_.erase(key); }

 private:
  Detached Serve() {
    constexpr absl::Duration kPace = absl::Milliseconds(100);
    for (serving_ = true; !line_.empty();) {
      from_back_ = !from_back_;
      const auto entry = has_turn_.find(from_back_ ? line_.back() : line_.front());
      from_back_ ? line_.pop_back() : line_.pop_front();
      if (entry == has_turn_.end()) continue;
      entry->second = true;
      on_turn_(entry->first);
      co_await loop_.Sleep(kPace);
    }
    serving_ = false;
  }

  Loop& loop_;
  const std::function<void(const Key&)> on_turn_;
  absl::flat_hash_map<Key, bool> has_turn_;
  std::deque<Key> line_;
  bool from_back_ = false;
  bool serving_ = false;
};

}  // namespace basalt
