#pragma once

#include <map>
#include <string>

#include "scheduler/cache/cache.h"
#include "scheduler/model/kept_room.h"

namespace basalt {

// Keeps a job's room between the end of a pod and the creation of its successor, when there is no task to
// hold it. A stand-in takes the assignment: a bound task that exists only in the cache, is charged to the
// job's queue and cannot be evicted. The successor gets the assignment as an ordinary hold, once the new pods
// have the room to start.
class RoomKeeper {
 public:
  explicit RoomKeeper(Cache& cache) : cache_(cache) {}

  // With what the group's annotation says; with nothing once the group is gone.
  void Keep(const JobKey& group, const KeptRoom& room);

  // Call it before each session.
  void Settle();

 private:
  struct Seat {
    KeptSeat kept;
    bool earned = false;  // The pod was seen there. An annotation alone must not be able to block a node.
    std::string heir;     // The UID of the successor that was given it.
  };
  using Seats = std::map<std::string, Seat>;

  void SettleSeat(Job& job, const std::string& pod, Task* task, Seat& seat, bool hand_over);
  void PutStandIn(const Job& job, const std::string& pod, const KeptSeat& seat);
  void HandOver(Job& job, Task& heir, const KeptSeat& seat);

  Cache& cache_;
  std::map<JobKey, Seats> groups_;
  bool has_settled_ = false;
};

}  // namespace basalt
