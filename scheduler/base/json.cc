#include "scheduler/base/json.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "scheduler/base/check.h"
#include "scheduler/base/json_depth.h"

namespace basalt {

JsonView::operator bool() const { return value_ != nullptr && !value_->is_null(); }

JsonView JsonView::operator[](absl::string_view key) const {
  if (value_ == nullptr) return {};
  const auto found = value_->find(std::string_view(key.data(), key.size()));
  return found == value_->end() ? JsonView() : JsonView(*found);
}

bool JsonView::IsObject() const { return value_ != nullptr && value_->is_object(); }
bool JsonView::IsArray() const { return value_ != nullptr && value_->is_array(); }
bool JsonView::IsString() const { return value_ != nullptr && value_->is_string(); }

std::string JsonView::Text() const {
  if (value_ == nullptr) return "";
  if (value_->is_string()) return value_->get<std::string>();
  return value_->is_number() ? value_->dump() : "";
}

std::optional<int32_t> JsonView::Int32() const {
  if (value_ == nullptr || !value_->is_number()) return std::nullopt;
  using Limits = std::numeric_limits<int32_t>;
  return static_cast<int32_t>(std::clamp<double>(value_->get<double>(), Limits::min(), Limits::max()));
}

std::optional<bool> JsonView::Bool() const {
  if (value_ == nullptr || !value_->is_boolean()) return std::nullopt;
  return value_->get<bool>();
}

std::vector<JsonView> JsonView::Items() const {
  std::vector<JsonView> items;
  if (value_ == nullptr || !value_->is_array()) return items;
  for (const nlohmann::json& item : *value_) items.emplace_back(item);
  return items;
}

std::vector<std::string> JsonView::Texts() const {
  std::vector<std::string> texts;
  for (const JsonView item : Items()) texts.push_back(item.Text());
  return texts;
}

std::vector<std::pair<std::string, JsonView>> JsonView::Members() const {
  std::vector<std::pair<std::string, JsonView>> members;
  if (value_ == nullptr || !value_->is_object()) return members;
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    members.emplace_back(member.key(), JsonView(member.value()));
  }
  return members;
}

std::string JsonView::Dump() const {
  if (value_ == nullptr) return "null";
  return value_->dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace);
}

Json Json::Parse(absl::string_view text) {
  // No field lies this deep, and one absurd object must not make a whole list unreadable.
  constexpr int kDeepest = 200;
  const std::optional<std::string> shallow = CutDeepValues(text, kDeepest);
  if (shallow) text = *shallow;
  Json json;
  *json.value_ = nlohmann::json::parse(text.begin(), text.end(), nullptr, /*allow_exceptions=*/false);
  if (json.value_->is_discarded()) *json.value_ = nullptr;
  return json;
}

Json Json::Object(std::initializer_list<Member> members) {
  Json json;
  *json.value_ = nlohmann::json::object();
  for (const auto& [key, value] : members) json.Set(key, value);
  return json;
}

Json Json::Array(std::initializer_list<Json> items) {
  Json json;
  *json.value_ = nlohmann::json::array();
  for (const Json& item : items) json.Append(item);
  return json;
}

Json::Json() : value_(std::make_unique<nlohmann::json>()) {}
Json::Json(bool value) : value_(std::make_unique<nlohmann::json>(value)) {}
Json::Json(int32_t value) : value_(std::make_unique<nlohmann::json>(value)) {}
Json::Json(double value) : value_(std::make_unique<nlohmann::json>(value)) {}
Json::Json(const char* value) : value_(std::make_unique<nlohmann::json>(value)) {}
Json::Json(absl::string_view value) : Json(std::string(value)) {}
Json::Json(const std::string& value) : value_(std::make_unique<nlohmann::json>(value)) {}
Json::Json(JsonView value) : Json() {
  if (value) *value_ = *value.value_;
}

Json::Json(const Json& other) : Json(other.view()) {}
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

Json& Json::operator=(Json other) noexcept {
  value_.swap(other.value_);
  return *this;
}

Json& Json::Set(absl::string_view key, Json value) {
  BASALT_CHECK(value_->is_null() || value_->is_object());
  (*value_)[std::string(key)] = std::move(*value.value_);
  return *this;
}

Json& Json::Erase(absl::string_view key) {
  if (value_->is_object()) value_->erase(std::string(key));
  return *this;
}

Json& Json::AppendTo(absl::string_view key, Json value) {
  BASALT_CHECK(value_->is_null() || value_->is_object());
  nlohmann::json& list = (*value_)[std::string(key)];
  if (!list.is_array()) list = nlohmann::json::array();
  list.push_back(std::move(*value.value_));
  return *this;
}

Json& Json::Append(Json value) {
  BASALT_CHECK(value_->is_null() || value_->is_array());
  value_->push_back(std::move(*value.value_));
  return *this;
}

}  // namespace basalt
