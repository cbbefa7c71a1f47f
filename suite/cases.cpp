#include <sraudit/suite/cases.hpp>

#include <fmt/ranges.h>
#include <fnmatch.h>
#include <filesystem>
#include <set>
#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/adapters/pipe/process.hpp>
#include <sraudit/oracle/suggestion.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/request/arguments.hpp>
#include <sraudit/request/values.hpp>

namespace sraudit {
namespace {

constexpr std::size_t most_cases = 10'000;

/// One value for each key.
using Choice = std::map<std::string, std::string>;

[[noreturn]] void refuse(const std::string& place, const std::string& message) {
  throw InputError(place + ": " + message);
}

std::string replaced(std::string text, const std::string& old, const std::string& fresh) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size())
    text.replace(at, old.size(), fresh);
  return text;
}

/// With each {key} replaced by the case's value.
std::string filled_in(std::string text, const Choice& choice) {
  for (const auto& [key, value] : choice) {
    if (key != "kernel" && key != "capture") text = replaced(text, fmt::format("{{{}}}", key), value);
  }
  return text;
}

bool selects(const Settings& selector, const Choice& choice) {
  return std::ranges::all_of(selector, [&](const auto& entry) {
    const auto chosen = choice.find(entry.first);
    return chosen != choice.end() &&
           std::ranges::count(entry.second.values, lower_case(chosen->second), lower_case) > 0;
  });
}

/// The cases of one table.
class Expansion {
 public:
  Expansion(const SuiteFile& file, const CaseTable& table, const std::map<std::string, Option>& audit_keys,
            const std::map<std::string, Option>& verify_keys)
      : file_(file),
        table_(table),
        is_capture_(table.settings.contains("capture") ||
                    (!table.settings.contains("kernel") && file.defaults.contains("capture"))),
        subject_key_(is_capture_ ? "capture" : "kernel"),
        keys_(is_capture_ ? verify_keys : audit_keys),
        settings_(table.settings) {
    for (const auto& [key, setting] : table.settings) {
      if (applies(key)) continue;
      refuse(setting.place, key == "kernel" ? "a case has a kernel or a capture, not both"
                                            : fmt::format("'{}' does not apply to a {}", key, subject_key_));
    }
    for (const auto& entry : file.defaults) {
      if (applies(entry.first)) settings_.insert(entry);
    }
    if (!settings_.contains(subject_key_)) refuse(table.place, "this case needs a kernel or a capture");
  }

