#include "scheduler/kube/watch/watcher.h"

#include <catch2/catch.hpp>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "test/kube/fixture.h"
#include "test/kube/scripted_server.h"

namespace basalt::kube {
namespace {

using Catch::Matchers::Contains;

// Writes down what a watcher reports: "+a" for an object, "-a" for a deletion, "synced" and "lost".
class Journal {
 public:
  WatchHandlers Handlers() {
    return {.on_object = [this](const WireObject& object) { Add("+" + object.key.name); },
            .on_deleted = [this](const ObjectKey& key) { Add("-" + key.name); },
            .on_sync = [this](const absl::Status& sync) { Add(sync.ok() ? "synced" : "lost"); }};
  }

  // Takes the next `count` entries.
  std::string Next(size_t count) {
    const bool arrived = Eventually([&] {
      const std::scoped_lock lock(mutex_);
      return entries_.size() >= count;
    });
    const std::scoped_lock lock(mutex_);
    const auto end = arrived ? entries_.begin() + static_cast<ptrdiff_t>(count) : entries_.end();
    std::string text = absl::StrJoin(entries_.begin(), end, " ");
    entries_.erase(entries_.begin(), end);
    return text;
  }

 private:
  void Add(const std::string& entry) {
    const std::scoped_lock lock(mutex_);
    if (entry != "lost" || last_ != "lost") entries_.push_back(entry);
    last_ = entry;
  }

