#include <sraudit/cli/commands.hpp>
#include <sraudit/cli/deliver.hpp>
#include <sraudit/request/request.hpp>

namespace sraudit::cli {
namespace {

int run_optimizer(const Arguments& arguments, const Output& output) {
  for (const std::string option : {"--reference", "--apply"}) {
    if (const auto name = arguments.find(option)) output.protect(*name);
  }
  const OptimizerOptions options = optimizer_options(arguments);
  return deliver(audit_optimizer(*arguments.python.open_optimizer(arguments), options), output);
}

}  // namespace

Command optimizer_command() { return {optimizer_syntax(), run_optimizer}; }

}  // namespace sraudit::cli
