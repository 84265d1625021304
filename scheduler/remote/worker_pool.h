#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "scheduler/session/question.h"

namespace basalt::remote {

// Takes questions to remote plugins without blocking its owner's thread. Each plugin has threads of its own,
// so a slow one delays no other.
class WorkerPool {
 public:
  // Called once for each question, on another thread. Questions that are left at destruction are dropped.
  using Deliver = std::function<void(Question, Answer)>;

  explicit WorkerPool(Deliver deliver);
  ~WorkerPool();

  // It also ends the threads of plugins that have left the conf.
  void Send(std::vector<Question> questions);

 private:
  class EndpointWorkers;

  const Deliver deliver_;
  std::vector<std::unique_ptr<EndpointWorkers>> endpoints_;
};

}  // namespace basalt::remote
