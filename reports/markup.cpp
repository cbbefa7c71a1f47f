#include <sraudit/reports/markup.hpp>

#include <array>
#include <cctype>

namespace sraudit::detail {
namespace {

constexpr std::string_view style =
#include <page.css.inc>
    ;

}  // namespace

std::string clipped(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  while (most > 0 && (text[most] & 0xc0) == 0x80) --most;
  return std::string(text.substr(0, most)) + "…";
}

std::string escaped(std::string_view text) {
  constexpr std::string_view special = "&<>\"'";
  constexpr std::array entities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string result;
  for (const char letter : clipped(text, 8000)) {
    if (const std::size_t place = special.find(letter); place != std::string_view::npos) {
      result += entities.at(place);
    } else {
      result += letter != '\n' && std::iscntrl(static_cast<unsigned char>(letter)) != 0 ? ' ' : letter;
    }
  }
  return result;
}

std::string page(std::string_view title, const Html& body, std::string_view script) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'{}">
<title>{}</title>
<style>
{}</style>
</head>
<body>
<main>
{}
</main>
{}</body>
</html>
)",
                     script.empty() ? "" : "; script-src 'unsafe-inline'", escaped(clipped(title, 200)), style,
                     body.source, script.empty() ? "" : fmt::format("<script>\n{}</script>\n", script));
}

}  // namespace sraudit::detail
