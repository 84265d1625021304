#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "scheduler/base/json.h"

namespace basalt::manifests {

// A value of a manifest that no API server has checked. What is absent reads as a default. So does what has
// the wrong type, and the first such error is kept with its place, so a reader needs no checks of its own.
class Field {
 public:
  // `place` names the object. `error` must outlive this and every field that is reached from it.
  Field(JsonView value, std::string place, absl::Status& error)
      : value_(value), place_(std::move(place)), error_(&error) {}

  explicit operator bool() const { return static_cast<bool>(value_); }
  JsonView view() const { return value_; }
  const std::string& place() const { return place_; }
  // False once any field that shares its `error` has been refused.
  bool ok() const { return error_->ok(); }
  // Another value in the same place, such as an edited copy of this one.
  Field With(JsonView value) const { return Child(value, ""); }
  Field operator[](absl::string_view key) const;

  std::string Text(absl::string_view fallback = "") const;
  std::string RequiredText() const;
  // Empty if it is absent.
  std::string OneOf(absl::Span<const absl::string_view> choices) const;
  int32_t Int(int32_t fallback = 0) const;
  int64_t Int64() const;
  // From 0 to 100,000, as a number or as text.
  int32_t Count(int32_t fallback) const;
  bool Bool() const;
  std::vector<Field> Items() const;
  std::vector<std::pair<std::string, Field>> Members() const;

  template <typename T>
  T Parsed(absl::StatusOr<T> (*parse)(absl::string_view), T fallback) const {
    if (!value_) return fallback;
    const absl::StatusOr<T> parsed = parse(Text());
    if (!parsed.ok()) Refuse(parsed.status().message());
    return parsed.value_or(fallback);
  }

  // Refuses a value that is present and does not fit. `type` is as in "a mapping".
  void Expect(bool fits, absl::string_view type) const;
  void Refuse(absl::string_view why) const;

 private:
  Field Child(JsonView value, absl::string_view step) const;

  JsonView value_;
  std::string place_;
  std::string path_;
  absl::Status* error_;
};

// Its `name`, else its `generateName`.
std::string NameOf(const Field& object);

}  // namespace basalt::manifests
