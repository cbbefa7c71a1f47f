#pragma once

#include <span>
#include <sraudit/request/arguments.hpp>

/// Words as a user types them, read into Arguments.
namespace sraudit {

/// What a command takes, and its help.
struct Syntax {
  /// What it can write beside text and JSON.
  enum class Forms { plain, page, report };

  const char* name;
  const char* help;
  std::vector<Option> options;
  const char* examples;
  Forms forms = Forms::plain;
};

Syntax audit_syntax();
Syntax verify_syntax();
Syntax optimizer_syntax();

/// Reads a command line whose first word names one of the commands. Empty if it asks for the help or the version, which
/// is then printed. Throws InputError.
std::optional<Arguments> parse_command_line(std::span<const Syntax> commands, const std::vector<std::string>& words);

/// The same for `audit`, `verify` and `optimizer` on behalf of a front that has no help to print.
Arguments parse(const std::vector<std::string>& words);

/// The words of a command line, parted by spaces outside quotes.
std::vector<std::string> words_in(const std::string& text);

}  // namespace sraudit