  std::mutex mutex_;
  std::vector<std::string> entries_;
  std::string last_;
};

void AddMap(Client& client, const std::string& ns, const std::string& name, const std::string& data = "") {
  const Json map =
      Json::Object({{"metadata", Json::Object({{"name", name}})}, {"data", Json::Object({{"key", data}})}});
  Must(client.Call(Create(kConfigMaps, ns, map.Dump())));
}

std::string Object(const char* name, int version, const char* uid = "u") {
  return absl::StrFormat(R"({"metadata": {"name": "%s", "uid": "%s", "resourceVersion": "%d"}})", name, uid,
                         version);
}

ScriptedServer::Answer Page(int version, const std::vector<std::string>& items, const char* more = "") {
  return ScriptedServer::Whole(
      200, absl::StrFormat(R"({"metadata": {"resourceVersion": "%d", "continue": "%s"}, "items": [%s]})",
                           version, more, absl::StrJoin(items, ",")));
}

std::string Line(const char* type, const std::string& object) {
  return absl::StrFormat("{\"type\": \"%s\", \"object\": %s}\n", type, object);
}

TEST_CASE("a watcher lists in pages, then follows changes") {
  const bool as_json = GENERATE(false, true);
  const auto client = Connect();
  const std::string ns = NewNamespace(*client);
  for (const char* name : {"a", "b", "c", "d", "e"}) AddMap(*client, ns, name);

  Journal journal;
  const Watcher watcher(*client, {.resource = kConfigMaps, .ns = ns, .as_json = as_json, .page_size = 2},
                        journal.Handlers());
  CHECK(journal.Next(6) == "+a +b +c +d +e synced");

  AddMap(*client, ns, "large", std::string(900'000, 'x'));
  Must(client->Call(Patch(kConfigMaps, {ns, "a"}, PatchType::kMerge, R"({"data": {"key": "new"}})")));
  Must(client->Call(Delete(kConfigMaps, {ns, "b"})));
  CHECK(journal.Next(3) == "+large +a -b");
}

TEST_CASE("a watcher misses nothing across an API server's restart") {
  const auto client = Connect();
  const std::string ns = NewNamespace(*client);
  AddMap(*client, ns, "a");
  Journal journal;
  const Watcher watcher(*client, {.resource = kConfigMaps, .ns = ns}, journal.Handlers());
  REQUIRE(journal.Next(2) == "+a synced");

  SharedControlPlane().KillApiServer();
  CHECK(journal.Next(1) == "lost");
  MustSucceed(SharedControlPlane().StartApiServer());
  Must(client->Call(Delete(kConfigMaps, {ns, "a"})));

  // The new server may have been listed before the deletion.
  std::string entry = journal.Next(1);
  while (entry == "synced" || entry == "lost") entry = journal.Next(1);
  CHECK(entry == "-a");
}

TEST_CASE("a kind that is not served is reported as not found") {
  const auto client = Connect();
  std::atomic<bool> not_found = false;
  const Watcher watcher(*client, {.resource = {"example.com/v1", "Thing", "things", true}},
                        {.on_sync = [&](const absl::Status& sync) { not_found = absl::IsNotFound(sync); }});
  CHECK(Eventually([&] { return not_found.load(); }));
}

TEST_CASE("after 410 Gone a new list reveals what changed meanwhile") {
  const ScriptedServer server({
      Page(5, {Object("changed", 1), Object("deleted", 2), Object("replaced", 3), Object("same", 4)}),
      ScriptedServer::Whole(200, Line("ERROR", R"({"code": 410, "message": "too old"})")),
      Page(9, {Object("changed", 6), Object("replaced", 7, "other"), Object("same", 4)}),
      ScriptedServer::Unfinished("\n", /*then_hang=*/true),
  });
  const auto client = Connect({.server = server.url()});
  Journal journal;
  const Watcher watcher(*client, {.resource = kQueues}, journal.Handlers());

  CHECK(journal.Next(6) == "+changed +deleted +replaced +same synced lost");
  CHECK(journal.Next(5) == "+changed -replaced +replaced -deleted synced");
  CHECK_THAT(server.requests().at(3), Contains("resourceVersion=9"));
}

TEST_CASE("catching up reveals what a lagging watch has not brought") {
  const auto silent = ScriptedServer::Unfinished("\n", /*then_hang=*/true);
  const ScriptedServer server({Page(5, {Object("a", 1)}), silent, Page(9, {Object("a", 1), Object("b", 6)})});
  const auto client = Connect({.server = server.url()});
  Journal journal;
  std::atomic<bool> caught_up = false;
  Watcher watcher(*client, {.resource = kQueues}, journal.Handlers());
  REQUIRE(journal.Next(2) == "+a synced");

  watcher.CatchUp([&] { caught_up = true; });
  CHECK(journal.Next(1) == "+b");
  CHECK(Eventually([&] { return caught_up.load(); }));
}

TEST_CASE("a list whose next page has expired starts over") {
  const ScriptedServer server({Page(5, {Object("a", 1)}, "next"), ScriptedServer::Whole(410, "{}"),
                               Page(9, {Object("b", 6)}), ScriptedServer::Unfinished("\n", true)});
  const auto client = Connect({.server = server.url()});
  Journal journal;
  const Watcher watcher(*client, {.resource = kQueues}, journal.Handlers());

  CHECK(journal.Next(5) == "+a lost +b -a synced");
  CHECK_THAT(server.requests().at(1), Contains("continue=next"));
  CHECK_THAT(server.requests().at(2), !Contains("continue") && !Contains("limit"));
}

TEST_CASE("after an outage a watcher lists again, since the server may have been restored") {
  const ScriptedServer server(
      {Page(50, {Object("a", 50)}), {}, Page(9, {Object("b", 6)}), ScriptedServer::Unfinished("\n", true)});
  const auto client = Connect({.server = server.url()});
  Journal journal;
  const Watcher watcher(*client, {.resource = kQueues}, journal.Handlers());
  CHECK(journal.Next(5) == "+a lost +b -a synced");
}

TEST_CASE("a page that the server asks to have asked for again does not restart the list") {
  const ScriptedServer server({Page(5, {Object("a", 1)}, "next"),
                               ScriptedServer::Whole(504, "{}", "Retry-After: 1\r\n"),
                               Page(5, {Object("b", 2)}), ScriptedServer::Unfinished("\n", true)});
  const auto client = Connect({.server = server.url()});
  Journal journal;
  const Watcher watcher(*client, {.resource = kQueues}, journal.Handlers());
  CHECK(journal.Next(3) == "+a +b synced");
}

TEST_CASE("a dead connection is dropped, and the watch resumes from its last bookmark") {
  const ScriptedServer server({Page(5, {}),
                               ScriptedServer::Unfinished(Line("BOOKMARK", Object("", 42)) + "{\"ty", true),
                               ScriptedServer::Unfinished(Line("ADDED", Object("a", 43)), true)});
  const auto client = Connect({.server = server.url()});
  Journal journal;
  const Watcher watcher(*client, {.resource = kQueues, .watch_length = absl::Seconds(1)}, journal.Handlers());

  CHECK(journal.Next(4) == "synced lost synced +a");
  CHECK_THAT(server.requests().at(2), Contains("resourceVersion=42"));
}

TEST_CASE("a corrupt stream is an error, and an unfinished event waits for its end") {
  const auto read = [](const WireFormat& format, absl::string_view stream) {
    return format.ReadEvents(stream, [](EventType, const WireObject&) { FAIL("read an event"); });
  };
  CHECK(Must(read(ProtobufFormat(), {"\0\0\0\5abc", 7})) == 0);
  CHECK(absl::IsDataLoss(read(ProtobufFormat(), "\x7f\xff\xff\xff").status()));
  CHECK(absl::IsDataLoss(read(ProtobufFormat(), {"\0\0\0\2\xff\xff", 6}).status()));
  CHECK(Must(read(JsonFormat(), "{\"type\":")) == 0);
  CHECK_THAT(read(JsonFormat(), std::string(65 << 20, ' ')).status().ToString(), Contains("64 MiB"));
  CHECK(absl::IsDataLoss(read(JsonFormat(), "<html>\n").status()));
  CHECK(absl::IsDataLoss(read(JsonFormat(), Line("RENAMED", "{}")).status()));
}

}  // namespace
}  // namespace basalt::kube
