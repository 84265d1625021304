#pragma once

#include <string>

#include "test/stage/stage.h"

namespace basalt::stage {

// While it exists, an admission policy refuses to bind the pods whose names end in `suffix`.
class BindBan {
 public:
  BindBan(Stage& stage, const std::string& suffix);
  ~BindBan();

 private:
  Stage& stage_;
};

}  // namespace basalt::stage
