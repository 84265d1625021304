#pragma once

// The annotations that plugins read and write. Each is a constant at namespace scope, so that its key is
// known before any object is decoded.

#include <forward_list>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/model/labels.h"

namespace basalt {

enum class AnnotationUse : uint8_t {
  kSetting,  // Users write it.
  kReport,   // The workload writes it as it runs. A change lifts no veto.
  kOutput,   // The scheduler writes it on pods. A change does not make the pod a new version.
  kState,    // See `StateKey`.
};

// Has the decoders keep this annotation, in any domain.
class Annotation {
 public:
  explicit Annotation(absl::string_view key, AnnotationUse use = AnnotationUse::kSetting) noexcept;

  const Symbol& key() const { return key_; }

 private:
  Symbol key_;
};

bool IsDeclared(absl::string_view key);
bool IsDeclaredAs(absl::string_view key, AnnotationUse use);
const std::vector<Symbol>& StateKeys();

// Whether `annotations` fields keep this key: Volcano's, Basalt's and the declared ones. Others can be large.
bool IsSchedulingAnnotation(absl::string_view key);

// Whether two sets of annotations differ only in outputs; and only in outputs and reports.
bool SameButForOutputs(const Labels& a, const Labels& b);
bool SameButForReports(const Labels& a, const Labels& b);

// What each `Setting` has parsed on one object.
struct ParsedSetting {
  const void* setting = nullptr;
  Symbol text;
  std::shared_ptr<const void> value;
};
using ParsedSettings = std::forward_list<ParsedSetting>;

// An annotation with a type. Its text is parsed once, and again only when it changes:
//
//   const Setting<absl::Duration> kGrace("example.com/grace", ParseDuration);
//   if (const auto* grace = kGrace.Of(task); grace != nullptr && grace->ok()) ...
template <typename T>
class Setting : public Annotation {
 public:
  using Parser = absl::StatusOr<T> (*)(absl::string_view);

  Setting(absl::string_view key, Parser parser) noexcept : Annotation(key), parser_(parser) {}

  // Of a task, a job, a node or a queue. Null if it has no such annotation.
  template <typename Object>
  const absl::StatusOr<T>* Of(const Object& object) const {
    return Parse(object.annotations().Find(key()), object.settings);
  }

  // For a text that the caller has looked up, as in a label.
  const absl::StatusOr<T>* Parse(const Symbol* text, ParsedSettings& parsed) const {
    if (text == nullptr) return nullptr;
    auto entry = std::ranges::find(parsed, this, &ParsedSetting::setting);
    if (entry == parsed.end()) entry = parsed.insert_after(parsed.before_begin(), {.setting = this});
    if (!entry->value || entry->text != *text)
      *entry = {this, *text, std::make_shared<const absl::StatusOr<T>>(parser_(text->view()))};
    return static_cast<const absl::StatusOr<T>*>(entry->value.get());
  }

 private:
  Parser parser_;
};

}  // namespace basalt
