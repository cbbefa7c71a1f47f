#pragma once

#include <map>
#include <sraudit/adapters/open.hpp>
#include <sraudit/cli/output.hpp>
#include <sraudit/properties/result.hpp>
#include <vector>

namespace sraudit::cli {

/// What was typed after a command's name, by option: "--to", or "KERNEL" for a positional one.
class Arguments {
 public:
  /// The last value of each option, and all of them.
  std::map<std::string, std::string> values;
  std::map<std::string, std::vector<std::string>> lists;
  /// The command line again, quoted for a shell, without the options that change no result.
  std::string command;
  /// The words as they were typed.
  std::vector<std::string> words;
  /// Null in a program that has no Python.
  KernelOpener open_python = nullptr;

  std::optional<std::string> find(const std::string& option) const {
    return values.contains(option) ? std::optional(values.at(option)) : std::nullopt;
  }
  const std::string& operator[](const std::string& option) const { return values.at(option); }
};

struct Option {
  enum class Use {
    optional,
    required,
    repeated,    ///< it may be given many times
    incidental,  ///< it changes no result, so a replay leaves it out
  };

  const char* name;
  /// Null for a flag.
  const char* value;
  const char* help;
  Use use = Use::optional;
};

struct Command {
  /// What it can write beside text and JSON.
  enum class Forms { plain, page, report };

  const char* name;
  const char* help;
  /// Returns the exit status, or throws std::invalid_argument.
  int (*run)(const Arguments&, const Output&);
  std::vector<Option> options;
  const char* examples;
  Forms forms = Forms::plain;
};

Command audit_command();
Command oracle_command();
Command profiles_command();
Command vectors_command();
Command verify_command();
Command suite_command();
Command report_command();
Command model_command();
Command list_command();

/// What `audit` and `verify` find, before anything is written. They throw std::invalid_argument.
Result audit_result(const Arguments& arguments);
Result verify_result(const Arguments& arguments);

}  // namespace sraudit::cli
