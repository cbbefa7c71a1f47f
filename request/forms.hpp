#pragma once

#include <array>

namespace sraudit {

/// What a command can write beside its text.
enum class Form { json, html, markdown, junit };
inline constexpr std::array all_forms{Form::json, Form::html, Form::markdown, Form::junit};

/// The option that asks for a form.
constexpr const char* option_of(Form form) {
  return std::array{"--json", "--html", "--markdown", "--junit"}.at(static_cast<std::size_t>(form));
}

}  // namespace sraudit
