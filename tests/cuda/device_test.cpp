#include <dlfcn.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>
#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/run/scratch.hpp>
#include "same_report.hpp"
#include "simulated_device.hpp"

namespace sraudit {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// binary16 to e5m2 with 8 bits: the 2^24 cases of a small copy of binary32 to bfloat16.
const Proof halves{"binary16", "e5m2", 8};

bool is_nan(Code x) { return (x & 0x7fff) > 0x7c00; }
Code add_and_truncate(Code x, std::uint32_t word) { return (is_nan(x) ? x | 0x200 : x + word) >> 8; }

class Device : public testing::Test {
 protected:
  Device() { simulation = {add_and_truncate}; }
  ~Device() override { simulation = {}; }

  static std::string name(std::string_view kind, const Proof& proof) {
    const int from = parse_format(proof.from).bytes();
    const int to = proof.output == Output::value ? from : parse_format(proof.to).bytes();
    return fmt::format("{}:{}_{}_{}", SIMULATED_DEVICE, kind, 8 * from, 8 * to);
  }

  static Result on_device(const Proof& proof) { return proof.run(name("device", proof)); }

  static Result expect_same_as_cpu(const Proof& proof) {
    Result result = on_device(proof);
    EXPECT_EQ(judgement(result), judgement(proof.run(name("plain", proof))));
    return result;
  }

  /// Looks results up in a table, since a built-in kernel is slow on one element at a time.
  void use_builtin(const std::string& builtin, const Proof& proof) {
    const auto kernel = open_kernel(proof.request("builtin:" + builtin));
    const Signature& signature = kernel->signature();
    const std::size_t size = std::size_t{1} << (signature.from.bits + proof.bits);
    Scratch inputs(signature.from.bytes(), size), words(4, size), results(signature.result_format().bytes(), size);
    const Call call{size, {inputs.column()}, {results.column()}, words.column()};
    for (std::size_t i = 0; i < size; ++i) {
      call.x().set(i, i >> proof.bits << signature.from.padding);
      call.words.set(i, i & low_mask(proof.bits));
    }
    kernel->run(call);
    std::vector<Code> table(size);
    call.y().read(table);
    simulation.round = [table, bits = proof.bits, padding = signature.from.padding](Code x, std::uint32_t word) {
      return table.at(x >> padding << bits | word);
    };
  }

  void spoil(Code x, std::uint32_t word, Code y) {
    simulation.round = [=, right = simulation.round](Code at, std::uint32_t with) {
      return at == x && with == word ? y : right(at, with);
    };
  }

