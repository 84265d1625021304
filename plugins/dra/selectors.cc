#include "plugins/dra/selectors.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "scheduler/cel/evaluator.h"

namespace basalt::dra {
namespace {

constexpr size_t kMostPrograms = 1024;
constexpr size_t kMostKinds = 100'000;
// One evaluation is short, but one for each device of a cluster could stall every tenant. So the steps beyond
// what usual selectors take are added up.
constexpr int64_t kUsualSteps = 2'000;
constexpr int64_t kMostExcessSteps = 10 * cel::kMostSteps;

using cel::Value;

Value ValueOf(const Device::Attribute& attribute) {
  using enum Device::Attribute::Type;
  if (attribute.type == kBool) return Value::Of(attribute.text.view() == "true");
  if (attribute.type == kString) return Value::Of(attribute.text.str());
  if (int64_t number = 0; attribute.type == kInt && absl::SimpleAtoi(attribute.text.view(), &number))
    return Value::Of(number);
  const std::optional<cel::Semver> version = cel::Semver::Parse(attribute.text.view());
  return version ? Value::Of(*version)
                 : Value::Failure("the attribute " + attribute.name.str() + " is malformed");
}

Value ValueOf(const Device::Capacity& capacity) { return Value::Of(cel::Quantity{capacity.value}); }

template <typename Entry>
Value ByDomain(const std::vector<Entry>& entries) {
  std::map<Symbol, cel::Map> domains;
  for (const Entry& entry : entries)
    domains[entry.domain].entries.emplace_back(Value::Of(entry.name.str()), ValueOf(entry));
  cel::Map all{.fallback = Value::Of(cel::Map{.is_input = true}), .is_input = true};
  for (auto& [domain, map] : domains) {
    map.is_input = true;
    all.entries.emplace_back(Value::Of(domain.str()), Value::Of(std::move(map)));
  }
  return Value::Of(std::move(all));
}

Value VariableFor(const Symbol& driver, const Device& device) {
  const auto key = [](const char* name) { return Value::Of(std::string(name)); };
  return Value::Of(cel::Map{{{key("driver"), Value::Of(driver.str())},
                             {key("attributes"), ByDomain(device.attributes)},
                             {key("capacity"), ByDomain(device.capacities)},
                             {key("allowMultipleAllocations"), Value::Of(device.shareable)}}});
}

// All of the device that an evaluation with these reads can depend on.
std::string KindOf(const Symbol& driver, const Device& device, const cel::Meter::Reads& reads) {
  const auto is_read = [&reads](const Symbol& key) {
    return reads.all || std::ranges::count(reads.keys, key.view()) > 0;
  };
  std::string kind = absl::StrCat(driver.view(), device.shareable ? "+" : "-");
  for (const Device::Attribute& each : device.attributes) {
    if (!is_read(each.domain)) continue;
    absl::StrAppend(&kind, " ", each.domain.view());
    if (is_read(each.name))
      absl::StrAppend(&kind, "/", each.name.view(), "=", static_cast<int>(each.type), each.text.view().size(),
                      ":", each.text.view());
  }
  for (const Device::Capacity& each : device.capacities) {
    if (!is_read(each.domain)) continue;
    absl::StrAppend(&kind, ",", each.domain.view());
    if (is_read(each.name))
      absl::StrAppend(&kind, "/", each.name.view(), "=", absl::Int128High64(each.value), ":",
                      absl::Int128Low64(each.value));
  }
  return kind;
}

// Returns whether `known` has grown.
bool AddReads(const cel::Meter::Reads& more, cel::Meter::Reads& known) {
  const auto before = std::pair(known.all, known.keys.size());
  known.all |= more.all;
  for (const std::string& key : more.keys) {
    if (!known.all && std::ranges::count(known.keys, key) == 0) known.keys.push_back(key);
    known.all |= known.keys.size() > 64;
  }
  return before != std::pair(known.all, known.keys.size());
}

Match MatchOf(const Value& result) {
  if (const auto* truth = result.As<bool>()) return {*truth};
  const auto* error = result.As<cel::Error>();
  return {.error = Symbol(error != nullptr
                              ? error->message
                              : absl::StrCat("its result is a ", result.type_name(), ", not a bool"))};
}

}  // namespace

Selectors::Program& Selectors::ProgramOf(const Symbol& expression) {
  if (const auto known = programs_.find(expression); known != programs_.end()) return known->second;
  if (programs_.size() >= kMostPrograms) programs_.clear();
  return programs_.try_emplace(expression, Program{cel::Parse(expression.view())}).first->second;
}

std::string Selectors::FaultOf(const Symbol& expression) {
  return std::string(ProgramOf(expression).parsed.status().message());
}

Match Selectors::Test(const Symbol& expression, const Symbol& driver, const Device& device) {
  Program& program = ProgramOf(expression);
  if (!program.parsed.ok()) return {.error = Symbol(program.parsed.status().message())};
  if (const auto known = program.by_kind.find(KindOf(driver, device, program.reads));
      known != program.by_kind.end())
    return known->second;

  ++evaluations_;
  const cel::Result result = cel::Evaluate(*program.parsed, "device", VariableFor(driver, device));
  if (AddReads(result.reads, program.reads) || program.by_kind.size() >= kMostKinds) program.by_kind.clear();
  program.excess_steps += std::max<int64_t>(0, result.steps - kUsualSteps);
  if (program.excess_steps > kMostExcessSteps)
    program.parsed = absl::ResourceExhaustedError("it takes too many steps over the cluster's devices");
  return program.by_kind[KindOf(driver, device, program.reads)] = MatchOf(result.value);
}

}  // namespace basalt::dra
