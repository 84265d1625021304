#include "scheduler/cel/parser.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/cel/lexer.h"

namespace basalt::cel {
namespace {

using Kind = Expression::Kind;
using Operands = std::vector<Expression>;

// Kubernetes' own limits.
constexpr size_t kLongestSource = size_t{10} << 10U;
constexpr int kDeepest = 250;

// Its counts of operands are without the receiver.
struct Macro {
  absl::string_view name;
  size_t variables;
  size_t operands;
  Kind kind = Kind::kComprehension;
};

constexpr Macro kMacros[] = {{"all", 1, 1},
                             {"all", 2, 1},
                             {"exists", 1, 1},
                             {"exists", 2, 1},
                             {"exists_one", 1, 1},
                             {"exists_one", 2, 1},
                             {"existsOne", 1, 1},
                             {"existsOne", 2, 1},
                             {"filter", 1, 1},
                             {"map", 1, 1},
                             {"map", 1, 2},
                             {"sortBy", 1, 1},
                             {"transformList", 2, 1},
                             {"transformList", 2, 2},
                             {"transformMap", 2, 1},
                             {"transformMap", 2, 2},
                             {"optMap", 1, 1, Kind::kBind},
                             {"optFlatMap", 1, 1, Kind::kBind},
                             {"or", 0, 1, Kind::kOrElse},
                             {"orValue", 0, 1, Kind::kOrElse}};

template <typename... Each>
Operands OperandsOf(Each... each) {
  Operands operands;
  (operands.push_back(std::move(each)), ...);
  return operands;
}

// After the first error it reads no more tokens, so that every loop ends.
class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  absl::StatusOr<Expression> Run() {
    Expression whole = Conditional();
    if (next().kind != Token::Kind::kEnd) Unexpected();
    if (!error_.ok()) return error_;
    return whole;
  }

 private:
  const Token& next() const { return tokens_[position_]; }

  bool Accept(absl::string_view symbol) {
    const bool found = next().kind == Token::Kind::kSymbol && next().text == symbol;
    position_ += found ? 1 : 0;
    return found;
  }
  void Expect(absl::string_view symbol) {
    if (!Accept(symbol)) Unexpected();
  }
  std::string ExpectName() {
    if (next().kind == Token::Kind::kName) return std::string(tokens_[position_++].text);
    Unexpected();
    return "";
  }

  void Fail(absl::Status error) {
    error_.Update(std::move(error));
    position_ = tokens_.size() - 1;
  }
  void Unexpected() {
    Fail(SyntaxError(next().offset, next().kind == Token::Kind::kEnd ? "unexpected end"
                                                                     : "unexpected " + Quote(next().text)));
  }
  void TooDeep() { Fail(SyntaxError(next().offset, absl::StrCat("more than ", kDeepest, " levels"))); }

  Expression Make(Kind kind, Operands operands, std::string name = "") {
    Expression made{.kind = kind, .name = std::move(name), .operands = std::move(operands)};
    for (const Expression& operand : made.operands) made.height = std::max(made.height, operand.height + 1);
    if (made.height > kDeepest) TooDeep();
    return made;
  }

  Expression MakeCall(absl::string_view name, Operands operands) {
    Expression call = Make(Kind::kCall, std::move(operands), std::string(name));
    call.function = FindFunction(name);
    if (call.function == nullptr) Fail(absl::UnimplementedError("Basalt lacks the function " + Quote(name)));
    return call;
  }

  Expression Conditional() {
    if (++depth_ > kDeepest) TooDeep();
    Expression result = error_.ok() ? Logical(Kind::kOr) : Expression();
    if (Accept("?")) {
      Expression yes = Logical(Kind::kOr);
      Expect(":");
      Expression no = Conditional();
      result = Make(Kind::kConditional, OperandsOf(std::move(result), std::move(yes), std::move(no)));
    }
    --depth_;
    return result;
  }

  Expression Logical(Kind kind) {
    Operands operands;
    do {
      operands.push_back(kind == Kind::kOr ? Logical(Kind::kAnd) : Binary(0));
    } while (Accept(kind == Kind::kOr ? "||" : "&&"));
    return operands.size() == 1 ? std::move(operands.front()) : Make(kind, std::move(operands));
  }

  Expression Binary(size_t level) {
    constexpr absl::string_view kLevels[3][7] = {
        {"<", "<=", ">", ">=", "==", "!=", "in"}, {"+", "-"}, {"*", "/", "%"}};
    if (level == std::size(kLevels)) return Unary();
    Expression left = Binary(level + 1);
    while (next().kind == Token::Kind::kSymbol && std::ranges::count(kLevels[level], next().text) > 0) {
      const absl::string_view symbol = tokens_[position_++].text;
      Expression right = Binary(level + 1);
      left = MakeCall(symbol, OperandsOf(std::move(left), std::move(right)));
    }
    return left;
  }

  Expression Unary() {
    std::vector<absl::string_view> prefixes;
    while (Accept("!") || Accept("-")) prefixes.push_back(tokens_[position_ - 1].text);
    // The lowest int has no positive counterpart.
    const bool negative = !prefixes.empty() && prefixes.back() == "-" && next().kind == Token::Kind::kInteger;
    if (negative) prefixes.pop_back();
    Expression operand = Members(negative ? Integer(/*negative=*/true) : Primary());
    for (; !prefixes.empty() && error_.ok(); prefixes.pop_back())
      operand = MakeCall(prefixes.back(), OperandsOf(std::move(operand)));
    return operand;
  }

