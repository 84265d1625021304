#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace basalt {

// The `arguments` of one plugin or action in the conf, read once when the conf is loaded.
//
// A getter returns the fallback when the key is absent. For a value of the wrong type it also returns the
// fallback, and the conf is refused. Keys that nobody asked for become warnings.
class Arguments {
 public:
  enum class Kind : uint8_t { kScalar, kList, kMap };

  struct Entry {
    std::string key;
    std::string text;
    Kind kind = Kind::kScalar;
    int line = 0;
    std::vector<Entry> children;  // Of a list, with no keys, or of a map.
  };

  Arguments() = default;
  Arguments(std::string owner, int line, std::vector<Entry> entries,
            std::map<std::string, bool> switches = {});

  int64_t Int(absl::string_view key, int64_t fallback);
  double Number(absl::string_view key, double fallback);
  bool Bool(absl::string_view key, bool fallback);
  std::string String(absl::string_view key, absl::string_view fallback);
  absl::Duration Duration(absl::string_view key, absl::Duration fallback);  // Not negative.
  // The index of the value among `options`. The first is the fallback.
  int Choice(absl::string_view key, const std::vector<std::string>& options);
  std::vector<std::string> List(absl::string_view key);
  // A list of maps of single values.
  std::vector<std::map<std::string, std::string>> MapList(absl::string_view key);
  // The map under `key`, perhaps empty. It lives as long as this, and its mistakes count as this one's.
  Arguments& Map(absl::string_view key);
  std::vector<std::string> Keys() const;

  // The plugin's `enableHierarchy`.
  bool Hierarchy();
  // Any other switch, by its name without `enable`.
  bool IsOn(const std::string& name) const { return !switches_.contains(name) || switches_.at(name); }

  // Knows a key of Volcano's that makes no difference here.
  void Accept(absl::string_view key);
  // Says why the value under `key`, if there is one, is not used as written.
  void Warn(absl::string_view key, absl::string_view message);
  // Has the conf refused, for a value that is wrong or missing.
  void Refuse(absl::string_view key, absl::string_view message);

  // For the loader, once the owner is built.
  absl::Status status() const;
  std::vector<std::string> Warnings() const;

  // For the reference: every argument that the owner has read.
  struct Description {
    std::string key;
    std::string type;
    std::string fallback;
  };
  std::vector<Description> Describe() const;

 private:
  const Entry* Find(absl::string_view key);
  template <typename T, typename Parse>
  T Get(absl::string_view key, T fallback, Parse parse);

  std::string owner_;
  int line_ = 0;
  std::vector<Entry> entries_;
  std::map<std::string, bool> switches_;
  bool has_hierarchy_ = false;
  std::list<Arguments> maps_;
  std::string key_;  // Of one of those.
  std::vector<Description> read_;
  std::vector<std::string> known_;
  std::vector<std::string> warnings_;
  absl::Status status_;
};

}  // namespace basalt
