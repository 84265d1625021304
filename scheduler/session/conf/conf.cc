#include "scheduler/session/conf/conf.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "scheduler/base/spelling.h"
#include "scheduler/base/text.h"
#include "scheduler/base/yaml_documents.h"

namespace basalt {
namespace {

using Names = std::vector<std::string>;

// Every switch that Volcano has or had.
const Names& SwitchNames() {
  static const Names kNames = absl::StrSplit(
      "JobOrder TaskOrder QueueOrder JobReady JobPipelined JobStarving JobEnqueued Preemptable Reclaimable "
      "Preemptive Predicate NodeOrder BestNode TargetJob ReservedNodes Victim Overused Allocatable "
      "HyperNodeOrder HyperNodeGradient SubJobReady SubJobPipelined SubJobOrder Hierarchy ClusterOrder "
      "NamespaceOrder",
      ' ');
  return kNames;
}

// Empty for a key that is no switch.
std::string SwitchNameOf(absl::string_view key) {
  const bool prefixed = absl::ConsumePrefix(&key, "enabled") || absl::ConsumePrefix(&key, "enable") ||
                        absl::ConsumePrefix(&key, "Enabled");
  std::string name(key);
  return prefixed && std::ranges::count(SwitchNames(), name) > 0 ? name : "";
}

int LineOf(const YAML::Node& node) { return std::max(0, node.Mark().line) + 1; }

// A mistake is thrown as yaml-cpp throws its own, and both end in `Conf::Parse`.
[[noreturn]] void Refuse(const YAML::Node& where, const std::string& message) {
  throw YAML::RepresentationException(where.Mark(), message);
}

struct Field {
  std::string key;
  YAML::Node where;  // The key. An empty value has no position of its own.
  YAML::Node value;
};

class Reader {
 public:
  Conf Read(const YAML::Node& root) && {
    for (const Field& field : FieldsOf(root, "the conf")) {
      if (field.key == "actions") {
        ReadActions(field);
      } else if (field.key == "tiers") {
        for (const YAML::Node& tier : ListOf(field)) ReadTier(tier);
      } else if (field.key == "configurations") {
        for (const YAML::Node& item : ListOf(field)) conf_.configurations.push_back(ReadItem(item, false));
      } else if (field.key == "metrics") {
        Warn(field.where, "\"metrics\" is ignored: no plugin of Basalt's reads measured node load");
      } else {
        WarnUnknown(field, {"actions", "tiers", "configurations", "metrics"});
      }
    }
    if (conf_.actions.empty())
      Refuse(root, "\"actions\" is missing or empty; try \"enqueue, allocate, backfill\"");
    return std::move(conf_);
  }

 private:
  // Fields without a value are left out. Of two with one key the later counts, and a field of the map
  // itself beats one that is merged in with `<<`.
  std::vector<Field> FieldsOf(const YAML::Node& map, absl::string_view what, int depth = 0) {
    // Aliases can repeat a map without end, and each key is compared with the others of its map.
    constexpr size_t kMostKeys = 1000;
    constexpr size_t kMostKeysInAll = 10'000;
    key_count_ += 1 + map.size();
    if (map.size() > kMostKeys || key_count_ > kMostKeysInAll)
      Refuse(map, absl::StrCat("there are more than ", kMostKeys, " keys in a map, or ", kMostKeysInAll,
                               " in all"));
    if (map.IsNull()) return {};
    if (!map.IsMap()) Refuse(map, absl::StrCat(what, " must be a map of keys to values"));
    std::vector<Field> fields;
    std::vector<Field> merged;
    for (const auto& pair : map) {
      if (!pair.first.IsScalar()) Refuse(map, absl::StrCat("a key of ", what, " must be plain text"));
      CountText(pair.first);
      CountText(pair.second);
      Field field{pair.first.Scalar(), pair.first, pair.second};
      if (field.key == "<<") {
        merged = Merge(field, depth);
      } else if (!field.value.IsNull()) {
        if (Has(fields, field.key))
          Warn(field.where, absl::StrCat(Quote(field.key), " is given twice; this one counts"));
        fields = Without(fields, field.key);
        fields.push_back(field);
      }
    }
    AddAbsent(fields, merged);
    return fields;
  }

