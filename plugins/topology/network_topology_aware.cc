// Places gangs by the network between the nodes. docs/jobs/racks-and-gpus.md has the rules.

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "plugins/topology/hooks.h"
#include "scheduler/base/text.h"

namespace basalt::topology {
namespace {

// A list, or one text with commas.
Levels ReadLevels(Arguments& arguments) {
  Levels levels;
  for (const std::string& item : arguments.List("levels")) {
    for (const absl::string_view key : absl::StrSplit(item, ',', absl::SkipWhitespace()))
      levels.emplace_back(absl::StripAsciiWhitespace(key));
  }
  if (!levels.empty() && levels.back().view() == "kubernetes.io/hostname") levels.pop_back();
  if (levels.size() > kMostLevels)
    arguments.Refuse("levels", absl::StrCat("there may be ", kMostLevels, " at most"));
  for (const Symbol& key : levels) {
    if (std::ranges::count(levels, key) > 1)
      arguments.Refuse("levels", Quote(key.view()) + " is listed twice");
  }
  return levels;
}

Network::Sources ReadSources(Arguments& arguments) {
  Network::Sources sources{.levels = ReadLevels(arguments)};
  const std::string named = arguments.String("discoveryConfigMap", "");
  if (named.empty()) return sources;
  const std::vector<std::string> parts = absl::StrSplit(named, '/', absl::SkipEmpty());
  if (parts.size() != 2) {
    arguments.Refuse("discoveryConfigMap", Quote(named) + " is not NAMESPACE/NAME");
    return sources;
  }
  sources.discovery_ns = Symbol(parts[0]);
  sources.discovery_name = Symbol(parts[1]);
  return sources;
}

// What a job asks for holds under every conf.
class AskedTopology : public Plugin {
 public:
  AskedTopology() : AskedTopology({}, /*unasked=*/false) {}

  std::vector<Input> Needs() const override { return context_.network().Needs(); }

 protected:
  AskedTopology(Network::Sources sources, bool unasked) : context_(std::move(sources)) {
    AddPart(MakeLimits(context_));
    AddPart(MakeDomainChooser(context_, unasked));
    AddPart(MakeRecovery());
  }

  Context& context() { return context_; }

 private:
  Context context_;
};

// A conf that lists the plugin also keeps the GPU gangs together that ask for nothing, and packs the rest.
class NetworkTopologyAware final : public AskedTopology {
 public:
  explicit NetworkTopologyAware(Arguments& arguments)
      : AskedTopology(ReadSources(arguments), /*unasked=*/true) {
    if (std::unique_ptr<Plugin> packing = MakeDomainPacking(context(), arguments))
      AddPart(std::move(packing));
    arguments.Accept("hypernode.gradient.evict.max-hypernodes");  // Every domain is compared.
  }
};

BASALT_REGISTER_BUILT_IN_PLUGIN("network-topology-aware", AskedTopology);
BASALT_REGISTER_PLUGIN("network-topology-aware", NetworkTopologyAware);

}  // namespace

}  // namespace basalt::topology
