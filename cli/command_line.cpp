#include <sraudit/cli/command_line.hpp>

#include <CLI/CLI.hpp>
#include <boost/tokenizer.hpp>
#include <csignal>
#include <sraudit/cli/deliver.hpp>
#include <sraudit/cli/handover.hpp>
#include <sraudit/cli/option_names.hpp>
#include <sraudit/cli/ranks.hpp>
#include <sraudit/cli/streams.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/reports/phrases.hpp>

namespace sraudit::cli {
namespace {

const std::vector<Command>& commands() {
  static const std::vector<Command> table{audit_command(),   oracle_command(), profiles_command(),
                                          vectors_command(), verify_command(), suite_command(),
                                          report_command(),  model_command(),  list_command()};
  return table;
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=.,:/@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return text + "'";
}

void declare_outputs(CLI::App& app, Command::Forms forms) {
  const auto add = [&](const char* name, const char* value, const std::string& help) {
    return app.add_option(name, help)->type_name(value)->group("Output");
  };
  add(option_of(Form::json), "FILE", "Write JSON to this file; - or nothing is standard output")->expected(0, 1);
  if (forms == Command::Forms::plain) return;
  add(option_of(Form::html), "FILE", "Write a page that needs no other file and no network");
  if (forms == Command::Forms::page) return;
  add(option_of(Form::markdown), "FILE", "Write a summary for a pull request or a CI job");
  add(option_of(Form::junit), "FILE", "Write JUnit XML for a CI server");
  add("--field", "KEY=VALUE", "Add a field of your own to the provenance; may be repeated")->take_all();
}

Output output_of(const Arguments& arguments, const Command& command) {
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
    if (command.forms == Command::Forms::report && option.name[0] != '-' && arguments.find(option.name))
      std::ranges::copy(arguments.lists.at(option.name), std::back_inserter(inputs));
  }
  Output output(std::move(paths), std::move(fields), inputs);
  if (const auto checkpoint = arguments.find("--checkpoint")) output.protect_checkpoint(*checkpoint);
  return output;
}

void declare(CLI::App& app, const Command& command) {
  CLI::App& own =
      *app.add_subcommand(command.name, command.help)->footer(std::string("Examples:\n") + command.examples);
  for (const Option& option : command.options) {
    const std::string help = option.help;
    // As in other commands, an option that is given again takes the later value.
    (option.value == nullptr ? own.add_flag(option.name, help)
                             : own.add_option(option.name, help)->type_name(option.value))
        ->required(option.use == Option::Use::required)
        // A plain flag is set by being there, so `--flag=no` would mean the opposite of what it says.
        ->disable_flag_override(!has_default_value(option))
        ->multi_option_policy(option.use == Option::Use::repeated ? CLI::MultiOptionPolicy::TakeAll
                              : option.name[0] == '-'             ? CLI::MultiOptionPolicy::TakeLast
                                                                  : CLI::MultiOptionPolicy::Throw);
  }
  for (CLI::Option* option : own.get_options()) {
    if (option->get_positional() && option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll)
      option->expected(1, -1)->allow_extra_args();
  }
  declare_outputs(own, command.forms);
}

Arguments arguments_of(const CLI::App& parsed, const std::vector<std::string>& words) {
  Arguments arguments{.command = "sraudit " + parsed.get_name(), .words = words};
  const std::vector<Option>& declared = std::ranges::find(commands(), parsed.get_name(), &Command::name)->options;
  for (const CLI::Option* option : parsed.get_options()) {
    if (option->count() == 0) continue;
    const std::string name = option->get_name();
    const std::string& value = arguments.values[name] = option->results().back();
    arguments.lists[name] = option->results();
    const auto own = std::ranges::find(declared, name, typed_name);
    if (own == declared.end() || own->use == Option::Use::incidental) continue;
    if (option->get_positional()) {
      arguments.command += " " + shell_word(value);
    } else if (own->value == nullptr) {
      arguments.command += " " + name + (value == "true" || value == "detect" ? "" : "=" + shell_word(value));
    } else if (own->use == Option::Use::repeated) {
      for (const std::string& each : option->results()) arguments.command += " " + name + " " + shell_word(each);
    } else {
      arguments.command += " " + name + " " + shell_word(value);
    }
  }
  return arguments;
}

int complain(const std::string& message) {
  remark("sraudit: " + detail::one_line(message) + '\n');
  return could_not_run;
}

void declare_and_parse(CLI::App& app, const std::vector<std::string>& words) {
  for (const Command& command : commands()) declare(app, command);
  // CLI11 takes the words from the back.
  std::vector<std::string> reversed(words.rbegin(), words.rend());
  // It would take -.5 for an option.
  for (std::string& word : reversed) {
    if (word.size() > 2 && word.starts_with("-.") && std::isdigit(static_cast<unsigned char>(word[2])) != 0)
      word.insert(1, "0");
  }
  app.parse(reversed);
}

}  // namespace

std::vector<std::string> words_in(const std::string& text) {
  const boost::escaped_list_separator<char> separator("", " \t\n", "\"'");
  const boost::tokenizer<boost::escaped_list_separator<char>> tokens(text, separator);
  std::vector<std::string> words(tokens.begin(), tokens.end());
  std::erase(words, "");
  return words;
}

Arguments parse(const std::vector<std::string>& words) {
  CLI::App app;
  app.require_subcommand(1);
  try {
    declare_and_parse(app, words);
  } catch (const CLI::Error& error) {
    throw InputError(error.what());
  }
  return arguments_of(*app.get_subcommands().front(), words);
}

int run(const std::vector<std::string>& words, KernelOpener open_python) {
  guard_streams();
  CLI::App app("Tells whether a stochastic-rounding kernel is right and, if not, what it does instead.", "sraudit");
  try {
    app.set_version_flag("--version", SRAUDIT_VERSION);
    app.require_subcommand(0, 1);
    app.footer("Try:\n  sraudit audit builtin:fastest:3 --from bfloat16 --to e5m2\n  sraudit audit --help");
    declare_and_parse(app, words);
    if (app.get_subcommands().empty())
      return complain(
          "name a command: audit, oracle, profiles, vectors, verify, suite, report, model or list (see 'sraudit "
          "--help')");
    const CLI::App& parsed = *app.get_subcommands().front();
    Arguments arguments = arguments_of(parsed, words);
    arguments.open_python = open_python;
    if (open_python == nullptr && names_python_kernel(arguments.find("KERNEL").value_or("")))
      hand_over_to_python(words);
    if (parsed.get_name() != "audit") require_one_rank(parsed.get_name());
    const Command& command = *std::ranges::find(commands(), parsed.get_name(), &Command::name);
    return command.run(arguments, output_of(arguments, command));
  } catch (const ReaderGone&) {
    // An answer that comes in pieces was cut short. A shell shows this status for any such program.
    return 128 + SIGPIPE;
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::Error& error) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
    return complain(std::string(error.what()) + " (see 'sraudit " + command + "--help')");
  } catch (const std::exception& error) {
    return complain(error.what());
  }
}

}  // namespace sraudit::cli
