#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace basalt {

// The return type of a coroutine that starts at once and that nobody waits for. It runs on the loop's thread,
// so it may use the cache freely, but whatever it looked up is stale after each `co_await`. Take parameters
// by value: the caller is gone by then.
//
// Keep braced temporaries out of a `co_await` expression, because GCC 12 destroys them twice.
struct Detached {
  // NOLINTNEXTLINE(readability-identifier-naming): the language fixes the name.
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

// Owns a coroutine that is waiting. Calling it resumes the coroutine; dropping it abandons the coroutine.
class Suspended {
 public:
  explicit Suspended(std::coroutine_handle<> errand) : errand_(errand) {}
  Suspended(Suspended&& other) noexcept : errand_(std::exchange(other.errand_, nullptr)) {}
  Suspended& operator=(Suspended&&) = delete;
  ~Suspended() {
    if (errand_) errand_.destroy();
  }

  void operator()() { std::exchange(errand_, nullptr).resume(); }

 private:
  std::coroutine_handle<> errand_;
};

}  // namespace basalt
