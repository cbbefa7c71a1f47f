#pragma once

#include <map>
#include <optional>
#include <sraudit/properties/options.hpp>
#include <sraudit/properties/result.hpp>
#include <sraudit/request/parser.hpp>
#include <string>
#include <vector>

/// A suite file as it is written, with its keys checked. docs/suites.md describes it.
namespace sraudit {

/// The values of a key, as the words of a command line. Several make as many cases.
struct Setting {
  std::vector<std::string> values;
  /// "sraudit.toml:12".
  std::string place;
};

/// By the name of an option without its dashes, or by "kernel" or "capture".
using Settings = std::map<std::string, Setting>;

struct KnownDeviation {
  /// Empty for any, beside a cause.
  std::string check;
  std::string reason;
  Verdict verdict = Verdict::fail;
  /// Each that is given narrows it: to findings of one of these causes, within this range, with one of these texts.
  std::vector<std::string> causes;
  std::optional<MagnitudeRange> range;
  std::vector<std::string> findings;
  /// The cases that it is for.
  Settings when;
  std::string place;

  bool names_findings() const { return !causes.empty() || range || !findings.empty(); }
};

struct NamedContract {
  std::string name;
  std::string source;
  std::string grade;
  Settings settings;
};

/// One [[case]] table, which stands for every combination of its values.
struct CaseTable {
  std::string name;
  Settings settings;
  std::vector<Settings> exclusions;
  std::vector<KnownDeviation> deviations;
  std::string place;
};

struct SuiteFile {
  std::string name;
  /// What its paths are relative to. Empty for the working folder.
  std::string folder;
  std::optional<Setting> alpha;
  Settings defaults;
  /// By their names in lower case.
  std::map<std::string, NamedContract> contracts;
  std::vector<CaseTable> tables;
};

/// Throws InputError that names the line.
SuiteFile read_suite_file(const std::string& path);

}  // namespace sraudit
