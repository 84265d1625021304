// The names that the shell's completion offers.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/cli/commands/connection.h"
#include "scheduler/codec/manifests/documents.h"

namespace basalt::commands {
namespace {

Names ContextNames(std::string files) {
  if (files.empty()) files = std::string(absl::NullSafeStringView(std::getenv("KUBECONFIG")));
  if (files.empty()) files = absl::StrCat(absl::NullSafeStringView(std::getenv("HOME")), "/.kube/config");
  Names names;
  for (const absl::string_view file : absl::StrSplit(files, ':', absl::SkipEmpty())) {
    const auto documents = manifests::ReadDocuments({std::string(file)});
    if (!documents.ok() || documents->empty()) continue;
    for (const JsonView context : documents->front().object["contexts"].Items())
      names.push_back(context["name"].Text());
  }
  return names;
}

}  // namespace

Names NamesOf(const Options& options, const std::string& kind) {
  if (kind == "context") return ContextNames(options.kubeconfig);
  Options hurried = options;
  hurried.timeout = absl::Seconds(3);
  const absl::StatusOr<Connection> cluster = Connection::Open(hurried);
  if (!cluster.ok()) return {};
  kube::Request list = kube::List(kind == "pod" ? kube::kPods : kube::kJobs, cluster->ns());
  if (kind == "queue") list = kube::List(kube::kQueues);
  if (kind == "namespace") list = kube::List(kube::kNamespaces);
  list.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
  Names names;
  cluster->ForEach(list, [&names](JsonView item) { names.push_back(item["metadata"]["name"].Text()); })
      .IgnoreError();
  return names;
}

}  // namespace basalt::commands
