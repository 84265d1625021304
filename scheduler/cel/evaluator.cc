#include "scheduler/cel/evaluator.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"

namespace basalt::cel {
namespace {

Value WrongType(const Value& value, absl::string_view wanted) {
  return value.failed()
             ? value
             : Value::Failure(absl::StrCat("no such overload: ", value.type_name(), " instead of ", wanted));
}

// What one pass over it costs.
size_t StepsFor(const Value& value) {
  if (const auto* text = value.As<std::string>()) return text->size() / 8;
  if (const auto* bytes = value.As<Bytes>()) return bytes->data.size() / 8;
  if (const auto* version = value.As<Semver>()) return version->pre_release.size();
  return value.As<List>() != nullptr ? value.As<List>()->size() : 0;
}

class Evaluator {
 public:
  Result Run(const Expression& expression, absl::string_view variable, Value value) && {
    scope_.emplace_back(variable, std::move(value));
    Value result = Of(expression);
    if (meter_.exhausted())
      result = Value::Failure(absl::StrCat("it takes more than ", kMostSteps, " steps"));
    return {std::move(result), std::move(meter_.reads), kMostSteps - std::max<int64_t>(0, meter_.steps_left)};
  }

 private:
  // A list's index and item, or a map's key and value.
  using Item = std::pair<Value, Value>;

  Value Of(const Expression& expression) {
    using enum Expression::Kind;
    if (!meter_.Spend(1)) return Value::Failure("");
    switch (expression.kind) {
      case kLiteral:
        return expression.value;
      case kVariable:
        return Variable(expression.name);
      case kCall:
        return CallFunction(expression);
      case kList:
        return MakeList(expression);
      case kMap:
        return MakeMap(expression);
      case kOmissible:
        return Of(expression.operands[0]);
      case kAnd:
      case kOr:
        return Decide(expression.kind == kOr, expression.operands.size(),
                      [&](size_t i) { return Of(expression.operands[i]); });
      case kConditional:
        return Choose(expression);
      case kOrElse:
        return OrElse(expression);
      case kBind:
        return Bind(expression);
      case kComprehension:
        return Comprehend(expression);
    }
    return {};
  }

  Value Variable(const std::string& name) {
    for (const auto& [declared, value] : std::views::reverse(scope_)) {
      if (declared == name) return value;
    }
    return Value::Failure("undeclared reference to " + Quote(name));
  }

  Value CallFunction(const Expression& call) {
    List arguments;
    for (const Expression& operand : call.operands) {
      if (arguments.emplace_back(Of(operand)).failed()) return arguments.back();
      const bool is_read_whole = call.name != "[]" || arguments.size() > 1;
      if (is_read_whole && !meter_.Spend(StepsFor(arguments.back()))) return Value::Failure("");
    }
    return call.function->call({call.name, arguments, meter_});
  }

  // Nothing if it is left out.
  std::optional<Value> Element(const Expression& element) {
    Value value = Of(element);
    if (element.kind != Expression::Kind::kOmissible) return value;
    const auto* optional = value.As<Optional>();
    if (optional == nullptr) return WrongType(value, "optional");
    return optional->value ? std::optional(*optional->value) : std::nullopt;
  }

  Value MakeList(const Expression& list) {
    List items;
    for (const Expression& operand : list.operands) {
      const std::optional<Value> item = Element(operand);
      if (item && items.emplace_back(*item).failed()) return *item;
    }
    return Value::Of(std::move(items));
  }

  Value MakeMap(const Expression& literal) {
    Map map;
    for (size_t i = 0; i < literal.operands.size(); i += 2) {
      Value key = Of(literal.operands[i]);
      if (key.failed()) return key;
      const std::optional<Value> value = Element(literal.operands[i + 1]);
      if (!value) continue;
      if (value->failed()) return *value;
      meter_.Spend(map.entries.size());
      std::erase_if(map.entries,
                    [&](const Item& entry) { return Equals(entry.first, key, meter_).Is(true); });
      map.entries.emplace_back(std::move(key), *value);
    }
    return Value::Of(std::move(map));
  }

