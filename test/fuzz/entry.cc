// basalt-fuzz --target=NAME [--seed-into=FOLDER] takes libFuzzer's arguments too. Without any, it lists the
// targets.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "test/fuzz/targets.h"

namespace {

const basalt::fuzz::Target* chosen = nullptr;

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming, readability-non-const-parameter): libFuzzer's signature.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  std::filesystem::path corpus;
  for (int index = 1; index < *argc; ++index) {
    absl::string_view argument = (*argv)[index];
    if (absl::ConsumePrefix(&argument, "--seed-into=")) corpus = std::string(argument);
    for (const basalt::fuzz::Target& target : basalt::fuzz::Targets()) {
      if (argument == absl::StrCat("--target=", target.name)) chosen = &target;
    }
  }
  if (chosen == nullptr) {
    for (const basalt::fuzz::Target& target : basalt::fuzz::Targets()) std::cout << target.name << "\n";
    std::cout.flush();
    std::_Exit(*argc > 1 ? 2 : 0);
  }
  if (corpus.empty()) return 0;
  std::filesystem::create_directories(corpus);
  for (int index = 0; const std::string& seed : chosen->seeds)
    std::ofstream(corpus / absl::StrCat("seed-", index++)) << seed;
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
