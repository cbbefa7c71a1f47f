#include <sraudit/sharing/option_meaning.hpp>

#include <functional>
#include <sraudit/properties/contract/reference.hpp>
#include <sraudit/request/request.hpp>
#include <sraudit/sharing/messages.hpp>

namespace sraudit {
namespace {

/// Empty for options that ask for no audit at all.
std::optional<std::string> meaning_of(const Identity& identity, bool is_python) try {
  AuditRequest request = audit_request({.values = identity}, is_python);
  Contract& contract = request.options.contract;
  const Reference reference(contract);
  contract.tolerance = to_rational(reference.tolerance.slack());
  contract.mean_tolerance = to_rational(reference.mean_tolerance.slack());
  return encode(request);
} catch (const std::logic_error&) {
  return std::nullopt;
}

}  // namespace

Identity respelled(Identity other, const Identity& own, bool is_python) {
  std::set<std::string> options = differing(other, own);
  std::erase_if(options, std::not_fn(is_option));
  const auto meaning = options.empty() ? std::nullopt : meaning_of(other, is_python);
  if (!meaning) return other;
  // Some options can only be respelt together, as `--to mxfp4` and `--to e2m1 --block 32`.
  const bool is_same = meaning == meaning_of(own, is_python);
  for (const std::string& name : options) {
    Identity tried = other;
    copy_entry(name, own, tried);
    if (is_same || meaning_of(tried, is_python) == meaning) other = std::move(tried);
  }
  return other;
}

}  // namespace sraudit
