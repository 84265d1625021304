#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

// JSON without exceptions, and without the library's header, which takes seconds to compile in each file.
namespace basalt {

// Reads a value of a document that outlives it. What is missing, null or of another type reads as absent, so
// a path can be followed without checks: `object["spec"]["minMember"].Int32().value_or(0)`.
class JsonView {
 public:
  JsonView() = default;
  explicit JsonView(const nlohmann::json& value) : value_(&value) {}

  explicit operator bool() const;
  JsonView operator[](absl::string_view key) const;

  bool IsObject() const;
  bool IsArray() const;
  bool IsString() const;

  // A string, or a number as it would be written. Otherwise empty.
  std::string Text() const;
  // Clamped to the type's range.
  std::optional<int32_t> Int32() const;
  std::optional<bool> Bool() const;
  std::vector<JsonView> Items() const;
  // The Text() of each item.
  std::vector<std::string> Texts() const;
  // In the order of their keys.
  std::vector<std::pair<std::string, JsonView>> Members() const;

  // The value as JSON text. Bytes that are not UTF-8 are replaced.
  std::string Dump() const;

 private:
  friend class Json;
  const nlohmann::json* value_ = nullptr;
};

// Owns a document: `Json::Object({{"spec", Json::Object({{"weight", 1}})}}).Dump()`.
class Json {
 public:
  using Member = std::pair<absl::string_view, Json>;

  // Malformed text gives null.
  static Json Parse(absl::string_view text);
  static Json Object(std::initializer_list<Member> members = {});
  static Json Array(std::initializer_list<Json> items = {});

  Json();  // Null.
  // NOLINTBEGIN(google-explicit-constructor): literals are meant to convert.
  Json(bool value);
  Json(int32_t value);
  Json(const char* value);
  Json(absl::string_view value);
  Json(const std::string& value);
  // NOLINTEND(google-explicit-constructor)
  explicit Json(double value);
  explicit Json(JsonView value);

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

  // This must be null or an object.
  Json& Set(absl::string_view key, Json value);
  // Does nothing unless this is an object that has the key.
  Json& Erase(absl::string_view key);
  // This must be null or an array.
  Json& Append(Json value);
  // Appends to the array at `key`, which takes the place of anything else there. This must be null or an
  // object.
  Json& AppendTo(absl::string_view key, Json value);

  JsonView view() const { return JsonView(*value_); }
  std::string Dump() const { return view().Dump(); }

 private:
  std::unique_ptr<nlohmann::json> value_;
};

}  // namespace basalt
