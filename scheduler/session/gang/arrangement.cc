#include "scheduler/session/gang/arrangement.h"

#include "scheduler/session/hooks.h"

namespace basalt {

std::unique_ptr<Arrangement> DomainSource::Arrange(Session& /*session*/, const GangUnit& /*unit*/,
                                                   NodeFinder& /*finder*/) const {
  return nullptr;
}

}  // namespace basalt
