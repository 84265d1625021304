#include "scheduler/cel/value.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"

namespace basalt::cel {
namespace {

constexpr size_t kBytesInStep = 16;

bool AreEqual(const Value& a, const Value& b, Meter& meter) { return Equals(a, b, meter).Is(true); }

bool MapsAreEqual(const Map& a, const Map& b, Meter& meter) {
  return EntriesOf(a, meter).size() == EntriesOf(b, meter).size() &&
         std::ranges::all_of(a.entries, [&](const auto& entry) {
           const Value* other = Find(b, entry.first, meter);
           return other != nullptr && AreEqual(entry.second, *other, meter);
         });
}

// Both have one type.
bool ContentsAreEqual(const Value& a, const Value& b, Meter& meter) {
  if (const auto* list = a.As<List>()) {
    return std::ranges::equal(*list, *b.As<List>(),
                              [&meter](const Value& x, const Value& y) { return AreEqual(x, y, meter); });
  }
  if (const auto* map = a.As<Map>()) return MapsAreEqual(*map, *b.As<Map>(), meter);
  if (const auto* quantity = a.As<Quantity>()) return quantity->millis == b.As<Quantity>()->millis;
  if (const auto* version = a.As<Semver>()) return *version == *b.As<Semver>();
  if (const auto* optional = a.As<Optional>()) {
    const auto& other = b.As<Optional>()->value;
    return optional->value && other ? AreEqual(*optional->value, *other, meter) : optional->value == other;
  }
  if (const auto* text = a.As<std::string>()) meter.Spend(text->size() / kBytesInStep);
  if (const auto* bytes = a.As<Bytes>()) meter.Spend(bytes->data.size() / kBytesInStep);
  return a.is_null() || Compare(a, b) == std::partial_ordering::equivalent;
}

}  // namespace

const char* Value::type_name() const {
  constexpr std::array kNames = {"null", "bool", "int",      "uint",   "double",   "string", "bytes",
                                 "list", "map",  "Quantity", "Semver", "optional", "error"};
  return kNames.at(content_.index());
}

std::optional<long double> Value::number() const {
  if (const auto* whole = As<int64_t>()) return static_cast<long double>(*whole);
  if (const auto* whole = As<uint64_t>()) return static_cast<long double>(*whole);
  if (const auto* real = As<double>()) return *real;
  return std::nullopt;
}

Value Equals(const Value& a, const Value& b, Meter& meter) {
  if (!meter.Spend(1)) return Value::Of(false);
  if (a.number() && b.number()) return Value::Of(*a.number() == *b.number());
  if (a.HasTypeOf(b)) return Value::Of(ContentsAreEqual(a, b, meter));
  if (b.is_null() || (a.As<Quantity>() == nullptr && a.As<Semver>() == nullptr)) return Value::Of(false);
  return Value::Failure(absl::StrCat("no such overload: ", a.type_name(), " == ", b.type_name()));
}

std::optional<std::partial_ordering> Compare(const Value& a, const Value& b) {
  if (a.number() && b.number()) return *a.number() <=> *b.number();
  if (!a.HasTypeOf(b)) return std::nullopt;
  if (const auto* truth = a.As<bool>()) return *truth <=> *b.As<bool>();
  if (const auto* text = a.As<std::string>()) return *text <=> *b.As<std::string>();
  if (const auto* bytes = a.As<Bytes>()) return bytes->data <=> b.As<Bytes>()->data;
  return std::nullopt;
}

const Value* Find(const Map& map, const Value& key, Meter& meter) {
  const auto* name = key.As<std::string>();
  if (map.is_input && name != nullptr && meter.Spend(name->size() / kBytesInStep + meter.reads.keys.size()) &&
      std::ranges::count(meter.reads.keys, *name) == 0)
    meter.reads.keys.push_back(*name);
  const auto found = std::ranges::find_if(
      map.entries, [&](const auto& entry) { return meter.exhausted() || AreEqual(entry.first, key, meter); });
  return found == map.entries.end() || meter.exhausted() ? nullptr : &found->second;
}

const std::vector<std::pair<Value, Value>>& EntriesOf(const Map& map, Meter& meter) {
  meter.reads.all |= map.is_input;
  return map.entries;
}

bool Contains(const List& list, const Value& item, Meter& meter) {
  return std::ranges::any_of(
      list, [&](const Value& each) { return meter.exhausted() || AreEqual(item, each, meter); });
}

}  // namespace basalt::cel
