#include "scheduler/model/annotations.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"

namespace basalt {
namespace {

// Filled before `main` starts, and only read afterwards.
struct DeclaredAnnotations {
  absl::flat_hash_map<std::string, AnnotationUse> uses;
  std::vector<Symbol> state_keys;
};

DeclaredAnnotations& Declared() {
  static DeclaredAnnotations declared;
  return declared;
}

bool SameButFor(const Labels& a, const Labels& b, AnnotationUse one, AnnotationUse other) {
  const auto rest = std::views::filter([&](const Labels::Entry& entry) {
    return !IsDeclaredAs(entry.first.view(), one) && !IsDeclaredAs(entry.first.view(), other);
  });
  return a == b || std::ranges::equal(a | rest, b | rest);
}

}  // namespace

Annotation::Annotation(absl::string_view key, AnnotationUse use) noexcept : key_(key) {
  key_.Pin();
  if (Declared().uses.emplace(key, use).second && use == AnnotationUse::kState)
    Declared().state_keys.push_back(key_);
}

bool IsDeclared(absl::string_view key) { return Declared().uses.contains(key); }

bool IsDeclaredAs(absl::string_view key, AnnotationUse use) {
  const auto found = Declared().uses.find(key);
  return found != Declared().uses.end() && found->second == use;
}

const std::vector<Symbol>& StateKeys() { return Declared().state_keys; }

bool IsSchedulingAnnotation(absl::string_view key) {
  const absl::string_view domain = key.substr(0, key.find('/'));
  return absl::EndsWith(domain, "volcano.sh") || absl::EndsWith(domain, "basalt.sh") || IsDeclared(key);
}

bool SameButForOutputs(const Labels& a, const Labels& b) {
  return SameButFor(a, b, AnnotationUse::kOutput, AnnotationUse::kOutput);
}

bool SameButForReports(const Labels& a, const Labels& b) {
  return SameButFor(a, b, AnnotationUse::kOutput, AnnotationUse::kReport);
}

}  // namespace basalt
