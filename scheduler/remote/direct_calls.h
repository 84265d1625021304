#pragma once

#include <map>

#include "scheduler/remote/caller.h"

namespace basalt::remote {

// Asks remote plugins for a scheduler whose clock stands still meanwhile. One that gives no reply is not
// called again: its retries would come without pause.
class DirectCalls {
 public:
  Answer Ask(const Question& question, const std::stop_token& stop) {
    const Endpoint* endpoint = question.endpoint.get();
    if (const auto failure = failures_.find(endpoint); failure != failures_.end()) return failure->second;
    Answer answer = callers_.try_emplace(endpoint, *endpoint).first->second.Ask(question, stop);
    if (answer.unreachable) failures_[endpoint] = answer;
    return answer;
  }

 private:
  std::map<const Endpoint*, Caller> callers_;
  std::map<const Endpoint*, Answer> failures_;
};

}  // namespace basalt::remote
