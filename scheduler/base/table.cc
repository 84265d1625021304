#include "scheduler/base/table.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/escape.h"

namespace basalt {
namespace {

// In characters, of which UTF-8's continuation bytes start none.
size_t CellWidth(const TableCell& cell) {
  return std::ranges::count_if(EscapeControls(cell.text),
                               [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; });
}

}  // namespace

std::string FormatCell(const TableCell& cell) {
  std::string text = EscapeControls(cell.text);
  if (cell.style.empty()) return text;
  return absl::StrCat("\x1b[", cell.style, "m", text, "\x1b[0m");
}

std::string FormatTable(const std::vector<std::vector<TableCell>>& rows, Alignment alignment, int indent) {
  std::vector<size_t> widths;
  for (const std::vector<TableCell>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], CellWidth(row[i]));
  }
  std::string text;
  for (const std::vector<TableCell>& row : rows) {
    text.append(indent, ' ');
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t padding = widths[i] - CellWidth(row[i]);
      const size_t before = alignment == Alignment::kRight && i > 0 ? padding : 0;
      text.append(before, ' ').append(FormatCell(row[i]));
      if (i + 1 < row.size()) text.append(padding - before + 3, ' ');
    }
    text += '\n';
  }
  return text;
}

}  // namespace basalt
