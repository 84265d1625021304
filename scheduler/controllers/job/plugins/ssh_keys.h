#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace basalt::jobs {

struct SshKeys {
  std::string private_key;  // PKCS#1 PEM.
  std::string public_key;   // A line of authorized_keys.
};

// RSA of 2048 bits, which takes about a tenth of a second.
absl::StatusOr<SshKeys> GenerateSshKeys();

}  // namespace basalt::jobs
