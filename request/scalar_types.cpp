#include <sraudit/request/scalar_types.hpp>

#include <fmt/ranges.h>
#include <sraudit/request/values.hpp>

namespace sraudit {
namespace {

struct Types {
  /// As `--scalar` takes them.
  const char* name;
  std::set<std::string> formats;
};

/// Integers, then those kinds of float that the function has a use for.
std::vector<Types> possible_types(const KernelRequest& kernel) {
  std::set<std::string> used{kernel.from.name, (kernel.output == sraudit::Output::code ? kernel.to : kernel.from).name};
  for (const Port& operand : kernel.shape.operands) used.insert(operand.format.name);
  std::vector<Types> all{{"codes", {}},
                         {"_Float16", {"binary16"}},
                         {"__bf16", {"bfloat16"}},
                         {"_Float16,__bf16", {"binary16", "bfloat16"}}};
  std::erase_if(all, [&](const Types& types) { return !std::ranges::includes(used, types.formats); });
  return all;
}

bool is_left_open(const Arguments& arguments) { return arguments.find("--scalar") == "true"; }

/// A register that holds the input rounded to nearest, on its way to the result, has neighbors too, but no rule.
bool does_better(const Result& other, const Result& failed) {
  const auto fails = [](const Check& check) { return check.verdict == Verdict::fail; };
  return other.check("neighbors").verdict == Verdict::pass &&
         (other.identified || !fails(other.check("probability"))) &&
         std::ranges::count_if(other.checks, fails) < std::ranges::count_if(failed.checks, fails);
}

}  // namespace

void read_scalar_types(const Arguments& arguments, KernelRequest& kernel) {
  if (!kernel.scalar || is_left_open(arguments)) return;
  std::vector<std::string_view> names;
  for (const Types& types : possible_types(kernel)) {
    names.emplace_back(types.name);
    if (lower_case(types.name) != lower_case(arguments["--scalar"])) continue;
    kernel.half_floats = types.formats;
    return;
  }
  throw InputError(fmt::format("with these formats --scalar takes no value, or {}, and not '{}'",
                               fmt::join(names, " or "), arguments["--scalar"]));
}

void question_scalar_types(const Arguments& arguments, const AuditRequest& request, const Result& failed,
                           const std::function<Result(const AuditRequest&)>& run) {
  // One input says too little of a rule, and a crash or a hang would only come again.
  if (!is_left_open(arguments) || request.options.at || failed.check("execution").verdict != Verdict::pass) return;
  AuditRequest tried{request.kernel, {.contract = request.options.contract, .effort = Effort::quick}};
  for (const Types& types : possible_types(request.kernel)) {
    tried.kernel.half_floats = types.formats;
    if (types.formats.empty() || !does_better(run(tried), failed)) continue;
    throw InputError(
        fmt::format("the function does better as one of {0}, which C passes in floating-point registers: write "
                    "--scalar={0} if it is, or --scalar=codes if its 16-bit values are integers",
                    types.name));
  }
}

}  // namespace sraudit
