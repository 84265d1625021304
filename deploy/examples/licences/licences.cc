// Counts software licences. A pod names the product that it needs in an annotation, and gets one of its
// seats.
//
// The vendor lets a seat move to another pod only once its lease has ended, even if the first pod has gone by
// then.

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/text.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

const Annotation kProduct("example.com/licence");      // As in `matlab`.
const Annotation kSeat("example.com/licence-seat");    // As in `matlab/1`.
const StateKey kLeases("example.com/licence-leases");  // As in `matlab/0=2030-01-01T09:10:00Z matlab/1=...`.

struct Seat final : Allocation {
  explicit Seat(std::string seat) : name(std::move(seat)) {}
  std::string name;
};

// Allocations are not stored, so after a restart a running pod has only its annotation.
std::string SeatOf(const Task& task) {
  if (const Seat* seat = task.allocations.Find<Seat>()) return seat->name;
  const Symbol* seat = task.annotations().Find(kSeat.key());
  return seat != nullptr && task.annotations().Find(kProduct.key()) != nullptr ? seat->str() : "";
}

// When each lease that is still running ends.
std::map<std::string, absl::Time> LeasesOf(const SessionView& session) {
  std::map<std::string, absl::Time> leases;
  for (const absl::string_view entry : absl::StrSplit(kLeases.Of(session.cluster), ' ')) {
    const std::pair<std::string, std::string> lease = absl::StrSplit(entry, '=');
    if (const auto end = ParseTime(lease.second); end.ok() && session.now < *end) leases[lease.first] = *end;
  }
  return leases;
}

class Licences final : public Plugin,
                       public ClusterFilter,
                       public BindRule,
                       public JobHook,
                       public ClusterObserver {
 public:
  explicit Licences(Arguments& arguments)
      : ns_(arguments.String("licences.namespace", "volcano-system")),
        lease_(arguments.Duration("licences.lease", absl::Minutes(10))) {}

  std::vector<Input> Needs() const override { return {{"ConfigMap", ns_.str(), "licences"}}; }

  void OnTaskAdded(const Cluster& /*cluster*/, const Task& task) override { ++users_[SeatOf(task)]; }
  void OnTaskRemoved(const Cluster& /*cluster*/, const Task& task) override { --users_[SeatOf(task)]; }

  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& session, const Task& task,
                                          Horizon /*horizon*/) const override {
    if (task.annotations().Find(kProduct.key()) == nullptr) return nullptr;
    Refusal refusal = Refusal::Regardless(
        CountSeats(session, task) > 0
            ? "node(s) had no free licence"
            : "node(s) had no licence, since the ConfigMap gives no number for the product");
    refusal.lifted_by.changes = kResourcesFreed | kInputChanged;
    return FindSeat(session, task, refusal.lifted_by) ? nullptr : std::make_unique<RefuseAllNodes>(refusal);
  }

  std::shared_ptr<const Allocation> Allocate(const SessionView& session, const Task& task,
                                             const Node& /*node*/) const override {
    QueueingHint unused;
    return FindSeat(session, task, unused);
  }

  void AnnotateBind(const SessionView& /*session*/, const Task& task, Labels& annotations) const override {
    if (const Seat* seat = task.allocations.Find<Seat>()) annotations.Set(kSeat.key(), Symbol(seat->name));
  }

  void OnClose(Handle& handle, const Job& job) const override {
    for (const Task* task : job.tasks) {
      if (task->state != TaskState::kBinding || SeatOf(*task).empty()) continue;
      std::map<std::string, absl::Time> leases = LeasesOf(handle.view());
      leases.try_emplace(SeatOf(*task), handle.view().now + lease_);
      std::vector<std::string> entries;
      for (const auto& [seat, end] : leases)
        entries.push_back(absl::StrCat(seat, "=", basalt::FormatTime(end)));
      handle.SetState(kLeases, absl::StrJoin(entries, " "));
    }
  }

 private:
  int CountSeats(const SessionView& session, const Task& task) const {
    const Symbol* product = task.annotations().Find(kProduct.key());
    const ConfigMapInfo* map = session.cluster.Store<ConfigMaps>().Find(ns_, Symbol("licences"));
    const Symbol* text = product != nullptr && map != nullptr ? map->data.Find(*product) : nullptr;
    int seats = 0;
    return text != nullptr && absl::SimpleAtoi(text->view(), &seats) ? seats : 0;
  }

  // Null if there is none. `retry` then has the time at which the first unused seat's lease ends.
  std::shared_ptr<const Seat> FindSeat(const SessionView& session, const Task& task,
                                       QueueingHint& retry) const {
    const std::map<std::string, absl::Time> leases = LeasesOf(session);
    for (int number = 0; number < CountSeats(session, task); ++number) {
      const std::string seat = absl::StrCat(task.annotations().Find(kProduct.key())->view(), "/", number);
      if (users_.contains(seat) && users_.at(seat) > 0) continue;
      if (!leases.contains(seat)) return std::make_shared<Seat>(seat);
      retry.Add({.at = leases.at(seat)});
    }
    return nullptr;
  }

  const Symbol ns_;
  const absl::Duration lease_;
  std::map<std::string, int> users_;  // The tasks on nodes, by seat.
};

BASALT_REGISTER_PLUGIN("licences", Licences);

}  // namespace
}  // namespace basalt
