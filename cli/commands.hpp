#pragma once

#include <map>
#include <sraudit/adapters/open.hpp>
#include <sraudit/cli/output.hpp>

namespace sraudit::cli {

/// What was typed after a command's name, by option: "--to", or "KERNEL" for a positional one.
class Arguments {
 public:
  std::map<std::string, std::string> values;
  /// The command line again, quoted for a shell, without the options that change no result.
  std::string command;
  /// Null in a program that has no Python.
  KernelOpener open_python = nullptr;

  std::optional<std::string> find(const std::string& option) const {
    return values.contains(option) ? std::optional(values.at(option)) : std::nullopt;
  }
  const std::string& operator[](const std::string& option) const { return values.at(option); }
};

/// Each returns the exit status, or throws std::invalid_argument.
int run_audit(const Arguments& arguments, const Output& output);
int run_oracle(const Arguments& arguments, const Output& output);
int run_profiles(const Arguments& arguments, const Output& output);
int run_model(const Arguments& arguments, const Output& output);
int run_list(const Arguments& arguments, const Output& output);

}  // namespace sraudit::cli
