#pragma once

#include "test/faults/store_view.h"

namespace basalt::faults {

// Another scheduler in the same cluster. It binds pods where they fit, and nominates some first.
class OtherScheduler {
 public:
  // Its first pods are there before Basalt starts.
  OtherScheduler(Timeline& timeline, const StoreView& store_view, ApiServer& server);

  void Arrive();

 private:
  void Add(const std::string& node, bool nominated);
  void BindIfItFits(const kube::ObjectId& id);

  Timeline& timeline_;
  const StoreView& store_view_;
  ApiServer& server_;
  int pods_ = 0;
};

}  // namespace basalt::faults
