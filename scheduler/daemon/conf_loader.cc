#include "scheduler/daemon/conf_loader.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/json.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"

namespace basalt {
namespace {

constexpr kube::Backoff kBackoff(absl::Milliseconds(200), absl::Minutes(1));

Json Named(const std::string& name) { return Json::Object({{"metadata", Json::Object({{"name", name}})}}); }

}  // namespace

ConfLoader::ConfLoader(const Context& context, Scheduler& scheduler, ConfOptions options)
    : context_(context),
      scheduler_(scheduler),
      options_(std::move(options)),
      origin_(options_.file.empty() ? "ConfigMap " + options_.config_map.ToString() : options_.file.string()),
      store_{options_.config_map.ns, options_.config_map.name + "-last-good"} {}

void ConfLoader::Start() {
  started_ = true;
  Publish();
  if (reading_ && !status_.ok()) FallBack();  // The last leader may have stored one since we looked.
}

void ConfLoader::OnReading(ConfReading reading) {
  if (absl::IsUnavailable(reading.text.status())) {
    status_ = reading.text.status();
    return;
  }
  if (reading == reading_) return;
  reading_ = std::move(reading);
  unreported_.clear();
  const absl::StatusOr<std::string>& text = reading_->text;
  if (absl::IsNotFound(text.status())) {
    context_.metrics.CountConf(Metrics::ConfOutcome::kAbsent);
    log::Info("there is no %s", origin_);
  } else if (const absl::Status refusal = text.ok() ? Apply(*text, origin_) : text.status(); refusal.ok()) {
    context_.metrics.CountConf(Metrics::ConfOutcome::kAccepted);
    unstored_ = *text;
  } else {
    context_.metrics.CountConf(Metrics::ConfOutcome::kRefused);
    const std::string message = absl::StrCat(origin_, " is refused: ", refusal.message());
    Report(kube::Event::Type::kWarning, "ConfRefused", message);
    if (!status_.ok()) status_ = absl::FailedPreconditionError(message);
  }
  Publish();
  if (!status_.ok()) FallBack();
}

absl::Status ConfLoader::Apply(absl::string_view text, absl::string_view origin) {
  absl::StatusOr<std::unique_ptr<Profile>> policy = Profile::Load(text);
  if (!policy.ok()) return policy.status();
  for (const std::string& warning : (*policy)->warnings()) {
    Report(kube::Event::Type::kWarning, "ConfWarning", absl::StrCat(origin, ", ", warning));
  }
  scheduler_.SetProfile(*std::move(policy));
  text_ = std::string(text);
  status_ = absl::OkStatus();
  context_.on_cache_changed();
  Report(kube::Event::Type::kNormal, "ConfLoaded", absl::StrCat("using ", origin));
  return absl::OkStatus();
}

void ConfLoader::Report(kube::Event::Type type, std::string reason, std::string message) {
  log::Write(type == kube::Event::Type::kWarning ? log::Level::kWarning : log::Level::kInfo, message);
  if (absl::IsNotFound(reading_->text.status())) return;
  unreported_.push_back(
      {kube::kConfigMaps, options_.config_map, reading_->uid, type, std::move(reason), std::move(message)});
}

void ConfLoader::Publish() {
  if (!started_) return;
  for (kube::Event& event : std::exchange(unreported_, {})) context_.recorder.Record(std::move(event));
  if (unstored_ && !storing_) Store();
}

Detached ConfLoader::FallBack() {
  kube::Reply reply;
  for (kube::Backoff backoff = kBackoff;;) {
    co_await context_.api.WaitToSend(WritePriority::kPlan);
    kube::Request request = kube::Get(kube::kConfigMaps, store_);
    reply = co_await context_.api.Send(request);
    if (status_.ok()) co_return;  // A good one came meanwhile.
    if (reply.ok() || absl::IsNotFound(reply.status())) break;
    log::Warning("cannot read ConfigMap %s: %s", store_.ToString(), reply.status().message());
    co_await context_.api.loop().Sleep(backoff.Next());
  }

  const Json stored = Json::Parse(reply.value_or(""));
  if (const JsonView text = stored.view()["data"][options_.key]) {
    const std::string origin = "ConfigMap " + store_.ToString();
    if (const absl::Status refusal = Apply(text.Text(), origin); !refusal.ok()) {
      status_ = absl::FailedPreconditionError(
          absl::StrCat("the last good conf, in ", origin, ", is refused: ", refusal.message()));
    }
  } else if (absl::IsNotFound(reading_->text.status())) {
    status_ = Apply(Profile::BuiltInConf(), "the built-in conf");
  }
  if (!status_.ok()) log::Error("nothing is scheduled until there is a good conf: %s", status_.message());
  Publish();
}

// Reads before it writes, so that a restart with the same conf writes nothing.
Detached ConfLoader::Store() {
  storing_ = true;
  for (kube::Backoff backoff = kBackoff; unstored_;) {
    const std::string text = *unstored_;
    co_await context_.api.WaitToSend(WritePriority::kGroup);
    kube::Request request = kube::Get(kube::kConfigMaps, store_);
    kube::Reply reply = co_await context_.api.Send(request);

    const bool missing = absl::IsNotFound(reply.status());
    Json map = reply.ok() ? Json::Parse(*reply) : Named(store_.name);
    if ((missing || reply.ok()) && map.view()["data"][options_.key].Text() != text) {
      Json data(map.view()["data"]);
      map.Set("data", std::move(data.Set(options_.key, text)));
      co_await context_.api.WaitToSend(WritePriority::kGroup);
      request = missing ? kube::Create(kube::kConfigMaps, store_.ns, map.Dump())
                        : kube::Replace(kube::kConfigMaps, store_, map.Dump());
      reply = co_await context_.api.Send(request);
    }
    if (reply.ok()) {
      if (unstored_ == text) unstored_.reset();
      continue;
    }
    if (missing &&
        absl::IsNotFound(reply.status())) {  // A cluster that never ran Volcano lacks its namespace.
      co_await context_.api.WaitToSend(WritePriority::kGroup);
      request = kube::Create(kube::kNamespaces, "", Named(store_.ns).Dump());
      reply = co_await context_.api.Send(request);
    }
    if (!reply.ok()) {
      log::Warning("cannot store the conf in ConfigMap %s: %s", store_.ToString(), reply.status().message());
    }
    co_await context_.api.loop().Sleep(backoff.Next());
  }
  storing_ = false;
}

}  // namespace basalt