  // Aliases can repeat one long text.
  void CountText(const YAML::Node& node) {
    constexpr size_t kMostText = size_t{4} << 20;
    if ((text_size_ += node.Scalar().size()) > kMostText)
      Refuse(node, "with its aliases expanded, the conf is larger than 4 MiB");
  }

  std::vector<Field> Merge(const Field& field, int depth) {
    // An anchor can name the map that it is used in.
    constexpr int kDeepestMerge = 3;
    constexpr size_t kMostMerged = 8;
    if (depth >= kDeepestMerge || (field.value.IsSequence() && field.value.size() > kMostMerged)) {
      Refuse(field.where, "\"<<\" merges too many maps");
    }
    if (!field.value.IsSequence()) return FieldsOf(field.value, "\"<<\"", depth + 1);
    std::vector<Field> fields;
    for (const YAML::Node& map : field.value) AddAbsent(fields, FieldsOf(map, "\"<<\"", depth + 1));
    return fields;
  }

  static bool Has(const std::vector<Field>& fields, const std::string& key) {
    return std::ranges::count(fields, key, &Field::key) > 0;
  }

  // Copies, because assigning to a `YAML::Node` would change the document.
  static std::vector<Field> Without(const std::vector<Field>& fields, const std::string& key) {
    std::vector<Field> rest;
    for (const Field& field : fields) {
      if (field.key != key) rest.push_back(field);
    }
    return rest;
  }

  static void AddAbsent(std::vector<Field>& fields, const std::vector<Field>& more) {
    for (const Field& field : more) {
      if (!Has(fields, field.key)) fields.push_back(field);
    }
  }

  static YAML::Node ListOf(const Field& field) {
    if (!field.value.IsSequence()) Refuse(field.where, absl::StrCat(Quote(field.key), " must be a list"));
    return field.value;
  }

  static std::string TextOf(const Field& field) {
    if (!field.value.IsScalar()) {
      Refuse(field.where, absl::StrCat(Quote(field.key), " must be a single value, not a list or a map"));
    }
    return field.value.Scalar();
  }

  void ReadActions(const Field& field) {
    const std::string text = TextOf(field);
    for (absl::string_view name : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
      conf_.actions.push_back(
          {.name = std::string(absl::StripAsciiWhitespace(name)), .line = LineOf(field.where)});
    }
    constexpr size_t kMostActions = 100;
    if (conf_.actions.size() > kMostActions)
      Refuse(field.where, absl::StrCat("there are more than ", kMostActions, " actions"));
  }

  void ReadTier(const YAML::Node& node) {
    std::vector<Conf::Item>& tier = conf_.tiers.emplace_back();
    for (const Field& field : FieldsOf(node, "a tier")) {
      if (field.key != "plugins") {
        WarnUnknown(field, {"plugins"});
        continue;
      }
      for (const YAML::Node& plugin : ListOf(field)) tier.push_back(ReadItem(plugin, true));
    }
  }

  Conf::Item ReadItem(const YAML::Node& node, bool is_plugin) {
    const char* const what = is_plugin ? "an entry of \"plugins\"" : "an entry of \"configurations\"";
    Conf::Item item;
    for (const Field& field : FieldsOf(node, what)) {
      if (field.key == "name") {
        item.name = TextOf(field);
        item.line = LineOf(field.where);
      } else if (field.key == "arguments") {
        for (const Field& argument : FieldsOf(field.value, "\"arguments\"")) {
          item.arguments.push_back(ReadArgument(argument));
        }
      } else if (is_plugin) {
        ReadSwitch(field, item);
      } else {
        WarnUnknown(field, {"name", "arguments"});
      }
    }
    if (item.name.empty()) Refuse(node, absl::StrCat(what, " has no \"name\""));
    return item;
  }

