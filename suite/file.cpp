#include <sraudit/suite/file.hpp>

#include <fmt/ranges.h>
#include <toml++/toml.h>
#include <filesystem>
#include <set>
#include <sraudit/adapters/files/whole_files.hpp>
#include <sraudit/oracle/suggestion.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/request/arguments.hpp>
#include <sraudit/request/request.hpp>
#include <sraudit/request/values.hpp>
#include <sraudit/suite/deviation.hpp>

namespace sraudit {
namespace {

constexpr std::size_t most_mebibytes = 1;
constexpr int most_dots = 16;

using Words = std::vector<std::string>;

/// The place of the last letter of the comment or the string that starts at `start`.
std::size_t end_of_quoted(std::string_view text, std::size_t start) {
  const char opener = text[start];
  if (opener == '#') return std::min(text.find('\n', start), text.size()) - 1;
  const std::string triple(3, opener);
  const std::string closer = text.substr(start).starts_with(triple) ? triple : std::string(1, opener);
  std::size_t at = start + closer.size();
  while (at < text.size() && !text.substr(at).starts_with(closer)) at += opener == '"' && text[at] == '\\' ? 2 : 1;
  // A long string may end in quotes of its own.
  return std::min(closer == triple ? text.find_first_not_of(opener, at) : at + 1, text.size()) - 1;
}

/// The parser bounds the nesting of arrays and inline tables, but it recurses on each part of a dotted key.
void limit_dotted_keys(const std::string& path, std::string_view text) {
  int dots = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"' || letter == '\'' || letter == '#') {
      i = end_of_quoted(text, i);
    } else if (letter == '\n' || letter == ',' || letter == '=') {
      dots = 0;
    } else if (letter == '.' && ++dots == most_dots) {
      throw InputError(fmt::format("{}:{}: a key has more than {} parts", path,
                                   std::ranges::count(text.substr(0, i), '\n') + 1, most_dots));
    }
  }
}

std::string key_of(std::string_view written) {
  std::string key = lower_case(std::string(written));
  std::ranges::replace(key, '_', '-');
  return key;
}

Words names_in(const std::vector<Option>& options, Words names = {}) {
  for (const auto& entry : keys_of(options)) names.push_back(entry.first);
  std::erase(names, "alpha");
  return names;
}

class Reader {
 public:
  explicit Reader(std::string path) : path_(std::move(path)) {}

  SuiteFile suite(const toml::table& top) const {
    const std::filesystem::path path(path_);
    SuiteFile file{.name = path.filename(), .folder = path.parent_path()};
    for (const auto& [written, node] : top) {
      const std::string key = key_of(written.str());
      if (key != "name" && key != "alpha" && std::ranges::count(case_keys_, key) > 0)
        refuse(node, fmt::format("'{}' belongs under [defaults] or a [[case]]", written.str()));
    }
    for (const auto& [key, node] : entries(top, {"name", "alpha", "defaults", "contracts", "case"}, "the suite")) {
      if (key == "name") file.name = text(*node, key);
      if (key == "alpha") file.alpha = {{word(*node, key)}, place(*node)};
      if (key == "defaults") file.defaults = settings(*node, "[defaults]");
      if (key == "contracts") {
        for (const auto& [name, body] : table(*node, "[contracts.NAME]")) {
          if (!file.contracts.emplace(lower_case(std::string(name.str())), contract(name.str(), body)).second)
            refuse(body, fmt::format("there are two contracts called '{}'", name.str()));
        }
      }
      if (key == "case") {
        for (const toml::node* one : items(*node)) file.tables.push_back(case_table(*one));
      }
    }
    if (file.tables.empty())
      throw InputError(fmt::format("'{}' has no cases: add a [[case]] with a kernel, from and to", path_));
    return file;
  }

 private:
  using Entries = std::map<std::string, const toml::node*>;

  std::string place(const toml::node& node) const { return fmt::format("{}:{}", path_, node.source().begin.line); }

