#include <fmt/ranges.h>

#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/adapters/files/streams.hpp>
#include <sraudit/cli/answer.hpp>
#include <sraudit/cli/command_line.hpp>
#include <sraudit/cli/deliver.hpp>
#include <sraudit/cli/handover.hpp>
#include <sraudit/cli/trial.hpp>
#include <sraudit/properties/options.hpp>
#include <sraudit/reports/agreement.hpp>
#include <sraudit/reports/phrases.hpp>
#include <sraudit/request/inference.hpp>
#include <sraudit/request/request.hpp>
#include <sraudit/request/values.hpp>
#include <sraudit/suite/cases.hpp>
#include <sraudit/suite/outcome.hpp>
#include <sraudit/supervisor/interruption.hpp>

namespace sraudit::cli {
namespace {

Rational alpha_of(const Arguments& arguments, const SuiteFile& file) {
  const bool is_in_file = file.alpha && !arguments.find("--alpha");
  const std::string name = is_in_file ? file.alpha->place + ": alpha" : "--alpha";
  const std::string text =
      is_in_file ? file.alpha->values.front() : arguments.find("--alpha").value_or(fmt::format("{}", Options{}.alpha));
  Rational alpha = number({.values = {{name, text}}}, name).value();
  if (alpha < Rational::parse("1e-24") || alpha >= 1)
    throw InputError(name + " is a probability, from 1e-24 to below 1, such as 1e-6");
  return alpha;
}

bool is_python(const PlannedCase& one) { return !one.is_capture && names_python_kernel(one.subject); }

Arguments arguments_of(const PlannedCase& one, const Rational& alpha) {
  std::vector<std::string> words{one.is_capture ? "verify" : "audit"};
  words.insert(words.end(), one.options.begin(), one.options.end());
  // A path that starts with a dash would be taken for an option.
  words.insert(words.end(), {"--alpha=" + alpha.text(), (one.subject.starts_with('-') ? "./" : "") + one.subject});
  return parse(words);
}

/// An audit's child would refuse an option too, but could only say so in words.
void find_idle_options(const Arguments& arguments) try {
  const auto [kernel, options] = audit_request(arguments, names_python_kernel(arguments["KERNEL"]));
  validate(options, kernel.name.starts_with(builtin_prefix) ? open_builtin(kernel)->signature() : kernel.signature());
} catch (const NoEffect&) {
  throw;
} catch (const InputError&) {
  // The audit judges the rest, as only it knows the kernel's whole signature.
  return;
}

/// An option that a case shares with others is left out where it has no effect.
Result result_of(PlannedCase planned, const Rational& alpha, PythonFront python) {
  std::optional<std::vector<Inferred>> inferred;
  for (std::vector<std::string> notes;;) {
    Arguments arguments = arguments_of(planned, alpha);
    arguments.python = python;
    if (!inferred) inferred = inferred_for(arguments);
    arguments = completed(arguments, *inferred);
    try {
      if (!planned.is_capture) find_idle_options(arguments);
      Result result = planned.is_capture ? verify_result(arguments) : audit_result(arguments, *inferred);
      std::ranges::copy(notes, std::back_inserter(result.notes));
      return result;
    } catch (const NoEffect& idle) {
      const auto is_it = [&](const std::string& word) { return word.substr(0, word.find('=')) == idle.option(); };
      if (!planned.shared_options.contains(idle.option()) || std::erase_if(planned.options, is_it) == 0) throw;
      notes.push_back(fmt::format("{} has no effect on this case, and was left out.", idle.option()));
    }
  }
}

void cite(Result& result, const NamedContract& contract) {
  if (!contract.grade.empty()) result.provenance["contract_grade"] = contract.grade;
  if (contract.source.empty()) return;
  result.provenance["contract_source"] = contract.source;
  result.notes.push_back(fmt::format("The source of {}{}: {}", contract.name,
                                     contract.grade.empty() ? "" : " (" + contract.grade + ")", contract.source));
}

SuiteCase run_case(const PlannedCase& planned, const Rational& alpha, PythonFront python, const Output& output) {
  SuiteCase one{.name = planned.name, .kernel = planned.kernel, .column = planned.column};
  try {
    if (interruption() != 0) throw InputError("not run");
    if (is_python(planned) && python.open == nullptr) throw InputError(python_advice);
    const Stopwatch stopwatch;
    Result& result = one.result.emplace(result_of(planned, alpha, python));
    output.record_time(stopwatch, result.provenance);
    if (planned.contract != nullptr) cite(result, *planned.contract);
    settle(one, planned.deviations);
  } catch (const std::exception& error) {
    one.error = planned.place + ": " + error.what();
  }
  // A case that was cut short shows neither that it cannot run, nor that a deviation is gone.
  using enum SuiteCase::Outcome;
  if (interruption() != 0 && (one.outcome == error || one.outcome == stale)) {
    one.outcome = inconclusive;
    one.error = one.result ? "" : "the suite was interrupted before this case had a result";
    std::erase_if(one.deviations, [](const Deviation& known) { return !known.occurred; });
  }
  return one;
}

std::vector<SuiteCase> run_cases(const std::vector<PlannedCase>& planned, const Rational& alpha, PythonFront python,
                                 const Output& output) {
  std::vector<SuiteCase> cases(planned.size());
  std::size_t done = 0;
  // Captures come last: they are judged in this process, which must not fork once it may have threads.
  for (const bool captures : {false, true}) {
    for (std::size_t i = 0; i < planned.size(); ++i) {
      if (planned[i].is_capture != captures) continue;
      cases[i] = run_case(planned[i], alpha, python, output);
      if (interruption() != 0 && !cases[i].result) continue;
      remark(fmt::format("{}/{}  {:<12}  {}\n", ++done, cases.size(), name_of(cases[i].outcome),
                         detail::one_line(cases[i].name)));
    }
  }
  return cases;
}

int list_cases(const std::vector<PlannedCase>& cases, const Arguments& arguments, const Output& output) {
  for (const char* option : {"--alpha", "--field", "--html", "--markdown", "--junit"}) {
    if (arguments.find(option)) throw InputError(fmt::format("--list runs nothing: leave out {}", option));
  }
  std::string text;
  Json json = Json::array();
  for (const PlannedCase& one : cases) {
    text += one.name + '\n';
    json.push_back(
        {{"name", one.name}, {one.is_capture ? "capture" : "kernel", one.subject}, {"options", one.options}});
  }
  return answer(output, text, {{"cases", json}});
}

void protect_files_of(const std::vector<PlannedCase>& cases, const Output& output) {
  constexpr std::string_view checkpoint = "--checkpoint=";
  for (const PlannedCase& one : cases) {
    output.protect(one.subject);
    for (const std::string& option : one.options) {
      if (option.starts_with(checkpoint)) output.protect_checkpoint(option.substr(checkpoint.size()));
    }
  }
}

int run_suite(const Arguments& arguments, const Output& output) {
  const std::string path = arguments.find("SUITE").value_or("sraudit.toml");
  output.protect(path);
  const SuiteFile file = read_suite_file(path);
  const Rational alpha = alpha_of(arguments, file);
  std::vector<PlannedCase> cases = cases_of(file);
  // A filter leaves the shares as they are, so that a case has one result however it is chosen.
  const std::size_t total = cases.size();
  const Rational share = alpha / total;
  const auto filters = arguments.find("--filter") ? arguments.lists.at("--filter") : std::vector<std::string>{};
  protect_files_of(cases, output);
  cases = filtered(std::move(cases), filters);
  if (arguments.find("--list")) return list_cases(cases, arguments, output);
  if (arguments.python.open == nullptr && std::ranges::any_of(cases, is_python) && has_python_package())
    hand_over_to_python(arguments.words);

  catch_interruptions();
  SuiteResult suite{.name = file.name,
                    .cases = run_cases(cases, share, arguments.python, output),
                    .provenance = {{"command", arguments.command},
                                   {"alpha", alpha.text()},
                                   {"alpha_each", share.text()},
                                   {"cases_in_file", std::to_string(total)}}};
  if (!filters.empty()) {
    suite.provenance["filter"] = fmt::format("{}", fmt::join(filters, " "));
    suite.name += fmt::format(" (filtered: {} of {} cases)", cases.size(), total);
  }
  if (interruption() != 0) suite.name += " (interrupted)";
  suite.verdict = verdict_of(suite.cases);
  const int status = deliver(suite, output);
  const bool has_error = std::ranges::count(suite.cases, SuiteCase::Outcome::error, &SuiteCase::outcome) > 0;
  return has_error && suite.verdict != Verdict::fail ? could_not_run : status;
}

}  // namespace

Command suite_command() {
  // clang-format off
  return {{"suite", "Check many kernels, formats and contracts from one file",
    {{"SUITE", "", "A TOML file of cases (sraudit.toml)"},
     {"--filter", "TEXT", "Run the cases whose names contain this, or match it if it has * or ?; may be repeated", Option::Use::repeated},
     {"--list", nullptr, "Name the cases, and run none"},
     {"--alpha", "P", "The chance that a suite of right kernels fails (the file's alpha, or 1e-6)"}},
    "  sraudit suite sraudit.toml --junit results.xml\n"
    "  sraudit suite sraudit.toml --filter e4m3\n\n"
    "A suite file, in which each option of audit or verify is a key and a list makes several cases:\n"
    "  [[case]]\n"
    "  kernel = \"libcast.so:to_{to}\"\n"
    "  from = \"binary32\"\n"
    "  to = [\"e4m3\", \"e5m2\"]\n"
    "  random = \"bits:32\"\n"
    "  deviation = [{ check = \"specials\", reason = \"NaN gives 0\" }]\n\n"
    "Exit status: 0 pass, 1 a case fails or a deviation is gone, 2 a case could not run, 3 inconclusive.",
    Syntax::Forms::report}, run_suite};
  // clang-format on
}

}  // namespace sraudit::cli
