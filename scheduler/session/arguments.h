#pragma once

#include <cstdint>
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
  struct Entry {
    std::string key;
    std::string text;
    bool scalar = true;
    int line = 0;
  };

  Arguments() = default;
  Arguments(std::string owner, std::vector<Entry> entries);

  int64_t Int(absl::string_view key, int64_t fallback);
  double Number(absl::string_view key, double fallback);
  bool Bool(absl::string_view key, bool fallback);
  std::string String(absl::string_view key, absl::string_view fallback);
  absl::Duration Duration(absl::string_view key, absl::Duration fallback);  // Not negative.
  // The index of the value among `options`. The first is the fallback.
  int Choice(absl::string_view key, const std::vector<std::string>& options);

  // Knows a key of Volcano's that makes no difference here.
  void Accept(absl::string_view key);
  // Says why the value under `key`, if there is one, is not used as written.
  void Warn(absl::string_view key, absl::string_view message);

  // For the loader, once the owner is built.
  const absl::Status& status() const { return status_; }
  std::vector<std::string> Warnings() const;

 private:
  const Entry* Find(absl::string_view key);
  template <typename T, typename Parse>
  T Get(absl::string_view key, T fallback, Parse parse);

  std::string owner_;
  std::vector<Entry> entries_;
  std::vector<std::string> known_;
  std::vector<std::string> warnings_;
  absl::Status status_;
};

}  // namespace basalt
