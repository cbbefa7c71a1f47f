#include <sraudit/request/parser.hpp>

#include <fmt/ranges.h>
#include <CLI/CLI.hpp>
#include <boost/tokenizer.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/request/forms.hpp>

namespace sraudit {
namespace {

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

void declare_outputs(CLI::App& app, Syntax::Forms forms) {
  const auto add = [&](const char* name, const char* value, const std::string& help) {
    return app.add_option(name, help)->type_name(value)->group("Output");
  };
  add(option_of(Form::json), "FILE", "Write JSON to this file; - or nothing is standard output")->expected(0, 1);
  if (forms == Syntax::Forms::plain) return;
  add(option_of(Form::html), "FILE", "Write a page that needs no other file and no network");
  if (forms == Syntax::Forms::page) return;
  add(option_of(Form::markdown), "FILE", "Write a summary for a pull request or a CI job");
  add(option_of(Form::junit), "FILE", "Write JUnit XML for a CI server");
  add("--field", "KEY=VALUE", "Add a field of your own to the provenance; may be repeated")->take_all();
}

void declare(CLI::App& app, const Syntax& command) {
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

Arguments arguments_of(const CLI::App& app, std::span<const Syntax> commands, const std::vector<std::string>& words) {
  const CLI::App& parsed = *app.get_subcommands().front();
  Arguments arguments{.command = "sraudit " + parsed.get_name(), .words = words, .name = parsed.get_name()};
  const std::vector<Option>& declared = std::ranges::find(commands, arguments.name, &Syntax::name)->options;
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

void declare_and_parse(CLI::App& app, std::span<const Syntax> commands, const std::vector<std::string>& words) {
  for (const Syntax& command : commands) declare(app, command);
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
  static const std::array commands{audit_syntax(), verify_syntax(), optimizer_syntax()};
  CLI::App app;
  app.require_subcommand(1);
  try {
    declare_and_parse(app, commands, words);
  } catch (const CLI::Error& error) {
    throw InputError(error.what());
  }
  return arguments_of(app, commands, words);
}

std::optional<Arguments> parse_command_line(std::span<const Syntax> commands, const std::vector<std::string>& words) {
  CLI::App app("Tells whether a stochastic-rounding kernel is right and, if not, what it does instead.", "sraudit");
  app.set_version_flag("--version", SRAUDIT_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Try:\n  sraudit audit builtin:fastest:3 --from bfloat16 --to e5m2\n  sraudit audit --help");
  try {
    declare_and_parse(app, commands, words);
  } catch (const CLI::Success& success) {
    app.exit(success);
    return std::nullopt;
  } catch (const CLI::Error& error) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
    throw InputError(fmt::format("{} (see 'sraudit {}--help')", error.what(), command));
  }
  if (!app.get_subcommands().empty()) return arguments_of(app, commands, words);
  std::vector<std::string_view> names;
  for (const Syntax& command : commands.first(commands.size() - 1)) names.emplace_back(command.name);
  throw InputError(
      fmt::format("name a command: {} or {} (see 'sraudit --help')", fmt::join(names, ", "), commands.back().name));
}

}  // namespace sraudit
