#include "plugins/deviceshare/card_chooser.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/text.h"

namespace basalt::vgpu {
namespace {

constexpr Amount kWholeCard = 100;  // In percent.

const Annotation kWishedModels("nvidia.com/use-gputype");
const Annotation kShunnedModels("nvidia.com/nouse-gputype");
const Annotation kWishedCards("volcano.sh/vgpu-use-gpuuuid");
const Annotation kShunnedCards("volcano.sh/vgpu-nouse-gpuuuid");
const Annotation kWishedMode("volcano.sh/vgpu-mode");
const Annotation kGroupPolicy("volcano.sh/vgpu-podgroup-policy");

absl::string_view TextOf(const Task& task, const Annotation& annotation) {
  const Symbol* text = task.annotations().Find(annotation.key());
  return text != nullptr ? text->view() : absl::string_view();
}

std::vector<std::string> ItemsOf(absl::string_view list) {
  std::vector<std::string> items = absl::StrSplit(list, ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

CardChooser::Outcome Never(const char* text) { return {Refusal::Regardless(text, ReasonCode::kDevices)}; }

}  // namespace

CardChooser::CardChooser(const Options& options, const Task& task)
    : options_(options),
      task_(task),
      models_(ItemsOf(absl::AsciiStrToUpper(TextOf(task, kWishedModels)))),
      not_models_(ItemsOf(absl::AsciiStrToUpper(TextOf(task, kShunnedModels)))),
      uuids_(ItemsOf(TextOf(task, kWishedCards))),
      not_uuids_(ItemsOf(TextOf(task, kShunnedCards))),
      spreads_group_(TextOf(task, kGroupPolicy) == "spread") {}

std::string CardChooser::Fault() const {
  if (const absl::string_view mode = TextOf(task_, kWishedMode); !mode.empty() && mode != "hami-core")
    return absl::StrCat("its annotation ", kWishedMode.key().view(), " is ", Quote(mode),
                        ", and Basalt shares GPUs only in the mode hami-core");
  for (const ContainerRequests& container : task_.shape().containers) {
    if (container.is_init && options_.names.AsksForCards(container.requests))
      return absl::StrCat("its init container ", Quote(container.name.view()),
                          " asks for a shared GPU, which the device plugin cannot give it");
  }
  return "";
}

bool CardChooser::Wishes(const Card& card) const {
  const auto is_model = [&card](const std::string& part) { return absl::StrContains(card.model, part); };
  const auto is_card = [&card](const std::string& uuid) { return card.uuid.view() == uuid; };
  return (models_.empty() ? std::ranges::none_of(not_models_, is_model)
                          : std::ranges::any_of(models_, is_model)) &&
         (uuids_.empty() || std::ranges::any_of(uuids_, is_card)) &&
         std::ranges::none_of(not_uuids_, is_card);
}

bool CardChooser::Shuns(const Task& other) const {
  return (spreads_group_ && other.job == task_.job) ||
         std::ranges::any_of(options_.exclusive_rules, [&](const Selector& rule) {
           return rule.Matches(task_.pod.labels) && rule.Matches(other.pod.labels);
         });
}

void CardChooser::AddLoad(const Node& node, Horizon horizon, std::vector<Load>& loads) const {
  for (const Task* other : node.tasks) {
    if (horizon == Horizon::kSoon && other->presence() == Presence::kReleasing) continue;
    for (const CardShare& share : SharesOf(*other)) {
      const auto load =
          std::ranges::find(loads, share.uuid, [](const Load& each) { return each.card->uuid; });
      if (load == loads.end()) continue;
      *load = {load->card, load->users + 1, load->memory + share.memory, load->cores + share.cores,
               load->is_barred || Shuns(*other)};
    }
  }
}

bool CardChooser::Serve(const ContainerRequests& container, std::vector<Load>& loads,
                        Outcome& outcome) const {
  const ResourceNames& names = options_.names;
  const Amount cores = std::min(container.requests[names.cores], kWholeCard);
  const Amount percentage = std::min(container.requests[names.percentage], kWholeCard);
  if (options_.policy == Policy::kBinpack) std::ranges::stable_sort(loads, std::greater(), &Load::memory);
  if (options_.policy == Policy::kSpread) std::ranges::stable_sort(loads, {}, &Load::users);
  Amount missing = std::max<Amount>(1, container.requests[names.number]);
  for (auto load = loads.begin(); load != loads.end() && missing > 0; ++load) {
    const Card& card = *load->card;
    Amount memory = percentage > 0 ? card.memory * percentage / kWholeCard : container.requests[names.memory];
    if (memory == 0) memory = card.memory;
    const bool has_cores =
        load->cores + std::max<Amount>(cores, 1) <= kWholeCard && (cores < kWholeCard || load->users == 0);
    if (load->is_barred || load->users >= card.slots || memory > card.memory - load->memory || !has_cores)
      continue;
    if (options_.policy == Policy::kSpread && load->users == 0) outcome.score += 100;
    *load = {&card, load->users + 1, load->memory + memory, load->cores + cores};
    if (options_.policy == Policy::kBinpack)
      outcome.score +=
          100 * static_cast<double>(load->memory) / static_cast<double>(std::max<Amount>(1, card.memory));
    outcome.shares.push_back({container.index, card.uuid, memory, cores});
    --missing;
  }
  return missing == 0;
}

bool CardChooser::ServeAll(std::vector<Load> loads, Outcome& outcome) const {
  return std::ranges::all_of(task_.shape().containers, [&](const ContainerRequests& each) {
    return each.is_init || !options_.names.AsksForCards(each.requests) || Serve(each, loads, outcome);
  });
}

CardChooser::Outcome CardChooser::ChooseOn(const Node& node, Horizon horizon) const {
  const auto* cards = CardsOf(node);
  if (cards == nullptr) return Never("node(s) had registered no GPU to share");
  if (!cards->ok()) return Never("node(s) had a malformed annotation volcano.sh/node-vgpu-register");
  if (std::ranges::any_of(**cards, &Card::is_partitioned))
    return Never("node(s) shared their GPUs in the mode mig, which Basalt lacks");
  std::vector<Load> empty;
  for (const Card& card : **cards) {
    if (card.healthy && Wishes(card)) empty.push_back({&card});
  }
  if (options_.policy == Policy::kNone) std::ranges::reverse(empty);
  std::vector<Load> loads = empty;
  AddLoad(node, horizon, loads);
  if (Outcome outcome; ServeAll(loads, outcome)) return outcome;
  if (Outcome ignored; !ServeAll(std::move(empty), ignored))
    return Never("node(s) had too few healthy GPUs of the size and kind that the pod asks for");
  for (Load& load : loads) load.is_barred = false;
  if (Outcome ignored; ServeAll(std::move(loads), ignored))
    return {Refusal::WhileOccupied(
        "node(s) had room only on GPUs that the spread policy or an exclusive rule keeps it from",
        ReasonCode::kDevices)};
  return {Refusal::WhileOccupied("node(s) had too little room on their shared GPUs", ReasonCode::kDevices)};
}

}  // namespace basalt::vgpu
