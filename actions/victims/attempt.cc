#include "actions/victims/attempt.h"

#include <algorithm>

#include "scheduler/session/holds.h"
#include "scheduler/session/kept_quota.h"

namespace basalt {
namespace {

constexpr const char* kNeverPreempts = "a pod's preemptionPolicy is Never";

// What overdue jobs wait for, and do not use yet.
Amount ReservedIn(const Queue& queue, const ResourceName& resource, const Job& except) {
  Amount reserved = 0;
  if (queue.usage.arriving[resource] == 0) return reserved;
  for (const auto& [priority, band] : queue.bands) {
    for (const Job* job : band.seated) {
      if (job == &except || !job->memory.hold.drains()) continue;
      for (const Task* task : job->tasks)
        reserved += task->state == TaskState::kHeld ? task->requests()[resource] : 0;
    }
  }
  return reserved;
}

}  // namespace

EvictionAttempt::EvictionAttempt(Session& session, const EvictionTerms& terms, Job& job, Resources goal,
                                 Pricing pricing)
    : session_(session),
      terms_(terms),
      job_(job),
      goal_(std::move(goal)),
      pricing_(pricing),
      beyond_unreserved_before_(BeyondUnreserved(job.waiting.total())) {}

Seating EvictionAttempt::Seat(Task& task) {
  Node* node = FindFreeNode(task);
  if (node == nullptr && !task.pod.may_preempt) failure_ = kNeverPreempts;
  if (node == nullptr && task.pod.may_preempt) node = ClearNode(task);
  // Which pods may go depends on the others of the gang, so no refusal is known to hold for the whole shape.
  if (node == nullptr) return Seating::kRefusedInContext;

  session_.Move(task, TaskState::kHeld, node);
  seated_.push_back(&task);
  gained_ += task.requests();
  for (auto& [shape, sites] : sites_) sites.Reconsider(*node);
  return Seating::kSeated;
}

Node* EvictionAttempt::FindFreeNode(const Task& task) {
  Node* free_now = session_.ChooseNode(task, Horizon::kNow).node;
  if (free_now != nullptr && !session_.CheckNode(task, *free_now, Horizon::kSoon)) return free_now;
  const Placer::Choice soon = session_.ChooseNode(task, Horizon::kSoon);
  if (soon.by_cluster_filter) helpful_ |= kTaskSeated;
  return soon.node;
}

Node* EvictionAttempt::ClearNode(const Task& task) {
  const Resources unseated = Unseated(task);
  const Claim claim{job_, task, unseated};
  VictimPool& pool = PoolFor(claim);
  if (pool.empty() || !task.shape().unsupported.empty()) return nullptr;
  if (!task.shape().affinity.required.empty() || !task.shape().spread.empty()) helpful_ |= kTaskSeated;
  if (job_.Missing() > 1 || pricing_matters_) {
    pricing_matters_ |= pool.Amortise(task.requests(), job_.Missing());
    if (pricing_ == Pricing::kPlain) pool.Amortise(task.requests(), 1);
  }

  const auto clear = [&](const Node& node) -> std::optional<Takings> {
    const auto check = [&] { return session_.CheckNode(task, node, Horizon::kSoon); };
    if (!check().eviction_helps) return std::nullopt;
    return EvictUntil(session_, terms_, claim, pool.On(node), LackOn(node, task.requests()), check);
  };
  Sites& sites = sites_.try_emplace(&task.shape(), session_, pool, task.shape()).first->second;
  Node* node = sites.FindCheapest(task, [&](const Node& site) -> std::optional<Price> {
    const Transaction trial(session_);
    const std::optional<Takings> takings = clear(site);
    return takings ? std::optional(PriceOf(*takings, &Taking::quoted)) : std::nullopt;
  });
  std::optional<Takings> takings = node != nullptr ? clear(*node) : std::nullopt;
  if (!takings) return nullptr;

  for (Taking& taking : *takings) {
    for (const Session::Seat& seat : taking.seats) {
      if (seat.node == node) continue;
      for (auto& [shape, others] : sites_) others.Reconsider(*seat.node);
    }
    takings_.push_back(std::move(taking));
  }
  return node;
}

bool EvictionAttempt::Finish() {
  for (const Queue* queue = job_.queue; queue != nullptr; queue = queue->parent) {
    if (!ClearQueue(queue)) return false;
  }
  if (!ClearQueue(nullptr)) return false;
  SpareTheNeedless();
  // A later victim may be the very pod that an earlier seat has an affinity to.
  return SeatsHold(session_, seated_);
}

bool EvictionAttempt::ClearQueue(const Queue* queue) {
  const Resources excess = QueueExcess(queue);
  if (excess.empty()) return true;
  helpful_ |= kQuotaChanged | kTaskSeated;  // The limit may follow what the queue uses.
  if (!std::ranges::all_of(seated_, [](const Task* task) { return task->pod.may_preempt; })) {
    failure_ = kNeverPreempts;
    return false;
  }
  const Resources nothing_more;
  const Claim claim{job_, *seated_.back(), nothing_more};
  std::optional<Takings> takings = EvictUntil(session_, terms_, claim, PoolFor(claim).In(queue), excess, [&] {
    return QueueExcess(queue).empty() ? Refusal{} : Refusal::WhileOccupied("the queue is over its limit");
  });
  if (!takings) {
    failure_ = "evicting the pods that may go would not leave the queue within its limit";
    return false;
  }
  std::ranges::move(*takings, std::back_inserter(takings_));
  return true;
}

Resources EvictionAttempt::QueueExcess(const Queue* queue) const {
  if (queue == nullptr) return BeyondUnreserved(gained_).Excess(beyond_unreserved_before_);
  const Displaceable overridden =
      queue->demand.kept.total().empty() ? Displaceable{} : terms_.Overridden(*queue);
  Resources excess;
  gained_.ForEach([&](const ResourceName& resource, Amount /*amount*/) {
    const Amount limit = std::min(
        queue == job_.queue ? terms_.QueueLimit(resource) : session_.rules().Ceiling(*queue, resource),
        queue->info.capability[resource] - KeptFrom(job_, *queue, resource, 0, overridden));
    excess.Set(resource,
               std::max<Amount>(0, SaturatingAdd(queue->usage.Taken(resource, Horizon::kSoon), -limit)));
  });
  return excess;
}

Resources EvictionAttempt::BeyondUnreserved(const Resources& resources) const {
  Resources beyond;
  resources.ForEach([&](const ResourceName& resource, Amount /*amount*/) {
    const Queue& queue = *job_.queue;
    const Amount over =
        queue.usage.Taken(resource, Horizon::kSoon) - session_.rules().Unreserved(queue, resource);
    if (over > 0) beyond.Set(resource, std::max<Amount>(0, over - ReservedIn(queue, resource, job_)));
  });
  return beyond;
}

bool EvictionAttempt::QueuesFit() const {
  for (const Queue* queue = job_.queue; queue != nullptr; queue = queue->parent) {
    if (!QueueExcess(queue).empty()) return false;
  }
  return QueueExcess(nullptr).empty();
}

// A gang that went whole for a late task frees room all over the cluster, often enough for the early ones.
void EvictionAttempt::SpareTheNeedless() {
  std::vector<Job*> released;
  const auto acceptable = [&](const Taking& taking) {
    const bool tentative = taking.price.tentative > 0;
    if (tentative && std::ranges::find(released, taking.job) != released.end()) return false;
    return QueuesFit() && ReseatAround(taking) && SeatsHold(session_, seated_);
  };
  Reprieve(session_, takings_, acceptable);
  released = ReleaseBrokenGangs();
  if (!released.empty()) Reprieve(session_, takings_, acceptable);
}

bool EvictionAttempt::ReseatAround(const Taking& returned) {
  std::vector<Task*> neighbours = seated_;
  std::erase_if(neighbours, [&returned](const Task* task) {
    return std::ranges::find(returned.seats, task->node, &Session::Seat::node) == returned.seats.end();
  });
  return Reseat(session_, neighbours);
}

// What is left of a gang that has not been bound yet must not be bound without the rest.
std::vector<Job*> EvictionAttempt::ReleaseBrokenGangs() {
  std::vector<Job*> released;
  for (const Taking& taking : takings_) {
    Job& job = *taking.job;
    const bool placed = job.count(TaskState::kPlaced) > 0;
    const bool broken =
        placed ? job.MissingWithoutHeld() > 0 : job.count(TaskState::kHeld) > 0 && job.Missing() > 0;
    if (!broken || &job == &job_ || !session_.rules().PlacesTogether(job)) continue;
    for (Task* task : job.tasks) {
      if (task->tentative()) session_.Unseat(*task);
    }
    released.push_back(&job);
  }
  return released;
}

Resources EvictionAttempt::Unseated(const Task& next) const {
  return goal_.Excess(job_.allocated.total()).Max(next.requests());
}

VictimPool& EvictionAttempt::PoolFor(const Claim& claim) {
  return pool_ ? *pool_ : pool_.emplace(session_, terms_, claim);
}

Obstacle EvictionAttempt::obstacle() const {
  Obstacle obstacle = pool_ ? pool_->protections() : Obstacle{};
  if (pool_ && pool_->empty()) {
    obstacle.text = "no pod may be evicted";
  } else {
    obstacle.text = failure_ != nullptr ? failure_ : "evicting the pods that may go would not make room";
  }
  return obstacle;
}

}  // namespace basalt
