// Users' text in forms that a terminal cannot take for commands: plain, JSON and YAML.
#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "scheduler/cli/commands/output.h"

namespace basalt::commands {
namespace {

// Terminals obey U+0080 to U+009F too.
bool IsWideControlAt(absl::string_view text, size_t i) {
  return text[i] == '\xC2' && i + 1 < text.size() &&
         (static_cast<unsigned char>(text[i + 1]) & 0xE0U) == 0x80U;
}

// Valid in both JSON and YAML.
std::string Literal(JsonView value) {
  const std::string text = value ? value.Dump() : "null";
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    if (IsWideControlAt(text, i)) {
      absl::StrAppendFormat(&escaped, "\\u%04x", static_cast<unsigned char>(text[++i]));
    } else if (text[i] == '\x7f') {
      escaped += "\\u007f";
    } else {
      escaped += text[i];
    }
  }
  return escaped;
}

// Without quotes only if no version of YAML could take it for anything but text.
std::string YamlText(const std::string& text) {
  constexpr absl::string_view kWords[] = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
  const auto harmless = [](char c) {
    return absl::ascii_isalnum(c) || (c != 0 && std::strchr("-_./", c) != nullptr);
  };
  const std::string lower = absl::AsciiStrToLower(text);
  const bool plain = !text.empty() && absl::ascii_isalpha(text.front()) &&
                     std::ranges::all_of(text, harmless) &&
                     std::ranges::count(kWords, absl::string_view(lower)) == 0;
  return plain ? text : Literal(Json(text).view());
}

bool HasParts(JsonView value) { return !value.Members().empty() || !value.Items().empty(); }

std::string YamlScalar(JsonView value) { return value.IsString() ? YamlText(value.Text()) : Literal(value); }

void AppendJson(JsonView value, const std::string& margin, std::string& text) {
  if (!HasParts(value)) {
    text += Literal(value);
    return;
  }
  const std::string inner = margin + "    ";
  const char* separator = value.IsArray() ? "[\n" : "{\n";
  for (const JsonView item : value.Items()) {
    absl::StrAppend(&text, std::exchange(separator, ",\n"), inner);
    AppendJson(item, inner, text);
  }
  for (const auto& [key, member] : value.Members()) {
    absl::StrAppend(&text, std::exchange(separator, ",\n"), inner, Literal(Json(key).view()), ": ");
    AppendJson(member, inner, text);
  }
  absl::StrAppend(&text, "\n", margin, value.IsArray() ? "]" : "}");
}

}  // namespace

std::string Printable(absl::string_view text) {
  std::string safe;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool wide = IsWideControlAt(text, i);
    safe += wide || absl::ascii_iscntrl(text[i]) ? '?' : text[i];
    if (wide) ++i;
  }
  return safe;
}

std::string ToPrettyJson(JsonView value) {
  std::string text;
  AppendJson(value, "", text);
  return text + "\n";
}

std::string ToYaml(JsonView value, int indent) {
  const std::string margin(indent, ' ');
  if (!HasParts(value)) return absl::StrCat(margin, YamlScalar(value), "\n");
  std::string text;
  for (const JsonView item : value.Items()) text += ToYaml(item, indent + 2).replace(indent, 1, "-");
  for (const auto& [key, member] : value.Members()) {
    absl::StrAppend(&text, margin, YamlText(key), ":");
    if (HasParts(member)) {
      absl::StrAppend(&text, "\n", ToYaml(member, member.IsArray() ? indent : indent + 2));
    } else {
      absl::StrAppend(&text, " ", YamlScalar(member), "\n");
    }
  }
  return text;
}

}  // namespace basalt::commands
