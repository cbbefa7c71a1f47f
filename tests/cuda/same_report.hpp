#pragma once

#include <sraudit/audit/audit.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/supervisor/child_host.hpp>

namespace sraudit {

/// A complete audit in a child process, as the command makes it.
struct Proof {
  std::string from;
  std::string to;
  int bits = 0;
  Contract contract;
  Output output = Output::code;
  std::optional<std::uint64_t> budget;
  double timeout = 10;

  KernelRequest request(const std::string& kernel) const {
    return {kernel, parse_format(from), parse_format(to), Randomness{Randomness::Kind::bits, bits}, output};
  }

  Result run(const std::string& kernel) const {
    ChildHost host(request(kernel), open_kernel, timeout);
    return audit(
        host, {.contract = contract, .effort = Effort::complete, .budget = budget, .threads = 1, .longest = 1 << 22});
  }
};

/// A report without what may differ between a device and the CPU: the cost, and which of many like cases is shown.
inline std::string judgement(Result result) {
  result.kernel.clear();
  result.evaluations = 0;
  result.figures.clear();
  result.provenance.clear();
  for (Fact& fact : result.facts) fact.text.clear();
  for (Check& check : result.checks) {
    for (Finding& finding : check.findings)
      finding = {.message = finding.message,
                 .extent = finding.extent,
                 .exponents = finding.exponents,
                 .accept = finding.accept};
  }
  return to_json(result);
}

}  // namespace sraudit