  Expression Integer(bool negative) {
    const uint64_t size = *next().value.As<uint64_t>();
    if (size > uint64_t{std::numeric_limits<int64_t>::max()} + (negative ? 1 : 0)) {
      Fail(SyntaxError(next().offset, "too large a number"));
      return {};
    }
    ++position_;
    return {.value = Value::Of(static_cast<int64_t>(negative ? 0 - size : size))};
  }

  Expression Members(Expression operand) {
    while (true) {
      const bool is_index = Accept("[");
      if (!is_index && !Accept(".")) return operand;
      const bool optional = Accept("?");
      const std::string field = is_index ? "" : ExpectName();
      if (!is_index && !optional && Accept("(")) {
        operand = Method(std::move(operand), field, Arguments());
        continue;
      }
      Expression key = is_index ? Conditional() : Expression{.value = Value::Of(field)};
      if (is_index) Expect("]");
      operand = MakeCall(optional ? "[?]" : "[]", OperandsOf(std::move(operand), std::move(key)));
    }
  }

  Expression Method(Expression receiver, const std::string& name, Operands arguments) {
    constexpr absl::string_view kNamespaces[] = {"cel",  "format",   "ip",   "lists",
                                                 "math", "optional", "sets", "strings"};
    if (receiver.kind == Kind::kVariable && std::ranges::count(kNamespaces, receiver.name) > 0) {
      const std::string qualified = absl::StrCat(receiver.name, ".", name);
      if (qualified == "cel.bind" && arguments.size() == 3) {
        std::swap(arguments[0], arguments[1]);
        return MakeMacro({"bind", 1, 1, Kind::kBind}, std::move(arguments));
      }
      // Otherwise it may be a variable of that name.
      if (FindFunction(qualified) != nullptr) return MakeCall(qualified, std::move(arguments));
    }
    const auto* macro = std::ranges::find_if(kMacros, [&](const Macro& each) {
      return each.name == name && each.variables + each.operands == arguments.size();
    });
    arguments.insert(arguments.begin(), std::move(receiver));
    return macro != std::end(kMacros) ? MakeMacro(*macro, std::move(arguments))
                                      : MakeCall(name, std::move(arguments));
  }

  // The variables follow the first operand.
  Expression MakeMacro(const Macro& macro, Operands operands) {
    std::vector<std::string> variables;
    while (variables.size() < macro.variables) {
      if (operands[1].kind != Kind::kVariable)
        Fail(SyntaxError(next().offset, absl::StrCat(macro.name, " needs the name of a variable")));
      variables.push_back(operands[1].name);
      operands.erase(operands.begin() + 1);
    }
    Expression made = Make(macro.kind, std::move(operands), std::string(macro.name));
    made.variables = std::move(variables);
    return made;
  }

  Operands Arguments() {
    Operands arguments;
    if (Accept(")")) return arguments;
    do {
      arguments.push_back(Conditional());
    } while (Accept(","));
    Expect(")");
    return arguments;
  }

  Expression Collection(Kind kind, absl::string_view closing) {
    Operands operands;
    while (!Accept(closing)) {
      const bool omissible = Accept("?");
      operands.push_back(Conditional());
      if (kind == Kind::kMap) {
        Expect(":");
        operands.push_back(Conditional());
      }
      if (omissible) operands.back() = Make(Kind::kOmissible, OperandsOf(std::move(operands.back())));
      if (Accept(",")) continue;
      Expect(closing);
      break;
    }
    return Make(kind, std::move(operands));
  }

  Expression Primary() {
    if (next().kind == Token::Kind::kInteger) return Integer(/*negative=*/false);
    if (next().kind == Token::Kind::kLiteral) return {.value = tokens_[position_++].value};
    if (Accept("[")) return Collection(Kind::kList, "]");
    if (Accept("{")) return Collection(Kind::kMap, "}");
    if (Accept("(")) {
      Expression inner = Conditional();
      Expect(")");
      return inner;
    }
    Accept(".");
    std::string name = ExpectName();
    if (!Accept("(")) return {.kind = Kind::kVariable, .name = std::move(name)};
    Operands arguments = Arguments();
    if (name == "has" && arguments.size() == 1 && arguments[0].kind == Kind::kCall &&
        arguments[0].name == "[]")
      return MakeCall("has()", std::move(arguments[0].operands));
    return MakeCall(name, std::move(arguments));
  }

  const std::vector<Token> tokens_;
  size_t position_ = 0;
  int depth_ = 0;
  absl::Status error_;
};

}  // namespace

absl::StatusOr<Expression> Parse(absl::string_view source) {
  if (source.size() > kLongestSource)
    return absl::InvalidArgumentError(absl::StrCat("more than ", kLongestSource, " bytes"));
  absl::StatusOr<std::vector<Token>> tokens = Tokenise(source);
  if (!tokens.ok()) return tokens.status();
  return Parser(*std::move(tokens)).Run();
}

}  // namespace basalt::cel
