// What a finding offers "to accept" covers its fault, and no other.
#include <gmock/gmock.h>
#include <sraudit/adapters/builtin/arithmetic.hpp>
#include <sraudit/adapters/builtin/packed.hpp>
#include <sraudit/adapters/builtin/quantiser.hpp>
#include <sraudit/audit/audit.hpp>
#include <sraudit/request/request.hpp>

namespace sraudit::cli {
namespace {

using Values = std::map<std::string, std::string>;

/// The options under which a built-in fault can show.
Values options_for(const BuiltinInfo& info) {
  const auto says = [&](const char* text) { return info.description.find(text) != std::string_view::npos; };
  const std::string name(info.name);
  const auto standard = [](Values values) {
    values.insert({{"--effort", "standard"}, {"--longest", "2^18"}});
    return values;
  };
  if (name == "rounded-sum") return standard({{"--to", "int16"}});
  if (name == "smooth-bias" || name == "equality" || name == "reversed-pairs") return standard({});
  if (name.starts_with("lanes-")) return {{"--to", "bfloat16"}, {"--lanes", "2"}};
  if (name.starts_with("offset-")) return {{"--random", "seed+offset"}};
  if (name == "byte-overwritten") return {{"--to", "e2m1"}, {"--packed", "true"}};
  if (name == "product-rounded") return {{"--op", "fma"}, {"--from", "bfloat16"}, {"--to", "bfloat16"}};
  if (name == "result-rounded" || name == "alignment-wraps") return {{"--op", "add"}, {"--to", "bfloat16"}};
  if (name == "zero-scale" || name == "unrounded-scale") return {{"--to", "nvfp4"}};
  if (says("with --op:")) return {{"--op", "add"}, {"--from", "bfloat16"}, {"--to", "bfloat16"}};
  if (says("--second-output")) return {{"--to", "mxfp4"}, {"--second-output", "columns"}, {"--random", "seed"}};
  if (says("blocks:")) return {{"--to", "mxfp4"}};
  if (says("quantise")) return standard({{"--op", "quantise"}, {"--to", "uint8"}});
  return {};
}

std::vector<Values> faults() {
  std::vector<Values> all;
  for (const auto& family : {builtin_kernels(), packed_builtins(), arithmetic_builtins(), quantiser_builtins()}) {
    for (const BuiltinInfo& info : family) {
      if (info.caught_by.empty()) continue;
      all.push_back(options_for(info));
      all.back().insert({{"KERNEL", "builtin:" + std::string(info.name)},
                         {"--from", "binary32"},
                         {"--to", "e5m2"},
                         {"--effort", "quick"}});
    }
  }
  for (const char* rule : {"builtin:fastest:3", "builtin:even:8"}) {
    for (const char* random : {"bits:32", "seed"})
      all.push_back(
          {{"KERNEL", rule}, {"--from", "binary32"}, {"--to", "e5m2"}, {"--effort", "quick"}, {"--random", random}});
  }
  return all;
}

/// In one binade, it keeps the lower code of two roundings. They are neighbors still, and only the odds are wrong.
class WithSecondFault final : public Kernel {
 public:
  explicit WithSecondFault(Kernel& first) : Kernel("test", first.signature()), first_(first) {}

  void run(const Call& call) override {
    const std::size_t lanes = signature().shape.lanes;
    std::vector<std::byte> words(call.words.data, call.words.data + (call.size + lanes - 1) / lanes * call.words.width);
    for (std::byte& byte : words) byte = ~byte;
    Call other = call;
    other.words.data = words.data();
    other.seed ^= 0x9e3779b9;
    first_.run(other);
    std::vector<Code> codes(call.size);
    call.y().read(codes);
    first_.run(call);
    for (std::size_t i = 0; i < call.size; ++i) {
      const Code x = call.x().get(i) << (32 - signature().from.bits);
      if ((x >> 23 & 0xff) == 127 + 1) call.y().set(i, std::min(codes[i], call.y().get(i)));
    }
  }

 private:
  Kernel& first_;
};

class BuiltinFault : public testing::TestWithParam<Values> {};

TEST_P(BuiltinFault, HasACauseAndPassesUnderWhatItOffersUntilASecondFaultComes) {
  const AuditRequest request = audit_request({.values = GetParam()}, false);
  const Result result = audit(*open_kernel(request.kernel), request.options);
  ASSERT_EQ(result.verdict, Verdict::fail);
  for (const Check& check : result.checks) {
    for (const Finding& finding : check.findings) {
      EXPECT_NE(finding.cause, "") << finding.message;
      if (finding.accept.empty()) continue;
      SCOPED_TRACE(check.id + " under " + finding.accept);
      AuditRequest declared = request;
      declare(finding.accept, declared);
      // Other draws than those on which the offer was made.
      declared.options.seed += 1;
      const auto kernel = open_kernel(declared.kernel);
      const Result accepted = audit(*kernel, declared.options);
      // A range may leave the check nothing to judge.
      const bool is_left_out = !accepted.range.empty() && accepted.check(check.id).verdict == Verdict::not_applicable;
      EXPECT_TRUE(is_left_out || accepted.check(check.id).verdict == Verdict::pass);

      WithSecondFault faulty(*kernel);
      const Result refused = audit(faulty, declared.options);
      EXPECT_EQ(refused.verdict, Verdict::fail);
      EXPECT_EQ(refused.check("probability").verdict, Verdict::fail);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Declarations, BuiltinFault, testing::ValuesIn(faults()), [](const auto& one) {
  std::string name = one.param.at("KERNEL").substr(builtin_prefix.size());
  if (name.find(':') != std::string::npos) name += "_" + one.param.at("--random");
  std::ranges::replace_if(name, [](char letter) { return letter == '-' || letter == ':'; }, '_');
  return name;
});

}  // namespace
}  // namespace sraudit::cli
