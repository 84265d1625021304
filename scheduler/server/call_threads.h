#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <string>

namespace basalt {

// Runs the parts of an HTTP handler that block. One thread owns it, and its destructor waits for them.
class CallThreads {
 public:
  CallThreads(size_t most, size_t most_each) : most_(most), most_each_(most_each) {}

  // False if too many run already, in all or for this caller.
  bool Start(const std::string& caller, std::function<void()> work) {
    std::erase_if(running_, [](const auto& each) {
      return each.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (running_.size() >= most_ || running_.count(caller) >= most_each_) return false;
    running_.emplace(caller, std::async(std::launch::async, std::move(work)));
    return true;
  }

 private:
  const size_t most_;
  const size_t most_each_;
  std::multimap<std::string, std::future<void>> running_;
};

}  // namespace basalt