  /// `room` is how many more combinations the suite may have.
  std::vector<PlannedCase> cases(std::size_t& room) const {
    std::vector<Choice> choices = combinations(room);
    room -= choices.size();
    for (const Settings& exclusion : table_.exclusions) {
      if (std::ranges::none_of(choices, [&](const Choice& choice) { return selects(exclusion, choice); }))
        refuse(exclusion.begin()->second.place, "this excludes no case: spell its values as the case does");
    }
    for (const Settings& exclusion : table_.exclusions)
      std::erase_if(choices, [&](const Choice& choice) { return selects(exclusion, choice); });
    if (choices.empty()) refuse(table_.place, "every combination of this case is excluded");

    std::vector<PlannedCase> all;
    all.reserve(choices.size());
    for (const Choice& choice : choices) all.push_back(planned(choice));
    for (const KnownDeviation& known : table_.deviations) {
      bool is_used = false;
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (selects(known.when, choices[i])) all[i].deviations.push_back(&known), is_used = true;
      }
      if (!is_used) refuse(known.place, "this deviation is for no case: spell the values of 'when' as the case does");
    }
    return all;
  }

 private:
  bool applies(const std::string& key) const { return key == subject_key_ || keys_.contains(key); }
  bool varies(const std::string& key) const { return settings_.at(key).values.size() > 1; }

  /// The subject changes slowest, then the formats and the contract.
  std::vector<std::string> ordered_keys() const {
    std::vector<std::string> keys{subject_key_, "from", "to", "expect"};
    std::erase_if(keys, [&](const std::string& key) { return !settings_.contains(key); });
    for (const auto& entry : settings_) {
      if (std::ranges::count(keys, entry.first) == 0) keys.push_back(entry.first);
    }
    return keys;
  }

  std::vector<Choice> combinations(std::size_t room) const {
    std::vector<Choice> choices(1);
    for (const std::string& key : ordered_keys()) {
      const std::vector<std::string>& values = settings_.at(key).values;
      if (choices.size() * values.size() > room)
        refuse(table_.place, fmt::format("with this the suite has more than {} cases: split it", most_cases));
      std::vector<Choice> longer;
      for (const Choice& choice : choices) {
        for (const std::string& value : values) longer.emplace_back(choice)[key] = value;
      }
      choices = std::move(longer);
    }
    return choices;
  }

  /// Null for a built-in one.
  const NamedContract* contract_of(const Choice& choice) const {
    if (!choice.contains("expect")) return nullptr;
    const std::string name = lower_case(choice.at("expect"));
    if (file_.contracts.contains(name)) return &file_.contracts.at(name);
    std::vector<std::string> known{"ideal"};
    for (const VendorInfo& vendor : all_vendors()) known.emplace_back(vendor.name);
    if (name.find(':') != std::string::npos || std::ranges::count(known, name) > 0) return nullptr;
    for (const auto& entry : file_.contracts) known.push_back(entry.first);
    refuse(settings_.at("expect").place,
           fmt::format("no contract is called '{}'{}: use ideal, RULE:N, a name from 'sraudit list vendors' or one of "
                       "[contracts.NAME]",
                       choice.at("expect"), suggestion(name, known)));
  }

  /// A pass under a contract's name must mean that contract, so a case may add to it but not change it.
  Choice under(const NamedContract& contract, Choice choice) const {
    choice.erase("expect");
    if (!table_.settings.contains("contract-name")) choice["contract-name"] = contract.name;
    for (const auto& [key, setting] : contract.settings) {
      if (!applies(key)) refuse(setting.place, fmt::format("'{}' does not apply to a {}", key, subject_key_));
      if (key != "expect" && table_.settings.contains(key) && choice.at(key) != setting.values.front()) {
        refuse(table_.settings.at(key).place,
               fmt::format("the contract '{}' sets {} otherwise: leave it out here, or define another contract",
                           contract.name, key));
      }
      choice[key] = setting.values.front();
    }
    return choice;
  }

  std::string located(const std::string& path) const {
    return file_.folder.empty() ? path : (std::filesystem::path(file_.folder) / path).string();
  }

  std::string located_subject(const std::string& name) const {
    if (!is_capture_ && name.starts_with(builtin_prefix)) return name;
    if (is_capture_ || !name.starts_with(process_prefix)) return located(name);
    if (file_.folder.empty()) return name;
    return fmt::format("{}cd -- \"{}\" && {}", process_prefix, escaped(file_.folder),
                       name.substr(process_prefix.size()));
  }

  /// For a shell's double quotes, which stay readable inside the single ones of a replay command.
  static std::string escaped(std::string text) {
    for (const std::string special : {"\\", "\"", "$", "`"})
      text = replaced(text, special, fmt::format("\\{}", special));
    return text;
  }

  std::vector<std::string> option_words(const Choice& chosen, const Choice& written) const {
    std::vector<std::string> words;
    for (const auto& [key, value] : chosen) {
      if (key == subject_key_) continue;
      const char* takes = keys_.at(key).value;
      const std::string_view kind = takes == nullptr ? "" : takes;
      const bool is_switch = value == "true" || value == "false";
      if (is_switch && kind.empty()) {
        if (value == "true") words.push_back("--" + key);
      } else if (takes == nullptr && !has_default_value(keys_.at(key))) {
        // It would take "no" for yes.
        refuse(settings_.contains(key) ? settings_.at(key).place : table_.place,
               fmt::format("{} is true or false, not '{}'", key, value));
      } else if (is_switch && kind == "yes|no") {
        words.push_back(fmt::format("--{}={}", key, value == "true" ? "yes" : "no"));
      } else {
        words.push_back(fmt::format("--{}={}", key, kind == "FILE" ? located(filled_in(value, written)) : value));
      }
    }
    return words;
  }

  std::set<std::string> shared_options(const NamedContract* contract) const {
    const bool has_list = std::ranges::any_of(settings_, [&](const auto& entry) { return varies(entry.first); });
    std::set<std::string> options;
    for (const auto& [key, option] : keys_) {
      const bool is_of_contract = contract != nullptr && contract->settings.contains(key);
      if (has_list || is_of_contract || !table_.settings.contains(key)) options.insert("--" + key);
    }
    return options;
  }

  PlannedCase planned(const Choice& choice) const {
    const std::string& pattern = choice.at(subject_key_);
    const NamedContract* contract = contract_of(choice);
    const auto value = [&](const char* key, const char* absent) {
      return choice.contains(key) ? choice.at(key) : absent;
    };
    std::vector<std::string> traits{value("expect", "ideal")};
    for (const auto& [key, chosen] : choice) {
      const bool is_shown = key == subject_key_ || key == "from" || key == "to" || key == "expect";
      if (!is_shown && (varies(key) || key == "op")) traits.push_back(fmt::format("{}={}", key, chosen));
    }
    const std::string subject = filled_in(pattern, choice);
    const std::string label = filled_in(table_.name, choice);
    const std::string row = label.empty() ? subject : varies(subject_key_) ? label + "/" + subject : label;
    // A capture may state its own formats, and a Python kernel may tell them.
    const bool has_formats = choice.contains("from") || choice.contains("to");
    const std::array formats{value("from", is_capture_ ? "any" : "float32"),
                             value("to", is_capture_ ? "any" : "inferred")};
    return {.name = fmt::format("{}/{}{}", row, has_formats ? fmt::format("{}/", fmt::join(formats, "-")) : "",
                                fmt::join(traits, "/")),
            .kernel = row,
            .column = fmt::format("{}{}", has_formats ? fmt::format("{}, ", fmt::join(formats, " -> ")) : "",
                                  fmt::join(traits, ", ")),
            .is_capture = is_capture_,
            .subject = located_subject(subject),
            .options = option_words(contract != nullptr ? under(*contract, choice) : choice, choice),
            .shared_options = shared_options(contract),
            .contract = contract,
            .place = table_.place};
  }

  const SuiteFile& file_;
  const CaseTable& table_;
  bool is_capture_;
  std::string subject_key_;
  const std::map<std::string, Option>& keys_;
  Settings settings_;
};

