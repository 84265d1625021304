#include "scheduler/codec/manifests/documents.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/json_depth.h"
#include "scheduler/base/yaml_converter.h"
#include "scheduler/base/yaml_documents.h"

namespace basalt::manifests {
namespace {

constexpr int kDeepest = 100;
constexpr size_t kMostBytes = size_t{512} << 20;
constexpr size_t kMostYamlBytes = size_t{64} << 20;  // Parsed, it takes a hundred times its size.

void AddDocument(const std::string& origin, Json json, std::vector<Document>& documents) {
  const auto owner = std::make_shared<const Json>(std::move(json));
  const JsonView object = owner->view();
  if (!absl::EndsWith(object["kind"].Text(), "List")) {
    if (object) documents.push_back({origin, object, owner});
    return;
  }
  int index = 0;
  for (const JsonView item : object["items"].Items()) {
    documents.push_back({absl::StrCat(origin, ": items[", index++, "]"), item, owner});
  }
}

absl::Status ReadStream(const std::string& name, std::istream& stream, std::vector<Document>& documents) {
  if (!stream) return absl::NotFoundError(absl::StrCat("cannot read ", name, ": ", std::strerror(errno)));
  std::string text;
  for (std::array<char, 1 << 16> block{}; stream;) {
    stream.read(block.data(), block.size());
    text.append(block.data(), stream.gcount());
    if (text.size() > kMostBytes) return absl::InvalidArgumentError(name + " is larger than 512 MiB");
  }
  // The YAML parser is many times slower, and refuses some JSON.
  if (Json json = ParseShallowJson(text); json.view()) {
    AddDocument(name, std::move(json), documents);
    return absl::OkStatus();
  }
  if (text.size() > kMostYamlBytes)
    return absl::InvalidArgumentError(name + " is larger than 64 MiB, and is not valid JSON");
  try {
    YamlConverter converter(text.size());
    for (const YAML::Node& node : LoadYamlDocuments(std::move(text))) {
      AddDocument(absl::StrCat(name, ":", node.Mark().line + 1), converter.Convert(node), documents);
    }
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, ":", error.mark.line + 1, ": not valid YAML or JSON: ", error.msg));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> FilesAt(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return std::vector{path};
  std::vector<std::string> files;
  for (std::filesystem::recursive_directory_iterator each(path, error), end; !error && each != end;
       each.increment(error)) {
    const std::string name = each->path().filename();
    if (name.starts_with(".")) {
      each.disable_recursion_pending();
    } else if (name.ends_with(".yaml") || name.ends_with(".yml") || name.ends_with(".json")) {
      files.push_back(each->path());
    }
  }
  if (error) return absl::NotFoundError(absl::StrCat("cannot read ", path, ": ", error.message()));
  if (files.empty()) return absl::NotFoundError(path + " has no .yaml, .yml or .json file");
  std::ranges::sort(files);
  return files;
}

}  // namespace

absl::StatusOr<std::vector<Document>> ReadDocuments(const std::vector<std::string>& paths) {
  std::vector<Document> documents;
  for (const std::string& path : paths) {
    if (path == "-") {
      BASALT_RETURN_IF_ERROR(ReadStream("standard input", std::cin, documents));
      continue;
    }
    const absl::StatusOr<std::vector<std::string>> files = FilesAt(path);
    if (!files.ok()) return files.status();
    for (const std::string& file : *files) {
      std::ifstream stream(file, std::ios::binary);
      BASALT_RETURN_IF_ERROR(ReadStream(file, stream, documents));
    }
  }
  return documents;
}

absl::StatusOr<std::vector<Document>> ParseDocuments(const std::string& name, const std::string& text) {
  std::vector<Document> documents;
  std::istringstream stream(text);
  BASALT_RETURN_IF_ERROR(ReadStream(name, stream, documents));
  return documents;
}

Json ParseShallowJson(absl::string_view text) {
  return CutDeepValues(text, kDeepest) ? Json() : Json::Parse(text);
}

}  // namespace basalt::manifests
