#pragma once

#include <deque>
#include <vector>

#include "absl/types/span.h"
#include "actions/victims/price.h"
#include "actions/victims/terms.h"

namespace basalt {

// A job with tasks that may go.
class Rival {
 public:
  Rival(Job& job, const EvictionRules& rules, bool may_go_whole)
      : job_(job), rules_(rules), may_go_whole_(may_go_whole) {}

  Job& job() const { return job_; }
  bool may_go_whole() const { return may_go_whole_; }
  // The price of all the tasks that it still has seated, with the cost split as `Amortise` last said.
  Price WholePrice() const;
  Price Amortised(Price whole) const;

  // Splits the cost of going whole between the seats that this would open for such tasks, up to `wanted`.
  // True if that is more than one.
  bool Amortise(const Resources& requests, int32_t wanted);

 private:
  Job& job_;
  const EvictionRules& rules_;
  bool may_go_whole_;
  int32_t seats_ = 1;
  mutable int32_t priced_when_seated_ = -1;
  mutable Price whole_price_;
};

// A task that could go when the search began.
struct Candidate {
  Task* task = nullptr;
  const Rival* rival = nullptr;
  Price price;
  bool only_as_surplus = false;  // It goes alone only while its gang can spare it.
};

// Who may go for one claim, and why others may not. In every list a job's tasks are next to each other.
class VictimPool {
 public:
  VictimPool(const Session& session, const EvictionTerms& terms, const Claim& claim);

  bool empty() const { return candidates_.empty(); }
  absl::Span<const Candidate* const> On(const Node& node) const { return by_node_[node.index]; }
  std::vector<const Candidate*> In(const Queue* queue) const;  // Null for the whole cluster.

  // For every rival that may go whole. True if it lowers a price.
  bool Amortise(const Resources& requests, int32_t wanted);

  // It has no text.
  const Obstacle& protections() const { return protections_; }

 private:
  void Consider(const EvictionTerms& terms, const Claim& claim, Job& job);
  void NoteProtection(const Verdict& verdict);

  std::deque<Rival> rivals_;
  std::deque<Candidate> candidates_;
  std::vector<std::vector<const Candidate*>> by_node_;
  Obstacle protections_;
};

}  // namespace basalt
