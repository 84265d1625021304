#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace basalt {

struct TableCell {
  std::string text;   // Its control characters are escaped.
  std::string style;  // Parameters for the terminal, such as "1" for bold. Empty for none.
};

enum class Alignment : uint8_t { kLeft, kRight };

// A line for each row, with three spaces between columns. The first column is always aligned to the left.
std::string FormatTable(const std::vector<std::vector<TableCell>>& rows,
                        Alignment alignment = Alignment::kLeft, int indent = 0);

// One cell alone.
std::string FormatCell(const TableCell& cell);

}  // namespace basalt
