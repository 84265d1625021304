#pragma once

// What is measured, by the names that the report gives.

namespace basalt::bench {

inline constexpr char kBacklogRate[] = "Backlog, pods/s";
inline constexpr char kBacklogCpu[] = "Backlog, CPU ms a pod";
inline constexpr char kBacklogMemory[] = "Backlog, peak MiB";
inline constexpr char kLargeTime[] = "Large, s until all are bound";
inline constexpr char kLargeMemory[] = "Large, peak MiB";
inline constexpr char kIdleCpu[] = "Idle, % of a core";
inline constexpr char kIdleWrites[] = "Idle, writes";
inline constexpr char kOnePod[] = "One new pod, ms";
inline constexpr char kOnePodBehind[] = "One new pod behind giants, ms";

inline constexpr char kDecideGangs[] = "Deciding for gangs, µs a pod";
inline constexpr char kDecideDiffering[] = "Deciding for pods that all differ, µs a pod";
inline constexpr char kDecideAntiAffinity[] = "Deciding with anti-affinity, µs a pod";
inline constexpr char kDecideSpread[] = "Deciding with spread, µs a pod";
inline constexpr char kDecideSoftSpread[] = "Deciding with soft spread, µs a pod";
inline constexpr char kVictims[] = "Choosing victims, µs a pod";

inline constexpr char kContendedEvictions[] = "Contention, s until 500 victims are deleted";
inline constexpr char kSmallPodIdle[] = "Contention, ms for a small pod before it";
inline constexpr char kSmallPodContended[] = "Contention, ms for a small pod during it";
inline constexpr char kSmallPodSlowdown[] = "Contention, a small pod's wait";
inline constexpr char kSmallPodBesideEstimates[] = "Estimates, a small pod's wait, ms";
inline constexpr char kSmallPodBesideConsoles[] = "Ten consoles, a small pod's wait, ms";
inline constexpr char kOverviewTime[] = "An overview of all jobs and nodes, s";
inline constexpr char kEstimatedJobs[] = "Estimates, jobs that get a time in one call";
inline constexpr char kEstimateTime[] = "Estimates, s for that call";
inline constexpr char kDuring[] = "during";
inline constexpr char kBefore[] = "before";

inline constexpr char kClaimsBound[] = "Claims, s until all are bound";
inline constexpr char kDecideClaims[] = "Deciding for claims, µs a pod";

inline constexpr char kBusyDaySession[] = "A busy day's sessions, ms";
inline constexpr char kLongest[] = "longest";
inline constexpr char kGangOfFifty[] = "placing a gang of 50";
inline constexpr char kFirst[] = "first";

inline constexpr char kRackedGang[] = "A gang of 1,000 in 100 sub-groups, ms";
inline constexpr char kWithTopology[] = "with topology";
inline constexpr char kWithoutTopology[] = "without";
inline constexpr char kRackedFirstBind[] = "The same gang, s until its first bind";

// These compare Basalt with itself, at two sizes.
inline constexpr char kSmall[] = "1x";
inline constexpr char kTenfold[] = "10x";
inline constexpr char kRackedGangGrowth[] = "The gang with topology, ms";
inline constexpr char kFillTime[] = "Filling the cluster, s";
inline constexpr char kFillMemory[] = "The full cluster, MiB";
inline constexpr char kAfterNewPod[] = "A session after a new pod, µs";
inline constexpr char kAfterEndedPod[] = "A session after a pod ends, µs";
inline constexpr char kAfterFreedGpus[] = "A session after GPUs are freed that all waiting jobs want, µs";
inline constexpr char kChurnMemory[] = "Memory after churn, MiB";
inline constexpr char kChurnNames[] = "Interned names after churn";

}  // namespace basalt::bench