  // As `||` with `decisive` true, and as `&&` with false. An error counts only if no operand decides.
  template <typename Operand>
  Value Decide(bool decisive, size_t count, Operand operand) {
    Value result = Value::Of(!decisive);
    for (size_t i = 0; i < count && !meter_.exhausted(); ++i) {
      Value value = operand(i);
      if (value.Is(decisive)) return value;
      if (!value.Is(!decisive) && !result.failed()) result = WrongType(value, "bool");
    }
    return result;
  }

  Value Choose(const Expression& choice) {
    const Value condition = Of(choice.operands[0]);
    if (condition.As<bool>() == nullptr) return WrongType(condition, "bool");
    return Of(choice.operands[condition.Is(true) ? 1 : 2]);
  }

  Value OrElse(const Expression& choice) {
    Value first = Of(choice.operands[0]);
    const auto* optional = first.As<Optional>();
    if (optional == nullptr) return WrongType(first, "optional");
    if (!optional->value) return Of(choice.operands[1]);
    return choice.name == "or" ? first : *optional->value;
  }

  // An operand of a macro, with its variables set.
  Value With(const Expression& macro, size_t operand, const Value& first, const Value& second = {}) {
    scope_.emplace_back(macro.variables[0], first);
    if (macro.variables.size() > 1) scope_.emplace_back(macro.variables[1], second);
    Value result = Of(macro.operands[operand]);
    scope_.resize(scope_.size() - macro.variables.size());
    return result;
  }

  Value Bind(const Expression& macro) {
    Value bound = Of(macro.operands[0]);
    if (macro.name == "bind") return With(macro, 1, bound);
    const auto* optional = bound.As<Optional>();
    if (optional == nullptr) return WrongType(bound, "optional");
    if (!optional->value) return bound;
    Value result = With(macro, 1, *optional->value);
    return macro.name == "optFlatMap" || result.failed() ? result : Value::Some(std::move(result));
  }

  Value Comprehend(const Expression& macro) {
    const Value range = Of(macro.operands[0]);
    std::vector<Item> items;
    if (const auto* list = range.As<List>()) {
      for (const Value& item : *list)
        items.emplace_back(macro.variables.size() == 1 ? item : Value::Of<int64_t>(std::ssize(items)), item);
    } else if (const auto* map = range.As<Map>()) {
      items = EntriesOf(*map, meter_);
    } else {
      return WrongType(range, "list or map");
    }
    meter_.Spend(items.size());
    if (macro.name != "all" && macro.name != "exists") return Collect(macro, items);
    return Decide(macro.name == "exists", items.size(),
                  [&](size_t i) { return With(macro, 1, items[i].first, items[i].second); });
  }

  // The macros that filter, transform, or do both.
  Value Collect(const Expression& macro, const std::vector<Item>& items) {
    const bool counts = macro.name.starts_with("exists");
    const bool transforms = !counts && macro.name != "filter";
    const bool filters = !transforms || macro.operands.size() > 2;
    List kept;
    List results;
    for (const auto& [first, second] : items) {
      const Value condition = filters ? With(macro, 1, first, second) : Value::Of(true);
      if (condition.As<bool>() == nullptr) return WrongType(condition, "bool");
      if (condition.Is(false)) continue;
      kept.push_back(first);
      if (transforms && results.emplace_back(With(macro, macro.operands.size() - 1, first, second)).failed())
        return results.back();
    }
    if (counts) return Value::Of(kept.size() == 1);
    if (macro.name == "sortBy") return SortByKeys(kept, results, meter_);
    if (macro.name != "transformMap") return Value::Of(transforms ? results : kept);
    Map map;
    for (size_t i = 0; i < kept.size(); ++i) map.entries.emplace_back(kept[i], results[i]);
    return Value::Of(std::move(map));
  }

  Meter meter_{.steps_left = kMostSteps};
  std::vector<std::pair<absl::string_view, Value>> scope_;
};

}  // namespace

Result Evaluate(const Expression& expression, absl::string_view variable, Value value) {
  return Evaluator().Run(expression, variable, std::move(value));
}

}  // namespace basalt::cel
