// Kubernetes' quantities and versions.

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/cel/functions.h"

namespace basalt::cel {
namespace {

constexpr int kMillisInUnit = 1000;

Value MakeQuantity(const Call& call) {
  if (!call.Takes<std::string>()) return call.NoOverload();
  const absl::StatusOr<Millis> millis = ParseQuantity(call.Text(0));
  const bool valid = millis.ok() && absl::StripAsciiWhitespace(call.Text(0)) == call.Text(0);
  if (call.name == "isQuantity") return Value::Of(valid);
  return valid ? Value::Of(Quantity{*millis}) : Value::Failure(Quote(call.Text(0)) + " is not a quantity");
}

Value MakeSemver(const Call& call) {
  const bool has_switch = call.Takes<std::string, bool>();
  if (!has_switch && !call.Takes<std::string>()) return call.NoOverload();
  const std::optional<Semver> version = Semver::Parse(call.Text(0), has_switch && *call.Get<bool>(1));
  if (call.name == "isSemver") return Value::Of(version.has_value());
  return version ? Value::Of(*version) : Value::Failure(Quote(call.Text(0)) + " is not a semantic version");
}

int64_t SignOf(Millis millis) { return static_cast<int64_t>(millis > 0) - static_cast<int64_t>(millis < 0); }

Value CompareTo(const Call& call) {
  int64_t sign = 0;
  if (call.Takes<Quantity, Quantity>()) {
    sign = SignOf(call.Get<Quantity>(0)->millis - call.Get<Quantity>(1)->millis);
  } else if (call.Takes<Semver, Semver>()) {
    const std::strong_ordering order = *call.Get<Semver>(0) <=> *call.Get<Semver>(1);
    sign = static_cast<int64_t>(std::is_gt(order)) - static_cast<int64_t>(std::is_lt(order));
  } else {
    return call.NoOverload();
  }
  if (call.name == "compareTo") return Value::Of(sign);
  return Value::Of(call.name == "isGreaterThan" ? sign > 0 : sign < 0);
}

Value AddQuantity(const Call& call) {
  if (!call.Takes<Quantity, Quantity>() && !call.Takes<Quantity, int64_t>()) return call.NoOverload();
  const Millis other =
      call.Has<Quantity>(1) ? call.Get<Quantity>(1)->millis : Millis(call.Int(1)) * kMillisInUnit;
  const Millis largest = Millis(1) << 120;
  return Value::Of(Quantity{
      std::clamp(call.Get<Quantity>(0)->millis + (call.name == "add" ? other : -other), -largest, largest)});
}

Value ReadQuantity(const Call& call) {
  if (!call.Takes<Quantity>()) return call.NoOverload();
  const Millis millis = call.Get<Quantity>(0)->millis;
  if (call.name == "sign") return Value::Of(SignOf(millis));
  if (call.name == "asApproximateFloat") return Value::Of(static_cast<double>(millis) / kMillisInUnit);
  const Millis units = millis / kMillisInUnit;
  const bool is_integer = millis % kMillisInUnit == 0 && units < kUnlimited && units > -kUnlimited;
  if (call.name == "isInteger") return Value::Of(is_integer);
  return is_integer ? Value::Of(static_cast<int64_t>(units))
                    : Value::Failure("the quantity is not an integer");
}

template <size_t kIndex>
Value NumberOfVersion(const Call& call) {
  if (!call.Takes<Semver>()) return call.NoOverload();
  return Value::Of(static_cast<int64_t>(call.Get<Semver>(0)->numbers[kIndex]));
}

}  // namespace

std::vector<Function> KubernetesFunctions() {
  return {{"quantity", MakeQuantity},
          {"isQuantity", MakeQuantity},
          {"semver", MakeSemver},
          {"isSemver", MakeSemver},
          {"compareTo", CompareTo},
          {"isGreaterThan", CompareTo},
          {"isLessThan", CompareTo},
          {"add", AddQuantity},
          {"sub", AddQuantity},
          {"sign", ReadQuantity},
          {"isInteger", ReadQuantity},
          {"asInteger", ReadQuantity},
          {"asApproximateFloat", ReadQuantity},
          {"major", NumberOfVersion<0>},
          {"minor", NumberOfVersion<1>},
          {"patch", NumberOfVersion<2>}};
}

}  // namespace basalt::cel
