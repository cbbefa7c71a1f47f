#pragma once

#include <set>
#include <sraudit/suite/file.hpp>

namespace sraudit {

/// One audit of a kernel, or verification of a capture, that a suite file asks for.
struct PlannedCase {
  /// As in SuiteCase.
  std::string name;
  std::string kernel;
  std::string column;

  bool is_capture = false;
  /// The kernel or the capture, as seen from the working folder.
  std::string subject;
  /// Its options as a command takes them, without --alpha.
  std::vector<std::string> options;
  /// The flags that other cases may have from the same place: the defaults, a contract, or a table with a list.
  std::set<std::string> shared_options;
  /// These point into the file.
  const NamedContract* contract = nullptr;
  std::vector<const KnownDeviation*> deviations;
  std::string place;
};

/// Every combination of each table's values, in the file's order. Throws InputError.
std::vector<PlannedCase> cases_of(const SuiteFile& file);

/// Those whose names match any filter, or all without one. Throws InputError if a filter matches none.
std::vector<PlannedCase> filtered(std::vector<PlannedCase> cases, const std::vector<std::string>& filters);

}  // namespace sraudit