  [[noreturn]] void refuse(const toml::node& node, const std::string& message) const {
    throw InputError(place(node) + ": " + message);
  }

  const toml::table& table(const toml::node& node, std::string_view what) const {
    if (!node.is_table()) refuse(node, fmt::format("this must be a table, as in {}", what));
    return *node.as_table();
  }

  /// A table's entries by their keys, which must be known.
  Entries entries(const toml::node& node, const Words& known, std::string_view what) const {
    Entries found;
    for (const auto& [written, value] : table(node, what)) {
      const std::string key = key_of(written.str());
      if (std::ranges::count(known, key) == 0) {
        if (key == "alpha") refuse(value, "the suite has one false-alarm budget: move alpha to the top of the file");
        const std::string hint = suggestion(key, known);
        refuse(value, fmt::format("unknown key '{}' in {}{}", written.str(), what,
                                  !hint.empty()       ? hint
                                  : known.size() < 10 ? fmt::format(": use {}", fmt::join(known, ", "))
                                                      : ": see the options of 'sraudit audit --help'"));
      }
      if (!found.emplace(key, &value).second) refuse(value, fmt::format("'{}' is given twice", key));
    }
    return found;
  }

  /// The items of a list, or anything else alone.
  std::vector<const toml::node*> items(const toml::node& node) const {
    if (!node.is_array()) return {&node};
    if (node.as_array()->empty()) refuse(node, "this list is empty: fill it, or leave the key out");
    std::vector<const toml::node*> all;
    for (const toml::node& item : *node.as_array()) all.push_back(&item);
    return all;
  }

  std::string text(const toml::node& node, const std::string& key) const {
    std::string value = node.is_string() ? node.as_string()->get() : "";
    if (value.find_first_not_of(" \t\n") == std::string::npos || value.find('\0') != std::string::npos)
      refuse(node, key + " takes some text in quotes");
    return value;
  }

  std::string word(const toml::node& node, const std::string& key) const {
    if (node.is_string()) return text(node, key);
    if (node.is_boolean()) return node.as_boolean()->get() ? "true" : "false";
    if (node.is_floating_point()) return fmt::format("{}", node.as_floating_point()->get());
    if (!node.is_integer()) refuse(node, key + " takes text, a number, true or false, or a list of those");
    // Some options read 0x7f as a code, and 127 as a value.
    const std::int64_t value = node.as_integer()->get();
    const bool is_code = node.as_integer()->flags() == toml::value_flags::format_as_hexadecimal;
    return is_code ? fmt::format("{:#x}", value) : std::to_string(value);
  }

  Setting setting(const toml::node& node, const std::string& key) const {
    Setting result{.place = place(node)};
    std::set<std::string> seen;
    for (const toml::node* item : items(node)) {
      if (!seen.insert(result.values.emplace_back(word(*item, key))).second)
        refuse(*item, fmt::format("{} lists '{}' twice", key, result.values.back()));
    }
    return result;
  }

  Settings settings(const toml::node& node, std::string_view what) const {
    Settings all;
    for (const auto& [key, value] : entries(node, case_keys_, what)) all[key] = setting(*value, key);
    return all;
  }

  NamedContract contract(std::string_view name, const toml::node& node) const {
    NamedContract result{std::string(name)};
    const std::string lower = lower_case(result.name);
    if (lower.empty() || lower == "ideal" || lower.find(':') != std::string::npos ||
        std::ranges::count(all_vendors(), lower, &VendorInfo::name) > 0)
      refuse(node, fmt::format("'{}' could be taken for a built-in contract: choose another name", name));
    for (const auto& [key, value] : entries(node, contract_keys_, fmt::format("[contracts.{}]", name))) {
      if (key == "source" || key == "grade") {
        (key == "source" ? result.source : result.grade) = text(*value, key);
      } else {
        if (value->is_array()) refuse(*value, "a contract has one value for each key");
        result.settings[key] = {{word(*value, key)}, place(*value)};
      }
      if (key == "grade" && result.grade != "doc" && result.grade != "probe" && result.grade != "second-hand")
        refuse(*value, "grade takes doc, probe or second-hand");
    }
    return result;
  }

