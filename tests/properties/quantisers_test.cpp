#include <cmath>
#include <sraudit/adapters/builtin/quantiser.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/quantiser/blocks/scaled_target.hpp>
#include "harness.hpp"

namespace sraudit::quantiser {
namespace {

using harness::finding;
using harness::ids;
using harness::quick;
using testing::ElementsAre;
using testing::HasSubstr;

/// A block format, or else the elements of a quantiser that is given its scale and zero point.
KernelRequest request_for(const std::string& name, const char* to, const char* random, Second second = Second::none,
                          const char* from = "binary32", Output output = Output::code) {
  const BlockFormat* block = find_block_format(to);
  Scheme scheme =
      block != nullptr ? Scheme::of(*block) : Scheme{.scale = parse_format("binary32"), .has_zero_point = true};
  scheme.second = second;
  KernelRequest request{"builtin:" + name, parse_format(from), parse_format(block != nullptr ? block->element : to),
                        Randomness::parse(random), output};
  request.shape = scheme.shape(output == Output::code ? request.to : request.from);
  return request;
}

Result audit_of(const KernelRequest& request, const Options& options = quick()) {
  return audit(*open_builtin(request), options);
}

std::string fact(const Result& result, std::string_view id) {
  return std::get<std::string>(std::ranges::find(result.facts, id, &Fact::id)->value.value());
}

/// The right quantiser, with something done to each call before or after it.
class Altered final : public Kernel {
 public:
  using Change = std::function<void(Kernel& right, const Call&)>;

  Altered(const KernelRequest& request, Change change)
      : Kernel("test", request.signature()), right_(open_builtin(request)), change_(std::move(change)) {}

  void run(const Call& call) override { change_(*right_, call); }