  Arguments::Entry ReadArgument(const Field& field, int depth = 0) {
    // Anchors can make a short text endless.
    constexpr int kDeepestArgument = 8;
    constexpr int kMostArguments = 10'000;
    if (depth > kDeepestArgument || ++argument_count_ > kMostArguments) {
      Refuse(field.where, "\"arguments\" are nested too deeply, or are too many");
    }
    CountText(field.value);
    Arguments::Entry entry{.key = field.key, .text = field.value.Scalar(), .line = LineOf(field.where)};
    if (field.value.IsSequence()) {
      entry.kind = Arguments::Kind::kList;
      for (const YAML::Node& item : field.value)
        entry.children.push_back(ReadArgument({"", item, item}, depth + 1));
    } else if (field.value.IsMap()) {
      entry.kind = Arguments::Kind::kMap;
      for (const Field& member : FieldsOf(field.value, Quote(field.key)))
        entry.children.push_back(ReadArgument(member, depth + 1));
    }
    return entry;
  }

  void ReadSwitch(const Field& field, Conf::Item& plugin) {
    const std::string name = SwitchNameOf(field.key);
    if (name.empty()) {
      Names valid = {"name", "arguments"};
      for (const std::string& other : SwitchNames()) valid.push_back("enable" + other);
      WarnUnknown(field, valid);
      return;
    }
    const absl::StatusOr<bool> on = ParseConfBool(TextOf(field));
    if (!on.ok()) Refuse(field.where, absl::StrCat(Quote(field.key), ": ", on.status().message()));
    plugin.switches[name] = *on;
  }

  void Warn(const YAML::Node& where, absl::string_view message) {
    conf_.warnings.push_back(AtLine(LineOf(where), message));
  }

  void WarnUnknown(const Field& field, const Names& valid) {
    Warn(field.where,
         absl::StrCat("unknown key ", Quote(field.key), " is ignored", SuggestName(field.key, valid)));
  }

  Conf conf_;
  size_t key_count_ = 0;
  size_t text_size_ = 0;
  int argument_count_ = 0;
};

YAML::Node OnlyDocument(absl::string_view text) {
  std::optional<YAML::Node> only;
  for (const YAML::Node& document : LoadYamlDocuments(std::string(text))) {
    if (document.IsNull()) continue;
    if (only) Refuse(document, "a second document begins here, but the conf is one; remove the \"---\"");
    only.emplace(document);
  }
  return only.value_or(YAML::Node());
}

absl::Status Refused(const YAML::Exception& error, absl::string_view message) {
  return absl::InvalidArgumentError(AtLine(std::max(0, error.mark.line) + 1, message));
}

}  // namespace

absl::StatusOr<Conf> Conf::Parse(absl::string_view text) {
  constexpr size_t kMostBytes = size_t{1} << 20;  // As for a ConfigMap.
  if (text.size() > kMostBytes) return absl::InvalidArgumentError(AtLine(1, "the conf is larger than 1 MiB"));
  try {
    return Reader().Read(OnlyDocument(text));
  } catch (const YAML::RepresentationException& error) {
    return Refused(error, error.msg);
  } catch (const YAML::Exception& error) {
    // The parser may quote a single byte of the text.
    return Refused(error, absl::StrCat("not valid YAML: ", absl::CHexEscape(error.msg)));
  }
}

absl::StatusOr<bool> ParseConfBool(absl::string_view text) {
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "y" || word == "yes" || word == "on") return true;
  if (word == "n" || word == "no" || word == "off") return false;
  return ParseBool(text);
}

std::string AtLine(int line, absl::string_view message) { return absl::StrCat("line ", line, ": ", message); }

}  // namespace basalt
