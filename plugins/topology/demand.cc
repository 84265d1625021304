#include "plugins/topology/demand.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "plugins/topology/waiting.h"
#include "scheduler/base/text.h"
#include "scheduler/model/names.h"

namespace basalt::topology {
namespace {

// `example.com/rack` gives "rack".
std::string NounFor(const Domain& domain) {
  const absl::string_view name = domain.tier_name.view();
  return name.empty() ? absl::StrCat("domain of tier ", domain.tier)
                      : std::string(name.substr(name.rfind('/') + 1));
}

std::string RoomFor(int32_t has, int32_t needs, absl::string_view noun) {
  return absl::StrCat(" has room for ", has, " of ", needs, " ", noun, needs == 1 ? "" : "s");
}

// What `minResources` has beyond the pods that exist.
Resources PromisedFor(const Job& job) {
  Resources requests;
  for (const Task* task : job.tasks) requests += task->requests();
  return job.spec().min_resources.value_or(Resources()).Excess(requests);
}

// Nobody asks for a topology for one pod, and a service may be scaled up at any time.
bool ExpectsMorePods(const Job& job) {
  static const Symbol kKey(kReplicasKey);
  const Symbol* text = job.spec().annotations.Find(kKey);
  if (int64_t replicas = 0; text != nullptr && absl::SimpleAtoi(text->view(), &replicas))
    return std::ssize(job.tasks) < replicas;
  return job.min_member() <= 1 || job.tasks.front()->pod.is_service || !PromisedFor(job).empty();
}

}  // namespace

GangDemand::GangDemand(Context& context, Session& session, const GangUnit& unit, NodeFinder& finder,
                       std::vector<Part> parts)
    : context_(context),
      session_(session),
      unit_(unit),
      finder_(finder),
      tree_(context.network().tree()),
      waits_until_(WaitsForTierUntil(unit.job())),
      waits_(session.now() < waits_until_),
      limit_(HardLimitOf(tree_, unit.job().spec().topology)) {
  session.CountNominatedFor(*parts.front().tasks.front());
  const bool has_accelerators = HasAccelerators(parts.front().shape->requests);
  absl::flat_hash_set<const SubGroup*> seen;
  for (Part& part : parts) {
    order_.insert(order_.end(), part.tasks.begin(), part.tasks.end());
    const bool begins =
        part.sub_group != nullptr && seen.insert(part.sub_group).second &&
        context.AnchorOf(job(), part.sub_group, HardLimitOf(tree_, part.sub_group)) == kNoDomain;
    const bool is_helper =
        has_accelerators && part.sub_group == nullptr && !HasAccelerators(part.shape->requests);
    AddToBatches(std::move(part), begins, is_helper);
  }

  if (const std::optional<NetworkTopology>& topology = job().spec().topology;
      waits_ && topology && !topology->hard) {
    const std::shared_ptr<const Shape>& shape = batches_.front().shape();
    limit_ = LimitWhileWaiting(*topology, shape, pods_by_shape_[shape]);
    // A job that has had to spread out already has nothing to wait for.
    DomainId spanned = kNoDomain;
    for (const Task* task : job().tasks) {
      const DomainId leaf =
          TiesJob(*task) && CountAlike(*shape, task->shape()) ? tree_.LeafOf(*task->node) : kNoDomain;
      if (leaf != kNoDomain) spanned = spanned == kNoDomain ? leaf : tree_.CommonAncestor(spanned, leaf);
    }
    if (spanned != kNoDomain) limit_ = std::max(limit_, tree_[spanned].tier);
    anchor_ = tree_.WidestAround(spanned, limit_);
  } else {
    anchor_ = context.AnchorOf(job(), nullptr, limit_);
  }
}

void GangDemand::AddToBatches(Part part, bool begins_sub_group, bool is_helper) {
  using Kind = Batch::Kind;
  const auto size = static_cast<int32_t>(part.tasks.size());
  Batch batch{.kind = is_helper ? Kind::kHelpers : Kind::kPods, .limit = HardLimitOf(tree_, part.sub_group)};
  if (part.sub_group != nullptr) batch.kind = begins_sub_group ? Kind::kSubGroups : Kind::kFollowers;
  if (batch.kind == Kind::kPods || batch.kind == Kind::kSubGroups) pods_by_shape_[part.shape] += size;

  if (batch.kind == Kind::kSubGroups) {
    const SubGroupPolicy* policy = part.sub_group->policy;
    if (Batch* last = batches_.empty() ? nullptr : &batches_.back();
        last != nullptr && last->kind == Kind::kSubGroups && last->shape() == part.shape &&
        last->part_size() == size && last->parts.front().sub_group->policy == policy) {
      return last->parts.push_back(std::move(part));
    }
    if (waits_ && policy->topology && !policy->topology->hard)
      batch.limit = LimitWhileWaiting(*policy->topology, part.shape, size);
  }
  batch.parts.push_back(std::move(part));
  batches_.push_back(std::move(batch));
}

// Its own tier, unless no domain of that tier could hold the pods even if it were empty.
int32_t GangDemand::LimitWhileWaiting(const NetworkTopology& topology,
                                      const std::shared_ptr<const Shape>& shape, int32_t pods) {
  const std::vector<Slots>& slots = FreeSlotsOf(shape);
  int32_t lowest = kAnyTier;
  for (DomainId id = kRoot; id < tree_.size(); ++id) {
    if (slots[id].when_empty >= pods) lowest = std::min(lowest, tree_[id].tier);
  }
  return std::max(lowest, TierOf(tree_, topology).value_or(0));
}

DomainId GangDemand::ScopeOfFollowers(const Batch& batch, DomainId scope) const {
  const DomainId own = context_.AnchorOf(job(), batch.parts.front().sub_group, batch.limit);
  return own != kNoDomain && tree_.Contains(scope, own) ? own : scope;
}

const std::vector<Slots>& GangDemand::FreeSlotsOf(const std::shared_ptr<const Shape>& shape) {
  return context_.FreeSlots(session_,
                            {shape, finder_.horizon(), /*avoids_soft_taints=*/!AsksForTopology(job())});
}

const std::vector<Slots>& GangDemand::SlotsOf(const std::shared_ptr<const Shape>& shape) {
  if (!finder_.HasCosts()) return FreeSlotsOf(shape);
  const SlotCounts::Key key{shape, finder_.horizon()};
  return obtainable_.Use([&key](const SlotCounts& kept) { return kept.key() == key; }, key)
      .Refresh(session_, context_.network(), &finder_);
}

Capacity GangDemand::CapacityIn(DomainId scope, const std::shared_ptr<const Shape>& shape, Piece piece) {
  return {tree_, scope, SlotsOf(shape), DeficitsOf(*shape), piece};
}

std::vector<int32_t> GangDemand::HardLimits() const {
  std::vector<int32_t> limits(batches_.size());
  std::ranges::transform(batches_, limits.begin(), &Batch::limit);
  return limits;
}

void GangDemand::KeepSufficient(std::vector<DomainId>& domains, const std::vector<int32_t>& limits) {
  const auto keep = [&domains](const Capacity& capacity, int32_t pieces) {
    std::erase_if(domains, [&](DomainId id) { return capacity[id] < pieces; });
  };
  for (const auto& [shape, pods] : pods_by_shape_) keep(CapacityIn(kRoot, shape), pods);
  for (size_t index = 0; index < batches_.size() && !domains.empty(); ++index) {
    const Batch& batch = batches_[index];
    if (batch.kind == Batch::Kind::kSubGroups)
      keep(CapacityIn(kRoot, batch.shape(), {batch.part_size(), limits[index]}), batch.pieces());
  }
}

int32_t GangDemand::PiecesWanted() const {
  const Batch& first = batches_.front();
  if (order_.size() == unit_.tasks().size()) return first.pieces();
  const auto policy_of = [](const Task& task) {
    return task.sub_group != nullptr ? task.sub_group->policy : nullptr;
  };
  const auto alike = std::ranges::count_if(unit_.tasks(), [&](const Task* task) {
    return policy_of(*task) == policy_of(*order_.front()) && CountAlike(*first.shape(), task->shape());
  });
  return std::max(first.pieces(), static_cast<int32_t>(alike) /
                                      (first.kind == Batch::Kind::kSubGroups ? first.part_size() : 1));
}

const std::vector<Slots>* GangDemand::RoomToGrow() {
  if (!IsHard(job().spec().topology) || anchor_ != kNoDomain || !ExpectsMorePods(job())) return nullptr;
  const std::shared_ptr<const Shape>& first = batches_.front().shape();
  const std::optional<ResourceName> accelerator = PromisedFor(job()).FindFirst(
      [](const ResourceName& name, Amount /*amount*/) { return IsAccelerator(name); });
  if (HasAccelerators(first->requests) || !accelerator) return &FreeSlotsOf(first);
  // A head or a driver comes first, and its workers have the GPUs.
  return &FreeSlotsOf(Shape::Intern(
      {.requests = {{*accelerator, 1}}, .tolerations = {{.op = Toleration::Operator::kExists}}}));
}

// Whether the unit has a task to spare that could take the place of one that asks for something else.
bool GangDemand::HasChoiceOfTasks() const {
  const auto kind = [](const Task* task) {
    return std::pair(&task->shape(), task->sub_group != nullptr ? task->sub_group->policy : nullptr);
  };
  return order_.size() < unit_.tasks().size() &&
         std::ranges::any_of(
             unit_.tasks(), [&](const Task* task) { return kind(task) != kind(order_.front()); });
}

std::string GangDemand::Describe(DomainId id, bool has_peers) const {
  if (id == kRoot) return "The cluster";
  const std::string name = Quote(tree_[id].name.view());
  return has_peers ? absl::StrCat("The ", NounFor(tree_[id]), " of its other pods, ", name, ",")
                   : absl::StrCat("The best ", NounFor(tree_[id]));
}

std::optional<Arrangement::Shortage> GangDemand::DescribeExcess(const Batch& batch) {
  const auto check = [&](int32_t limit, int32_t pods) -> std::optional<Arrangement::Shortage> {
    if (limit == kAnyTier) return std::nullopt;
    const std::vector<Slots>& slots = FreeSlotsOf(batch.shape());
    const DomainId largest = std::ranges::max(tree_.WidestIn(kRoot, limit), {},
                                              [&slots](DomainId id) { return slots[id].when_empty; });
    if (slots[largest].when_empty >= pods || slots[kRoot].when_empty == 0) return std::nullopt;
    return Arrangement::Shortage{
        .text = absl::StrCat("Even when empty, the largest ", NounFor(tree_[largest]),
                             RoomFor(slots[largest].when_empty, pods, "pod"), "."),
        .is_too_large = true};
  };
  if (anchor_ != kNoDomain || HasChoiceOfTasks()) return std::nullopt;
  if (auto shortage = check(limit_, pods_by_shape_[batch.shape()])) return shortage;
  return batch.kind == Batch::Kind::kSubGroups ? check(batch.limit, batch.part_size()) : std::nullopt;
}

Arrangement::Shortage GangDemand::DescribeShortage() {
  const std::vector<DomainId> scopes = Scopes();
  const auto best_in = [&scopes](const Capacity& capacity) {
    return std::ranges::max(scopes, {}, [&capacity](DomainId id) { return capacity[id]; });
  };
  const auto shortage = [this](DomainId id, bool has_peers, const std::string& rest) {
    const std::string name =
        has_peers || id == kRoot ? "" : absl::StrCat(" (", Quote(tree_[id].name.view()), ")");
    return Arrangement::Shortage{.text = absl::StrCat(Describe(id, has_peers), rest, name, "."),
                                 .best = &tree_[id].nodes,
                                 .has_no_other = has_peers};
  };
  for (const Batch& batch : batches_) {
    if (std::optional<Arrangement::Shortage> too_large = DescribeExcess(batch)) return *std::move(too_large);
    const Capacity pods = CapacityIn(kRoot, batch.shape());
    if (batch.kind == Batch::Kind::kFollowers && batch.limit != kAnyTier) {
      const DomainId own = ScopeOfFollowers(batch, kRoot);
      if (own != kRoot && pods[own] < batch.pieces())
        return shortage(own, true, RoomFor(pods[own], batch.pieces(), "pod"));
    }
    if (const DomainId best = best_in(pods); limit_ != kAnyTier && pods[best] < pods_by_shape_[batch.shape()])
      return shortage(best, anchor_ != kNoDomain, RoomFor(pods[best], pods_by_shape_[batch.shape()], "pod"));
    if (batch.kind != Batch::Kind::kSubGroups || batch.limit == kAnyTier) continue;
    const Capacity pieces = CapacityIn(kRoot, batch.shape(), {batch.part_size(), batch.limit});
    const DomainId best = best_in(pieces);
    if (pieces[best] >= batch.pieces()) continue;
    const std::string noun = NounFor(tree_[tree_.WidestIn(kRoot, batch.limit).front()]);
    return shortage(best, anchor_ != kNoDomain,
                    absl::StrCat(RoomFor(pieces[best], batch.pieces(), "sub-group"), ", each with ",
                                 batch.part_size(), " pods in one ", noun));
  }
  return {.text = "No network domain has room for all of its pods together."};
}

Arrangement::Shortage GangDemand::Conclude(bool tried) {
  const auto is_limited = [](const Batch& batch) { return batch.limit != kAnyTier; };
  if (limit_ == kAnyTier && std::ranges::none_of(batches_, is_limited)) return {};
  Arrangement::Shortage shortage = DescribeShortage();
  // If no node takes even one pod, the nodes' own reasons say more.
  const bool fits_nowhere = !finder_.HasCosts() && SlotsOf(batches_.front().shape())[kRoot].free == 0;
  shortage.is_final = !fits_nowhere && (waits_ || (!tried && !HasChoiceOfTasks()));
  if (waits_) {
    absl::StrAppend(&shortage.text, " It waits for that until ", basalt::FormatTime(waits_until_), ".");
    shortage.until = waits_until_;
  }
  return shortage;
}

}  // namespace basalt::topology