  Words ids_in(const toml::node& node, const std::string& key, std::span<const Term> terms) const {
    Words known;
    for (const Term& term : terms) known.emplace_back(term.id);
    Words ids;
    for (const std::string& written : setting(node, key).values) {
      if (std::ranges::count(known, ids.emplace_back(key_of(written))) == 0)
        refuse(node, fmt::format("no {0} is called '{1}'{2}: see 'sraudit list {0}s'", key, written,
                                 suggestion(ids.back(), known)));
    }
    return ids;
  }

  MagnitudeRange range(const toml::node& node) const {
    const std::string written = text(node, "range");
    try {
      return parse_range(written);
    } catch (const InputError& error) {
      refuse(node, error.what());
    }
  }

  std::vector<KnownDeviation> deviations(const toml::node& node) const {
    const Entries found =
        entries(node, {"check", "cause", "range", "reason", "finding", "verdict", "when"}, "[[case.deviation]]");
    if ((!found.contains("check") && !found.contains("cause")) || !found.contains("reason"))
      refuse(node, "a deviation needs the check that fails or its cause, and a reason");
    KnownDeviation known{.reason = text(*found.at("reason"), "reason"), .place = place(node)};
    if (found.contains("finding")) known.findings = setting(*found.at("finding"), "finding").values;
    if (found.contains("cause")) known.causes = ids_in(*found.at("cause"), "cause", all_causes);
    if (found.contains("range")) known.range = range(*found.at("range"));
    if (found.contains("when")) known.when = settings(*found.at("when"), "when = { to = \"e4m3\" }");
    if (found.contains("verdict")) {
      const std::string verdict = text(*found.at("verdict"), "verdict");
      if (verdict != "fail" && verdict != "inconclusive")
        refuse(*found.at("verdict"), "verdict takes fail or inconclusive");
      known.verdict = verdict == "fail" ? Verdict::fail : Verdict::inconclusive;
      if (verdict != "fail" && known.names_findings()) refuse(node, "an inconclusive check has no finding to match");
    }
    if (!found.contains("check")) return {known};
    std::vector<KnownDeviation> each;
    for (const std::string& check : ids_in(*found.at("check"), "check", all_checks))
      each.emplace_back(known).check = check;
    return each;
  }

  CaseTable case_table(const toml::node& node) const {
    Words known = case_keys_;
    known.insert(known.end(), {"name", "exclude", "deviation"});
    CaseTable result{.place = place(node)};
    for (const auto& [key, value] : entries(node, known, "[[case]]")) {
      if (key == "name") {
        result.name = text(*value, key);
      } else if (key == "exclude") {
        for (const toml::node* one : items(*value)) {
          if (result.exclusions.emplace_back(settings(*one, "exclude = [{ to = \"e4m3\" }]")).empty())
            refuse(*one, "an empty table would exclude every case");
        }
      } else if (key == "deviation") {
        for (const toml::node* one : items(*value))
          std::ranges::move(deviations(*one), std::back_inserter(result.deviations));
      } else {
        result.settings[key] = setting(*value, key);
      }
    }
    return result;
  }

  std::string path_;
  Words case_keys_ = names_in(joined({audit_syntax().options, verify_syntax().options}), {"kernel", "capture"});
  Words contract_keys_ = names_in(contract_options(), {"source", "grade"});
};

}  // namespace

SuiteFile read_suite_file(const std::string& path) {
  const std::string text = read_text(path, most_mebibytes, "a suite file");
  limit_dotted_keys(path, text);
  try {
    return Reader(path).suite(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}: this is not TOML: {}", path, error.source().begin.line, error.description()));
  }
}

}  // namespace sraudit
