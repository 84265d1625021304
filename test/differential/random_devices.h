#pragma once

// Random slices and claims, with a reading of the rules of their own that shares no code with the
// scheduler's.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/base/json.h"

namespace basalt::differential {

struct RandomDevice {
  std::string pool;
  std::string name;
  std::string node;  // Empty for one that a whole zone reaches.
  std::string zone;
  std::string type;
  std::string product;
  int index = 0;
  int numa = 0;
  int version = 0;
  int gibibytes = 0;
  bool rdma = false;
  std::optional<std::string> interface;
  bool tainted = false;
  bool shareable = false;  // In steps of 10Gi.
  int slices = 0;          // That it consumes of its pool's eight.
};

struct RandomSelector {
  std::string expression;
  std::function<bool(const RandomDevice&)> holds;
};

struct RandomRequest {
  std::string name;  // As in a result.
  std::string type;  // Its class; `any` selects all.
  std::vector<RandomSelector> selectors;
  int count = 1;  // 0 for all.
  bool admin = false;
  bool tolerates = false;
  int gibibytes = 0;
};

struct RandomClaim {
  std::string name;
  std::vector<std::vector<RandomRequest>> requests;  // Each with its alternatives.
  enum class Numa : uint8_t { kAny, kSame, kDistinct } numa = Numa::kAny;
};

// One result of an allocation.
struct Grant {
  std::string claim;
  std::string request;
  std::string pool;
  std::string device;
  int gibibytes = 0;  // Of a share.
  bool admin = false;
};

struct RandomDevices {
  static constexpr int kNodes = 10;
  static constexpr int kProbes = 25;
  static constexpr const char* kNamespace = "devices";

  static RandomDevices FromSeed(uint32_t seed);
  static std::string NodeName(int index);
  static std::string ZoneOf(const std::string& node);

  // In the order in which they can be created.
  static std::vector<Json> Classes();
  std::vector<Json> Slices() const;
  // The devices that the node reaches, for a failure's message.
  std::string Describe(const std::string& node) const;
  static Json Manifest(const RandomClaim& claim);

  // What is wrong with giving these to the probe's claims on the node, beside `taken`. Empty if nothing is.
  std::string Judge(const std::vector<RandomClaim>& claims, const std::string& node,
                    const std::vector<Grant>& grants) const;

  std::vector<RandomDevice> devices;
  std::vector<Grant> taken;  // Each by a claim of its own.
  std::vector<std::vector<RandomClaim>> probes;
};

}  // namespace basalt::differential
