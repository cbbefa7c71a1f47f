#pragma once

#include <string_view>
#include <vector>

/// A line of a table, as a spreadsheet or a test bench writes it.
namespace sraudit {

/// Without spaces, no-break spaces, and the byte-order mark or the end-of-file mark of a joined file.
std::string_view trimmed_cell(std::string_view text);

/// Gives the cells without their quotes, and without empty ones at the end. Returns false if the line ends inside
/// quotes. A space as the separator stands for any run of blanks.
bool split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells);

/// A row whose first cell is a spreadsheet's #N/A, #VALUE! or ##### is no comment.
bool is_comment(std::string_view line, char separator);

}  // namespace sraudit
