#include "scheduler/session/reservations/reservations.h"

#include <algorithm>

namespace basalt {
namespace {

std::vector<Reservation::Slot> SlotsOf(const Job& job) {
  std::vector<Reservation::Slot> slots;
  for (const Task* task : job.tasks) {
    if (task->state == TaskState::kPipelined) slots.push_back({task->pod.name, task->node->name()});
  }
  std::ranges::sort(slots, {}, &Reservation::Slot::pod);
  return slots;
}

}  // namespace

void Reservations::Reserve(Job& job, Reservation::Kind kind, absl::Time now) {
  Reservation& reservation = Edit(job);
  reservation.kind = kind;
  reservation.slots = SlotsOf(job);
  reservation.free_since = kNever;
  reservation.draining_since = reservation.drains() ? WholeSeconds(now) : kNever;
}

void Reservations::Restore(Job& job, Reservation stored) { Edit(job) = std::move(stored); }

void Reservations::Refresh(Job& job) {
  if (job.persisted.reservation.empty()) return;
  std::vector<Reservation::Slot> slots = SlotsOf(job);
  if (slots.empty()) {
    Remove(job);
  } else if (slots != job.persisted.reservation.slots) {
    Edit(job).slots = std::move(slots);
  }
}

void Reservations::Remove(Job& job) { Edit(job) = {}; }

void Reservations::SetFreeSince(Job& job, absl::Time since) {
  if (job.persisted.reservation.free_since != since) Edit(job).free_since = since;
}

void Reservations::AddNotice(Job& job, const EvictionNotice& notice) {
  RemoveNotice(job, notice.job);
  Edit(job).notices.push_back(notice);
}

void Reservations::RemoveNotice(Job& job, const JobKey& victim_job) {
  std::erase_if(Edit(job).notices, [&](const EvictionNotice& notice) { return notice.job == victim_job; });
}

void Reservations::SetKeptSlots(Job& job, std::vector<KeptSlot> slots) {
  if (slots == job.kept_slots) return;
  Edit(job);
  cluster_.SetKeptSlots(job, std::move(slots));
}

Reservation& Reservations::Edit(Job& job) {
  const bool logged = undo_log_.size() > shared_from_ && undo_log_.back().job == &job;
  if (open_transactions_ > 0 && !logged)
    undo_log_.push_back({&job, job.persisted.reservation, job.kept_slots});
  job.changed = true;
  return job.persisted.reservation;
}

void Reservations::EndTransaction(size_t start, bool committed) {
  for (; !committed && undo_log_.size() > start; undo_log_.pop_back()) {
    Before& before = undo_log_.back();
    before.job->persisted.reservation = std::move(before.reservation);
    cluster_.SetKeptSlots(*before.job, std::move(before.kept_slots));
  }
  if (--open_transactions_ == 0) undo_log_.clear();
  shared_from_ = undo_log_.size();
}

}  // namespace basalt
