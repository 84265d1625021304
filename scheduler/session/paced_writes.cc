#include "scheduler/session/paced_writes.h"

#include <map>

#include "scheduler/session/handle.h"

namespace basalt {
namespace {

// A write whose result the API server does not show by then is sent again.
constexpr absl::Duration kWriteRetry = absl::Seconds(5);

// When a write was last sent about each subject, as long as that matters.
struct SentWrites {
  std::map<std::tuple<std::string, Symbol, Symbol, std::string, std::string>, absl::Time> sent_at;
  absl::Time next_sweep = absl::InfinitePast();
};

}  // namespace

absl::Time SendPaced(Session& session, Write write) {
  const absl::Time now = session.now();
  auto& [sent_at, next_sweep] = Handle(session).Edit<SentWrites>();
  if (next_sweep <= now) {
    std::erase_if(sent_at, [now](const auto& entry) { return entry.second + kWriteRetry <= now; });
    next_sweep = now + kWriteRetry;
  }
  const ObjectRef& subject = write.subject ? *write.subject : write.object;
  absl::Time& last = sent_at
                         .try_emplace({subject.kind, subject.ns, subject.name, subject.uid, write.step},
                                      absl::InfinitePast())
                         .first->second;
  if (last + kWriteRetry <= now) {
    last = now;
    session.Send(std::move(write));
  }
  return last + kWriteRetry;
}

}  // namespace basalt
