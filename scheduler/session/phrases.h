#pragma once

// Parts of reasons that are written in one place and recognised in another, even after a trip through a
// status.
namespace basalt {

inline constexpr char kInCooldown[] = "in cooldown";
inline constexpr char kNextTryIsAt[] = "the next try is at ";
inline constexpr char kSelectorMismatch[] = "node(s) didn't match Pod's node affinity/selector";
inline constexpr char kQuotaLeavesTooLittle[] = "a ResourceQuota of its namespace leaves too little";
inline constexpr char kQuotaLeavesTooLittleForLimits[] =
    "a ResourceQuota of its namespace leaves too little for the limits on";  // It starts with the one above.

}  // namespace basalt
