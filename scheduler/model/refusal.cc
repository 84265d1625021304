#include "scheduler/model/refusal.h"

#include "absl/strings/str_cat.h"

namespace basalt {

std::string Refusal::str() const { return resource ? absl::StrCat(text, " ", resource->view()) : text; }

}  // namespace basalt
