#include "plugins/deviceshare/cards.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/text.h"

namespace basalt::vgpu {
namespace {

bool ReadAmount(absl::string_view text, int64_t& amount) {
  uint32_t value = 0;
  const bool valid = absl::SimpleAtoi(text, &value);
  amount = value;
  return valid;
}

// `<uuid>,<slots>,<memory>,NVIDIA-<model>,<healthy>,<mode>:` for each card.
absl::StatusOr<std::vector<Card>> ParseCards(absl::string_view text) {
  std::vector<Card> cards;
  for (const absl::string_view entry : absl::StrSplit(text, ':', absl::SkipWhitespace())) {
    const std::vector<absl::string_view> fields = absl::StrSplit(entry, ',');
    Card card;
    if (fields.size() < 5 || !ReadAmount(fields[1], card.slots) || !ReadAmount(fields[2], card.memory))
      return absl::InvalidArgumentError(Quote(entry) + " is no card");
    card.uuid = Symbol(absl::StripAsciiWhitespace(fields[0]));
    card.model = absl::AsciiStrToUpper(fields[3]);
    card.healthy = ParseBool(fields[4]).value_or(false);
    card.is_partitioned = fields.size() > 5 && fields[5] == "mig";
    cards.push_back(std::move(card));
  }
  return cards;
}

// `<uuid>,NVIDIA,<memory>,<cores>:` for each card, and `;` between containers. What can be read counts.
absl::StatusOr<std::vector<CardShare>> ParseShares(absl::string_view text) {
  std::vector<CardShare> shares;
  int32_t index = 0;
  for (const absl::string_view container : absl::StrSplit(text, ';')) {
    for (const absl::string_view entry : absl::StrSplit(container, ':')) {
      const std::vector<absl::string_view> fields = absl::StrSplit(entry, ',');
      CardShare share{index, Symbol(fields[0])};
      if (fields.size() >= 4 && ReadAmount(fields[2], share.memory) && ReadAmount(fields[3], share.cores))
        shares.push_back(std::move(share));
    }
    ++index;
  }
  return shares;
}

const Setting<std::vector<Card>> kRegisteredCards("volcano.sh/node-vgpu-register", ParseCards);
const Setting<std::vector<CardShare>> kAssignedCards("volcano.sh/vgpu-ids-new", ParseShares);
const Annotation kCardsToAllocate("volcano.sh/devices-to-allocate", AnnotationUse::kOutput);
const Annotation kBindPhase("volcano.sh/bind-phase", AnnotationUse::kOutput);

}  // namespace

const absl::StatusOr<std::vector<Card>>* CardsOf(const Node& node) { return kRegisteredCards.Of(node); }

const std::vector<CardShare>& SharesOf(const Task& task) {
  static const std::vector<CardShare> kNone;
  if (const auto* stored = task.pod.node.empty() ? nullptr : kAssignedCards.Of(task)) return **stored;
  const auto* choice = task.allocations.Find<CardChoice>();
  return choice != nullptr ? choice->shares : kNone;
}

void AnnotateForDevicePlugin(const Task& task, absl::Time now, Labels& annotations) {
  // The device plugin finds a container by its position, so one without cards has an empty entry.
  std::string text;
  int32_t container = 0;
  for (const CardShare& share : SharesOf(task)) {
    text.append(share.container - std::exchange(container, share.container), ';');
    absl::StrAppend(&text, share.uuid.view(), ",NVIDIA,", share.memory, ",", share.cores, ":");
  }
  if (text.empty()) return;
  const Symbol seconds(absl::StrCat(absl::ToUnixSeconds(now)));
  annotations.Set(kAssignedCards.key(), Symbol(text));
  annotations.Set(kCardsToAllocate.key(), Symbol(text));
  annotations.Set(kBindPhase.key(), Symbol("allocating"));
  annotations.Set(Symbol("volcano.sh/vgpu-node"), task.node->name());
  annotations.Set(Symbol("volcano.sh/vgpu-time"), seconds);
  annotations.Set(Symbol("volcano.sh/bind-time"), seconds);
}

bool AwaitsDevicePlugin(const Task& task) {
  if (task.pod.node.empty() || task.pod.phase != PodPhase::kPending) return false;
  const Symbol* phase = task.annotations().Find(kBindPhase.key());
  return phase != nullptr && phase->view() == "allocating" && !SharesOf(task).empty();
}

}  // namespace basalt::vgpu
