#pragma once

#include <vector>

#include "absl/types/span.h"
#include "scheduler/model/cluster.h"

namespace basalt {

// Makes every change to the jobs' reservations and kept slots. A `Transaction` that is not committed takes
// these back, as it does the moves of tasks.
//
// A reservation follows the job's pipelined tasks: it has a slot for each, and ends with the last. Those
// tasks count on their nodes and in their queue, so filters, quotas and the victim search respect it without
// knowing of it.
class Reservations {
 public:
  explicit Reservations(Cluster& cluster) : cluster_(cluster) {}

  // Reserves the nodes of the job's pipelined tasks. The victims of an earlier reservation stay.
  void Reserve(Job& job, Reservation::Kind kind, absl::Time now);
  // Takes over a reservation that an earlier process has stored.
  void Restore(Job& job, Reservation stored);
  // Brings the slots in line with the pipelined tasks.
  void Refresh(Job& job);
  void Remove(Job& job);

  // Of the search for victims that it comes from.
  void SetCause(Job& job, EvictionCause cause) {
    Edit(job).ends_deadlock = cause == EvictionCause::kSplitGang;
  }
  void SetFreeSince(Job& job, absl::Time since);
  void AddVictim(Job& job, const std::string& uid, EvictionCause cause) { Edit(job).victims[uid] = cause; }
  void RemoveVictim(Job& job, const std::string& uid) { Edit(job).victims.erase(uid); }
  // It replaces an earlier one for the same victim job.
  void AddNotice(Job& job, const EvictionNotice& notice);
  void RemoveNotice(Job& job, const JobKey& victim_job);

  void SetKeptSlots(Job& job, std::vector<KeptSlot> slots);

 private:
  friend class Transaction;

  struct Before {
    Job* job = nullptr;
    Reservation reservation;
    std::vector<KeptSlot> kept_slots;
  };

  Reservation& Edit(Job& job);
  size_t BeginTransaction() {
    ++open_transactions_;
    return shared_from_ = undo_log_.size();
  }
  void EndTransaction(size_t start, bool committed);

  Cluster& cluster_;
  std::vector<Before> undo_log_;
  size_t shared_from_ = 0;  // Later entries are of the innermost transaction, so one for each job will do.
  int open_transactions_ = 0;
};

}  // namespace basalt
