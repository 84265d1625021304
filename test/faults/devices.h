#pragma once

#include "test/faults/network.h"
#include "test/faults/safety.h"
#include "test/faults/store_view.h"

namespace basalt::faults {

// Judges Basalt's writes by the rules for devices.
class DeviceChecker {
 public:
  DeviceChecker(const Network& network, const StoreView& store_view, Counts& counts);

  // Once nothing happens any more, only pods that run have devices.
  void JudgeRest() const;

 private:
  void JudgeClaim(const Stored& before, const Stored& after);
  void JudgeBind(const Stored& pod) const;

  Store& store_;
  Counts& counts_;
};

}  // namespace basalt::faults
