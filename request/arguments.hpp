#pragma once

#include <map>
#include <sraudit/adapters/open.hpp>
#include <vector>

namespace sraudit {

class Arguments;
class Optimizer;

/// An option that was left out, as a Python kernel tells it.
struct Inferred {
  std::string option;
  /// Empty for a flag.
  std::string value;
  /// As in "from the result's dtype".
  std::string reason;
};

/// What only the Python package can do with a kernel that is named as path/file.py:function. All run the user's code,
/// and throw InputError.
struct PythonFront {
  KernelOpener open = nullptr;
  std::vector<Inferred> (*infer)(const Arguments&) = nullptr;
  /// The one that `sraudit optimizer` names.
  std::unique_ptr<Optimizer> (*open_optimizer)(const Arguments&) = nullptr;
};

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
  PythonFront python;
  /// The command's name, such as "audit".
  std::string name;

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

/// An option's name as it is typed, without the {value} that a flag may have by default.
std::string typed_name(const Option& option);
/// Whether it is a flag that may also be given a value, as in --flush-to-zero=before.
bool has_default_value(const Option& option);

/// A command's options by their names without the dashes, as suites and Python have them.
std::map<std::string, Option> keys_of(const std::vector<Option>& options);

}  // namespace sraudit
