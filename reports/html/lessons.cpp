#include <sraudit/reports/html/lessons.hpp>

#include <sraudit/reports/html/page_parts.hpp>
#include <sraudit/reports/html/plot.hpp>

namespace sraudit {
namespace {

using namespace detail;

constexpr std::string_view lab_script =
#include <lab.js.inc>
    ;

}  // namespace

std::string to_html(const RulesPage& rules) {
  Html body = page_header("neutral", "Rules of stochastic rounding", markup("{}", rules.heading), rules.sentence, {});
  body += markup(R"(<h2>Bias, in gaps</h2>{}<p class="aside">{}</p>)", plain_table(rules.table), rules.table_note);
  for (const auto& [heading, figures] : rules.sections) {
    Html plots;
    for (const Figure& figure : figures) plots += plot(figure);
    body += markup("<h2>{}</h2>{}\n", heading, figure_grid(plots));
  }
  return page(rules.heading, body += Room().footer());
}

std::string sampling_lab(std::string_view p, std::uint64_t n, double berry_esseen_constant) {
  Html body = page_header(
      "neutral", "A model, not a measurement", markup("Sampling lab"),
      "Round one input n times, each time going up with probability p. How far can the upward fraction stray from p?",
      {{"Mean", "", "p"},
       {"Variance", "", "p(1 − p)/n"},
       {"Berry–Esseen bound", "", fmt::format("{} (p² + q²)/√(npq)", berry_esseen_constant)},
       {"Distance of the CDFs", "", "which that bounds"}});
  body += markup(R"(<noscript><p class="aside">The lab needs JavaScript.</p></noscript>
<form class="controls" id="controls" data-constant="{}" autocomplete="off">
<label>p <input type="text" id="p" value="{}" aria-label="p, the probability of going up">
<input type="range" id="p-slider" min="0" max="100" aria-label="p in hundredths"></label>
<label>n <input type="text" id="n" value="{}" inputmode="numeric" aria-label="n, the number of trials">
<input type="range" id="n-slider" min="0" max="400" aria-label="n on a log scale"></label>
<span><button type="button" id="play">Play</button> <button type="button" id="step">Step</button>
<button type="button" id="reset">Reset</button></span>
</form>
<p id="problem" role="alert"></p>
<figure><h3>The chance of each upward fraction</h3><svg id="chart" role="img" aria-label="Binomial bars"></svg>
<ul class="legend"><li class="c0"><i class="key"></i>binomial</li><li class="ink"><i class="key line"></i>normal curve</li>
<li class="c1"><i class="key"></i>highlighted outcome</li></ul><p id="outcome" aria-live="polite"></p></figure>
<p class="aside">Play and Step highlight the outcomes in turn. They draw no samples, and say nothing about any kernel.
The Berry–Esseen number bounds the distance between the standardised CDF and the normal CDF, not the error of each bar.
Bars below a ten-thousandth of the tallest are left off.</p>)",
                 berry_esseen_constant, p, n);
  return page("Sampling lab", body, lab_script);
}

}  // namespace sraudit
