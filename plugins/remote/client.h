#pragma once

// What the parts of a remote plugin share. Each part keeps the answers on one topic, and its hooks read only
// those.

#include <memory>
#include <string>
#include <vector>

#include "scheduler/session/plugin.h"
#include "scheduler/session/question.h"

namespace basalt {

// The program that is asked, and the conf's terms for it.
struct RemoteClient {
  bool Manages(const Resources& requests) const;
  bool WasAsked(const Question& question) const { return question.endpoint == endpoint; }
  // When to ask again after this answer.
  absl::Time RenewalOf(const Answer& answer, absl::Time now) const;

  std::string name;  // For messages, as in `plugin "license"`.
  std::shared_ptr<const Endpoint> endpoint;
  bool ignorable = false;
  absl::Duration max_age;
  std::vector<ResourceName> managed;  // If there are any, only pods that ask for one are asked about.
  bool down = false;                  // Its last call got no reply.
};

// The age of one kept answer.
//
// An answer that a job still wants after `max_age` is asked for again, and serves until the new one comes, so
// a job that waits never loses its turn to a call. One that nobody has wanted for as long again has lapsed.
class Ttl {
 public:
  bool known() const { return known_; }
  bool in_flight() const { return in_flight_; }
  bool IsDue(absl::Time now) const { return !in_flight_ && renew_at_ <= now; }
  bool HasLapsed(const RemoteClient& client, absl::Time now) const {
    return !in_flight_ && renew_at_ + client.max_age <= now;
  }
  // Whether jobs go on as if the plugin had no opinion.
  bool IsWaived(const RemoteClient& client) const {
    return !known_ && client.ignorable && (client.down || !error_.empty());
  }
  ExternalCaller::Progress ProgressAt(const RemoteClient& client, absl::Time now) const;

  void OnAsked() { in_flight_ = true; }
  // An answer that is not `whole` adds to the last, which gets no younger. True if it fails in a new way, or
  // is the first after none.
  bool OnAnswer(RemoteClient& client, const Answer& answer, bool whole, absl::Time now);

 private:
  bool known_ = false;
  bool in_flight_ = false;
  std::string error_;
  absl::Time renew_at_ = absl::InfinitePast();
};

// Says when to look for lapsed answers, so that not every session does.
class SweepTimer {
 public:
  bool IsDue(const RemoteClient& client, absl::Time now) {
    if (now < next_) return false;
    next_ = now + client.max_age;
    return true;
  }

 private:
  absl::Time next_ = absl::InfinitePast();
};

// Words one answer's refusals. They are few and short whatever the plugin sends: past the limit, a refusal
// gets the `fallback`.
class RefusalTexts {
 public:
  RefusalTexts(std::string prefix, const char* fallback) : prefix_(std::move(prefix)), fallback_(fallback) {}
  Symbol For(const std::string& refusal);  // Empty for an empty one.

 private:
  const std::string prefix_;
  const char* const fallback_;
  std::map<std::string, Symbol> known_;
};

JobFacts FactsOf(const Job& job);
PodFacts FactsOf(const Task& task);

}  // namespace basalt
