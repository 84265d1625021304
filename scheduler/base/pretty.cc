#include "scheduler/base/pretty.h"

#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/escape.h"

namespace basalt {
namespace {

// Going through the text replaces bytes that are not UTF-8, which neither library would print.
nlohmann::json WithValidText(JsonView value) { return nlohmann::json::parse(value.Dump()); }

// Whether every version of YAML reads it as text without quotes. The emitter would leave `yes` and `1e3`
// bare.
bool IsPlainYamlText(const std::string& text) {
  constexpr absl::string_view kWords[] = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
  const auto harmless = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("-_./", c); };
  const auto is_word = [&text](absl::string_view word) { return absl::EqualsIgnoreCase(text, word); };
  return !text.empty() && absl::ascii_isalpha(text.front()) && std::ranges::all_of(text, harmless) &&
         std::ranges::none_of(kWords, is_word);
}

void EmitText(const std::string& text, YAML::Emitter& out) {
  if (!IsPlainYamlText(text)) out << YAML::DoubleQuoted;
  if (EscapeControls(text) != text)
    out << YAML::EscapeNonAscii;  // Otherwise the emitter leaves DEL as it is.
  out << text;
}

void Emit(const nlohmann::json& value, YAML::Emitter& out) {
  if (value.is_string()) return EmitText(value.get_ref<const std::string&>(), out);
  if (value.is_null()) {
    out << YAML::Null;
  } else if (value.is_primitive()) {
    out << value.dump();
  } else {
    if (value.empty()) out << YAML::Flow;
    out << (value.is_array() ? YAML::BeginSeq : YAML::BeginMap);
    for (const auto& member : value.items()) {
      if (value.is_object()) EmitText(member.key(), out);
      Emit(member.value(), out);
    }
    out << (value.is_array() ? YAML::EndSeq : YAML::EndMap);
  }
}

}  // namespace

std::string ToPrettyJson(JsonView value) {
  return WithValidText(value).dump(4, ' ', /*ensure_ascii=*/true) + "\n";
}

std::string ToYaml(JsonView value) {
  YAML::Emitter out;
  out.SetNullFormat(YAML::LowerNull);
  Emit(WithValidText(value), out);
  return absl::StrCat(out.c_str(), "\n");
}

}  // namespace basalt