  Simulation& simulation = *static_cast<Simulation*>(dlsym(dlopen(SIMULATED_DEVICE, RTLD_NOW), "simulation"));
};

TEST_F(Device, RunsEveryCaseExactlyOnce) {
  // 18 bits take four slices.
  for (const Proof& proof : {halves, Proof{"e4m3", "e2m1", 18}}) {
    std::vector<std::uint8_t> runs(std::size_t{1} << (parse_format(proof.from).bits + proof.bits));
    simulation.round = [&](Code x, std::uint32_t word) {
      if (simulation.counting) ++runs[x << proof.bits | word];
      return 0;
    };
    audit(*open_kernel(proof.request(name("device", proof))), {.effort = Effort::complete});
    EXPECT_EQ(std::ranges::count(runs, 1), runs.size());
  }
}

TEST_F(Device, PassesARightKernelAndNamesTheHardware) {
  const Result result = expect_same_as_cpu(halves);
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_EQ(result.check("probability").evidence, Evidence::complete);
  EXPECT_EQ(result.provenance.at("device"), "simulated device");
}

TEST_F(Device, JudgesEveryBuiltinKernelAsTheCpuDoes) {
  const Proof proof{"bfloat16", "e4m3", 4};
  for (const BuiltinInfo& info : builtin_kernels()) {
    if (std::ranges::count(info.kinds, Randomness::Kind::bits) == 0) continue;
    SCOPED_TRACE(info.name);
    use_builtin(std::string(info.name), proof);
    expect_same_as_cpu(proof);
  }
}

TEST_F(Device, JudgesEveryKindOfFormatAsTheCpuDoes) {
  for (const Output output : {Output::code, Output::value}) {
    for (const auto& [from, to] : {std::pair("binary16", "e2m1"),
                                   {"bfloat16", "binary16"},
                                   {"binary16", "e4m3fnuz"},
                                   {"bfloat16", "e8m0"},
                                   {"binary16", "int4"},
                                   {"int16", "e5m2"},
                                   {"tf32", "bfloat16"}}) {
      const Proof proof{from, to, 2, {}, output};
      if (output == Output::value && proof.from == "tf32") continue;
      SCOPED_TRACE(proof.from + " to " + proof.to);
      use_builtin("even:2", proof);
      expect_same_as_cpu(proof);
    }
  }
}

TEST_F(Device, JudgesDeclaredContractsAsTheCpuDoes) {
  const FiniteRule fastest{Rule::fastest, 4};
  const std::vector<std::pair<std::string, Contract>> claims{
      {"fastest:4", {fastest}},
      {"fast:4", {fastest}},
      {"ideal", {fastest, "high"}},
      {"ideal", {fastest, "high-reversed"}},
      {"reversed-bits", {fastest, "high-reversed"}},
      {"small-draws", {fastest, "high-inverted"}},
      {"fastest:4:signed", {FiniteRule{Rule::fastest, 4, true}, "low"}},
      {"flush-before", {.flush = Flush::detect}},
      {"flush-after", {fastest, "high", {}, {}, {}, Flush::after}},
      {"flush-after", {.flush = Flush::before}},
      {"ideal", {.overflow = Overflow::saturate}},
      {"ideal", {.overflow = Overflow::nan, .zero_sign = ZeroSign::positive}}};
  for (const auto& [builtin, contract] : claims) {
    SCOPED_TRACE(builtin + " " + contract.layout);
    const Proof proof{"bfloat16", "e4m3", 4, contract};
    use_builtin(builtin, proof);
    expect_same_as_cpu(proof);
  }
}

TEST_F(Device, NamesTheOneInputThatGoesTheWrongWayOnce) {
  // It lies in the second block of its stretch, which would otherwise repeat the first.
  spoil(0xc7c9, 0x9b, 0xc7);
  const Result result = expect_same_as_cpu(halves);
  EXPECT_EQ(result.check("probability").findings.at(0).witness->code, "0xc7c9");
}

TEST_F(Device, NamesTheOneCaseThatStrays) {
  for (const auto& [x, check] :
       {std::pair(0x47c9, "neighbors"), {0x4700, "exact-values"}, {0x7e35, "specials"}, {0x7b35, "overflow"}}) {
    simulation.round = add_and_truncate;
    spoil(x, 0x9b, 0x11);
    const Witness witness = *expect_same_as_cpu(halves).check(check).findings.at(0).witness;
    EXPECT_EQ(witness.code, fmt::format("{:#x}", x));
    EXPECT_EQ(witness.word, "0x9b");
  }
}

TEST_F(Device, SeesTwoWordsTradePlacesOnlyUnderALayout) {
  spoil(0x47c9, 0x9b, 0x47);
  spoil(0x47c9, 0x15, 0x48);
  Proof proof = halves;
  EXPECT_EQ(expect_same_as_cpu(proof).verdict, Verdict::pass);
  proof.contract = {FiniteRule{Rule::fastest, 8}, "low"};
  EXPECT_EQ(expect_same_as_cpu(proof).check("probability").findings.at(0).witness->code, "0x47c9");
}

TEST_F(Device, AllowsAnyNanAndEitherZeroForEachWord) {
  simulation.round = [](Code x, std::uint32_t word) {
    const Code y = add_and_truncate(x, word);
    const Code sign = mix(x + word) & 0x80;
    return is_nan(x) ? sign | (0x7d + word % 3) : (y & 0x7f) == 0 ? sign : y;
  };
  EXPECT_EQ(expect_same_as_cpu(halves).verdict, Verdict::pass);
  spoil(0x7e35, 0x9b, 0xfc);
  EXPECT_EQ(expect_same_as_cpu(halves).check("specials").verdict, Verdict::fail);
}

TEST_F(Device, FindsAStrayResultBetweenTwoAllowedOnes) {
  // Past e4m3's range a value of either NaN or the largest is allowed, and infinity lies between them.
  const Proof proof{"binary16", "e4m3", 4, {}, Output::value};
  use_builtin("ideal", proof);
  spoil(0x6543, 3, 0x5f00);
  spoil(0x6543, 5, 0x7fff);
  EXPECT_EQ(expect_same_as_cpu(proof).check("overflow").verdict, Verdict::pass);
  spoil(0x6543, 9, 0x6000);
  EXPECT_EQ(expect_same_as_cpu(proof).check("overflow").findings.at(0).witness->word, "0x9");
}

TEST_F(Device, AFaultFailsExecution) {
  simulation.finish = [](const device::Launch& launch, std::uint32_t*) { return launch.x == 0x4400 ? 719 : 0; };
  const Result result = on_device(halves);
  const Finding& finding = result.check("execution").findings.at(0);
  EXPECT_THAT(finding.message, HasSubstr("faults on the device (error 719, simulated) on an input from 0x4400 to"));
  EXPECT_EQ(finding.observed, "while the device was running every word");
  EXPECT_EQ(result.check("probability").verdict, Verdict::inconclusive);
}

TEST_F(Device, AHangFailsExecution) {
  simulation.finish = [](const device::Launch&, std::uint32_t*) { return pause(); };
  Proof proof = halves;
  proof.timeout = 1;
  EXPECT_THAT(on_device(proof).check("execution").findings.at(0).message, HasSubstr("hangs"));
}

TEST_F(Device, ALaneThatNeverRanFailsExecution) {
  simulation.finish = [](const device::Launch&, std::uint32_t* tallies) { return *tallies = device::not_run, 0; };
  EXPECT_THAT(on_device(halves).check("execution").findings.at(0).message,
              HasSubstr("before it has run all its words"));
}

TEST_F(Device, AMissingDeviceIsNoVerdictOnTheKernel) {
  simulation.problem = "it needs a device";
  EXPECT_THAT([] { on_device(halves); }, ThrowsMessage<InputError>(HasSubstr("': it needs a device")));
}

TEST_F(Device, RefusesFormatsOfAnotherWidth) {
  const auto refusal = [](const Proof& proof, const char* text) {
    EXPECT_THAT([&] { proof.run(name("device", halves)); }, ThrowsMessage<InputError>(HasSubstr(text)));
  };
  refusal({"binary32", "e5m2", 8}, "its input has 16 bits, and --from binary32 needs 32");
  refusal({"binary16", "e5m2", 40}, "its random word has 32 bits, and --random bits:40 needs 64");
  refusal({"binary16", "e5m2", 8, {}, Output::value}, "its result has 8 bits, and --output value needs 16");
}

TEST_F(Device, TheDefaultBudgetHoldsAProofOf2To48CasesAndALargerOneIsTimedOnTheDevice) {
  simulation.round = [](Code x, std::uint32_t word) { return (x + (word & 0xffff)) >> 16; };
  EXPECT_THAT([] { on_device({"binary32", "bfloat16", 24}); },
              ThrowsMessage<InputError>(HasSubstr("on the simulated device, which is past the budget")));
  simulation.finish = [](const device::Launch&, std::uint32_t*) { return 1; };
  EXPECT_THAT(on_device({"binary32", "bfloat16", 16}).check("execution").findings.at(0).message, HasSubstr("faults"));
}

}  // namespace
}  // namespace sraudit
