#pragma once

#include <fmt/format.h>
#include <string>

/// HTML that is put together so that no text can become markup.
namespace sraudit::detail {

/// Markup, where any other string is text.
struct Html {
  std::string source;

  Html& operator+=(const Html& more) {
    source += more.source;
    return *this;
  }
};

/// At most `most` bytes of a text, cut between characters, and then an ellipsis.
std::string clipped(std::string_view text, std::size_t most);
/// Text that is safe between tags and in a quoted attribute. One past 8,000 bytes is clipped.
std::string escaped(std::string_view text);

template <class T>
auto as_argument(const T& value) {
  if constexpr (std::is_same_v<T, Html>) {
    return std::string_view(value.source);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return escaped(value);
  }
}

/// Formats a pattern of markup, escaping every argument that is not Html.
template <class... Arguments>
Html markup(fmt::format_string<decltype(as_argument(std::declval<const Arguments&>()))...> pattern,
            const Arguments&... arguments) {
  return {fmt::format(pattern, as_argument(arguments)...)};
}

/// A whole document with the style sheet. It forbids itself every request, and every script unless it is given one.
std::string page(std::string_view title, const Html& body, std::string_view script = {});

}  // namespace sraudit::detail
