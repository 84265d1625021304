#include "plugins/deviceshare/resource_names.h"

#include "scheduler/base/yaml_converter.h"
#include "scheduler/base/yaml_documents.h"

namespace basalt::vgpu {

absl::StatusOr<ResourceNames> ResourceNames::Parse(absl::string_view text) {
  Json config;
  try {
    const std::vector<YAML::Node> documents = LoadYamlDocuments(std::string(text));
    if (!documents.empty()) config = YamlConverter(text.size()).Convert(documents.front());
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
  ResourceNames names;
  for (const auto& [field, name] : {std::pair("resourceCountName", &names.number),
                                    {"resourceMemoryName", &names.memory},
                                    {"resourceMemoryPercentageName", &names.percentage},
                                    {"resourceCoreName", &names.cores}}) {
    if (const std::string own = config.view()["nvidia"][field].Text(); !own.empty())
      *name = ResourceName(own);
  }
  return names;
}

}  // namespace basalt::vgpu
