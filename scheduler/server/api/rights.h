#pragma once

#include <map>
#include <optional>
#include <stop_token>

#include "scheduler/base/json.h"
#include "scheduler/base/symbol.h"
#include "scheduler/kube/access.h"

namespace basalt {

// What one caller may do, as the API server judges it. Every call can block.
class Rights {
 public:
  // `user` is a UserInfo. Without a `reviewer` everything is allowed.
  Rights(kube::Client* reviewer, Json user, std::stop_token stop)
      : reviewer_(reviewer), user_(std::move(user)), stop_(std::move(stop)) {}

  absl::Status Require(const kube::Access& access);
  // Whether it may learn the names of a namespace's jobs.
  bool MaySee(const Symbol& ns);
  // For a list of the jobs in a namespace, or else in all.
  absl::Status RequireJobsOf(const std::string& ns);

 private:
  kube::Client* const reviewer_;
  const Json user_;
  const std::stop_token stop_;
  std::optional<bool> sees_all_;
  std::map<Symbol, bool> sees_;
};

}  // namespace basalt