/// A pattern with * or ? must match the whole name, and any other text a part of it.
bool matches(const std::string& filter, const std::string& name) {
  if (filter.find_first_of("*?") != std::string::npos) return fnmatch(filter.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
  return !filter.empty() && lower_case(name).find(lower_case(filter)) != std::string::npos;
}

}  // namespace

std::vector<PlannedCase> cases_of(const SuiteFile& file) {
  const auto audit_keys = keys_of(audit_syntax().options);
  const auto verify_keys = keys_of(verify_syntax().options);
  std::vector<PlannedCase> all;
  std::set<std::string> names;
  std::size_t room = most_cases;
  for (const CaseTable& table : file.tables) {
    for (PlannedCase& one : Expansion(file, table, audit_keys, verify_keys).cases(room)) {
      if (!names.insert(one.name).second)
        refuse(table.place, fmt::format("two cases are called '{}': give this one a name of its own", one.name));
      all.push_back(std::move(one));
    }
  }
  return all;
}

std::vector<PlannedCase> filtered(std::vector<PlannedCase> cases, const std::vector<std::string>& filters) {
  for (const std::string& filter : filters) {
    if (std::ranges::any_of(cases, [&](const PlannedCase& one) { return matches(filter, one.name); })) continue;
    throw InputError(fmt::format("--filter '{}' matches no case: --list shows their names, such as '{}'", filter,
                                 cases.front().name));
  }
  std::erase_if(cases, [&](const PlannedCase& one) {
    return !filters.empty() && std::ranges::none_of(filters, [&](const auto& text) { return matches(text, one.name); });
  });
  return cases;
}

}  // namespace sraudit
