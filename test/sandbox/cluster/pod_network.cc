#include "test/sandbox/cluster/pod_network.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "scheduler/base/runtime/log.h"

namespace basalt::sandbox {
namespace {

bool RoutesTo(JsonView service, JsonView pod) {
  const auto selector = service["spec"]["selector"].Members();
  return !selector.empty() && service["spec"]["clusterIP"].Text() != "None" &&
         std::ranges::all_of(selector, [pod](const auto& label) {
           return pod["metadata"]["labels"][label.first].Text() == label.second.Text();
         });
}

std::string OwnHostname() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

const std::string& PodNetwork::AddressOf(const kube::ObjectKey& pod) {
  const size_t serial = addresses_.size();
  return addresses_.try_emplace(pod, absl::StrCat("127.1.", serial / 250, ".", 1 + (serial % 250)))
      .first->second;
}

void PodNetwork::Publish(const kube::ObjectKey& key, JsonView pod) {
  if (hosts_file_.empty()) return;
  const JsonView spec = pod["spec"];
  if (spec["hostname"] && spec["subdomain"])
    hosts_[spec["hostname"].Text() + "." + spec["subdomain"].Text()] = AddressOf(key);
  const Json services = Json::Parse(client_.Call(kube::List(kube::kServices, key.ns)).value_or(""));
  for (const JsonView service : services.view()["items"].Items()) {
    if (RoutesTo(service, pod)) hosts_[service["metadata"]["name"].Text()] = AddressOf(key);
  }

  // A server that finds its host at 127.0.0.1 may listen on no other address.
  std::string text = absl::StrCat("127.0.0.1 localhost\n127.0.1.1 ", OwnHostname(), "\n");
  for (const auto& [name, address] : hosts_) absl::StrAppend(&text, address, " ", name, "\n");
  // In place, because it may be mounted over /etc/hosts. It is emptied only once, before anyone needs it.
  std::ofstream file(hosts_file_, std::exchange(has_written_, true) ? std::ios::in : std::ios::trunc);
  if (!(file << text).flush()) log::Warning("cannot write %s", hosts_file_.string());
}

}  // namespace basalt::sandbox
