#include "scheduler/base/file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "absl/strings/str_cat.h"

namespace basalt {

absl::StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  const std::string what = absl::StrCat("cannot read ", path.string());

  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return absl::ErrnoToStatus(errno, what);

  std::string content;
  std::array<char, 8192> block{};
  while (std::feof(file.get()) == 0) {
    const size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) return absl::ErrnoToStatus(errno, what);
    content.append(block.data(), count);
    if (content.size() > kMaxBytes) return absl::InvalidArgumentError(absl::StrCat(what, ": above 16 MiB"));
  }
  return content;
}

absl::Status ReadIfNamed(const std::filesystem::path& file, std::string& text) {
  if (file.empty()) return absl::OkStatus();
  absl::StatusOr<std::string> content = ReadSmallFile(file);
  if (!content.ok()) return content.status();
  if (content->find_first_not_of(" \t\r\n") == std::string::npos) {
    return absl::InvalidArgumentError(absl::StrCat(file.string(), " is empty"));
  }
  text = *std::move(content);
  return absl::OkStatus();
}

}  // namespace basalt
