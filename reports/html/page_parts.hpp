#pragma once

#include <sraudit/reports/markup.hpp>
#include <sraudit/reports/phrases.hpp>

/// The blocks that the pages are made of.
namespace sraudit::detail {

/// One of the few numbers under a page's heading.
struct KeyNumber {
  std::string label;
  std::string value;
  std::string remark;
};

/// `tone` is the style sheet's class for a verdict, or "neutral".
Html page_header(std::string_view tone, std::string_view eyebrow, const Html& heading, std::string_view sentence,
                 const std::vector<KeyNumber>& numbers);
/// "Fail" and the name of what failed.
Html verdict_heading(Verdict verdict, std::string_view subject);
/// "binary32 → e4m3", breaking only before the arrow.
std::string with_arrow(std::string formats);
/// A verdict or an outcome with its sign and colour.
Html mark(std::string_view name);
/// The first 100 lines.
Html labelled_list(const std::vector<Labelled>& lines, std::string_view style = {});
/// The first row is the head, and the first cell of each row names it.
Html plain_table(const std::vector<std::vector<std::string>>& rows);
Html figure_grid(const Html& figures);

/// What is left of a page's size.
class Room {
 public:
  /// Adds a part to the page if it fits.
  bool put(Html& into, const Html& part);
  /// Whether a part has been refused.
  bool ran_out() const { return ran_out_; }
  std::size_t left() const { return left_; }
  Html footer() const;

 private:
  std::size_t left_ = 880'000;
  bool ran_out_ = false;
};

/// All of an audit's report below its heading. Anchors start with the prefix.
Html audit_sections(const Result& result, std::string_view prefix, bool with_figures, Room& room);
Html provenance_section(const std::map<std::string, std::string>& provenance);

}  // namespace sraudit::detail
