#include "scheduler/cel/functions.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace basalt::cel {

Value Call::NoOverload() const {
  const auto type = [](std::string* out, const Value& each) { out->append(each.type_name()); };
  return Value::Failure(
      absl::StrCat("no such overload: ", name, "(", absl::StrJoin(arguments, ", ", type), ")"));
}

const Function* FindFunction(absl::string_view name) {
  // Other threads may use it while the process exits.
  static const std::vector<Function>* const kAll = [] {
    auto* all = new std::vector<Function>();
    for (const auto library : {Operators, Conversions, StringFunctions, ListFunctions, KubernetesFunctions})
      std::ranges::copy(library(), std::back_inserter(*all));
    return all;
  }();
  const auto found = std::ranges::find(*kAll, name, &Function::name);
  return found == kAll->end() ? nullptr : &*found;
}

}  // namespace basalt::cel
