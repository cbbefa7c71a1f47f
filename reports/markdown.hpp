#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

/// GitHub-flavoured Markdown that fits a pull request's comment, which holds 65,536 characters. It has no figures.
std::string to_markdown(const Result& result);
std::string to_markdown(const SuiteResult& suite);

namespace detail {

/// One line that shows as it was given: no emphasis, link, tag, mention or table cell comes of it.
std::string markdown_text(std::string_view text);
/// The first row is the head. The cells are Markdown.
std::string markdown_table(const std::vector<std::vector<std::string>>& rows);
/// The first blocks, as many as fit.
std::string markdown_document(const std::vector<std::string>& blocks);

}  // namespace detail
}  // namespace sraudit
