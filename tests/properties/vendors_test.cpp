#include <sraudit/adapters/mix.hpp>
#include <sraudit/adapters/packed_builtin.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/shared_bits.hpp>
#include <sraudit/properties/vendors.hpp>
#include "harness.hpp"

namespace sraudit {
namespace {

using namespace harness;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
using testing::ThrowsMessage;

Options small(Contract contract = {}) { return {.contract = std::move(contract), .budget = 1 << 23}; }

Options expecting(const std::string& vendor, std::optional<Overflow> overflow = {}) {
  return small({.overflow = overflow, .vendor = vendor});
}

std::string fact(const Result& result, std::string_view id) {
  const auto found = std::ranges::find(result.facts, id, &Fact::id);
  return found == result.facts.end() ? "" : found->text;
}

struct Model {
  const char* kernel;
  const char* vendor;
  const char* from;
  const char* to;
  /// The other contracts that cover these formats, and differ.
  std::vector<const char*> others;
  std::optional<Overflow> overflow;
};

std::ostream& operator<<(std::ostream& out, const Model& model) { return out << model.kernel << " to " << model.to; }

class VendorModels : public testing::TestWithParam<Model> {};

TEST_P(VendorModels, PassTheirOwnContractAndFailTheOthers) {
  const auto& [kernel, vendor, from, to, others, overflow] = GetParam();
  const Result own = audit_builtin(kernel, from, to, nullptr, expecting(vendor, overflow));
  EXPECT_EQ(own.verdict, Verdict::pass) << testing::PrintToString(ids(own));
  EXPECT_THAT(own.contract, StartsWith(vendor));
  for (const char* other : others)
    EXPECT_EQ(audit_builtin(kernel, from, to, nullptr, expecting(other)).verdict, Verdict::fail) << other;
}

// clang-format off
INSTANTIATE_TEST_SUITE_P(All, VendorModels, testing::Values(
    Model{"nvidia-cvt-rs", "nvidia-cvt-rs", "binary32", "binary16", {"intel-srnd"}},
    Model{"nvidia-cvt-rs-satfinite", "nvidia-cvt-rs", "binary32", "bfloat16", {"tenstorrent"}, Overflow::saturate},
    Model{"nvidia-cvt-rs", "nvidia-cvt-rs", "binary32", "e2m1"},
    Model{"amd-rdna4", "amd-rdna4", "binary32", "e4m3", {"amd-hip", "nvidia-cvt-rs"}},
    Model{"amd-rdna4-saturating", "amd-rdna4", "binary32", "e5m2", {"amd-rdna4", "amd-hip"}, Overflow::saturate},
    Model{"amd-cdna3", "amd-cdna3", "binary32", "e5m2fnuz", {"amd-hip"}},
    Model{"amd-cdna4", "amd-cdna4", "binary32", "e5m2"},
    Model{"amd-hip", "amd-hip", "binary32", "e5m2", {"amd-rdna4", "nvidia-cvt-rs"}},
    Model{"amd-hip-clip", "amd-hip", "binary16", "e4m3fnuz"},
    Model{"intel-srnd", "intel-srnd", "binary16", "e5m2", {"amd-hip"}},
    Model{"intel-srnd", "intel-srnd", "binary32", "binary16"},
    Model{"xla", "xla", "binary32", "int8"},
    Model{"xla", "xla", "bfloat16", "int32"},
    Model{"tenstorrent", "tenstorrent", "binary32", "bfloat16", {"nvidia-cvt-rs"}},
    Model{"tenstorrent", "tenstorrent", "binary32", "tf32"}));
// clang-format on

TEST(Vendors, TenstorrentMovesExactValuesAndIsNamed) {
  const Result result = audit_builtin("tenstorrent", "binary32", "bfloat16");
  EXPECT_THAT(ids(result), Contains("exact-values"));
  EXPECT_THAT(result.matches, ElementsAre("tenstorrent"));
}

TEST(Vendors, AMatchCoversWhatTheDeclaredContractLeavesOpen) {
  EXPECT_THAT(audit_builtin("intel-srnd", "binary16", "e5m2", nullptr, expecting("intel-srnd")).matches,
              ElementsAre("intel-srnd"));
  EXPECT_THAT(audit_builtin("ideal", "binary32", "e4m3").matches, IsEmpty());
}

TEST(Vendors, TheReportSaysWhichOfTwoSourcesAKernelFollows) {
  for (const auto& [kernel, source] :
       {std::pair("nvidia-cvt-rs", "quant_cast_bench"), std::pair("nvidia-cvt-rs-bytes", "quack")}) {
    const Result result = audit_builtin(kernel, "binary32", "e4m3", nullptr, quick({.vendor = "nvidia-cvt-rs"}));
    EXPECT_EQ(result.verdict, Verdict::pass);
    EXPECT_THAT(fact(result, "reading"), HasSubstr(source));
  }
}

/// Audits a vendor's model with some of its results changed.
Result audit_changed(const char* vendor, const char* to,
                     const std::function<Code(Code x, std::uint64_t word, Code y)>& change) {
  const auto model = builtin(vendor, "binary32", to);
  ElementKernel kernel(
      "bits:32",
      [&](const Element& it) {
        model->run(it.call.slice(it.index, 1));
        return change(it.x, it.word, it.call.y().get(it.index));
      },
      to);
  return audit(kernel, expecting(vendor));
}

TEST(Vendors, SpecialResultsAreJudgedToTheCode) {
  EXPECT_THAT(ids(audit_changed("amd-rdna4", "e4m3", [](Code x, Code, Code y) { return x > 0xff800000 ? 0x7f : y; })),
              ElementsAre("specials"));
  const auto unsigned_overflow = [](Code x, Code, Code y) {
    return y == 0xff && x > 0xc0000000 && x < 0xff800000 ? 0x7f : y;
  };
  EXPECT_THAT(ids(audit_changed("amd-rdna4", "e4m3", unsigned_overflow)), ElementsAre("overflow"));
  EXPECT_THAT(ids(audit_changed("xla", "int8", [](Code x, Code, Code y) { return x > 0xff800000 ? 0x80 : y; })),
              ElementsAre("specials"));
}

TEST(Vendors, TheGapPastTheLargestValueIsJudgedWordByWord) {
  const Result result = audit_changed("amd-rdna4", "e4m3",
                                      [](Code x, Code, Code y) { return x > 0x43e00000 && x < 0x43f00000 ? 0x7e : y; });
  ASSERT_THAT(ids(result), ElementsAre("overflow"));
  EXPECT_THAT(finding(result, "overflow").message, HasSubstr("just past the largest value"));
}

TEST(Vendors, AKernelThatMendsADeclaredBugDoesNotConform) {
  const auto keeps_exact = [](Code x, Code, Code y) {
    return (x & 0xffff) == 0 && (x & 0x7f800000) != 0 && (~x & 0x7f800000) != 0 ? x >> 16 : y;
  };
  EXPECT_THAT(ids(audit_changed("tenstorrent", "bfloat16", keeps_exact)), Contains("probability"));
}

TEST(Vendors, AnInclusiveRuleOfOnesOwnIsProvedOnEveryCase) {
  struct Inclusive final : Kernel {
    Inclusive() : Kernel("inclusive", {parse_format("binary16"), parse_format("e5m2"), Randomness::parse("bits:4")}) {}

    void run(const Call& call) override {
      for (std::size_t i = 0; i < call.size; ++i) {
        const Code x = call.x().get(i);
        const Code magnitude = x & 0x7fff;
        const bool up = magnitude != 0 && magnitude < 0x7c00 && (x >> 4 & 0xf) >= call.words.get(i);
        call.y().set(i, magnitude > 0x7c00 ? 0x7e : (x >> 8) + (up ? 1 : 0));
      }
    }
  } kernel;
  const Result result = audit(kernel, small({.expect = FiniteRule{Rule::fastest, 4, false, true},
                                             .layout = "low-inverted",
                                             .overflow = Overflow::inf,
                                             .top_gap = TopGap::rounded}));
  EXPECT_THAT(ids(result), IsEmpty());
  EXPECT_EQ(result.check("mean-bias").evidence, Evidence::complete);
}

TEST(Vendors, AContractRefusesWhatItDoesNotCover) {
  const auto refusal = [](const char* to, const char* random, const Contract& contract, const char* cause) {
    EXPECT_THAT([&] { audit_builtin("ideal", "binary32", to, random, small(contract)); },
                ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  refusal("bfloat16", "bits:32", {.vendor = "amd-rdna4"}, "covers only casts from binary32 to e4m3 or e5m2");
  refusal("e4m3", "bits:20", {.vendor = "amd-rdna4"}, "a word of 32 bits");
  refusal("int8", "bits:32", {.overflow = Overflow::inf, .vendor = "xla"}, "has no infinity");
  refusal("e4m3", "bits:32", {.flush = Flush::before, .vendor = "amd-hip"}, "declare only --overflow");
}

TEST(SharedBits, CountsAgreeWithRunningEveryWord) {
  const Layout one = Layout::parse("7:6+3:0", 9, 6);
  const Layout other = Layout::parse("8:2-reversed-inverted", 9, 7);
  for (Wide first = 0; first <= 64; first += 4 - first % 3) {
    for (Wide second = 0; second <= 128; second += 1 + second % 5) {
      Wide both = 0;
      for (std::uint64_t word = 0; word < 512; ++word)
        both += one.goes_up(first, word) && other.goes_up(second, word) ? 1 : 0;
      ASSERT_TRUE(both_up(one, first, other, second) == fixed_share(both, 9));
    }
  }
}

TEST(SharedBits, ReversedHalvesGoUpTogether16TimesTooOftenAtOneIn1024) {
  EXPECT_TRUE(both_up(Layout::parse("15:0", 32, 16), 64, Layout::parse("15:0-reversed", 32, 16), 64) ==
              16 * fixed_share(1, 20));
}

Result audit_shaped(const std::string& name, const char* to, Shape shape, const Options& options = quick(),
                    const char* random = nullptr) {
  return audit(*open_builtin({.name = "builtin:" + name,
                              .from = parse_format("binary32"),
                              .to = parse_format(to),
                              .randomness = random == nullptr ? std::nullopt : std::optional(Randomness::parse(random)),
                              .shape = std::move(shape)}),
               options);
}

TEST(Packed, EachSlotsLayoutIsFound) {
  const Result result = audit_shaped("reversed-bits", "bfloat16", {.lanes = 2});
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_EQ(result.check("lanes").evidence, Evidence::probed);
  ASSERT_GE(result.facts.size(), 2U);
  EXPECT_THAT(result.facts[1].text, HasSubstr("1 is ideal, on bits[31:16], reversed"));
}

TEST(Packed, AWrongLayoutIsBlamedOnItsSlot) {
  const Result result =
      audit_shaped("ideal", "bfloat16", {.lanes = 2}, small({.expect = {{Rule::fastest, 16}}, .layout = "low,low"}));
  EXPECT_THAT(finding(result, "probability").message, StartsWith("in slot 1, "));
}

TEST(Packed, DeclaredSharingIsReportedAndPasses) {
  const Result result = audit_shaped("lanes-share", "bfloat16", {}, quick({.shares_bits = true}));
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_THAT(fact(result, "sharing"), HasSubstr("probability 1/4, and they do with probability 1/2"));
}

TEST(Packed, BothOrdersOfTwoResultsInAByteAndOffsetsPass) {
  EXPECT_EQ(audit_shaped("ideal", "e2m1", {.packing = Packing::low_first}).verdict, Verdict::pass);
  EXPECT_EQ(audit_shaped("ideal", "int4", {.packing = Packing::high_first}, quick(), "seed+offset").verdict,
            Verdict::pass);
}

TEST(Packed, EachFaultyControlIsCaughtByItsCheck) {
  for (const BuiltinInfo& info : packed_builtins()) {
    const Result result =
        audit_shaped(std::string(info.name), info.name == "byte-overwritten" ? "e2m1" : "bfloat16", {});
    EXPECT_THAT(result.check(info.caught_by).findings, Not(IsEmpty())) << info.name;
    if (info.caught_by != "batch") {
      EXPECT_THAT(ids(result), ElementsAre(info.caught_by)) << info.name;
    }
  }
}

/// A bfloat16 kernel with two lanes, given by what it does to a whole call.
class PairKernel final : public Kernel {
 public:
  explicit PairKernel(std::function<void(const Call&)> body)
      : Kernel("pairs", {parse_format("binary32"),
                         parse_format("bfloat16"),
                         Randomness::parse("bits:32"),
                         Output::code,
                         {},
                         {.lanes = 2}}),
        body_(std::move(body)) {}

  void run(const Call& call) override { body_(call); }

 private:
  std::function<void(const Call&)> body_;
};

void round_pairs(const Call& call, std::uint64_t (*noise)(std::uint64_t word, std::size_t slot)) {
  for (std::size_t i = 0; i < call.size; ++i)
    call.y().set(i, add_noise(call.x().as<std::uint32_t>()[i], noise(call.words.get(i / 2), i % 2)));
}

TEST(Packed, SlotsThatShareAHashOfTheWordAreCaughtByDraws) {
  PairKernel kernel(
      [](const Call& call) { round_pairs(call, [](std::uint64_t word, std::size_t) { return permute(word, 32); }); });
  const Result result = audit(kernel, quick());
  EXPECT_THAT(ids(result), ElementsAre("lanes"));
  EXPECT_EQ(result.check("lanes").evidence, Evidence::sampled);
}

TEST(Packed, OverlappingFieldsOfAHashAreCaughtByDraws) {
  PairKernel kernel([](const Call& call) {
    round_pairs(call, [](std::uint64_t word, std::size_t slot) { return mix(word) >> 8 * slot; });
  });
  EXPECT_THAT(ids(audit(kernel, quick())), ElementsAre("lanes"));
}

TEST(Packed, SlotsThatDifferInBiasAreNotTakenForDependent) {
  PairKernel kernel([](const Call& call) {
    round_pairs(call, [](std::uint64_t word, std::size_t slot) { return slot == 0 ? word : word >> 16 & 0xe000; });
  });
  const Result result = audit(kernel, quick());
  EXPECT_THAT(ids(result), ElementsAre("probability", "mean-bias"));
  EXPECT_EQ(result.check("lanes").verdict, Verdict::pass);
}

TEST(Packed, OneBitSharedInOneBinadeIsCounted) {
  PairKernel kernel([](const Call& call) {
    for (std::size_t i = 0; i < call.size; ++i) {
      const std::uint32_t x = call.x().as<std::uint32_t>()[i];
      call.y().set(i, add_noise(x, call.words.get(i / 2) >> i % 2 * ((x >> 23 & 0xff) == 200 ? 15 : 16)));
    }
  });
  EXPECT_THAT(ids(audit(kernel, quick())), ElementsAre("lanes"));
}

/// Packs the results of a built-in kernel, with the earlier of two in the low half.
class Packer final : public Kernel {
 public:
  Packer(Packing declared, bool clears)
      : Kernel("packer", {parse_format("binary32"),
                          parse_format("e2m1"),
                          Randomness::parse("bits:32"),
                          Output::code,
                          {},
                          {.packing = declared}}),
        clears_(clears) {}

  void run(const Call& call) override {
    std::vector<std::byte> codes(call.size);
    Call plain = call;
    plain.results[0] = {codes.data(), 1};
    inner_->run(plain);
    if (clears_) std::fill_n(call.y().data, (call.size + 1) / 2, std::byte{});
    for (std::size_t i = 0; i < call.size; ++i) call.y().data[i / 2] |= codes[i] << i % 2 * 4;
  }

 private:
  std::unique_ptr<Kernel> inner_ = builtin("ideal", "binary32", "e2m1", "bits:32");
  bool clears_;
};

TEST(Packed, TheWrongOrderAndAnUnclearedByteAreNamed) {
  Packer reversed(Packing::high_first, true);
  EXPECT_EQ(finding(audit(reversed, small()), "batch").accept, "--pack low-first");
  Packer uncleared(Packing::low_first, false);
  EXPECT_THAT(finding(audit(uncleared, small()), "batch").message, HasSubstr("held before the call"));
}

Result audit_counter(std::uint64_t (*draw)(std::uint64_t seed, std::uint64_t offset, std::size_t index)) {
  return audit_elements("seed+offset",
                        [=](const Element& it) { return add_noise(it.x, draw(it.seed, it.call.offset, it.index)); });
}

TEST(Offsets, AHighWordThatIsFoldedIntoTheCounterOrTheSeedFailsStreams) {
  const Result in_counter = audit_counter([](std::uint64_t seed, std::uint64_t offset, std::size_t index) {
    return mix(mix(seed) + static_cast<std::uint32_t>((offset + index) ^ (offset + index) >> 32));
  });
  EXPECT_THAT(finding(in_counter, "streams").message, StartsWith("offsets 2^32 apart share draws, shifted by 1"));
  const Result in_seed = audit_counter([](std::uint64_t seed, std::uint64_t offset, std::size_t index) {
    return mix(mix(seed ^ (offset + index) >> 32) + static_cast<std::uint32_t>(offset + index));
  });
  EXPECT_THAT(finding(in_seed, "streams").message, HasSubstr("with the seed s + 1"));
}

TEST(Offsets, AStreamThatChangesInALongCallFailsBatch) {
  const Result result = audit_counter([](std::uint64_t seed, std::uint64_t offset, std::size_t index) {
    return mix(mix(seed) + offset + index + (index >> 16 << 50));
  });
  EXPECT_THAT(ids(result), ElementsAre("batch"));
}

TEST(Packed, AWritePastTheLastGroupFailsBatch) {
  PairKernel kernel([](const Call& call) {
    round_pairs(call, [](std::uint64_t word, std::size_t slot) { return word >> 16 * slot; });
    if (call.size % 4 != 0) call.y().set(call.size, 0);
  });
  EXPECT_THAT(finding(audit(kernel, small()), "batch").message, HasSubstr("past the end"));
}

}  // namespace
}  // namespace sraudit
