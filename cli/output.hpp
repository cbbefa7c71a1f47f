#pragma once

#include <optional>
#include <string>

namespace sraudit::cli {

/// Where a command's answer goes: its text to the terminal, and its JSON to a file if one was asked for.
class Output {
 public:
  /// "-" is standard output, and the text then goes nowhere. Throws InputError at once if the file cannot be written.
  explicit Output(std::optional<std::string> json_path);

  bool wants_text() const { return json_path_ != "-"; }
  bool wants_json() const { return json_path_.has_value(); }

  /// A file is replaced whole, or left as it was.
  void write(const std::string& text, const std::string& json) const;

 private:
  std::optional<std::string> json_path_;
};

}  // namespace sraudit::cli