 private:
  std::unique_ptr<Kernel> right_;
  Change change_;
};

Result audit_altered(const char* to, const char* random, Altered::Change change) {
  Altered kernel(request_for("quantiser", to, random), std::move(change));
  return audit(kernel, quick());
}

TEST(ScaleRules, StepWhereTheirFormulasDo) {
  const auto scales = [](const char* name) {
    std::vector<Real> found;
    for (const Real amax : {4.0L, 5.0L, 6.0L, 6.5L, 7.0L})
      found.push_back(parse_scale_rule(name).scale_for(parse_format("e2m1"), parse_format("e8m0"), amax));
    return found;
  };
  EXPECT_THAT(scales("floor"), ElementsAre(1, 1, 1, 1, 1));
  EXPECT_THAT(scales("rceil"), ElementsAre(1, 1, 1, 2, 2));
  EXPECT_THAT(scales("even"), ElementsAre(1, 1, 1, 1, 2));
  EXPECT_THAT(scales("ceil-exponent"), ElementsAre(1, 2, 2, 2, 2));
  EXPECT_THAT(scales("nearest-exponent"), ElementsAre(1, 1, 2, 2, 2));
  EXPECT_THAT(scales("nearest"), ElementsAre(0.5, 1, 1, 1, 1));
  EXPECT_THAT(scales("down"), ElementsAre(0.5, 0.5, 1, 1, 1));
  EXPECT_EQ(parse_scale_rule("floor").scale_for(parse_format("e2m1"), parse_format("e8m0"), 0x1p-140L), 0x1p-127L);
  EXPECT_THROW(parse_scale_rule("up"), InputError);
}

TEST(Targets, AllowTheKernelsOwnRoundingOnlyWhereAScaleIsNoPowerOfTwo) {
  const Signature signature = request_for("quantiser", "int8", "seed").signature();
  const Targets targets(signature, Scheme::of(signature), {});
  EXPECT_TRUE(targets.of(25, {0.25, 1, 3}).is_representable());
  const ScaledTarget near = targets.of(300, {3});
  EXPECT_EQ(std::tuple(near.first, near.nearest, near.last), std::tuple(99, 100, 101));
  EXPECT_NEAR(near.leaving.high, 100 * 0x1p-21 + 0x1p-16, 1e-12);
  const ScaledTarget between = targets.of(1, {4, 1, -7});
  EXPECT_EQ(std::tuple(between.first, between.last), std::tuple(-7, -6));
  EXPECT_NEAR(between.leaving.low, 0.25, 0x1p-15);
}

TEST(Quantisers, RightOnesPass) {
  for (const KernelRequest& request :
       {request_for("quantiser", "mxfp4", "bits:32"), request_for("quantiser", "nvfp4", "seed"),
        request_for("quantiser", "mxint8_block", "hidden", Second::none, "bfloat16"),
        request_for("quantiser", "mxfp8_e5m2", "bits:32", Second::none, "binary16", Output::value),
        request_for("quantiser", "nvfp4", "bits:32", Second::columns), request_for("quantiser", "uint8", "seed"),
        request_for("quantiser", "int16", "bits:32", Second::none, "binary32", Output::value)}) {
    const Result result = audit_of(request);
    EXPECT_EQ(result.verdict, Verdict::pass) << result.to << ' ' << result.random;
  }
}

TEST(Quantisers, EachScaleRuleIsNamedAndClipsOnlyIfItCan) {
  for (const BuiltinInfo& info : quantiser_builtins()) {
    if (!info.name.starts_with("scale-")) continue;
    const Result result =
        audit_of(request_for(std::string(info.name), "mxfp6_e2m3", "bits:32", Second::none, "bfloat16"));
    EXPECT_EQ("scale-" + fact(result, "scale-rule"), info.name);
    EXPECT_EQ(ids(result), info.caught_by.empty() ? std::vector<std::string>{} : std::vector<std::string>{"overflow"});
    EXPECT_EQ(fact(result, "clipping-bias") == "0", info.caught_by.empty()) << info.name;
  }
}

TEST(Quantisers, ClippingIsMeasuredApartFromRoundingAndCanBeDeclared) {
  const KernelRequest request = request_for("scale-floor", "mxfp4", "bits:32", Second::none, "bfloat16");
  const Result result = audit_of(request);
  // The largest input below 8 is 8 - 1/32, and the top gap is 2.
  EXPECT_EQ(fact(result, "clipping-bias"), "-63/64");
  EXPECT_EQ(result.bias.mean, Quantity("0"));
  EXPECT_EQ(finding(result, "overflow").witness.value().value, "7");
  EXPECT_EQ(finding(result, "overflow").accept, "--scale-rule floor");
  EXPECT_EQ(audit_of(request, quick({.scale_rule = "floor"})).verdict, Verdict::pass);
  EXPECT_EQ(audit_of(request, quick({.may_clip = true})).verdict, Verdict::pass);
  EXPECT_EQ(finding(audit_of(request, quick({.scale_rule = "ceil"})), "overflow").message,
            "the scales do not follow the rule ceil, but floor");

  Options replay = quick();
  replay.at = 0x40e0;
  EXPECT_THAT(ids(audit_of(request, replay)), ElementsAre("overflow"));
  replay.at = 0x40a0;
  EXPECT_EQ(audit_of(request, replay).verdict, Verdict::pass);
}

/// Blocks of 16 e2m1 elements under a scale of that format.
KernelRequest request_with_scale(const std::string& name, const char* scale, bool has_tensor_scale) {
  KernelRequest request = request_for(name, "nvfp4", "bits:32");
  request.shape = Scheme{16, parse_format(scale), has_tensor_scale}.shape(request.to);
  return request;
}

std::string range_of(const Result& result) { return std::ranges::find(result.facts, "amax-range", &Fact::id)->text; }

const std::array<Contract, 3> clipping_declarations{
    {{.scale_rule = "nearest"}, {.may_clip = true}, {.flush = Flush::inputs, .may_clip = true}}};

TEST(Quantisers, NoDeclarationAcceptsAScaleOfZero) {
  for (const bool has_tensor_scale : {true, false}) {
    for (const Contract& contract : clipping_declarations) {
      const Result result = audit_of(request_with_scale("zero-scale", "e4m3", has_tensor_scale), quick(contract));
      EXPECT_THAT(ids(result), ElementsAre("overflow"));
      EXPECT_THAT(finding(result, "overflow").message, HasSubstr("scale is zero"));
      EXPECT_LT(std::stod(finding(result, "overflow").witness.value().value), 0.005859);
      EXPECT_EQ(finding(result, "overflow").accept, "");
      // Half of the smallest scale, and the largest, times 6.
      EXPECT_THAT(range_of(result), HasSubstr("from 0.005859 to 2688; below that the scale is zero"));
    }
    const KernelRequest floored = request_with_scale("scale-nearest", "e4m3", has_tensor_scale);
    EXPECT_EQ(audit_of(floored, quick({.scale_rule = "nearest"})).verdict, Verdict::pass);
  }
  const Result undeclared = audit_of(request_with_scale("zero-scale", "binary16", false));
  EXPECT_THAT(undeclared.check("overflow").findings,
              ElementsAre(testing::Field(&Finding::message, HasSubstr("clip")),
                          testing::Field(&Finding::message, HasSubstr("scale is zero"))));
}

TEST(Quantisers, AScaleMaySaturateButNotOverflow) {
  const KernelRequest request = request_with_scale("quantiser", "binary16", false);
  const Result saturating = audit_of(request);
  EXPECT_EQ(saturating.verdict, Verdict::pass);
  EXPECT_THAT(range_of(saturating), HasSubstr("to 3.93e+05;"));
  Altered overflowing(request, [](Kernel& right, const Call& call) {
    right.run(call);
    for (std::size_t i = 0; i < call.size; ++i) {
      if (std::abs(call.x().as<float>()[i]) > 6 * 65520) call.results[1].set(i / 16, 0x7c00);
    }
  });
  const Result result = audit(overflowing, quick({.may_clip = true}));
  EXPECT_THAT(ids(result), ElementsAre("overflow"));
  EXPECT_THAT(finding(result, "overflow").message, HasSubstr("overflows to no finite number"));
}

TEST(Quantisers, ATensorScaleMustKeepScalesFromSaturating) {
  const auto untensored = open_builtin(request_with_scale("scale-nearest", "e4m3", false));
  Altered kernel(request_for("quantiser", "nvfp4", "bits:32"), [&](Kernel&, const Call& call) {
    untensored->run(call);
    *call.results[2].as<float>() = 1;
  });
  for (const Contract& contract : clipping_declarations)
    EXPECT_THAT(finding(audit(kernel, quick(contract)), "overflow").message, HasSubstr("scale is saturated"));
}

TEST(Quantisers, ATensorScaleMustNotPutEveryBlockBelowTheLeastScale) {
  const auto untensored = open_builtin(request_with_scale("quantiser", "e4m3", false));
  Altered kernel(request_for("quantiser", "nvfp4", "bits:32"), [&](Kernel&, const Call& call) {
    std::vector<float> scaled(call.x().as<float>(), call.x().as<float>() + call.size);
    for (float& x : scaled) x *= 0x1p-60F;
    Call own = call;
    own.operands[0].data = reinterpret_cast<std::byte*>(scaled.data());
    untensored->run(own);
    *call.results[2].as<float>() = 0x1p-60F;
  });
  EXPECT_THAT(audit(kernel, quick()).check("overflow").findings,
              testing::Contains(testing::Field(&Finding::cause, "tensor-scale")));
}

TEST(Quantisers, BlocksOfOneValueOneElementOrOneSignAreRun) {
  using Block = std::span<const float>;
  using Pattern = bool (*)(Block);
  const std::array<Pattern, 3> patterns{
      [](Block x) { return x[0] != 0 && std::ranges::count(x, x[0]) == 32; },
      [](Block x) { return std::ranges::count(x, 0.0F) == 31; },
      [](Block x) { return std::ranges::all_of(x, [](float one) { return one < 0; }); }};
  for (const Pattern is_lost : patterns) {
    const Result result = audit_altered("mxfp4", "bits:32", [=](Kernel& right, const Call& call) {
      right.run(call);
      for (std::size_t i = 0; i < call.size; ++i) {
        if (is_lost({call.x().as<float>() + i / 32 * 32, 32})) call.y().set(i, 0);
      }
    });
    EXPECT_EQ(result.verdict, Verdict::fail);
  }
}

TEST(Quantisers, ADeclaredRuleHoldsForSubnormalScalesToo) {
  const auto nearest = open_builtin(request_for("scale-nearest", "nvfp4", "bits:32"));
  Altered kernel(request_for("quantiser", "nvfp4", "bits:32"), [&](Kernel& right, const Call& call) {
    nearest->run(call);
    std::vector<Code> y(call.size);
    std::vector<Code> scales(call.size / 16);
    call.y().read(y), call.results[1].read(scales);
    right.run(call);
    for (std::size_t i = 0; i < call.size; ++i) {
      if (scales[i / 16] < 7) call.y().set(i, y[i]), call.results[1].set(i / 16, scales[i / 16]);
    }
  });
  EXPECT_THAT(finding(audit(kernel, quick({.scale_rule = "ceil"})), "overflow").message,
              HasSubstr("small blocks are below those of the rule ceil"));
  EXPECT_EQ(finding(audit(kernel, quick()), "overflow").accept, "--allow-clipping");
  EXPECT_EQ(audit(kernel, quick({.may_clip = true})).verdict, Verdict::pass);
}

TEST(Quantisers, EachFaultIsCaughtWithItsCause) {
  const std::map<std::string_view, std::tuple<const char*, const char*, const char*>> cases{
      {"block-draw", {"mxfp4", "seed", "one draw serves every element of a block"}},
      {"blocks-repeat", {"nvfp4", "bits:32", "blocks b and b + 1 of a call use the same draws"}},
      {"stuck-last", {"mxfp8", "bits:32", "position 31 of a block is stuck"}},
      {"outputs-share", {"nvfp4", "seed", "the two outputs of a call share randomness, at different elements"}},
      {"second-next-seed", {"mxfp4", "seed", "the second output of the seed s and the first of s + 1"}},
      {"next-scale", {"mxfp4", "hidden", "belongs to another block"}},
      {"amax-skips-last", {"mxint8_block", "seed", "overlooks position 31"}},
      {"huge-scale", {"mxfp8", "bits:32", "too large"}},
      {"nan-for-zeros", {"nvfp4", "bits:32", "a block of zeros"}},
      {"least-scale", {"mxfp4", "bits:32", "on tiny inputs or scales"}},
      {"zero-scale", {"nvfp4", "seed", "a small block's scale is zero"}},
      {"unrounded-scale", {"nvfp4", "bits:32", "before it was rounded to its format"}},
      {"coarse-reciprocal", {"int8", "bits:32", "not neighbors of their targets"}},
      {"value-plus-uniform", {"int16", "hidden", "value plus uniform is itself rounded"}},
      {"late-zero-point", {"uint8", "bits:32", "clamps before it adds the zero point"}}};
  for (const BuiltinInfo& info : quantiser_builtins()) {
    if (info.caught_by.empty() || info.name.starts_with("scale-")) continue;
    const auto [to, random, cause] = cases.at(info.name);
    const Second second =
        info.name == "outputs-share" || info.name == "second-next-seed" ? Second::columns : Second::none;
    const Result result = audit_of(request_for(std::string(info.name), to, random, second));
    EXPECT_THAT(result.check(info.caught_by).findings,
                testing::Contains(testing::Field(&Finding::message, HasSubstr(cause))))
        << info.name;
  }
}

TEST(Quantisers, FewRandomBitsAreNamedAndCanBeDeclared) {
  const KernelRequest request = request_for("fastest:3", "nvfp4", "bits:3");
  const Result result = audit_of(request);
  EXPECT_THAT(ids(result), ElementsAre("probability", "mean-bias"));
  EXPECT_EQ(result.identified, (Identified{"fastest", 3}));
  EXPECT_EQ(audit_of(request, quick({.expect = FiniteRule{Rule::fastest, 3}})).verdict, Verdict::pass);
}

TEST(Quantisers, AFaultUnderThePinHidesNoneUnderOtherScales) {
  for (const bool zeroes : {false, true}) {
    const Result result = audit_altered("mxfp4", "bits:32", [=](Kernel& right, const Call& call) {
      std::vector<std::uint32_t> words(call.words.as<std::uint32_t>(), call.words.as<std::uint32_t>() + call.size);
      const auto size = [&](std::size_t i) { return std::abs(call.x().as<float>()[i]); };
      for (std::size_t i = 0; i < call.size; ++i) words[i] *= size(i) > 0x1p40F || (!zeroes && size(i) < 1) ? 0 : 1;
      Call altered = call;
      altered.words.data = reinterpret_cast<std::byte*>(words.data());
      right.run(altered);
      for (std::size_t i = 0; i < call.size; ++i) {
        if (zeroes && size(i) < 0x1p-100F) call.y().set(i, 0);
      }
    });
    EXPECT_THAT(finding(result, "probability").exponents, testing::Contains(testing::Ge(40))) << zeroes;
  }
}

TEST(Quantisers, AWrongProbabilityUnderOneRemoteScaleIsFound) {
  const Result result = audit_altered("mxfp4", "bits:32", [](Kernel& right, const Call& call) {
    right.run(call);
    std::vector<std::uint32_t> words(call.words.as<std::uint32_t>(), call.words.as<std::uint32_t>() + call.size);
    for (std::size_t i = 0; i < call.size; ++i) words[i] /= call.results[1].get(i / 32) == 127 - 90 ? 2 : 1;
    Call again = call;
    again.words.data = reinterpret_cast<std::byte*>(words.data());
    right.run(again);
  });
  EXPECT_THAT(ids(result), ElementsAre("probability"));
  EXPECT_THAT(finding(result, "probability").message, HasSubstr("under the scale 2^-90"));
}

TEST(Quantisers, ThePinHidesNotEvenTheLastElementOfACall) {
  const Result result = audit_altered("nvfp4", "seed", [](Kernel& right, const Call& call) {
    Call fixed = call;
    fixed.seed = 1;
    right.run(fixed);
    const Code last = call.y().get(call.size - 1);
    right.run(call);
    call.y().set(call.size - 1, last);
  });
  EXPECT_EQ(finding(result, "lanes").message, "element 47 of a call of 48 is not fair");
}

TEST(Quantisers, AnOffsetMustPlaceEveryDraw) {
  for (const char* to : {"nvfp4", "uint8"}) {
    const auto keeping = [&](std::uint64_t mask) {
      return audit_altered(to, "seed+offset", [=](Kernel& right, Call call) {
        call.offset &= mask;
        right.run(call);
      });
    };
    EXPECT_EQ(keeping(~std::uint64_t{0}).verdict, Verdict::pass) << to;
    EXPECT_EQ(finding(keeping(0), "batch").message, "splitting a call changes its results") << to;
    EXPECT_EQ(finding(keeping(0xffffffff), "streams").message, "the generator comes round every 2^32 elements") << to;
  }
}

TEST(Quantisers, DrawsMustBeIndependentUnderOtherScalingsThanThePins) {
  const Result shared = audit_altered("uint8", "bits:32", [](Kernel& right, Call call) {
    std::vector<std::uint32_t> words(call.size);
    const std::size_t mask = call.operands[2].get(0) == 0 ? 0 : 1;
    for (std::size_t i = 0; i < call.size; ++i) words[i] = call.words.as<std::uint32_t>()[i & ~mask];
    call.words.data = reinterpret_cast<std::byte*>(words.data());
    right.run(call);
  });
  EXPECT_THAT(ids(shared), ElementsAre("lanes"));
  EXPECT_THAT(finding(shared, "lanes").message,
              testing::ContainsRegex("zero point .*positions 0 and 1 .* share a draw"));

  const Result repeated = audit_altered("mxfp4", "seed", [](Kernel& right, Call call) {
    if (std::abs(*call.x().as<float>()) > 0x1p20F) call.seed = 1;
    right.run(call);
  });
  EXPECT_THAT(ids(repeated), ElementsAre("streams"));
  EXPECT_THAT(finding(repeated, "streams").message, HasSubstr("calls use the same draws"));
}

TEST(Quantisers, NoPositionIsHiddenUnderOtherScalings) {
  for (const auto& [step, cause] : {std::pair(-1, "positions 30 and 31"), std::pair(-31, "positions 0 and 31"),
                                    std::pair(1, "position 31 of a block and position 0 of the next")}) {
    const Result result = audit_altered("mxfp4", "bits:32", [step = step](Kernel& right, Call call) {
      right.run(call);
      std::vector<std::uint32_t> words(call.words.as<std::uint32_t>(), call.words.as<std::uint32_t>() + call.size);
      for (std::size_t i = 31; i + 1 < call.size; i += 32) {
        if (call.results[1].get(i / 32) != 127) words[i] = words[i + step];
      }
      call.words.data = reinterpret_cast<std::byte*>(words.data());
      right.run(call);
    });
    EXPECT_THAT(finding(result, "lanes").message, HasSubstr(cause));
  }
}

TEST(Quantisers, MisusedArraysFailBatch) {
  const auto message = [](const Altered::Change& after) {
    const Result result = audit_altered("mxfp4", "bits:32", [&](Kernel& right, const Call& call) {
      right.run(call);
      after(right, call);
    });
    return finding(result, "batch").message;
  };
  EXPECT_EQ(message([](Kernel&, const Call& call) { call.results[1].set(call.size / 32, 0); }),
            "the kernel writes past the end of scales");
  EXPECT_THAT(message([](Kernel&, const Call& call) {
                auto* y = call.y().as<std::uint8_t>();
                for (std::size_t i = 0; i < call.size; i += 2) std::swap(y[i], y[i + 1]);
              }),
              HasSubstr("each 2 are reversed"));
}

TEST(Quantisers, ATailThatLeavesOutTheZeroPointFailsBatch) {
  const Result result = audit_altered("int8", "bits:32", [](Kernel& right, const Call& call) {
    const Code zero_point = call.operands[2].get(0);
    call.operands[2].set(0, 0);
    right.run(call);
    call.operands[2].set(0, zero_point);
    Call vectors = call;
    vectors.size -= call.size % 8;
    right.run(vectors);
  });
  EXPECT_THAT(ids(result), ElementsAre("batch"));
  EXPECT_THAT(finding(result, "batch").message, HasSubstr("in a call of 1 element, "));
}

TEST(Quantisers, ScalesAreJudgedInShortCallsAndInLongOnes) {
  for (const bool in_short_calls : {true, false}) {
    const Result result = audit_altered("mxfp4", "bits:32", [&](Kernel& right, const Call& call) {
      right.run(call);
      const std::size_t period = in_short_calls && call.size < 256 ? 1 : 4096;
      for (std::size_t block = period; block < call.size / 32; ++block)
        call.results[1].set(block, call.results[1].get(block % period));
    });
    EXPECT_THAT(ids(result), ElementsAre("batch"));
    EXPECT_THAT(finding(result, "batch").message, HasSubstr(in_short_calls ? "in a call of 64 " : "in a call of "));
  }
}

TEST(Quantisers, TheTensorScaleMustSeeEveryPosition) {
  // The tensor scale comes of all but the last element, which is clipped to their range.
  const auto change = [](Kernel& right, const Call& call) {
    const std::span x(call.x().as<float>(), call.size);
    const std::vector<float> given(x.begin(), x.end());
    float seen = 0;
    for (const float one : x.first(x.size() - 1)) seen = std::max(seen, std::abs(one));
    if (x.size() > 64 && std::abs(x.back()) > 32 * seen) x.back() = std::copysign(seen, x.back());
    right.run(call);
    std::ranges::copy(given, x.begin());
  };
  Altered kernel(request_for("quantiser", "nvfp4", "bits:32"), change);
  EXPECT_EQ(finding(audit(kernel, quick({.may_clip = true})), "batch").message,
            "the tensor scale overlooks element 79 of a call of 80");
}

TEST(Quantisers, AnEpsilonAddedToAmaxIsNoFault) {
  // Each block's scale comes from a copy with a raised largest input. Results are those of the inputs under it.
  Altered kernel(request_for("scale-floor", "mxfp4", "bits:32"), [](Kernel& right, const Call& call) {
    const std::span x(call.x().as<float>(), call.size);
    const std::vector<float> given(x.begin(), x.end());
    std::vector<Code> first(call.size / 32);
    for (const std::size_t raised : {1, 0}) {
      for (std::size_t start = 0; start < x.size(); start += 32) {
        const auto block = x.subspan(start, 32);
        block[raised] = std::abs(std::ranges::max(block, {}, [](float one) { return std::abs(one); })) + 1e-8F;
      }
      right.run(call);
      std::ranges::copy(given, x.begin());
      for (std::size_t block = 0; block < first.size(); ++block) {
        if (raised == 1) first[block] = call.y().get(32 * block);
        if (raised == 0) call.y().set(32 * block, first[block]);
      }
    }
  });
  const Result result = audit(kernel, quick({.scale_rule = "floor"}));
  EXPECT_EQ(fact(result, "scale-rule"), "floor");
  EXPECT_EQ(result.check("neighbors").verdict, Verdict::pass);
  EXPECT_EQ(result.check("overflow").verdict, Verdict::pass);
}

TEST(Quantisers, AnotherConventionIsNamedOnce) {
  const auto messages = [](const Result& result) {
    std::vector<std::string> all;
    for (const Check& check : result.checks) {
      for (const Finding& one : check.findings) all.push_back(one.message);
    }
    return all;
  };
  const Result doubled = audit_altered("mxfp4", "bits:32", [](Kernel& right, const Call& call) {
    right.run(call);
    for (std::size_t block = 0; block < call.size / 32; ++block)
      call.results[1].set(block, std::min<Code>(call.results[1].get(block) + 1, 254));
  });
  EXPECT_THAT(messages(doubled), ElementsAre(HasSubstr("twice each target")));
  const Result negated = audit_altered("int8", "bits:32", [](Kernel& right, const Call& call) {
    auto& zero_point = *call.operands[2].as<std::int32_t>();
    zero_point = -zero_point;
    right.run(call);
    zero_point = -zero_point;
  });
  EXPECT_THAT(messages(negated), ElementsAre(HasSubstr("subtracts the zero point")));
}

TEST(Quantisers, NanMustSurviveWhereTheElementsHaveOne) {
  const Result result = audit_altered("mxfp8", "bits:32", [](Kernel& right, const Call& call) {
    right.run(call);
    for (std::size_t i = 0; i < call.size; ++i) {
      if (call.x().get(i) == 0x7fffffff) call.y().set(i, 0);
    }
  });
  EXPECT_THAT(ids(result), ElementsAre("specials"));
  EXPECT_EQ(finding(result, "specials").witness.value().code, "0x7fffffff");
}

TEST(Quantisers, WhatNeedsAUnitScaleDoesNotPassWithoutOne) {
  // Both scales are smaller by one factor, so that they are never 1 together.
  Altered kernel(request_with_scale("fastest:32", "binary32", true), [](Kernel& right, const Call& call) {
    right.run(call);
    *call.results[2].as<float>() *= 0x1p-10F;
    for (float& scale : std::span(call.results[1].as<float>(), call.size / 16)) scale *= 0x1p-10F;
  });
  const Result result = audit(kernel, quick({.expect = FiniteRule{Rule::fastest, 32}, .layout = "low"}));
  EXPECT_THAT(result.check("probability").summary, HasSubstr("need blocks whose scales are 1"));
}

TEST(Quantisers, ASmallBudgetLeavesThemInconclusive) {
  Options options;
  options.budget = 10'000;
  const Result result = audit_of(request_for("quantiser", "mxfp4", "seed"), options);
  EXPECT_EQ(result.verdict, Verdict::inconclusive);
  EXPECT_LE(result.evaluations, 10'000);
}

}  // namespace
}  // namespace sraudit::quantiser
