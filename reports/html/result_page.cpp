#include <sraudit/reports/html.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <ranges>
#include <sraudit/reports/html/page_parts.hpp>
#include <sraudit/reports/html/plot.hpp>
#include <sraudit/reports/shareable.hpp>
#include <utility>

namespace sraudit {
namespace detail {
namespace {

constexpr std::size_t most_figures = 40;
constexpr std::size_t most_checks = 200;

void add_bias_numbers(std::vector<KeyNumber>& numbers, const Result& result) {
  const Bias& bias = result.bias;
  const auto add = [&](const char* label, const std::optional<Quantity>& value, const std::optional<Bounds>& interval) {
    // A fault outside the normal range would be belied by a zero here.
    if (!value || (result.verdict == Verdict::fail && bias.worst == Quantity("0"))) return;
    std::string text = quantity_text(*value, std::nullopt);
    if (text.starts_with('-')) text.replace(0, 1, "−");
    numbers.push_back({label, text == "0" ? text : text + " of a gap",
                       interval      ? fmt::format("between {:.2g} and {:.2g}", (*interval)[0], (*interval)[1])
                       : bias.spread ? "by its rule, not measured"
                                     : "in the normal range"});
  };
  add("Mean bias", bias.mean, bias.mean_interval);
  if (result.ruled_out.empty() || result.verdict != Verdict::pass)
    return add("Worst error", bias.worst, bias.worst_interval);
  const RuledOut& bound = result.ruled_out.front();
  numbers.push_back({"Error ruled out", fmt::format("{:.2g} of a gap", bound.bias), clipped("on " + bound.where, 48)});
}

std::vector<KeyNumber> key_numbers(const Result& result) {
  std::vector<KeyNumber> numbers{{"Rounds", with_arrow(formats_text(result)), randomness_text(result)}};
  add_bias_numbers(numbers, result);
  if (const std::vector<std::string> counts = tally(result); !counts.empty())
    numbers.push_back({"Checks", counts.front(), fmt::format("{}", fmt::join(counts.begin() + 1, counts.end(), ", "))});
  const std::size_t colon = result.coverage.find(": ");
  numbers.push_back(
      {"Evidence", result.coverage.empty() ? "partial" : result.coverage.substr(0, colon),
       colon == std::string::npos ? grouped(result.evaluations) + " evaluations" : result.coverage.substr(colon + 2)});
  return numbers;
}

Html figure_links(const Result& result, const Check& check, std::string_view prefix) {
  Html links;
  for (std::size_t i = 0; i < std::min(result.figures.size(), most_figures); ++i) {
    if (std::ranges::count(result.figures[i].checks, check.id) == 0) continue;
    links += markup(R"({}<a href="#{}figure-{}">{}</a>)", links.source.empty() ? "See: " : " · ", prefix, i,
                    clipped(result.figures[i].title.substr(0, result.figures[i].title.find(':')), 80));
  }
  return links.source.empty() ? links : markup(R"(<p class="aside">{}</p>)", links);
}

Html findings_section(const Result& result, std::string_view prefix, bool with_figures, Room& room) {
  Html cards;
  // Other sections need room too.
  const std::size_t floor = room.left() / 2;
  std::size_t unshown = 0;
  for (const Check& check : result.checks) {
    for (const Finding& finding : check.findings) {
      if (room.left() < floor) {
        ++unshown;
        continue;
      }
      std::vector<Labelled> lines = finding_lines(finding, true);
      if (!finding.traceback.empty()) lines.push_back({"traceback", finding.traceback, Labelled::Kind::traceback});
      room.put(cards, markup(R"(<article class="finding"><span class="mark fail">{}</span><h3>{}</h3>{}{}</article>)"
                             "\n",
                             check.id, statement(check, finding), labelled_list(lines),
                             with_figures ? figure_links(result, check, prefix) : Html{}));
    }
  }
  if (unshown > 0) cards += markup(R"(<p class="aside">The JSON result has {} more.</p>)", unshown);
  return cards.source.empty() ? cards : markup("<h2>Findings</h2>{}", cards);
}

Html verdict_cell(Verdict verdict, Evidence evidence, const Html& attribute) {
  const bool has_evidence = verdict == Verdict::pass || verdict == Verdict::fail;
  return markup(R"(<td class="{}" {}>{}{}</td>)", name_of(verdict), attribute, mark(name_of(verdict)),
                has_evidence ? markup(" <small>{}</small>", name_of(evidence)) : Html{});
}

/// Regions count only while they bear the check's verdict out: a later step of the audit may have withdrawn it.
bool is_by_region(const Check& check) {
  return std::ranges::count(check.regions, check.verdict, &RegionVerdict::verdict) > 0;
}

Html checks_section(const Result& result) {
  const auto checks = result.checks | std::views::take(most_checks);
  std::vector<std::string> columns;
  for (const Check& check : checks | std::views::filter(is_by_region)) {
    for (const RegionVerdict& one : check.regions) {
      if (columns.size() < 12 && std::ranges::count(columns, one.region) == 0) columns.push_back(one.region);
    }
  }
  Html head;
  for (const std::string& name : columns) head += markup(R"(<th scope="col">{}</th>)", name);
  if (columns.empty()) head = markup(R"(<th scope="col">all inputs</th>)");
  Html body;
  for (const Check& check : checks) {
    Html cells;
    for (const std::string& name : columns) {
      const auto own = std::ranges::find(check.regions, name, &RegionVerdict::region);
      cells += own == check.regions.end()
                   ? markup(R"(<td class="none"></td>)")
                   : verdict_cell(own->verdict, own->evidence, markup(R"(data-region="{}")", name));
    }
    if (!is_by_region(check)) {
      cells = verdict_cell(check.verdict, check.evidence,
                           markup(R"(colspan="{}")", std::max<std::size_t>(columns.size(), 1)));
    }
    body += markup(R"(<tr><th scope="row">{}</th>{}<td>{}</td></tr>)"
                   "\n",
                   check.id, cells, check.summary);
  }
  return markup(R"(<h2>Checks</h2><div class="scroll"><table class="checks"><thead><tr><th scope="col">check</th>{})"
                R"(<th scope="col">seen</th></tr></thead><tbody>{}</tbody></table></div>)"
                R"(<p class="aside">Evidence, from strongest: <b>complete</b>, every input with every random word; )"
                R"(<b>sweep</b>, every input with chosen words; <b>probed</b>, chosen inputs; <b>sampled</b>, random )"
                R"(draws. A check that spans the regions is judged as a whole.</p>)",
                head, body);
}

Html behaviour_section(const Result& result) {
  std::vector<Labelled> lines = behaviour_lines(result);
  std::ranges::copy(closing_lines(result), std::back_inserter(lines));
  return markup("<h2>What the kernel does</h2>{}\n", labelled_list(lines));
}

/// What the figures leave out, so that a clean one is not taken to speak for the whole kernel.
Html scope_of_figures(const Result& result) {
  if (std::ranges::count(result.figures, "values", &Figure::id) == 0) return {};
  if (result.operation == "block" || result.operation == "quantise") {
    return markup(
        R"(<p class="aside">{}</p>)",
        "The figures of rounding hold the scale fixed, so they show no clipping and no fault of other scales.");
  }
  if (!result.provenance.contains("lanes")) return {};
  return markup(R"(<p class="aside">{}</p>)",
                "The figures show the slot that fares worst, and no dependence between slots.");
}

}  // namespace

Html audit_sections(const Result& result, std::string_view prefix, bool with_figures, Room& room) {
  Html body = findings_section(result, prefix, with_figures, room);
  room.put(body, checks_section(result));
  room.put(body, behaviour_section(result));
  Html provenance;
  room.put(provenance, provenance_section(result.provenance));
  Html figures;
  for (std::size_t i = 0; with_figures && i < std::min(result.figures.size(), most_figures); ++i) {
    if (!room.put(figures, plot(result.figures[i], fmt::format("{}figure-{}", prefix, i)))) break;
  }
  if (!figures.source.empty()) body += markup("<h2>Figures</h2>{}{}\n", scope_of_figures(result), figure_grid(figures));
  return body += provenance;
}

}  // namespace detail

std::string to_html(const Result& result) {
  using namespace detail;
  const Result shown = shareable(result);
  Room room;
  Html body = page_header(name_of(shown.verdict), "Stochastic-rounding audit",
                          verdict_heading(shown.verdict, shown.kernel), headline(shown), key_numbers(shown));
  body += audit_sections(shown, "", true, room);
  body += room.footer();
  return page(fmt::format("{}: {}", capitals(name_of(shown.verdict)), shown.kernel), body);
}

}  // namespace sraudit
