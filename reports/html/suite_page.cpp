#include <algorithm>
#include <numeric>
#include <sraudit/reports/html.hpp>
#include <sraudit/reports/html/page_parts.hpp>
#include <sraudit/reports/shareable.hpp>

namespace sraudit {
namespace {

using namespace detail;
using enum SuiteCase::Outcome;

/// What needs attention comes first, and so is the last to be left out.
std::vector<std::size_t> by_urgency(const SuiteResult& suite) {
  constexpr std::array order{fail, error, stale, inconclusive, deviates, pass};
  std::vector<std::size_t> places(suite.cases.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, {}, [&](std::size_t i) { return std::ranges::find(order, suite.cases[i].outcome); });
  return places;
}

/// The checks behind an outcome, or the evidence behind a pass.
std::string remark_of(const SuiteCase& one) {
  if (!one.result) return {};
  if (one.outcome == pass) return one.result->coverage.substr(0, one.result->coverage.find(':'));
  std::vector<std::string> ids =
      ids_with(*one.result, one.outcome == inconclusive ? Verdict::inconclusive : Verdict::fail);
  if (one.outcome == fail) std::erase_if(ids, [&](const std::string& id) { return deviation_of(one, id) != nullptr; });
  if (ids.empty() || one.outcome == stale) return {};
  return clipped(ids.front(), 40) + (ids.size() > 1 ? fmt::format(" +{}", ids.size() - 1) : "");
}

Html matrix_section(const SuiteResult& suite, Room& room) {
  const Matrix matrix(suite);
  Html head;
  for (const std::string& column : matrix.columns)
    room.put(head, markup(R"(<th scope="col">{}</th>)", with_arrow(column)));
  Html body;
  for (std::size_t row = 0; row < matrix.kernels.size() && !room.ran_out(); ++row) {
    Html cells;
    for (std::size_t column = 0; column < matrix.columns.size(); ++column) {
      const auto found = matrix.cases.find({row, column});
      if (found == matrix.cases.end()) {
        cells += markup("<td></td>");
        continue;
      }
      cells += markup(R"(<td class="{}">)",
                      found->second.size() == 1 ? name_of(suite.cases[found->second.front()].outcome) : "");
      for (const std::size_t i : found->second) {
        cells += markup(R"(<a href="#case-{}">{}<small>{}</small></a>)", i, mark(name_of(suite.cases[i].outcome)),
                        remark_of(suite.cases[i]));
      }
      cells += markup("</td>");
    }
    room.put(body, markup(R"(<tr><th scope="row">{}</th>{}</tr>)"
                          "\n",
                          matrix.kernels[row], cells));
  }
  return markup(R"(<h2>Kernels and formats</h2><div class="scroll"><table class="matrix"><thead><tr>)"
                R"(<th scope="col">kernel</th>{}</tr></thead><tbody>{}</tbody></table></div>)",
                head, body);
}

Html details_of(const SuiteCase& one, std::size_t place, Room& room) {
  // Figures go to the first cases, while half the page is left for the others' findings.
  Html details = audit_sections(*one.result, fmt::format("case-{}-", place), room.left() > 450'000, room);
  std::vector<Labelled> known;
  known.reserve(one.deviations.size());
  for (const Deviation& deviation : one.deviations)
    known.push_back({deviation.check, deviation.reason + (deviation.occurred ? "" : " (it no longer fails)")});
  Html section;
  if (!known.empty()) room.put(section, markup("<h2>Known deviations</h2>{}", labelled_list(known)));
  return section += details;
}

Html cases_section(const SuiteResult& suite, Room& room) {
  std::vector<std::pair<std::size_t, Html>> summaries;
  for (const std::size_t i : by_urgency(suite)) {
    const SuiteCase& one = suite.cases[i];
    Html summary;
    if (!room.put(summary,
                  markup(R"(<details class="case"{}><summary>{} {}<small>{}</small></summary><div id="case-{}">)",
                         summaries.empty() && one.outcome == fail ? " open" : "", mark(name_of(one.outcome)), one.name,
                         reason_of(one), i)) ||
        room.left() < 10'000)
      break;
    summaries.emplace_back(i, summary);
  }
  Html list;
  for (const auto& [i, summary] : summaries) {
    list += summary;
    if (suite.cases[i].result && room.left() > 30'000) list += details_of(suite.cases[i], i, room);
    const Html closing = markup("</div></details>\n");
    if (!room.put(list, closing)) list += closing;
  }
  if (room.left() <= 30'000) list += markup(R"(<p class="aside">The JSON result has the details of every case.</p>)");
  return markup("<h2>Cases</h2>{}", list);
}

}  // namespace

std::string to_html(const SuiteResult& suite) {
  const SuiteResult shown = shareable(suite);
  Room room;
  Html body = page_header(name_of(shown.verdict), "Stochastic-rounding audit suite",
                          verdict_heading(shown.verdict, shown.name), tally(shown) + ".", {});
  body += matrix_section(shown, room);
  Html provenance;
  room.put(provenance, provenance_section(shown.provenance));
  body += cases_section(shown, room);
  body += provenance;
  body += room.footer();
  return page(fmt::format("{}: {}", capitals(name_of(shown.verdict)), shown.name), body);
}

}  // namespace sraudit
