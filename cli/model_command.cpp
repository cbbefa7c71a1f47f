#include <fmt/format.h>
#include <sraudit/cli/answer.hpp>
#include <sraudit/cli/commands.hpp>
#include <sraudit/reports/html/lessons.hpp>
#include <sraudit/request/values.hpp>
#include <sraudit/stats/model.hpp>

namespace sraudit::cli {
namespace {

constexpr std::string_view label =
    "A model of independent trials. It draws nothing, and says nothing about any kernel.";

/// The bars that a reader would see in a plot, at most about 40 of them.
std::string bars_of(const stats::TrialModel& model, std::uint64_t n) {
  const double tallest = *std::ranges::max_element(model.probability);
  const auto visible = [&](double probability) { return probability >= tallest / 1000; };
  const auto first = std::ranges::find_if(model.probability, visible) - model.probability.begin();
  const auto count = std::ranges::count_if(model.probability, visible);
  const auto step = count / 40 + 1;
  std::string text = fmt::format("  {:<16} {:<12} {}\n", "upward fraction", "probability", "normal");
  for (auto k = first; k < first + count; k += step) {
    text +=
        fmt::format("  {:<16} {:<12.6g} {:<12.6g} {}\n", fmt::format("{}/{}", k, n), model.probability[k],
                    model.normal[k], std::string(static_cast<std::size_t>(30 * model.probability[k] / tallest), '#'));
  }
  const auto shown = (count + step - 1) / step;
  return shown > static_cast<std::ptrdiff_t>(n)
             ? text
             : text + fmt::format("  ({} of {} bars; --json has all of them, exactly)\n", shown, n + 1);
}

int run_model(const Arguments& arguments, const Output& output) {
  const Rational p = number(arguments, "--p").value_or(Rational(1, 4));
  if (p < 0 || p > 1) throw InputError("--p is a probability: give a number from 0 to 1");
  const std::uint64_t n = whole_number(arguments, "--n", 1).value_or(100);
  stats::TrialModel model = stats::trial_model(p.fraction(), n, output.wants(Form::json));

  std::string text = fmt::format(
      "{}\n\nThe fraction of n = {} trials that go up, each with probability p = {}\n\n  mean             {}\n  "
      "variance         {}\n",
      label, n, p.fraction(), model.mean, model.variance);
  if (model.berry_esseen) {
    text += fmt::format(
        "  Berry-Esseen     {:.4g}: the standardised CDF is within this of the normal CDF (in fact within {:.4g}).\n"
        "                   It bounds the CDF, not each bar.\n",
        *model.berry_esseen, *model.cdf_distance);
  }
  text += "\n" + bars_of(model, n);
  const auto or_null = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  return answer(output, text,
                {{"model", label},
                 {"p", p.fraction()},
                 {"n", n},
                 {"mean", model.mean},
                 {"variance", model.variance},
                 {"pmf", std::move(model.pmf)},
                 {"normal", model.normal},
                 {"berry_esseen", or_null(model.berry_esseen)},
                 {"berry_esseen_constant", stats::berry_esseen_constant},
                 {"cdf_distance", or_null(model.cdf_distance)}},
                [&] { return sampling_lab(p.fraction(), n, stats::berry_esseen_constant); });
}

}  // namespace

Command model_command() {
  // clang-format off
  return {{"model", "The exact distribution of the upward fraction in n independent trials", {
      {"--p", "P", "The probability of going up (1/4)"},
      {"--n", "N", "The number of trials (100)"}},
     "  sraudit model --p 0.25 --n 100\n"
     "  sraudit model --html lab.html", Syntax::Forms::page}, run_model};
  // clang-format on
}

}  // namespace sraudit::cli
