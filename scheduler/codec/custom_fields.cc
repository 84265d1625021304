#include "scheduler/codec/custom_fields.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/model/quantity.h"

namespace basalt::codec {

absl::StatusOr<NamedAmounts> DecodeAmounts(JsonView map, absl::string_view field) {
  NamedAmounts amounts;
  for (const auto& [key, value] : map.Members()) {
    const ResourceName name(key);
    const absl::StatusOr<Amount> amount = ParseAmount(name, value.Text());
    if (!amount.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(field, "[", Quote(key), "]: ", amount.status().message()));
    }
    amounts.emplace_back(name, *amount);
  }
  return amounts;
}

absl::StatusOr<Resources> DecodeResources(JsonView map, absl::string_view field) {
  const absl::StatusOr<NamedAmounts> amounts = DecodeAmounts(map, field);
  if (!amounts.ok()) return amounts.status();
  Resources resources;
  for (const auto& [name, amount] : *amounts) resources.Set(name, amount);
  return resources;
}

Json EncodeResources(const Resources& resources) {
  Json map = Json::Object();
  resources.ForEach(
      [&](const ResourceName& name, Amount amount) { map.Set(name.view(), FormatAmount(name, amount)); });
  return map;
}

absl::Time DecodeTime(JsonView value, absl::Time fallback) {
  return value ? ParseTime(value.Text()).value_or(fallback) : fallback;
}

std::string ExactTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", time, absl::UTCTimeZone());
}

kube::Revision RevisionOf(JsonView object) {
  Json copy(object);
  copy.Set("metadata", std::move(CopyMember(object, "metadata").Erase("managedFields")));
  return {object["metadata"]["resourceVersion"].Text(), copy.Dump()};
}

Json CopyMember(JsonView object, absl::string_view key) {
  return object[key].Members().empty() ? Json::Object() : Json(object[key]);
}

void SetAnnotation(Json& object, absl::string_view key, const std::optional<std::string>& value) {
  const JsonView stored = object.view()["metadata"]["annotations"][key];
  if (value ? stored.IsString() && stored.Text() == *value : !stored) return;
  Json metadata = CopyMember(object.view(), "metadata");
  Json annotations = CopyMember(metadata.view(), "annotations");
  if (value) {
    annotations.Set(key, *value);
  } else {
    annotations.Erase(key);
  }
  metadata.Set("annotations", std::move(annotations));
  object.Set("metadata", std::move(metadata));
}

kube::ObjectKey KeyOf(JsonView object) {
  return {object["metadata"]["namespace"].Text(), object["metadata"]["name"].Text()};
}

}  // namespace basalt::codec
