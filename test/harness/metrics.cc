#include "test/harness/metrics.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "test/harness/await.h"

namespace basalt::harness {

std::string Sample::Label(absl::string_view name) const {
  for (const char* before : {"{", ","}) {
    const std::string start = absl::StrCat(before, name, "=\"");
    const size_t at = series.find(start);
    if (at == std::string::npos) continue;
    const size_t text = at + start.size();
    return series.substr(text, series.find('"', text) - text);
  }
  return "";
}

std::vector<Sample> Scrape(kube::Client& server, absl::string_view prefix) {
  const std::string page = Must(server.Call({.target = "/metrics", .accept = "text/plain"}));
  std::vector<Sample> samples;
  for (const absl::string_view line : absl::StrSplit(page, '\n')) {
    if (!absl::StartsWith(line, prefix)) continue;
    const size_t space = line.rfind(' ');
    samples.push_back({std::string(line.substr(0, space)), std::stod(std::string(line.substr(space)))});
  }
  return samples;
}

int64_t CountWrites(kube::Client& server) {
  int64_t writes = 0;
  for (const Sample& sample : Scrape(server, "apiserver_request_total")) {
    const std::string verb = sample.Label("verb");
    if (verb != "GET" && verb != "LIST" && verb != "WATCH" && sample.Label("resource") != "leases")
      writes += static_cast<int64_t>(sample.value);
  }
  return writes;
}

}  // namespace basalt::harness
