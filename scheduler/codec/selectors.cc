#include "scheduler/codec/selectors.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"

namespace basalt::codec {
namespace {

Requirement DecodeRequirement(const k8s::Requirement& proto) {
  using enum Requirement::Operator;
  static constexpr std::pair<absl::string_view, Requirement::Operator> kOperators[] = {
      {"In", kIn}, {"NotIn", kNotIn}, {"Exists", kExists}, {"DoesNotExist", kDoesNotExist},
      {"Gt", kGt}, {"Lt", kLt}};
  for (const auto& [name, op] : kOperators) {
    if (proto.op() == name) return {Symbol(proto.key()), op, DecodeNames(proto.values())};
  }
  return {.key = Symbol(proto.key())};  // An operator that we do not know admits nothing.
}

k8s::Requirement RequirementOf(JsonView json) {
  k8s::Requirement proto;
  proto.set_key(json["key"].Text());
  proto.set_op(json["operator"].Text());
  for (const std::string& value : json["values"].Texts()) proto.add_values(value);
  return proto;
}

}  // namespace

std::vector<Symbol> DecodeNames(const Repeated<std::string>& names) {
  std::vector<Symbol> symbols;
  for (const std::string& name : names) symbols.emplace_back(name);
  return symbols;
}

Requirement Equals(absl::string_view key, absl::string_view value) {
  return {.key = Symbol(key), .values = {Symbol(value)}};
}

Selector DecodeSelector(const Repeated<k8s::StringEntry>& labels,
                        const Repeated<k8s::Requirement>& expressions) {
  Selector selector;
  for (const k8s::StringEntry& label : labels) {
    selector.requirements.push_back(Equals(label.key(), label.value()));
  }
  for (const k8s::Requirement& each : expressions) selector.requirements.push_back(DecodeRequirement(each));
  return selector;
}

Selector DecodeSelector(const k8s::LabelSelector& proto) {
  return DecodeSelector(proto.match_labels(), proto.match_expressions());
}

NodeTerm DecodeNodeTerm(const k8s::NodeSelectorTerm& proto) {
  return {DecodeSelector({}, proto.match_expressions()), DecodeSelector({}, proto.match_fields())};
}

NodeTerm DecodeNodeTerm(JsonView json) {
  k8s::NodeSelectorTerm proto;
  for (const JsonView each : json["matchExpressions"].Items())
    *proto.add_match_expressions() = RequirementOf(each);
  for (const JsonView each : json["matchFields"].Items()) *proto.add_match_fields() = RequirementOf(each);
  return DecodeNodeTerm(proto);
}

absl::StatusOr<Selector> DecodeSelector(JsonView json) {
  Selector selector;
  for (const auto& [key, value] : json["matchLabels"].Members())
    selector.requirements.push_back(Equals(key, value.Text()));
  for (const JsonView each : json["matchExpressions"].Items()) {
    const k8s::Requirement proto = RequirementOf(each);
    if (proto.op() != "In" && proto.op() != "NotIn" && proto.op() != "Exists" &&
        proto.op() != "DoesNotExist") {
      return absl::InvalidArgumentError(
          absl::StrCat("the operator ", Quote(proto.op()), " is not In, NotIn, Exists or DoesNotExist"));
    }

    selector.requirements.push_back(DecodeRequirement(proto));
  }
  return selector;
}

}  // namespace basalt::codec
