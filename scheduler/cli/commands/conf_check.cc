// basalt conf check
#include <iostream>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/check.h"
#include "scheduler/base/file.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/codec/manifests/documents.h"
#include "scheduler/server/options.h"

namespace basalt::commands {
namespace {

// The text itself, or the conf in it if it is a manifest with a ConfigMap. `origin` says which.
absl::StatusOr<std::string> ConfIn(const std::string& text, std::string& origin) {
  const auto documents = manifests::ParseDocuments(origin, text);
  if (!documents.ok() || documents->empty() || !documents->front().object["kind"]) return text;
  const std::string key = ConfOptions().key;
  for (const manifests::Document& document : *documents) {
    const JsonView conf = document.object["data"][key];
    if (!conf) continue;
    absl::StrAppend(&origin, ", key ", key);
    return conf.Text();
  }
  return absl::InvalidArgumentError(absl::StrCat(origin, " has no ConfigMap with the key ", key));
}

}  // namespace

absl::StatusOr<bool> CheckConf(const Options& options, const std::string& path, bool strict) {
  std::string origin = path == "-" ? "standard input" : path;
  absl::StatusOr<std::string> text =
      path == "-" ? std::string(std::istreambuf_iterator<char>(std::cin), {}) : ReadSmallFile(path);
  if (text.ok()) text = ConfIn(*text, origin);
  if (!text.ok()) return text.status();

  const absl::StatusOr<std::unique_ptr<Profile>> profile = Profile::Load(*text);
  const Names warnings = profile.ok() ? (*profile)->warnings() : Names();
  Json result = Json::Object({{"accepted", profile.ok()}, {"warnings", Json::Array()}});
  Page page;
  for (const std::string& warning : warnings) {
    result.AppendTo("warnings", warning);
    page.Line({absl::StrCat(origin, ", ", warning), Tone::kDoubtful});
  }
  if (profile.ok()) {
    Names actions;
    for (const Profile::Step& step : (*profile)->steps()) {
      actions.push_back(step.name);
      result.AppendTo("actions", step.name);
    }
    const int count = static_cast<int>(warnings.size());
    page.Line({absl::StrCat(origin, " is accepted", count > 0 ? ", with " + Counted(count, "warning") : "",
                            ". It runs ", actions.empty() ? "no action" : absl::StrJoin(actions, ", "), "."),
               Tone::kGood});
  } else {
    result.Set("error", profile.status().message());
    page.Line({absl::StrCat(origin, " is refused: ", profile.status().message()), Tone::kBad});
  }
  BASALT_RETURN_IF_ERROR(options.structured() ? PrintObject(options, result.view()) : page.Print());
  return profile.ok() && (!strict || warnings.empty());
}

}  // namespace basalt::commands
