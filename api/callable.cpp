#include <sraudit/api/callable.hpp>

#include <algorithm>
#include <sraudit/audit/audit.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/request/parser.hpp>
#include <sraudit/request/request.hpp>

namespace sraudit::detail {

Signature cast_signature(std::string_view from, std::string_view to, std::string_view random) {
  return {parse_format(from), parse_format(to), Randomness::parse(random)};
}

std::pair<Signature, Options> read_flags(std::string_view from, std::string_view to, std::string_view random,
                                         std::string_view flags) {
  std::vector<std::string> words{"audit", "callable", "--from=" + std::string(from), "--to=" + std::string(to),
                                 "--random=" + std::string(random)};
  std::ranges::move(words_in(std::string(flags)), std::back_inserter(words));
  const Arguments arguments = parse(words);
  for (const std::string option :
       {"--scalar", "--timeout", "--checkpoint", "--field", "--json", "--html", "--markdown", "--junit"}) {
    if (arguments.find(option)) throw InputError(option + " is for the command, not for a callable: leave it out");
  }
  auto [request, options] = audit_request(arguments, false);
  options.command.clear();
  return {request.signature(), options};
}

Result audit_callable(Kernel& kernel, Options options) {
  options.threads = options.threads == 0 ? 1 : options.threads;
  return audit(kernel, options);
}

}  // namespace sraudit::detail
