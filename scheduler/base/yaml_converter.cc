#include "scheduler/base/yaml_converter.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace basalt {
namespace {

// A long text costs as much as several values, so that aliases cannot multiply it for nothing.
constexpr size_t kBytesPerValue = 64;

// As kubectl reads them: a file mode of 0400 is octal.
std::optional<int64_t> ParseInteger(absl::string_view text) {
  const bool negative = absl::ConsumePrefix(&text, "-");
  if (!negative) absl::ConsumePrefix(&text, "+");
  if (text.empty() || !absl::ascii_isdigit(text.front())) return std::nullopt;
  int base = 10;
  if (absl::ConsumePrefix(&text, "0x")) {
    base = 16;
  } else if (absl::ConsumePrefix(&text, "0b")) {
    base = 2;
  } else if (absl::ConsumePrefix(&text, "0o") ||
             (text.front() == '0' && text.find_first_of("89") == absl::string_view::npos)) {
    base = 8;
  }
  std::string digits(text);
  std::erase(digits, '_');
  int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  if (error != std::errc() || end != digits.data() + digits.size() || number < 0) return std::nullopt;
  return negative ? -number : number;
}

// Other numbers are quantities, which are read from their text.
Json ScalarToJson(const YAML::Node& node) {
  const std::string& text = node.Scalar();
  if (node.Tag() != "?") return text;
  if (bool flag = false; text.size() > 1 && YAML::convert<bool>::decode(node, flag)) return flag;
  if (const std::optional<int64_t> number = ParseInteger(text)) return Json::Parse(absl::StrCat(*number));
  return text;
}

}  // namespace

Json YamlConverter::Convert(const YAML::Node& node, int depth) {
  const size_t cost = 1 + node.Scalar().size() / kBytesPerValue;
  if (depth > 100 || values_left_ < cost) {
    throw YAML::Exception(node.Mark(), "it nests or repeats itself too much");
  }
  values_left_ -= cost;
  if (node.IsScalar()) return ScalarToJson(node);
  if (node.IsMap()) return Mapping(node, depth + 1);
  if (!node.IsSequence()) return {};
  Json items = Json::Array();
  for (const YAML::Node& item : node) items.Append(Convert(item, depth + 1));
  return items;
}

Json YamlConverter::Mapping(const YAML::Node& node, int depth) {
  Json object = Json::Object();
  Json inherited = Json::Array();
  for (const auto& entry : node) {
    const std::string& key = entry.first.Scalar();
    if (object.view()[key]) {
      throw YAML::Exception(entry.first.Mark(), "the key " + key + " comes twice; is a --- missing?");
    }
    values_left_ -= std::min(values_left_, key.size() / kBytesPerValue);
    Json value = Convert(entry.second, depth);
    if (key != "<<") {
      object.Set(key, std::move(value));
    } else {
      inherited = value.view().IsArray() ? value : Json::Array({value});
    }
  }
  for (const JsonView base : inherited.view().Items()) {
    for (const auto& [key, value] : base.Members()) {
      if (!object.view()[key]) object.Set(key, Json(value));
    }
  }
  return object;
}

}  // namespace basalt
