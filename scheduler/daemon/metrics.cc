#include "scheduler/daemon/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <array>

namespace basalt {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;

constexpr std::array<const char*, kRankCount> kRankNames = {"plan", "group", "pod", "event"};

}  // namespace

struct Metrics::Series {
  Series() {
    for (size_t rank = 0; rank < kRankCount; ++rank) {
      successes[rank] = &requests.Add({{"rank", kRankNames[rank]}, {"result", "OK"}});
      waiting[rank] = &lines.Add({{"rank", kRankNames[rank]}});
    }
  }

  Family<Counter>& Counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Family<Gauge>& Gauges(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
  }

  prometheus::Registry registry;

  prometheus::Histogram& sessions =
      prometheus::BuildHistogram()
          .Name("volcano_e2e_scheduling_latency_milliseconds")
          .Help("How long a session took to decide.")
          .Register(registry)
          .Add({}, prometheus::Histogram::BucketBoundaries{0.01, 0.1, 1, 5, 10, 40, 160, 640, 2560, 10240});
  Family<Counter>& attempts = Counters("volcano_schedule_attempts_total", "Binds, by their outcome.");
  Counter& bound = attempts.Add({{"result", "scheduled"}});
  Counter& refused = attempts.Add({{"result", "error"}});
  Family<Counter>& batches =
      Counters("volcano_eviction_transactions_total", "Sets of evictions that were decided together.");
  Family<Counter>& evictions = Counters("basalt_evictions_total", "Victims, by cause and outcome.");
  Family<Counter>& confs = Counters("basalt_confs_total", "Scheduler confs that were read, by outcome.");
  Family<Counter>& requests = Counters("basalt_api_requests_total", "Requests, without lists and watches.");
  Family<Gauge>& lines = Gauges("basalt_api_requests_waiting", "Requests that wait for their turn.");
  Counter& dropped = Counters("basalt_events_dropped_total", "Events that were never written.").Add({});
  Gauge& ready = Gauges("basalt_ready", "1 while /readyz succeeds.").Add({});
  Gauge& leading = Gauges("basalt_leading", "1 in the process that schedules.").Add({});

  // Found once, because they change with every request.
  std::array<Counter*, kRankCount> successes{};
  std::array<Gauge*, kRankCount> waiting{};
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {}
Metrics::~Metrics() = default;

void Metrics::CountSession(absl::Duration took) {
  series_->sessions.Observe(absl::ToDoubleMilliseconds(took));
}

void Metrics::CountBind(bool bound) { (bound ? series_->bound : series_->refused).Increment(); }

void Metrics::CountEvictionBatch(absl::string_view cause) {
  series_->batches.Add({{"action", std::string(cause)}}).Increment();
}

void Metrics::CountEviction(absl::string_view cause, bool deleted) {
  series_->evictions.Add({{"cause", std::string(cause)}, {"result", deleted ? "deleted" : "spared"}})
      .Increment();
}

void Metrics::CountConf(bool accepted) {
  series_->confs.Add({{"result", accepted ? "accepted" : "refused"}}).Increment();
}

void Metrics::CountReply(Rank rank, const absl::Status& status) {
  const auto index = static_cast<size_t>(rank);
  if (status.ok()) {
    series_->successes[index]->Increment();
  } else {
    series_->requests.Add({{"rank", kRankNames[index]}, {"result", absl::StatusCodeToString(status.code())}})
        .Increment();
  }
}

void Metrics::SetLevels(const Levels& levels, const Dispatcher& api) {
  series_->ready.Set(levels.ready ? 1 : 0);
  series_->leading.Set(levels.leading ? 1 : 0);
  series_->dropped.Increment(static_cast<double>(levels.events_dropped) - series_->dropped.Value());
  for (size_t rank = 0; rank < kRankCount; ++rank) {
    series_->waiting[rank]->Set(static_cast<double>(api.waiting(static_cast<Rank>(rank))));
  }
}

std::string Metrics::Render() const {
  return prometheus::TextSerializer().Serialize(series_->registry.Collect());
}

}  // namespace basalt
