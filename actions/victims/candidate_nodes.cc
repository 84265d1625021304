#include "actions/victims/candidate_nodes.h"

#include <algorithm>

#include "actions/victims/bundles.h"
#include "scheduler/session/gang/node_finder.h"

namespace basalt {
namespace {

// Estimates are exact unless predicates or plugins have a say, so more than one is rarely needed.
constexpr int kMostDryRuns = 32;

// The nodes of a smaller domain are quicker to read than the index of the whole cluster.
constexpr size_t kLargestScannedDomain = 128;

constexpr auto kLaterList = [](absl::Span<const RankedJob> a, absl::Span<const RankedJob> b) {
  return b.front() < a.front();
};
constexpr auto kDearer = [](const auto& a, const auto& b) { return b < a; };

}  // namespace

Resources ShortfallOn(const Node& node, const Resources& requests) {
  Resources shortfall;
  requests.ForEach([&](const ResourceName& resource, Amount amount) {
    shortfall.Set(resource, std::max<Amount>(0, SaturatingAdd(amount, -node.Free(resource, Horizon::kSoon))));
  });
  return shortfall;
}

bool CandidateNodes::Entry::operator<(const Entry& other) const {
  if (cost < other.cost || other.cost < cost) return cost < other.cost;
  return node->name() < other.node->name();
}

CandidateNodes::CandidateNodes(VictimPool& pool, const Shape& shape, const NodeSet* within)
    : session_(pool.index().session()), pool_(pool), shape_(shape), within_(within) {
  if (within != nullptr && within->indices().size() <= kLargestScannedDomain) {
    ForEachNode(session_.cluster(), within, [this](Node& node) { Reconsider(node); });
  } else if (pool.index().in_use()) {
    ListJobs();
  } else {
    for (const Candidate& candidate : pool.candidates()) {
      if (candidate.task->assigned() && !versions_.contains(candidate.task->node))
        Reconsider(*candidate.task->node);
    }
  }
}

void CandidateNodes::ListJobs() {
  for (const VictimGroup& group : pool_.policy().groups()) {
    const std::vector<RankedJob>& ranked = pool_.index().Ranked(pool_.policy(), group);
    if (pool_.amortisation.tasks > 1) {
      amortised_.insert(amortised_.end(), ranked.begin(), ranked.end());
    } else if (!ranked.empty()) {
      jobs_.emplace_back(ranked);
    }
  }
  for (RankedJob& each : amortised_) {
    if (each.whole)
      each.cheapest =
          std::min(each.cheapest, pool_.amortisation.Of(each.job->allocated.total(), *each.whole));
    jobs_.emplace_back(&each, 1);
  }
  pool_.index().Spend(std::ssize(jobs_) / 4);
  std::ranges::make_heap(jobs_, kLaterList);
}

void CandidateNodes::AddNodesOfNextJob() {
  std::ranges::pop_heap(jobs_, kLaterList);
  Job& job = *jobs_.back().front().job;
  jobs_.back().remove_prefix(1);
  if (jobs_.back().empty()) {
    jobs_.pop_back();
  } else {
    std::ranges::push_heap(jobs_, kLaterList);
  }
  for (const Candidate* candidate : pool_.Of(job)) {
    if (candidate->task->assigned() && !versions_.contains(candidate->task->node))
      Reconsider(*candidate->task->node);
  }
}

bool CandidateNodes::HasNodeToBeat(const std::optional<Entry>& best) {
  while (!jobs_.empty()) {
    const RankedJob& next = jobs_.front().front();
    const auto could_beat = [&next](const Entry& entry) {
      if (next.cheapest < entry.cost || entry.cost < next.cheapest) return next.cheapest < entry.cost;
      return next.first_node->name() < entry.node->name();
    };
    if ((best && !could_beat(*best)) || (!heap_.empty() && !could_beat(heap_.front()))) break;
    AddNodesOfNextJob();
  }
  return !heap_.empty() && (!best || heap_.front() < *best);
}

void CandidateNodes::Reconsider(Node& node) {
  if (within_ != nullptr && !within_->Contains(node)) return;
  const uint32_t version = ++versions_[&node];
  if (const std::optional<VictimCost> cost = Estimate(node)) Push({*cost, &node, version});
}

std::optional<VictimCost> CandidateNodes::Estimate(const Node& node) const {
  if (!node.present || pool_.On(node).empty()) return std::nullopt;
  pool_.index().Spend(4 + std::ssize(pool_.On(node)));
  const std::vector<Bundle> bundles = ListBundles(session_.framework(), pool_.On(node));
  if (bundles.empty()) return std::nullopt;
  // If resources are not what is short, something else is, and at least one bundle has to go.
  const Resources shortfall = ShortfallOn(node, shape_.requests);
  if (shortfall.empty()) return bundles.front().cost;
  const std::optional<Proposal> proposal = Propose(bundles, shortfall);
  return proposal ? std::optional(proposal->cost) : std::nullopt;
}

Node* CandidateNodes::FindCheapest(const Task& task,
                                   absl::FunctionRef<std::optional<VictimCost>(Node&)> evaluate) {
  const size_t refused_before = refused_.size();
  if (Node* node = FindAmongHeap(task, evaluate); node != nullptr || refused_before == 0) return node;
  for (const Entry& entry : std::exchange(refused_, {})) Push(entry);
  return FindAmongHeap(task, evaluate);
}

Node* CandidateNodes::FindAmongHeap(const Task& task,
                                    absl::FunctionRef<std::optional<VictimCost>(Node&)> evaluate) {
  // A node that cannot be cleared for this task may be for the next.
  const bool may_fit_later = DependsOnPeers(session_, task);
  std::optional<Entry> best;
  std::vector<Entry> evaluated;
  int dry_runs = 0;
  while (dry_runs < kMostDryRuns && HasNodeToBeat(best)) {
    Entry entry = Pop();
    if (entry.version != versions_[entry.node]) continue;
    // Victims on other nodes may have used up a gang's elastic pods since the estimate.
    const std::optional<VictimCost> estimate = Estimate(*entry.node);
    if (!estimate) continue;
    if (entry.cost < *estimate) {
      Push({*estimate, entry.node, entry.version});
    } else if (const std::optional<VictimCost> cost = evaluate(*entry.node)) {
      ++dry_runs;
      entry.cost = *cost;
      if (!best || entry < *best) best = entry;
      evaluated.push_back(entry);
    } else if (may_fit_later) {
      // With spread each task changes which domains are open. With affinity only the first few do.
      (shape_.spread.empty() ? refused_ : evaluated).push_back(entry);
    }
  }
  for (const Entry& entry : evaluated) Push(entry);
  return best ? best->node : nullptr;
}

void CandidateNodes::Push(const Entry& entry) {
  heap_.push_back(entry);
  std::ranges::push_heap(heap_, kDearer);
}

CandidateNodes::Entry CandidateNodes::Pop() {
  std::ranges::pop_heap(heap_, kDearer);
  const Entry entry = heap_.back();
  heap_.pop_back();
  return entry;
}

}  // namespace basalt
