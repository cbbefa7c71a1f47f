#include <sraudit/cli/command_line.hpp>

#include <CLI/CLI.hpp>
#include <sraudit/cli/handover.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit::cli {
namespace {

constexpr int could_not_run = 2;

struct Option {
  const char* name;
  /// Null for a flag.
  const char* value;
  const char* help;
  bool required = false;
};

struct Command {
  const char* name;
  const char* help;
  int (*run)(const Arguments&, const Output&);
  std::vector<Option> options;
  const char* examples;
};

const std::vector<Command>& commands() {
  // clang-format off
  static const std::vector<Command> table{
    {"audit", "Check a kernel, and say what it really does", run_audit, {
      {"KERNEL", "", "path/lib.so:symbol, path/file.py:function, builtin:RULE:N or builtin:NAME", true},
      {"--from", "FORMAT", "The format of the inputs", true},
      {"--to", "FORMAT", "The format that they are rounded to", true},
      {"--random", "KIND", "bits:N, seed, seed:64 or hidden; only a built-in kernel can do without"},
      {"--scalar", nullptr, "The function takes one element and returns one"},
      {"--output", "FORM", "code (default), or value for results held in the source format (default in Python)"},
      {"--array", "KIND", "What a Python kernel takes: numpy (default), torch or jax, or with a device, torch:cuda"},
      {"--effort", "LEVEL", "quick, standard (default), sweep or complete"},
      {"--expect", "RULE", "ideal (default), RULE:N or RULE:N:signed"},
      {"--layout", "BITS", "Which bits of the word are the rule's: low, high or H:L, then -reversed, -inverted"},
      {"--tolerance", "GAPS", "The error in probability that fails (2^-16; equality with --expect RULE:N)"},
      {"--mean-tolerance", "GAPS", "The same for a gap's mean error"},
      {"--overflow", "POLICY", "saturate, inf or nan; judged only if given"},
      {"--flush-to-zero{detect}", nullptr, "Declare a flush; =before, =after, =unbounded, =inputs or =gap says which"},
      {"--zero-sign", "POLICY", "keep or positive; judged only if given"},
      {"--below-range", "POLICY", "saturate or nan, for an unsigned format; judged only if given"},
      {"--alpha", "P", "The chance that a right kernel fails (1e-6)"},
      {"--certify", "GAPS", "Draw until the bias is bounded by this"},
      {"--seed", "S", "Chooses the probes (1)"},
      {"--budget", "N", "The most evaluations to make, such as 2^30"},
      {"--threads", "T", "Default: every core with --random bits:N, otherwise one; always one in Python"},
      {"--timeout", "SECONDS", "How long a call may stall before it counts as a hang (10)"},
      {"--at", "X", "Audit only this input, a value or a 0x code, and its negative"},
      {"--word", "W", "With --at: run only this random word"}},
     "  sraudit audit builtin:fastest:3 --from bfloat16 --to e5m2\n"
     "  sraudit audit ./libcast.so:to_bf16 --from binary32 --to bfloat16 --random bits:16\n"
     "  sraudit audit ./libcast.so:to_e4m3 --from binary32 --to e4m3 --random seed --json result.json\n"
     "  sraudit audit cast.py:to_bf16 --from float32 --to bfloat16 --random hidden --array torch\n\n"
     "Exit status: 0 pass, 1 fail, 2 could not run, 3 inconclusive."},
    {"oracle", "The neighbors of a number, and its exact probability and variance", run_oracle, {
      {"X", "", "5.25, 1/3 or 0x1.5p2, read exactly", true},
      {"--to", "FORMAT", "The format to round to", true},
      {"--rule", "RULE", "fastest, fast, even, odd, ceiling, half-down or sticky; ideal SR if left out"},
      {"--bits", "N", "The rule's random bits, 1 to 64"}},
     "  sraudit oracle 1/3 --to e4m3\n"
     "  sraudit oracle 5.1 --to e5m2 --rule fastest --bits 3"},
    {"profiles", "What each random integer does across a gap, and the rule's bias there", run_profiles, {
      {"--to", "FORMAT", "The format to round to", true},
      {"--rule", "RULE", "fastest, fast, even, odd, ceiling, half-down or sticky", true},
      {"--bits", "N", "The rule's random bits, 1 to 64", true},
      {"--at", "X", "A number in the gap", true},
      {"--from", "FORMAT", "The format of the inputs; real numbers if left out"}},
     "  sraudit profiles --to e5m2 --rule fastest --bits 2 --at 5\n"
     "  sraudit profiles --to e5m2 --rule fast --bits 3 --at 5 --from bfloat16"},
    {"model", "The exact distribution of the upward fraction in n independent trials", run_model, {
      {"--p", "P", "The probability of going up", true},
      {"--n", "N", "The number of trials", true}},
     "  sraudit model --p 0.25 --n 100"},
    {"list", "The formats, built-in kernels or checks", run_list, {
      {"WHAT", "", "formats, kernels or checks", true}},
     "  sraudit list formats"},
  };
  // clang-format on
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

void declare(CLI::App& app, const Command& command) {
  CLI::App& own =
      *app.add_subcommand(command.name, command.help)->footer(std::string("Examples:\n") + command.examples);
  for (const Option& option : command.options) {
    const std::string help = option.help;
    // As in other commands, an option that is given again takes the later value.
    (option.value == nullptr ? own.add_flag(option.name, help)
                             : own.add_option(option.name, help)->type_name(option.value))
        ->required(option.required)
        ->multi_option_policy(option.name[0] == '-' ? CLI::MultiOptionPolicy::TakeLast : CLI::MultiOptionPolicy::Throw);
  }
  own.add_option("--json", "Write JSON to this file; - or nothing is standard output")
      ->type_name("FILE")
      ->expected(0, 1);
  if (own.get_option_no_throw("--rule") != nullptr) {
    own.get_option("--rule")->needs("--bits");
    own.get_option("--bits")->needs("--rule");
  }
}

Arguments arguments_of(const CLI::App& parsed) {
  Arguments arguments{.command = "sraudit " + parsed.get_name()};
  for (const CLI::Option* option : parsed.get_options()) {
    if (option->count() == 0) continue;
    const std::string name = option->get_name();
    const std::string& value = arguments.values[name] = option->results().back();
    if (name == "--json" || name == "--threads") continue;
    if (option->get_positional()) {
      arguments.command += " " + shell_word(value);
    } else if (option->get_expected_max() == 0) {
      arguments.command += " " + name + (name == "--scalar" || value == "detect" ? "" : "=" + shell_word(value));
    } else {
      arguments.command += " " + name + " " + shell_word(value);
    }
  }
  return arguments;
}

int complain(std::string message) {
  std::ranges::replace_if(message, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  std::cerr << "sraudit: " << message << '\n';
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

Arguments parse(const std::vector<std::string>& words) {
  CLI::App app;
  app.require_subcommand(1);
  try {
    declare_and_parse(app, words);
  } catch (const CLI::Error& error) {
    throw InputError(error.what());
  }
  return arguments_of(*app.get_subcommands().front());
}

int run(const std::vector<std::string>& words, KernelOpener open_python) {
  CLI::App app("Tells whether a stochastic-rounding kernel is right and, if not, what it does instead.", "sraudit");
  try {
    app.set_version_flag("--version", SRAUDIT_VERSION);
    app.require_subcommand(0, 1);
    app.footer("Try:\n  sraudit audit builtin:fastest:3 --from bfloat16 --to e5m2\n  sraudit audit --help");
    declare_and_parse(app, words);
    if (app.get_subcommands().empty())
      return complain("name a command: audit, oracle, profiles, model or list (see 'sraudit --help')");
    const CLI::App& parsed = *app.get_subcommands().front();
    Arguments arguments = arguments_of(parsed);
    arguments.open_python = open_python;
    if (open_python == nullptr && names_python_kernel(arguments.find("KERNEL").value_or("")))
      hand_over_to_python(words);
    const auto json = arguments.find("--json");
    const Output output(json && json->empty() ? "-" : json);
    return std::ranges::find(commands(), parsed.get_name(), &Command::name)->run(arguments, output);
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
