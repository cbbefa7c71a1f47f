#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sraudit::cli {

enum class Form { json, html, markdown, junit };
inline constexpr std::array all_forms{Form::json, Form::html, Form::markdown, Form::junit};

/// The option that asks for a form.
constexpr const char* option_of(Form form) {
  return std::array{"--json", "--html", "--markdown", "--junit"}.at(static_cast<std::size_t>(form));
}

/// Where a command's answer goes: its text to the terminal, and each other form to the file that was named for it.
class Output {
 public:
  /// "-" is standard output, and the text then goes nowhere. Throws InputError at once if a file cannot be written, or
  /// if two forms have one.
  explicit Output(std::map<Form, std::string> paths, std::map<std::string, std::string> fields = {});

  /// Throws InputError if a form would overwrite that file, or the file of that kernel.
  void protect(const std::string& input) const;

  bool wants_text() const;
  bool wants(Form form) const { return paths_.contains(form); }
  /// What the user adds to a result's provenance.
  const std::map<std::string, std::string>& fields() const { return fields_; }

  /// Renders only the forms that are wanted. One that cannot be written does not keep the others back.
  void write(const std::string& text, const std::function<std::string(Form)>& render) const;
  void write(const std::string& text, const std::string& json) const;

 private:
  std::map<Form, std::string> paths_;
  std::map<std::string, std::string> fields_;
};

/// Throws InputError that names the option. A file is replaced whole, or left as it was.
void write_file(const std::string& path, const std::string& contents, const std::string& option);

}  // namespace sraudit::cli
