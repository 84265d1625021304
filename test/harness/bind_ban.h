#pragma once

#include <string>

#include "test/harness/harness.h"

namespace basalt::harness {

// While it exists, an admission policy refuses to bind the pods whose names end in `suffix`.
class BindBan {
 public:
  BindBan(Harness& harness, const std::string& suffix);
  ~BindBan();

 private:
  Harness& harness_;
};

}  // namespace basalt::harness
