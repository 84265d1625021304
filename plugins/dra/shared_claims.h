#pragma once

#include "plugins/dra/claims.h"
#include "plugins/dra/inventory.h"
#include "scheduler/session/hooks.h"

namespace basalt::dra {

// The first pod of a shared claim decides where its devices are, and the others have to fit there too. These
// are the places to try for each claim that has no devices yet.
std::vector<DomainOffer> OfferPlacesForSharedClaims(const Cluster& cluster, const Inventory& inventory,
                                                    const Claims& claims, absl::Span<Task* const> tasks);

}  // namespace basalt::dra
