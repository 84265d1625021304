#include "scheduler/base/escape.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace basalt {

std::string EscapeControls(absl::string_view text) {
  const auto byte = [text](size_t at) { return static_cast<unsigned char>(at < text.size() ? text[at] : 0); };
  std::string escaped;
  for (size_t at = 0; at < text.size(); ++at) {
    if (absl::ascii_iscntrl(byte(at))) {
      absl::StrAppendFormat(&escaped, "\\x%02x", byte(at));
    } else if (byte(at) == 0xC2 && byte(at + 1) >= 0x80 && byte(at + 1) <= 0x9F) {
      absl::StrAppendFormat(&escaped, "\\u%04x", byte(++at));
    } else {
      escaped += text[at];
    }
  }
  return escaped;
}

}  // namespace basalt
