#include "scheduler/codec/manifests/converter.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/unknown_field_set.h>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "proto/k8s/core.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/model/objects.h"
#include "scheduler/model/quantity.h"

namespace basalt::manifests {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
// A message that is built by field numbers.
using MessageBuilder = google::protobuf::UnknownFieldSet;

constexpr unsigned char kDescriptorSet[] = {
#include "k8s_descriptors.inc"
};

// What a .proto file cannot say about a field. Most fields need none.
struct FieldRule {
  bool required = false;
  bool inlined = false;  // In JSON its fields are those of its parent.
  bool skipped = false;  // No scheduling decision reads it, and it may be large or private.
  std::vector<absl::string_view> choices;
};

std::vector<std::pair<absl::string_view, FieldRule>> FieldRules() {
  const FieldRule effect{.choices = {"NoSchedule", "PreferNoSchedule", "NoExecute"}};
  const FieldRule preemption{.choices = {"Never", "PreemptLowerPriority"}};
  const FieldRule node_inclusion{.choices = {"Honor", "Ignore"}};
  return {
      {"Condition.message", {.skipped = true}},
      {"ContainerPort.protocol", {.choices = {"TCP", "UDP", "SCTP"}}},
      {"ObjectMeta.managed_fields", {.skipped = true}},
      {"ObjectMeta.resource_version", {.skipped = true}},
      {"PersistentVolume.Spec.source", {.inlined = true}},
      {"PodAffinityTerm.topology_key", {.required = true}},
      {"PodSpec.preemption_policy", preemption},
      {"PodStatus.pod_ip", {.skipped = true}},
      {"PriorityClass.preemption_policy", preemption},
      {"Requirement.key", {.required = true}},
      {"Requirement.op",
       {.required = true, .choices = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"}}},
      {"StatefulSet.Spec.pod_management_policy", {.choices = {"OrderedReady", "Parallel"}}},
      {"Taint.effect", effect},
      {"Toleration.effect", effect},
      {"Toleration.op", {.choices = {"Equal", "Exists", "Gt", "Lt"}}},
      {"TopologySpreadConstraint.node_affinity_policy", node_inclusion},
      {"TopologySpreadConstraint.node_taints_policy", node_inclusion},
      {"TopologySpreadConstraint.topology_key", {.required = true}},
      {"TopologySpreadConstraint.when_unsatisfiable", {.choices = {"DoNotSchedule", "ScheduleAnyway"}}},
      {"Volume.source", {.inlined = true}},
  };
}

class Schema {
 public:
  static const Schema& Get() {
    static const Schema* const kSchema = new Schema();  // Other threads may use it while the process exits.
    return *kSchema;
  }

  const Descriptor& Message(absl::string_view name) const {
    const Descriptor* message = pool_.FindMessageTypeByName(FullName(name));
    BASALT_CHECK(message != nullptr);
    return *message;
  }

  const FieldRule& RuleOf(const FieldDescriptor& field) const {
    const auto found = rules_.find(&field);
    return found == rules_.end() ? no_rule_ : found->second;
  }

 private:
  Schema() {
    google::protobuf::FileDescriptorSet files;
    BASALT_CHECK(files.ParseFromArray(kDescriptorSet, sizeof(kDescriptorSet)));
    for (const auto& file : files.file()) BASALT_CHECK(pool_.BuildFile(file) != nullptr);
    for (auto& [name, rule] : FieldRules()) {
      const FieldDescriptor* field = pool_.FindFieldByName(FullName(name));
      BASALT_CHECK(field != nullptr);
      rules_[field] = std::move(rule);
    }
  }

  static std::string FullName(absl::string_view name) { return absl::StrCat("basalt.k8s.", name); }

  google::protobuf::DescriptorPool pool_;
  absl::flat_hash_map<const FieldDescriptor*, FieldRule> rules_;
  const FieldRule no_rule_;
};

std::string Serialize(const MessageBuilder& builder) {
  std::string bytes;
  builder.SerializeToString(&bytes);
  return bytes;
}

void ConvertStringMap(const Field& map, int number, MessageBuilder& parent) {
  k8s::StringEntry entry;
  for (const auto& [key, value] : map.Members()) {
    entry.set_key(key);
    entry.set_value(value.Text());
    entry.SerializeToString(parent.AddLengthDelimited(number));
  }
}

void ConvertQuantityMap(const Field& map, int number, MessageBuilder& parent) {
  k8s::QuantityEntry entry;
  for (const auto& [name, value] : map.Members()) {
    if (value.Parsed(ParseQuantity, Millis(0)) < 0) value.Refuse("must not be negative");
    entry.set_key(name);
    entry.mutable_value()->set_text(value ? value.view().Text() : "0");
    entry.SerializeToString(parent.AddLengthDelimited(number));
  }
}

void ConvertTime(const Field& value, int number, MessageBuilder& parent) {
  if (const absl::Time time = value.Parsed(ParseTime, kNever); time != kNever)
    kube::ToWire(time).SerializeToString(parent.AddLengthDelimited(number));
}

void ConvertIntOrString(const Field& value, int number, MessageBuilder& parent) {
  k8s::IntOrString either;
  if (value.view().IsString()) {
    either.set_type(1);
    either.set_str_val(value.Text());
  } else {
    either.set_int_val(value.Int());
  }
  either.SerializeToString(parent.AddLengthDelimited(number));
}

// Null unless the field's type is one whose JSON does not have the fields of its message.
auto CustomConverter(const FieldDescriptor& field) -> decltype(&ConvertTime) {
  if (field.message_type() == nullptr) return nullptr;
  const std::string& type = field.message_type()->name();
  if (type == "StringEntry") return ConvertStringMap;
  if (type == "QuantityEntry") return ConvertQuantityMap;
  if (type == "Time") return ConvertTime;
  return type == "IntOrString" ? ConvertIntOrString : nullptr;
}

std::string ConvertMessage(const Descriptor& message, const Field& value);

void ConvertValue(const FieldDescriptor& field, const FieldRule& rule, const Field& value,
                  MessageBuilder& parent) {
  const int number = field.number();
  switch (field.type()) {
    case FieldDescriptor::TYPE_MESSAGE:
      return parent.AddLengthDelimited(number, ConvertMessage(*field.message_type(), value));
    case FieldDescriptor::TYPE_STRING:
      return parent.AddLengthDelimited(number,
                                       rule.choices.empty() ? value.Text() : value.OneOf(rule.choices));
    case FieldDescriptor::TYPE_BYTES:  // A message of which only the presence is read.
      return parent.AddLengthDelimited(number, "{}");
    case FieldDescriptor::TYPE_BOOL:
      return parent.AddVarint(number, value.Bool() ? 1 : 0);
    case FieldDescriptor::TYPE_INT32:
      return parent.AddVarint(number, value.Int());
    default:
      BASALT_CHECK(field.type() == FieldDescriptor::TYPE_INT64);
      return parent.AddVarint(number, value.Int64());
  }
}

// Skipping a misspelt key here would make a pod ask for nothing.
void CheckResourceKeys(const Field& resources) {
  for (const auto& [key, value] : resources.Members()) {
    if (key != "requests" && key != "limits" && key != "claims")
      value.Refuse("is neither requests nor limits");
  }
}

std::string ConvertMessage(const Descriptor& message, const Field& value) {
  value.Expect(value.view().IsObject(), "a mapping");
  if (message.name() == "ResourceRequirements") CheckResourceKeys(value);
  MessageBuilder builder;
  for (int index = 0; index < message.field_count(); ++index) {
    const FieldDescriptor& field = *message.field(index);
    const FieldRule& rule = Schema::Get().RuleOf(field);
    if (rule.required) value[field.json_name()].RequiredText();
    if (rule.skipped || (!rule.inlined && !value.view()[field.json_name()])) continue;
    const Field member = rule.inlined ? value : value[field.json_name()];
    if (const auto convert = CustomConverter(field)) {
      convert(member, field.number(), builder);
    } else if (field.is_repeated()) {
      for (const Field& item : member.Items()) ConvertValue(field, rule, item, builder);
    } else {
      ConvertValue(field, rule, member, builder);
    }
  }
  return Serialize(builder);
}

void KeepFields(const Descriptor& message, JsonView value, Json& kept);

Json KeepValue(const FieldDescriptor& field, JsonView value) {
  if (field.type() == FieldDescriptor::TYPE_BYTES) return Json::Object();
  if (field.message_type() == nullptr || CustomConverter(field) != nullptr) return Json(value);
  Json kept = value.IsArray() ? Json::Array() : Json::Object();
  for (const JsonView item : value.Items()) kept.Append(KeepValue(field, item));
  KeepFields(*field.message_type(), value, kept);
  return kept;
}

void KeepFields(const Descriptor& message, JsonView value, Json& kept) {
  for (int index = 0; index < message.field_count(); ++index) {
    const FieldDescriptor& field = *message.field(index);
    const FieldRule& rule = Schema::Get().RuleOf(field);
    if (rule.inlined) {
      KeepFields(*field.message_type(), value, kept);
    } else if (const JsonView member = value[field.json_name()]; member && !rule.skipped) {
      kept.Set(field.json_name(), KeepValue(field, member));
    }
  }
}

}  // namespace

std::string ConvertToProtobuf(absl::string_view message, const Field& value) {
  return ConvertMessage(Schema::Get().Message(message), value);
}

Json KeepConvertedFields(absl::string_view message, JsonView value) {
  Json kept = Json::Object();
  KeepFields(Schema::Get().Message(message), value, kept);
  return kept;
}

}  // namespace basalt::manifests
