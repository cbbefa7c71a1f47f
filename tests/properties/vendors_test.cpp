#include <sraudit/adapters/mix.hpp>
#include <sraudit/adapters/views.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/contract/conformance.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include "packed_harness.hpp"

namespace sraudit {
namespace {

using namespace harness;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::ThrowsMessage;

Options expecting(const std::string& vendor, std::optional<Overflow> overflow = {}) {
  return small({.overflow = overflow, .vendor = vendor});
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
    Model{"nvidia-cvt-rs", "nvidia-cvt-rs", "binary32", "binary16"},
    Model{"nvidia-cvt-rs-satfinite", "nvidia-cvt-rs", "binary32", "bfloat16", {}, Overflow::saturate},
    Model{"nvidia-cvt-rs", "nvidia-cvt-rs", "binary32", "e2m1"},
    Model{"nvidia-cvt-rs-sm103", "nvidia-cvt-rs", "binary32", "e2m1"},
    Model{"nvidia-cvt-rs-sm103", "nvidia-cvt-rs", "binary32", "e4m3"},
    Model{"amd-rdna4", "amd-rdna4", "binary32", "e4m3", {"amd-hip", "nvidia-cvt-rs"}},
    Model{"amd-rdna4-saturating", "amd-rdna4", "binary32", "e5m2", {"amd-rdna4", "amd-hip"}, Overflow::saturate},
    Model{"amd-cdna3", "amd-cdna3", "binary32", "e5m2fnuz", {"amd-hip"}},
    Model{"amd-cdna4", "amd-cdna4", "binary32", "e5m2", {"amd-hip-ocp"}},
    Model{"amd-cdna4", "amd-cdna4", "binary16", "e4m3", {"amd-hip-ocp", "amd-hip", "intel-avx10"}},
    Model{"amd-cdna4-saturating", "amd-cdna4", "bfloat16", "e5m2", {"amd-cdna4", "amd-hip-ocp"}, Overflow::saturate},
    Model{"amd-cdna4", "amd-cdna4", "binary32", "e2m1", {"amd-hip-ocp"}},
    Model{"amd-hip-ocp", "amd-hip-ocp", "binary32", "e4m3", {"amd-rdna4", "amd-cdna4", "amd-hip"}},
    Model{"amd-hip-ocp", "amd-hip-ocp", "bfloat16", "e5m2", {"amd-cdna4"}},
    Model{"amd-hip-ocp", "amd-hip-ocp", "binary16", "e2m1", {"amd-cdna4"}},
    Model{"intel-avx10", "intel-avx10", "binary16", "e4m3", {"amd-hip", "amd-cdna4"}},
    Model{"intel-avx10-saturating", "intel-avx10", "binary16", "e5m2", {"intel-avx10", "intel-srnd"}, Overflow::saturate},
    Model{"intel-gaudi3", "intel-gaudi3", "binary32", "bfloat16", {"tenstorrent"}},
    Model{"intel-gaudi3", "intel-gaudi3", "binary32", "e4m3", {"amd-rdna4"}},
    Model{"intel-gaudi3", "intel-gaudi3", "binary16", "e5m2", {"intel-avx10"}},
    Model{"intel-gaudi3-clip", "intel-gaudi3", "binary32", "binary16", {"intel-gaudi3"}, Overflow::saturate},
    Model{"intel-srnd", "intel-srnd", "bfloat16", "e4m3", {"amd-cdna4"}},
    Model{"intel-srnd", "intel-srnd", "binary16", "e4m3"},
    Model{"tenstorrent", "tenstorrent", "binary32", "fixed:bits=8,frac=0,signed=symmetric"},
    Model{"tenstorrent", "tenstorrent", "binary32", "uint16"},
    Model{"amd-hip", "amd-hip", "binary32", "e5m2", {"amd-rdna4", "nvidia-cvt-rs"}},
    Model{"amd-hip-clip", "amd-hip", "binary16", "e4m3fnuz"},
    Model{"intel-srnd", "intel-srnd", "binary16", "e5m2", {"amd-hip"}},
    Model{"intel-srnd", "intel-srnd", "binary32", "binary16"},
    Model{"xla", "xla", "binary32", "int8"},
    Model{"xla", "xla", "bfloat16", "int32"},
    Model{"tenstorrent", "tenstorrent", "binary32", "bfloat16", {"nvidia-cvt-rs"}},
    Model{"tenstorrent", "tenstorrent", "binary32", "tf32"}));
// clang-format on

TEST(Vendors, AContractFailsTheSameRuleWithoutItsQuirks) {
  for (const auto& [kernel, vendor, from, to] : {std::tuple("small-draws", "intel-gaudi3", "binary32", "bfloat16"),
                                                 std::tuple("small-draws", "tenstorrent", "binary32", "uint8"),
                                                 std::tuple("fastest:4", "intel-srnd", "bfloat16", "e5m2")}) {
    EXPECT_EQ(audit_builtin(kernel, from, to, "bits:32", expecting(vendor)).verdict, Verdict::fail) << vendor;
  }
}

/// The slots in which a model with 32 lanes breaks a contract, on inputs from 2^-9 to 2^5 with random words.
std::set<int> slots_that_differ(const char* model, const char* vendor, const char* to) {
  const auto kernel = builtin(model, "binary32", to);
  const Conformance conformance(kernel->signature(), readings({.vendor = vendor}, kernel->signature()).front());
  std::array<std::uint32_t, 32> x{};
  std::array<std::uint8_t, 32> y{};
  std::set<int> slots;
  for (std::uint64_t group = 0; group < 4096; ++group) {
    auto word = static_cast<std::uint32_t>(mix(group));
    for (std::size_t slot = 0; slot < x.size(); ++slot)
      x[slot] = 0x3b000000 + static_cast<std::uint32_t>(mix(~(32 * group + slot))) % 0x7000000;
    Call call{.size = x.size(), .words = {reinterpret_cast<std::byte*>(&word), 4}};
    call.operands[0] = {reinterpret_cast<std::byte*>(x.data()), 4};
    call.results[0] = {reinterpret_cast<std::byte*>(y.data()), 1};
    kernel->run(call);
    for (int slot = 0; slot < 32; ++slot) {
      if (!conformance.allows(x[slot], word, slot, y[slot])) slots.insert(slot);
    }
  }
  return slots;
}

TEST(Vendors, Cdna4StepsItsWordForEachOf32LanesAndHipDoesNot) {
  for (const char* to : {"e2m3", "e3m2"}) {
    EXPECT_THAT(slots_that_differ("amd-cdna4", "amd-cdna4", to), IsEmpty());
    EXPECT_THAT(slots_that_differ("amd-hip-ocp", "amd-hip-ocp", to), IsEmpty());
    EXPECT_EQ(slots_that_differ("amd-hip-ocp", "amd-cdna4", to).size(), 31U);
  }
}

TEST(Vendors, AnLfsrLayoutReadsTheWordAfterItsSteps) {
  for (const std::uint32_t first : {0x80000000U, 0xdeadbeefU, 1U}) {
    std::uint32_t word = first;
    for (int steps = 0; steps < 32; ++steps, word = word << 1 ^ (word >> 31) * 197) {
      const Layout layout = Layout::parse("31:12-lfsr:0x1000000c5:" + std::to_string(steps), 32, 20);
      ASSERT_EQ(layout.integer(first), word >> 12);
      ASSERT_EQ(layout.word(word >> 12, word), first);
    }
  }
  for (const char* wrong : {"3:0-lfsr:0x1000000c5:1", "3:0-lfsr:0x1c:1", "3:0-lfsr:0x1d", "3:0-lfsr:0x1d:-1"})
    EXPECT_THROW(Layout::parse(wrong, 16, 4), InputError) << wrong;
}

TEST(Vendors, AKernelThatDrawsForItselfIsHeldToTheReadingWithItsNumberOfBits) {
  const auto model = builtin("nvidia-cvt-rs-sm103", "binary32", "e2m1");
  const auto seeded = with_drawn_words(*model, 0);
  const Result result = audit(*seeded, {.contract = {.vendor = "nvidia-cvt-rs"}, .budget = 1 << 24});
  EXPECT_THAT(ids(result), IsEmpty());
  EXPECT_THAT(fact(result, "reading"), HasSubstr("one byte a lane"));
}

TEST(Vendors, TenstorrentMovesExactValuesAndIsNamed) {
  const Result result = audit_builtin("tenstorrent", "binary32", "bfloat16");
  EXPECT_THAT(ids(result), Contains("exact-values"));
  EXPECT_THAT(result.matches, ElementsAre("tenstorrent"));
}

TEST(Vendors, AMatchCoversWhatTheDeclaredContractLeavesOpen) {
  EXPECT_THAT(audit_builtin("intel-srnd", "binary16", "e5m2", nullptr, expecting("intel-srnd")).matches,
              ElementsAre("intel-srnd", "intel-avx10"));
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
  refusal("e4m3", "bits:32", {.layout = "low", .vendor = "amd-hip"}, "declare only --overflow");
  const auto fours = builtin("nvidia-cvt-rs", "binary32", "e4m3");
  EXPECT_THAT([&] { audit(*fours, expecting("amd-cdna4")); },
              ThrowsMessage<InputError>(HasSubstr("leave out --lanes")));
}

}  // namespace
}  // namespace sraudit
