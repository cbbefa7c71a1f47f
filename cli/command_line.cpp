#include <sraudit/cli/command_line.hpp>

#include <algorithm>
#include <csignal>
#include <sraudit/adapters/files/streams.hpp>
#include <sraudit/cli/deliver.hpp>
#include <sraudit/cli/handover.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/reports/phrases.hpp>
#include <sraudit/sharing/ranks.hpp>

namespace sraudit::cli {
namespace {

Output output_of(const Arguments& arguments, const Syntax& command) {
  std::map<Form, std::string> paths;
  for (const Form form : all_forms) {
    if (const auto path = arguments.find(option_of(form)))
      paths[form] = form == Form::json && path->empty() ? "-" : *path;
  }
  std::map<std::string, std::string> fields;
  for (const std::string& field :
       arguments.find("--field") ? arguments.lists.at("--field") : std::vector<std::string>{}) {
    const std::size_t equals = field.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw InputError("--field takes KEY=VALUE, such as ticket=HW-112, and not '" + field + "'");
    fields[field.substr(0, equals)] = field.substr(equals + 1);
  }
  if (paths.empty() && !fields.empty())
    throw InputError("the text shows no provenance: drop --field, or add --json, --html, --markdown or --junit");
  // The commands that judge are those whose operands name files.
  std::vector<std::string> inputs;
  for (const Option& option : command.options) {
    if (command.forms == Syntax::Forms::report && option.name[0] != '-' && arguments.find(option.name))
      std::ranges::copy(arguments.lists.at(option.name), std::back_inserter(inputs));
  }
  Output output(std::move(paths), std::move(fields), inputs);
  if (const auto checkpoint = arguments.find("--checkpoint")) output.protect_checkpoint(*checkpoint);
  return output;
}

int complain(const std::string& message) {
  remark("sraudit: " + detail::one_line(message) + '\n');
  return could_not_run;
}

}  // namespace

int run(const std::vector<std::string>& words, PythonFront python) try {
  guard_streams();
  const std::array commands{audit_command(),   optimizer_command(), oracle_command(), profiles_command(),
                            vectors_command(), verify_command(),    suite_command(),  report_command(),
                            model_command(),   list_command()};
  std::vector<Syntax> syntaxes;
  std::ranges::transform(commands, std::back_inserter(syntaxes), &Command::syntax);
  std::optional<Arguments> arguments = parse_command_line(syntaxes, words);
  if (!arguments) return 0;
  arguments->python = python;
  const bool needs_python =
      arguments->name == "optimizer" || names_python_kernel(arguments->find("KERNEL").value_or(""));
  if (python.open == nullptr && needs_python) hand_over_to_python(words);
  if (arguments->name != "audit") require_one_rank(arguments->name);
  const Command& command =
      *std::ranges::find(commands, arguments->name, [](const Command& one) { return one.syntax.name; });
  return command.run(*arguments, output_of(*arguments, command.syntax));
} catch (const ReaderGone&) {
  // An answer that comes in pieces was cut short. A shell shows this status for any such program.
  return 128 + SIGPIPE;
} catch (const std::exception& error) {
  return complain(error.what());
}

}  // namespace sraudit::cli
