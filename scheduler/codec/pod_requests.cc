#include "scheduler/codec/pod_requests.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/codec/fields.h"
#include "scheduler/model/quantity.h"

namespace basalt::codec {
namespace {

constexpr int64_t kAssumedCpuMillis = 100;
constexpr int64_t kAssumedMemoryMillis = (int64_t{200} << 20) * 1000;
constexpr size_t kMostKindsWhenBound = 1000;

// Quantities before rounding. Unlike `Resources`, it tells a request of zero from none.
class Quantities {
 public:
  bool Has(const ResourceName& name) const {
    return std::ranges::find(entries_, name, &Entry::first) != end();
  }

  Millis& operator[](const ResourceName& name) {
    auto* const found = std::ranges::find(entries_, name, &Entry::first);
    return found != entries_.end() ? found->second : entries_.emplace_back(name, 0).second;
  }

  void Add(const Quantities& other) {
    for (const auto& [name, millis] : other) (*this)[name] += millis;
  }
  void RaiseTo(const Quantities& other) {
    for (const auto& [name, millis] : other) {
      Millis& own = (*this)[name];
      own = std::max(own, millis);
    }
  }

  Resources Rounded() const {
    Resources resources;
    for (const auto& [name, millis] : entries_) resources.Set(name, ToAmount(name, millis));
    return resources;
  }

  using Entry = std::pair<ResourceName, Millis>;
  const Entry* begin() const { return entries_.begin(); }
  const Entry* end() const { return entries_.end(); }

 private:
  absl::InlinedVector<Entry, 4> entries_;
};

// Sums containers in the order in which they start.
class Peak {
 public:
  void AddLasting(const Quantities& container) { lasting_.Add(container); }
  void AddPassing(Quantities init_container) {
    init_container.Add(lasting_);
    passing_.RaiseTo(init_container);
  }
  Quantities Total() const {
    Quantities total = lasting_;
    total.RaiseTo(passing_);
    return total;
  }

 private:
  Quantities lasting_;
  Quantities passing_;
};

bool ResizeIsInfeasible(const k8s::PodStatus& status) {
  return std::ranges::any_of(status.conditions(), [](const k8s::Condition& condition) {
    return condition.type() == "PodResizePending" && condition.reason() == "Infeasible";
  });
}

bool CountsAtPodLevel(const ResourceName& name) {
  return name == ResourceName::Cpu() || name == ResourceName::Memory() ||
         absl::StartsWith(name.view(), "hugepages-");
}

class Counter {
 public:
  explicit Counter(const k8s::Pod& pod) : pod_(pod) {}

  absl::StatusOr<PodRequests> Count() {
    for (const k8s::Container& container : pod_.spec().init_containers()) {
      if (IsSidecar(container)) {
        Add(&Peak::AddLasting, ReadResizable(container, pod_.status().init_container_statuses()));
      } else {
        Add(&Peak::AddPassing, Read(container.resources().requests(), container.name()));
      }
    }
    for (const k8s::Container& container : pod_.spec().containers()) {
      Add(&Peak::AddLasting, ReadResizable(container, pod_.status().container_statuses()));
    }
    const Resources requests = Finish(exact_.Total());
    const Resources padded = Finish(padded_.Total());
    if (!error_.ok()) return error_;
    return PodRequests{requests, padded.Excess(requests)};
  }

 private:
  template <typename Method>
  void Add(Method add, Quantities container) {
    (exact_.*add)(container);
    if (!container.Has(ResourceName::Cpu())) container[ResourceName::Cpu()] = kAssumedCpuMillis;
    if (!container.Has(ResourceName::Memory())) container[ResourceName::Memory()] = kAssumedMemoryMillis;
    (padded_.*add)(container);
  }

  Resources Finish(Quantities total) {
    const Quantities wanted = Read(pod_.spec().resources().requests(), "spec.resources");
    Quantities own = WithResize(wanted, pod_.status(), "status");
    for (const auto& [name, millis] : wanted) {
      if (CountsAtPodLevel(name)) total[name] = own[name];
    }
    total.Add(Read(pod_.spec().overhead(), "spec.overhead"));
    Resources resources = total.Rounded();
    resources.Set(ResourceName::Pods(), 1);
    return resources;
  }

  Quantities ReadResizable(const k8s::Container& container, const Repeated<k8s::ContainerStatus>& statuses) {
    Quantities wanted = Read(container.resources().requests(), container.name());
    const auto status = std::ranges::find(statuses, container.name(), &k8s::ContainerStatus::name);
    return status == statuses.end() ? wanted : WithResize(wanted, *status, container.name());
  }

  // `status` is a container's or the pod's.
  template <typename Status>
  Quantities WithResize(const Quantities& wanted, const Status& status, absl::string_view place) {
    if (!status.has_resources()) return wanted;
    Quantities had = Read(status.resources().requests(), place);
    had.RaiseTo(Read(status.allocated_resources(), place));
    if (!ResizeIsInfeasible(pod_.status())) had.RaiseTo(wanted);
    return had;
  }

  Quantities Read(const Repeated<k8s::QuantityEntry>& entries, absl::string_view place) {
    Quantities quantities;
    for (const k8s::QuantityEntry& entry : entries) {
      const absl::StatusOr<Millis> millis = ParseQuantity(entry.value().text());
      if (millis.ok()) {
        if (const std::optional<ResourceName> name = NameOf(entry.key())) quantities[*name] = *millis;
      } else {
        error_.Update(absl::InvalidArgumentError(
            absl::StrCat(entry.key(), " of ", place, ": ", millis.status().message())));
      }
    }
    return quantities;
  }

  // A pod that has a node uses its resources whatever we think of it, so as much of it is counted as can be.
  std::optional<ResourceName> NameOf(const std::string& text) {
    if (text == "cpu") return ResourceName::Cpu();
    if (text == "memory") return ResourceName::Memory();
    const auto known =
        std::ranges::find_if(others_, [&text](const auto& each) { return each.first == text; });
    if (known != others_.end()) return known->second;
    const bool bound = !pod_.spec().node_name().empty();
    if (others_.size() < (bound ? kMostKindsWhenBound : kMostResourceKinds))
      return others_.emplace_back(text, ResourceName(text)).second;
    if (!bound) {
      error_.Update(
          absl::InvalidArgumentError(absl::StrCat("more than ", kMostResourceKinds, " kinds of resource")));
    }
    return std::nullopt;
  }

  const k8s::Pod& pod_;
  absl::InlinedVector<std::pair<absl::string_view, ResourceName>, 4> others_;
  Peak exact_;
  Peak padded_;
  absl::Status error_;
};

}  // namespace

absl::StatusOr<PodRequests> CountRequests(const k8s::Pod& pod) { return Counter(pod).Count(); }

bool IsSidecar(const k8s::Container& init_container) { return init_container.restart_policy() == "Always"; }

}  // namespace basalt::codec
