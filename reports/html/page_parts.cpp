#include <sraudit/reports/html/page_parts.hpp>

#include <algorithm>
#include <ranges>

namespace sraudit::detail {

Html page_header(std::string_view tone, std::string_view eyebrow, const Html& heading, std::string_view sentence,
                 const std::vector<KeyNumber>& numbers) {
  Html strip;
  for (const auto& [label, value, remark] : numbers) {
    strip +=
        markup("<div><dt>{}</dt><dd>{}<small>{}</small></dd></div>", label, clipped(value, 200), clipped(remark, 200));
  }
  return markup(R"(<header class="{}"><div class="banner"><p class="eyebrow">{}</p><h1>{}</h1>)"
                R"(<p class="headline">{}</p></div><dl class="numbers">{}</dl></header>)"
                "\n",
                tone, eyebrow, heading, clipped(sentence, 600), strip);
}

Html verdict_heading(Verdict verdict, std::string_view subject) {
  const std::string_view name = name_of(verdict);
  return markup("<b>{}{}</b> <code>{}</code>", capitals(name.substr(0, 1)), name.substr(1), clipped(subject, 400));
}

std::string with_arrow(std::string formats) {
  const std::size_t at = formats.find(" -> ");
  return at == std::string::npos ? formats : formats.replace(at, 4, " →\u00a0");
}

Html mark(std::string_view name) {
  return markup(R"(<span class="mark {}">{}</span>)", name, name == "not-applicable" ? "not applicable" : name);
}

Html labelled_list(const std::vector<Labelled>& lines, std::string_view style) {
  Html items;
  for (const auto& [label, text, kind] : lines | std::views::take(100)) {
    const Html value = kind == Labelled::Kind::command     ? markup(R"(<code class="command">{}</code>)", text)
                       : kind == Labelled::Kind::traceback ? markup("<pre>{}</pre>", text)
                       : kind == Labelled::Kind::options   ? markup("<code>{}</code>", text)
                                                           : markup("{}", text);
    items += markup("<dt>{}</dt><dd>{}</dd>", clipped(label, 200), value);
  }
  if (lines.size() > 100) items += markup("<dt></dt><dd>and {} more, in the JSON result</dd>", lines.size() - 100);
  return markup(R"(<dl class="lines {}">{}</dl>)", style, items);
}

Html plain_table(const std::vector<std::vector<std::string>>& rows) {
  Html head;
  for (const std::string& name : rows.front()) head += markup(R"(<th scope="col">{}</th>)", name);
  Html body;
  for (const auto& row : rows | std::views::drop(1)) {
    body += markup(R"(<tr><th scope="row">{}</th>)", row.front());
    for (const std::string& cell : row | std::views::drop(1)) body += markup("<td>{}</td>", cell);
    body += markup("</tr>");
  }
  return markup(R"(<div class="scroll"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>)", head, body);
}

Html figure_grid(const Html& figures) { return markup(R"(<div class="figures">{}</div>)", figures); }

bool Room::put(Html& into, const Html& part) {
  if (part.source.size() > left_) {
    ran_out_ = true;
    return false;
  }
  left_ -= part.source.size();
  into += part;
  return true;
}

Html Room::footer() const {
  return markup(
      "<footer>{}Made by sraudit. A gap is the distance between two adjacent results, and a negative bias is "
      "toward zero.</footer>",
      ran_out_ ? "Some details were left out to keep this page small: the JSON result has them all. " : "");
}

Html provenance_section(const std::map<std::string, std::string>& provenance) {
  return provenance.empty()
             ? Html{}
             : markup("<h2>Provenance</h2>{}\n", labelled_list(provenance_lines(provenance), "wide keys"));
}

}  // namespace sraudit::detail
