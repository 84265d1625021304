#include "plugins/dra/needs.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "plugins/dra/extended_resources.h"
#include "scheduler/base/text.h"

namespace basalt::dra {
namespace {

constexpr size_t kMostConsumers = 256;

View ViewAt(Horizon horizon) { return horizon == Horizon::kNow ? View::kNow : View::kSoon; }

bool IsFull(const Claims::Entry& claim, const PodInfo& pod) {
  if (claim.info->IsReservedFor(pod.uid)) return false;
  if (claim.info->reserved_for.size() + claim.holders.size() < kMostConsumers) return false;
  const auto is_new = [&claim](const Claims::Holder& each) {
    return !claim.info->IsReservedFor(each.task->pod.uid);
  };
  return claim.info->reserved_for.size() + std::ranges::count_if(claim.holders, is_new) >= kMostConsumers;
}

}  // namespace

bool AsksForBackedResources(const Inventory& inventory, const PodInfo& pod) {
  return inventory.backs_any() &&
         pod.stated_requests().FindFirst(
             [&inventory](const ResourceName& name, Amount /*amount*/) { return inventory.Backs(name); });
}

bool KeepsItsDevices(const Inventory& inventory, const Claims& claims, const Claims::Entry& claim,
                     View view) {
  const PoolId* last = nullptr;
  return std::ranges::all_of(claim.allocation->results, [&](const ClaimAllocation::Result& result) {
    if (last != nullptr && *last == result.pool) return true;
    last = &result.pool;
    const std::shared_ptr<const Pool> pool = inventory.FindPool(result.pool);
    return !pool || claims.FitsBesideOthers(claim, *pool, view);
  });
}

Needs::Needs(const Inventory& inventory, const Claims& claims, const PodInfo& pod)
    : inventory_(inventory),
      claims_(claims),
      pod_(pod),
      resolves_extended_(AsksForBackedResources(inventory, pod)) {
  for (auto use = pod.resource_claims.begin(); use != pod.resource_claims.end() && fault_.empty(); ++use) {
    if (!is_replaced()) {
      Add(*use);
    } else if (!use->entry.empty()) {
      Add({use->entry, use->template_name.empty() ? use->name : Symbol(), use->template_name});
    }
  }
}

void Needs::Add(const ResourceClaimUse& use) {
  const ObjectName name = ClaimNameOf(pod_, use);
  const Claims::Entry* entry = claims_.Find(name);
  const DeviceChoice::OfClaim claim{name, claims_.SpecOf(pod_, use),
                                    entry != nullptr ? entry->allocation : nullptr, use.entry.empty()};
  if (claim.for_extended_resources) {
    // It was made for some node, and another may need another.
    if (!claim.allocation || !claim.spec) return;
    resolves_extended_ = false;
  }
  fault_ = FaultOfClaim(use, entry);
  if (fault_.empty() && !claim.spec)
    fault_ = absl::StrCat("its ResourceClaimTemplate ", Quote(use.template_name.view()), " does not exist");
  if (!fault_.empty()) return;
  (claim.allocation ? allocated_ : unallocated_).push_back(claim);
  if (const std::string fault = claim.allocation ? "" : FaultOfSpec(*claim.spec); !fault.empty())
    fault_ = absl::StrCat("in its resource claim ", Quote(use.entry.view()), ", ", fault);
}

std::string Needs::FaultOfClaim(const ResourceClaimUse& use, const Claims::Entry* entry) const {
  if (use.name.empty()) {
    if (claims_.is_local() || is_replaced() || !claims_.SpecOf(pod_, use)) return "";
    return absl::StrCat("kube-controller-manager has yet to make its claim from the template ",
                        Quote(use.template_name.view()));
  }
  const auto fault = [&use](absl::string_view what) {
    return absl::StrCat("its ResourceClaim ", Quote(use.name.view()), " ", what);
  };
  if (entry == nullptr || !entry->info) return fault("does not exist");
  if (entry->info->deleted) return fault("is being deleted");
  if (claims_.is_local()) return "";
  if ((use.entry.empty() || !use.template_name.empty()) && entry->info->owner != pod_.uid)
    return fault("belongs to another pod");
  return IsFull(*entry, pod_)
             ? fault(absl::StrCat("has ", kMostConsumers, " pods already, which is the most"))
             : "";
}

std::string Needs::FaultOfSpec(const ClaimSpec& spec) const {
  if (!spec.fault.empty()) return spec.fault;
  for (const ClaimSpec::Request& request : spec.requests) {
    for (const ClaimSpec::Alternative& each : request.alternatives) {
      const DeviceClass* device_class = inventory_.FindClass(each.device_class);
      if (device_class == nullptr)
        return absl::StrCat("the DeviceClass ", Quote(each.device_class.view()), " does not exist");
      for (const std::vector<Symbol>* expressions : {&device_class->info->selectors, &each.selectors}) {
        const auto is_faulty = [this](const Symbol& text) {
          return !inventory_.selectors().FaultOf(text).empty();
        };
        if (const auto faulty = std::ranges::find_if(*expressions, is_faulty); faulty != expressions->end())
          return absl::StrCat("the selector ", Quote(faulty->view()),
                              " cannot be evaluated: ", inventory_.selectors().FaultOf(*faulty));
      }
    }
  }
  return "";
}

bool Needs::have_alternatives() const {
  return fault_.empty() && std::ranges::any_of(unallocated_, [](const DeviceChoice::OfClaim& claim) {
           return std::ranges::any_of(claim.spec->requests,
                                      [](const auto& request) { return request.alternatives.size() > 1; });
         });
}

Refusal Needs::CheckAllocated(const Node& node, Horizon horizon) const {
  for (const DeviceChoice::OfClaim& claim : allocated_) {
    if (!Reaches(claim.allocation->reach, node.info))
      return Refusal::Regardless("node(s) could not reach the devices that a claim has already",
                                 ReasonCode::kDevices);
    const Claims::Entry& entry = *claims_.Find(claim.name);
    const bool in_use =
        std::ranges::any_of(entry.holders, [](const auto& each) { return !each.task->assumed(); });
    // Another scheduler may have given the same device away at the same time.
    if (!in_use && !KeepsItsDevices(inventory_, claims_, entry,
                                    entry.IsFirm() && !is_replaced() ? View::kFirm : ViewAt(horizon)))
      return {.text = "node(s) had given a device of the claim to another",
              .eviction_helps = !entry.IsFirm(),
              .code = ReasonCode::kDevices};
  }
  return {};
}

Solution Needs::Solve(const Node& node, const ClaimSpec* extended, View view, Preference preference) const {
  std::vector<const ClaimSpec*> specs;
  for (const DeviceChoice::OfClaim& claim : unallocated_) specs.push_back(claim.spec.get());
  if (extended != nullptr) specs.push_back(extended);
  return specs.empty() ? Solution() : Allocate(inventory_, claims_, node.info, specs, view, preference);
}

Refusal Needs::Check(const Node& node, Horizon horizon) const {
  if (Refusal refusal = CheckAllocated(node, horizon)) return refusal;
  if (Refusal refusal = CheckDevicePlugins(inventory_, pod_, node, horizon)) return refusal;
  const ExtendedClaim extended =
      resolves_extended_ ? ExtendedClaimOn(inventory_, pod_, node) : ExtendedClaim();
  return Solve(node, extended.spec.get(), ViewAt(horizon), Preference::kAny).refusal;
}

DeviceChoice Needs::Choose(const Node& node) const {
  DeviceChoice choice;
  if (!fault_.empty()) return choice;
  ExtendedClaim extended = resolves_extended_ ? ExtendedClaimOn(inventory_, pod_, node) : ExtendedClaim();
  Solution solution = Solve(node, extended.spec.get(), View::kNow, Preference::kPacked);
  if (solution.refusal) solution = Solve(node, extended.spec.get(), View::kSoon, Preference::kPacked);
  if (solution.refusal) return choice;
  choice.complete = true;
  choice.claims = unallocated_;
  if (extended.spec)
    choice.claims.push_back({.name = extended.name, .spec = extended.spec, .for_extended_resources = true});
  for (size_t i = 0; i < choice.claims.size(); ++i) choice.claims[i].allocation = solution.allocations[i];
  choice.claims.insert(choice.claims.end(), allocated_.begin(), allocated_.end());
  choice.mappings = std::move(extended.mappings);
  return choice;
}

int Needs::Score(const Node& node) const { return Solve(node, nullptr, View::kNow, Preference::kAny).score; }

}  // namespace basalt::dra
