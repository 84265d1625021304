// basalt explain

#include "absl/strings/str_cat.h"
#include "scheduler/cli/commands/explanation_text.h"
#include "scheduler/cli/commands/investigation.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/cli/commands/target.h"

namespace basalt::commands {
namespace {

using Explanation = v1::Explanation;

Cell StateCell(Explanation::State state) {
  switch (state) {
    case Explanation::PARTLY_PLACED:
      return {"Has its minimum; more pods wait", Tone::kDoubtful};
    case Explanation::PLACED:
      return {"Placed; nothing waits", Tone::kGood};
    case Explanation::FINISHED:
      return "Finished";
    case Explanation::SUSPENDED:
      return {"Suspended", Tone::kDoubtful};
    default:
      return {"Waiting", Tone::kDoubtful};
  }
}

}  // namespace

absl::Status Explain(const Options& options, const std::string& target) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const absl::StatusOr<Json> object = FindTarget(*cluster, target);
  if (!object.ok()) return object.status();
  const Explanation explanation = Investigate(SchedulerClient(options, &*cluster), *cluster, object->view());
  if (options.structured()) return PrintMessage(options, explanation);

  Page page;
  page.Field(object->view()["kind"].Text(),
             {absl::StrCat(cluster->ns(), "/", object->view()["metadata"]["name"].Text()), Tone::kBold});
  page.Field("State", StateCell(explanation.state()));
  DescribeExplanation(explanation, page);
  absl::Status printed = page.Print();
  if (!explanation.status_only().empty())
    Remark("This is only what its status says: " + explanation.status_only());
  return printed;
}

}  // namespace basalt::commands
