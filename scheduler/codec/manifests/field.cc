#include "scheduler/codec/manifests/field.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/text.h"

namespace basalt::manifests {

Field Field::operator[](absl::string_view key) const {
  Expect(value_.IsObject(), "a mapping");
  if (key.find_first_of("./") != absl::string_view::npos)
    return Child(value_[key], absl::StrCat("[", Quote(key), "]"));
  return Child(value_[key], absl::StrCat(path_.empty() ? "" : ".", key));
}

std::string Field::Text(absl::string_view fallback) const {
  Expect(value_.IsString() || value_.Int32(), value_.Bool() ? "text; put it in quotes" : "text");
  const std::string text = value_.Text();
  return text.empty() ? std::string(fallback) : text;
}

std::string Field::RequiredText() const {
  std::string text = Text();
  if (text.empty()) Refuse("is missing");
  return text;
}

std::string Field::OneOf(absl::Span<const absl::string_view> choices) const {
  std::string text = Text();
  if (!text.empty() && std::ranges::find(choices, absl::string_view(text)) == choices.end()) {
    Refuse(absl::StrCat(Quote(text), " is none of ", absl::StrJoin(choices, ", ")));
  }
  return text;
}

int32_t Field::Int(int32_t fallback) const {
  Expect(value_.Int32().has_value(), "a whole number, without quotes");
  return value_.Int32().value_or(fallback);
}

int64_t Field::Int64() const {
  int64_t number = 0;
  const bool fits = !value_.IsString() && absl::SimpleAtoi(value_.Text(), &number);
  Expect(fits, "a whole number, without quotes");
  return fits ? number : 0;
}

int32_t Field::Count(int32_t fallback) const {
  int32_t count = 0;
  const bool fits = absl::SimpleAtoi(value_.Text(), &count) && count >= 0 && count <= 100'000;
  Expect(fits, "a whole number from 0 to 100000");
  return fits ? count : fallback;
}

bool Field::Bool() const {
  Expect(value_.Bool().has_value(), "true or false");
  return value_.Bool().value_or(false);
}

std::vector<Field> Field::Items() const {
  Expect(value_.IsArray(), "a list");
  std::vector<Field> items;
  for (const JsonView item : value_.Items())
    items.push_back(Child(item, absl::StrCat("[", items.size(), "]")));
  return items;
}

std::vector<std::pair<std::string, Field>> Field::Members() const {
  Expect(value_.IsObject(), "a mapping");
  std::vector<std::pair<std::string, Field>> members;
  for (const auto& [key, value] : value_.Members()) members.emplace_back(key, (*this)[key]);
  return members;
}

void Field::Refuse(absl::string_view why) const {
  error_->Update(
      absl::InvalidArgumentError(absl::StrCat(place_, ": ", path_, path_.empty() ? "" : ": ", why)));
}

Field Field::Child(JsonView value, absl::string_view step) const {
  Field child = *this;
  child.value_ = value;
  absl::StrAppend(&child.path_, step);
  return child;
}

void Field::Expect(bool fits, absl::string_view type) const {
  if (value_ && !fits) Refuse(absl::StrCat("must be ", type));
}

std::string NameOf(const Field& object) {
  const Field meta = object["metadata"];
  return meta[!meta["name"] && meta["generateName"] ? "generateName" : "name"].RequiredText();
}

}  // namespace basalt::manifests
