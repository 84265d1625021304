#include "scheduler/cel/lexer.h"

#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "scheduler/base/text.h"

namespace basalt::cel {
namespace {

// Removes what the pattern matches at the start of `rest`, and returns it.
absl::string_view ConsumeMatch(absl::string_view& rest, const RE2& pattern) {
  re2::StringPiece after(rest.data(), rest.size());
  if (!RE2::Consume(&after, pattern)) return {};
  const absl::string_view matched = rest.substr(0, rest.size() - after.size());
  rest.remove_prefix(matched.size());
  return matched;
}

// Appends what the escape at the start of `rest` stands for. In a string a number is a code point, and in
// bytes a byte.
bool ConsumeEscape(absl::string_view& rest, bool is_bytes, std::string& text) {
  static const RE2 kEscape(
      R"(\\([abfnrtv\\?"'`]|[xX][[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[0-3][0-7]{2}))");
  std::string escape(ConsumeMatch(rest, kEscape));
  if (escape.empty()) return false;
  const bool is_octal = absl::ascii_isdigit(escape[1]);
  if (escape[1] == '`') {
    escape = "`";
  } else if (!is_bytes && (is_octal || absl::ascii_tolower(escape[1]) == 'x')) {
    escape =
        absl::StrFormat("\\u%04x", std::stoi(escape.substr(is_octal ? 1 : 2), nullptr, is_octal ? 8 : 16));
  }
  std::string unescaped;
  if (!absl::CUnescape(escape, &unescaped)) return false;
  text += unescaped;
  return true;
}

// `opening` is the prefixes and the quotes. Null if the string is malformed.
Value ConsumeString(absl::string_view& rest, absl::string_view opening) {
  const absl::string_view quotes = opening.substr(opening.find_first_of("'\""));
  const bool is_raw = opening.find_first_of("rR") != absl::string_view::npos;
  const bool is_bytes = opening.find_first_of("bB") != absl::string_view::npos;
  std::string text;
  while (!absl::ConsumePrefix(&rest, quotes)) {
    if (rest.empty() || (quotes.size() == 1 && (rest[0] == '\n' || rest[0] == '\r'))) return {};
    if (is_raw || rest[0] != '\\') {
      text += rest[0];
      rest.remove_prefix(1);
    } else if (!ConsumeEscape(rest, is_bytes, text)) {
      return {};
    }
  }
  return is_bytes ? Value::Of(Bytes{std::move(text)}) : Value::Of(std::move(text));
}

std::optional<Token> IntegerToken(absl::string_view text) {
  const bool is_unsigned = absl::ascii_tolower(text.back()) == 'u';
  if (is_unsigned) text.remove_suffix(1);
  uint64_t number = 0;
  if (!(absl::ConsumePrefix(&text, "0x") ? absl::SimpleHexAtoi(text, &number)
                                         : absl::SimpleAtoi(text, &number)))
    return std::nullopt;
  return Token{.kind = is_unsigned ? Token::Kind::kLiteral : Token::Kind::kInteger,
               .value = Value::Of(number)};
}

std::optional<Token> ConsumeToken(absl::string_view& rest) {
  static const RE2 kOpening(R"(([bB][rR]?|[rR])?('{3}|"{3}|'|"))");
  static const RE2 kReal(R"(\d*\.\d+([eE][-+]?\d+)?|\d+[eE][-+]?\d+)");
  static const RE2 kInteger(R"((0x[[:xdigit:]]+|\d+)[uU]?)");
  static const RE2 kName(R"([A-Za-z_]\w*)");
  static const RE2 kSymbol(R"(&&|\|\||[=!<>]=|[-+*/%!<>?:.,()\[\]{}])");

  if (const absl::string_view opening = ConsumeMatch(rest, kOpening); !opening.empty()) {
    Value text = ConsumeString(rest, opening);
    if (text.is_null()) return std::nullopt;
    return Token{.kind = Token::Kind::kLiteral, .value = std::move(text)};
  }
  if (double real = 0; absl::SimpleAtod(ConsumeMatch(rest, kReal), &real))
    return Token{.kind = Token::Kind::kLiteral, .value = Value::Of(real)};
  if (const absl::string_view text = ConsumeMatch(rest, kInteger); !text.empty()) return IntegerToken(text);
  if (const absl::string_view name = ConsumeMatch(rest, kName); !name.empty()) {
    if (name == "true" || name == "false")
      return Token{.kind = Token::Kind::kLiteral, .value = Value::Of(name == "true")};
    if (name == "null") return Token{.kind = Token::Kind::kLiteral};
    return Token{.kind = name == "in" ? Token::Kind::kSymbol : Token::Kind::kName};
  }
  return ConsumeMatch(rest, kSymbol).empty() ? std::nullopt
                                             : std::optional(Token{.kind = Token::Kind::kSymbol});
}

}  // namespace

absl::Status SyntaxError(size_t offset, absl::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat(cause, " at character ", offset + 1));
}

absl::StatusOr<std::vector<Token>> Tokenise(absl::string_view source) {
  static const RE2 kBlank(R"((\s|//[^\n]*)*)");
  std::vector<Token> tokens;
  absl::string_view rest = source;
  for (ConsumeMatch(rest, kBlank); !rest.empty(); ConsumeMatch(rest, kBlank)) {
    const size_t offset = source.size() - rest.size();
    std::optional<Token> token = ConsumeToken(rest);
    if (!token) return SyntaxError(offset, "cannot read " + Quote(source.substr(offset, 12)));
    token->offset = offset;
    token->text = source.substr(offset, source.size() - rest.size() - offset);
    tokens.push_back(*std::move(token));
  }
  tokens.push_back({.offset = source.size()});
  return tokens;
}

}  // namespace basalt::cel
