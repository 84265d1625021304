#include "scheduler/simulator/outcome.h"

namespace basalt::simulator {

void Accrue(ResourceHours& total, const Resources& amounts, absl::Duration time) {
  if (time <= absl::ZeroDuration()) return;
  amounts.ForEach([&](const ResourceName& resource, Amount amount) {
    const double units = static_cast<double>(amount) / (resource == ResourceName::Cpu() ? 1000 : 1);
    total[std::string(resource.view())] += units * absl::ToDoubleHours(time);
  });
}

}  // namespace basalt::simulator
