// Quantisers as they ship: tiles, rows, partial blocks, zero points, first roundings, shared lanes and ranges.
#include <cmath>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/adapters/tiles.hpp>
#include <sraudit/request/parser.hpp>
#include <sraudit/request/request.hpp>
#include "harness.hpp"

namespace sraudit {
namespace {

using harness::finding;
using harness::ids;
using testing::ElementsAre;
using testing::HasSubstr;

AuditRequest request_of(const std::string& flags) {
  const auto unless_given = [&](const std::string& option, const char* value) {
    return flags.find(option) == std::string::npos ? " " + option + " " + value : "";
  };
  const std::string command = "audit builtin:quantiser --from binary32 --threads 1 " + flags +
                              unless_given("--effort", "quick") + unless_given("--random", "bits:32");
  return audit_request(parse(words_in(command)), false);
}

Result audit_right_builtin(const std::string& flags) {
  const AuditRequest request = request_of(flags);
  return audit(*open_builtin(request.kernel), request.options);
}

float first_rounded(float x, std::uint32_t added) {
  const auto code = std::bit_cast<std::uint32_t>(x);
  return std::isfinite(x) ? std::bit_cast<float>((code + added) & 0xffff0000) : x;
}

float to_bfloat16(float x) { return first_rounded(x, 0x7fff + (std::bit_cast<std::uint32_t>(x) >> 16 & 1)); }

/// One block of a call.
struct Block {
  const Call& call;
  const Tiling& tiling;
  std::size_t number;
  Tiling::Tile tile;

  bool is_partial() const { return !tiling.is_whole(tile); }
};

struct Affine {
  float scale = 1;
  float zero_point = 0;
};

/// The steps of a right quantiser to 8-bit integers with binary32 scales, for a test to change one of.
struct Steps {
  std::function<float(const Block&, std::size_t)> load = [](const Block& block, std::size_t i) {
    return block.call.x().as<float>()[block.tile.place(i)];
  };
  std::function<bool(const Block&, std::size_t)> counts = [](const Block&, std::size_t) { return true; };
  std::function<Affine(float, float)> fit = [](float low, float high) {
    return Affine{std::max(std::max(-low, high) / 127, 0x1p-126F)};
  };
  std::function<float(float, Affine)> target = [](float x, Affine by) { return x / by.scale + by.zero_point; };
  std::function<std::uint64_t(const Block&, std::size_t)> draw = [](const Block& block, std::size_t i) {
    return mix(mix(block.call.seed) + block.tile.place(i));
  };
  std::function<std::size_t(const Block&)> entry = [](const Block& block) { return block.number; };
  bool takes_strides = false;
};

class IntegerQuantiser final : public Kernel {
 public:
  IntegerQuantiser(const Signature& signature, Steps steps) : Kernel("test", signature), steps_(std::move(steps)) {}

  bool takes_strides() const override { return steps_.takes_strides; }

  void run(const Call& call) override {
    const Tiling tiling(signature().shape.results.front(), call);
    const bool has_zero_point = signature().shape.results.size() > 1;
    const float lowest = signature().to.is_signed() ? -128 : 0;
    std::vector<float> x;
    for (std::size_t number = 0; number < tiling.count(); ++number) {
      const Block block{call, tiling, number, tiling[number]};
      x.resize(block.tile.size());
      float low = INFINITY;
      float high = -INFINITY;
      for (std::size_t i = 0; i < x.size(); ++i) {
        x[i] = steps_.load(block, i);
        if (steps_.counts(block, i)) low = std::min(low, x[i]), high = std::max(high, x[i]);
      }
      const Affine by = low <= high ? steps_.fit(low, high) : Affine{};
      call.results[1].as<float>()[steps_.entry(block)] = by.scale;
      if (has_zero_point)
        call.results[2].as<int>()[steps_.entry(block)] =
            std::isfinite(by.zero_point) ? static_cast<int>(by.zero_point) : 0;
      for (std::size_t i = 0; i < x.size(); ++i) {
        const double target = std::fmin(std::fmax(steps_.target(x[i], by), lowest), lowest + 255);
        const double uniform = static_cast<double>(steps_.draw(block, i) >> 32) * 0x1p-32;
        call.y().set(block.tile.place(i), static_cast<int>(std::floor(target + uniform)));
      }
    }
  }

 private:
  Steps steps_;
};

Result audit_steps(const std::string& flags, Steps steps = {}) {
  const AuditRequest request = request_of("--random seed --scale-format binary32 " + flags);
  IntegerQuantiser kernel(request.kernel.signature(), std::move(steps));
  return audit(kernel, request.options);
}

/// "check: cause" for each finding.
std::vector<std::string> causes(const Result& result) {
  std::vector<std::string> all;
  for (const Check& check : result.checks) {
    for (const Finding& one : check.findings) all.push_back(check.id + ": " + one.cause);
  }
  return all;
}

TEST(Tiles, RightQuantisersPassInEveryGeometry) {
  for (const char* flags :
       {"--to e4m3 --block 8x16 --scale-format binary32 --random bits:32", "--to int8 --block row --random hidden",
        "--to int8 --block column --random seed+offset", "--to mxfp8 --block 32x1 --multiple-of 8",
        "--to nvfp4 --block 4x4", "--to mxfp4 --shape 100x200", "--to mxfp4 --shape matrix --multiple-of 2",
        "--to int4 --block 32 --zero-point yes --multiple-of 1",
        "--to uint8 --block 4x8 --zero-point yes --output value",
        "--to mxfp4 --second-output columns --shape matrix"}) {
    const Result result = audit_right_builtin(flags);
    EXPECT_EQ(result.verdict, Verdict::pass) << flags << testing::PrintToString(causes(result));
  }
}

TEST(Tiles, ALargeBlockIsAuditedWithinItsDefaultBudget) {
  EXPECT_EQ(audit_steps("--to int8 --block 64x64").verdict, Verdict::pass);
  const Result result =
      audit_steps("--to int8 --block 2048", {.counts = [](const Block&, std::size_t i) { return i != 1024; }});
  EXPECT_EQ(finding(result, "batch").message, "a block's scale overlooks position 1024");
}

TEST(Tiles, ScalesInColumnMajorOrderAreMisplaced) {
  const Result result =
      audit_steps("--to int8 --block 8x8", {.entry = [](const Block& block) {
                    const std::size_t across = block.tiling.across();
                    return block.number % across * (block.tiling.count() / across) + block.number / across;
                  }});
  EXPECT_THAT(causes(result), ElementsAre("batch: misplaced-scale"));
  EXPECT_THAT(finding(result, "batch").witness.value().shape, ElementsAre(40, 56));
  EXPECT_EQ(finding(result, "batch").witness.value().indices.size(), 2);
}

TEST(Tiles, AFaultOfTinyBlocksNeitherHidesNorFeignsOneOfShape) {
  Steps steps{.target = [](float x, Affine by) { return x / std::max(by.scale, 1e-12F); }};
  EXPECT_EQ(audit_steps("--to int8 --block 8x8", steps).check("batch").verdict, Verdict::pass);
  steps.entry = [](const Block& block) {
    return block.tiling.across() > 1 ? block.tiling.count() - 1 - block.number : block.number;
  };
  EXPECT_THAT(causes(audit_steps("--to int8 --block 8x8", steps)),
              testing::IsSupersetOf({"neighbors: wrong-result", "batch: misplaced-scale"}));
}

TEST(Tiles, ARowsScaleMustSeeAllOfALongRow) {
  EXPECT_EQ(audit_steps("--to int8 --block row").verdict, Verdict::pass);
  for (const char* flags : {"--to int8 --block row", "--to int8 --block column"}) {
    const Result result = audit_steps(flags, {.counts = [](const Block& block, std::size_t i) {
                                        // Past 4,096 elements, what is left over after whole passes is dropped.
                                        return block.tile.size() < 4096 || i < block.tile.size() / 4096 * 4096;
                                      }});
    EXPECT_THAT(causes(result), ElementsAre("batch: wrong-amax")) << flags;
    EXPECT_THAT(finding(result, "batch").message, HasSubstr("12365"));
  }
}

TEST(Tiles, StridesThatAreIgnoredFailBatch) {
  EXPECT_EQ(audit_steps("--to int8 --block row", {.takes_strides = true}).verdict, Verdict::pass);
  const auto load = [](const Block& block, std::size_t i) {
    const Tensor& tensor = block.call.tensor;
    const std::size_t place = block.tile.place(i);
    const bool is_transposed = tensor.storage == Tensor::Storage::transposed;
    return block.call.x()
        .as<float>()[is_transposed ? place % tensor.rows() * tensor.columns() + place / tensor.rows() : place];
  };
  EXPECT_THAT(causes(audit_steps("--to int8 --block row", {.load = load, .takes_strides = true})),
              ElementsAre("batch: ignores-strides"));
}

TEST(Tiles, OneRowOfNoiseForAllRowsFailsLanes) {
  const Result result =
      audit_steps("--to int8 --block 32 --shape matrix", {.draw = [](const Block& block, std::size_t i) {
                    const std::size_t columns = block.call.tensor.columns();
                    return mix(mix(block.call.seed) + block.tile.place(i) % (columns > 32 ? columns : block.call.size));
                  }});
  EXPECT_THAT(causes(result), ElementsAre("lanes: shared-draws"));
}

TEST(PartialBlocks, AreRunOnlyWhereTheKernelTakesThem) {
  const Steps faulty{
      .counts = [](const Block& block, std::size_t i) { return !block.is_partial() || i + 1 < block.tile.size(); }};
  EXPECT_EQ(audit_steps("--to int8 --block 32", faulty).verdict, Verdict::pass);
  for (const char* flags : {"--block 32", "--block 32 --shape matrix", "--block 8x8"}) {
    const std::string ragged = std::string("--to int8 --multiple-of 1 ") + flags;
    EXPECT_EQ(audit_steps(ragged).verdict, Verdict::pass) << flags;
    const Result result = audit_steps(ragged, faulty);
    EXPECT_THAT(causes(result), ElementsAre("batch: wrong-amax")) << flags;
    EXPECT_THAT(finding(result, "batch").message, HasSubstr("a last partial block"));
    EXPECT_THAT(finding(result, "batch").accept, testing::StartsWith("--multiple-of "));
  }
}

TEST(PartialBlocks, MustBeFairAndHaveDrawsOfTheirOwn) {
  using Draw = std::uint64_t (*)(const Block&, std::size_t);
  const std::array<std::pair<Draw, const char*>, 4> faults{
      {{[](const Block&, std::size_t) { return std::uint64_t{1} << 63; }, "has no noise"},
       {[](const Block& block, std::size_t i) { return mix(mix(block.call.seed) + block.tile.place(i) - 32); },
        "share a draw"},
       {[](const Block& block, std::size_t i) { return mix(mix(~block.call.seed) + i); }, "share randomness"},
       {[](const Block& block, std::size_t) { return mix(mix(block.call.seed) + block.tile.first); }, "share"}}};
  for (const auto& [wrong, message] : faults) {
    const auto draw = [wrong = wrong, right = Steps{}.draw](const Block& block, std::size_t i) {
      return block.is_partial() ? wrong(block, i) : right(block, i);
    };
    const Result result = audit_steps("--to int8 --block 32 --shape matrix --multiple-of 1", {.draw = draw});
    EXPECT_THAT(ids(result), ElementsAre("lanes"));
    EXPECT_THAT(finding(result, "lanes").message, HasSubstr(message));
  }
}

/// The usual min/max quantiser. Rounding its zero point clips one end by up to half a gap.
Affine min_max(float low, float high) {
  const float scale = std::max(high > low ? (high - low) / 255 : std::abs(high), 0x1p-126F);
  return {scale, std::round(-low / scale)};
}

Affine with_zero(float low, float high) { return min_max(std::min(low, 0.0F), std::max(high, 0.0F)); }

constexpr const char* affine = "--to uint8 --block 32 --zero-point yes";

TEST(ZeroPoints, MinMaxQuantisersPassOnceTheirClippingIsDeclared) {
  for (const auto fit : {min_max, with_zero}) {
    const Result result = audit_steps(affine, {.fit = fit});
    EXPECT_THAT(causes(result), ElementsAre("overflow: clipping"));
    EXPECT_EQ(finding(result, "overflow").accept, "--allow-clipping");
    const Result declared = audit_steps(affine + std::string(" --allow-clipping"), {.fit = fit});
    EXPECT_EQ(declared.verdict, Verdict::pass);
    EXPECT_FALSE(declared.ruled_out.empty());
  }
}

TEST(ZeroPoints, DeclaredClippingHidesNoOtherFault) {
  const auto faults = [](Steps steps) {
    return causes(audit_steps(affine + std::string(" --allow-clipping"), std::move(steps)));
  };
  const auto clamped = [](float low, float high) {
    const Affine by = min_max(low, high);
    return Affine{by.scale, std::clamp(by.zero_point, 0.0F, 255.0F)};
  };
  EXPECT_THAT(faults({.fit = clamped}), ElementsAre("overflow: scale-too-small"));
  const auto off_by_two = [](float low, float high) {
    const Affine by = with_zero(low, high);
    return Affine{by.scale, by.zero_point + 2};
  };
  EXPECT_THAT(faults({.fit = off_by_two}), ElementsAre("overflow: clipping"));
  EXPECT_THAT(faults({.fit = [](float low, float high) { return with_zero(16 * low, 16 * high); }}),
              testing::Contains("neighbors: scale-too-large"));
  EXPECT_THAT(faults({.fit = [](float low, float high) { return with_zero(low / 4, high / 4); }}),
              testing::Contains("overflow: scale-too-small"));
  // The elements go by the zero point before it was rounded, which is up to half a gap off.
  const auto unrounded = [](float x, Affine by) { return x / by.scale + by.zero_point + (by.scale == 1 ? 0 : 0.3F); };
  EXPECT_THAT(faults({.fit = with_zero, .target = unrounded}), testing::Contains("neighbors: wrong-result"));
  EXPECT_THAT(faults({.fit = with_zero,
                      .draw = [](const Block& block,
                                 std::size_t i) { return mix(mix(block.call.seed) + block.tile.place(i) / 2); }}),
              ElementsAre("lanes: shared-draws"));
}

Steps rounding_first(float (*round)(float)) {
  return {.load = [=, load = Steps{}.load](const Block& block, std::size_t i) { return round(load(block, i)); }};
}

TEST(FirstRounding, OfAQuantiserCanBeDeclared) {
  const Result undeclared = audit_steps("--to int8 --block 32", rounding_first(to_bfloat16));
  EXPECT_EQ(finding(undeclared, "probability").accept, "--intermediate bfloat16");
  const Result declared =
      audit_steps("--to int8 --block 32 --intermediate bfloat16:operands", rounding_first(to_bfloat16));
  EXPECT_EQ(declared.verdict, Verdict::pass);
  EXPECT_EQ(declared.from, "binary32");
  EXPECT_THAT(declared.contract, HasSubstr("after x is rounded to bfloat16"));
}

TEST(FirstRounding, AcceptsWhatItNamesAndNoMore) {
  const std::string declared = "--to int8 --block 32 --intermediate bfloat16";
  Steps narrow = rounding_first(to_bfloat16);
  narrow.target = [](float x, Affine by) { return to_bfloat16(x * to_bfloat16(1 / by.scale)); };
  EXPECT_EQ(audit_steps(declared + " --allow-clipping", narrow).verdict, Verdict::pass);
  EXPECT_EQ(audit_steps(declared + ":operands", narrow).check("neighbors").verdict, Verdict::fail);
  EXPECT_EQ(audit_steps(declared, rounding_first([](float x) { return first_rounded(x, 0); })).verdict, Verdict::fail);
  EXPECT_EQ(audit_steps(declared).verdict, Verdict::fail);
  EXPECT_EQ(audit_steps("--to int8 --block 32 --intermediate binary16", rounding_first(to_bfloat16)).verdict,
            Verdict::fail);
}

/// NVFP4 as TransformerEngine rounds it: each four elements share a word, as the lanes of cvt.rs do.
class SharedLanesNvfp4 final : public Kernel {
 public:
  /// `groups` of them in a row take the same word.
  SharedLanesNvfp4(const Signature& signature, std::size_t groups, std::uint32_t kept)
      : Kernel("test", signature), groups_(groups), kept_(kept) {
    AuditRequest request = request_of("--to nvfp4 --random bits:16");
    request.kernel.name = "builtin:fastest:16";
    rounder_ = open_builtin(request.kernel);
    for (std::uint32_t field = 1; field < reversed_.size(); ++field)
      reversed_[field] = reversed_[field / 2] / 2 | field % 2 << 15;
  }

  void run(const Call& call) override {
    std::vector<std::uint32_t> draws(call.size);
    for (std::size_t i = 0; i < call.size; i += 2) {
      const std::size_t group = i / 4 / groups_;
      const std::uint64_t word =
          (call.words.width != 0 ? call.words.get(group) : mix(mix(call.seed) + group)) >> (i % 4 * 4);
      const auto field = static_cast<std::uint32_t>((word & 0xff) | (word >> 8 & 0xff00));
      draws[i] = field & kept_, draws[i + 1] = reversed_[field] & kept_;
    }
    Call own = call;
    own.words = {reinterpret_cast<std::byte*>(draws.data()), 4};
    rounder_->run(own);
  }

 private:
  std::unique_ptr<Kernel> rounder_;
  std::vector<std::uint32_t> reversed_ = std::vector<std::uint32_t>(1 << 16);
  std::size_t groups_;
  std::uint32_t kept_;
};

Result audit_shared_lanes(const std::string& flags, std::size_t groups = 1, std::uint32_t kept = 0xffff) {
  const AuditRequest request = request_of("--to nvfp4 " + flags);
  SharedLanesNvfp4 kernel(request.kernel.signature(), groups, kept);
  return audit(kernel, request.options);
}

TEST(SharedLanes, OfAQuantiserFailUntilTheyAreDeclared) {
  for (const auto& [random, declaration] : {std::pair("--random bits:32 --lanes 4 ", "--shared-bits"),
                                            std::pair("--random seed ", "--dependent-within 3")}) {
    // Both lanes of a pair go up too often in one draw of 2^16, which a quick audit cannot see.
    const Result undeclared = audit_shared_lanes(random + std::string("--budget 100000000"));
    EXPECT_THAT(ids(undeclared), ElementsAre("lanes"));
    EXPECT_EQ(finding(undeclared, "lanes").accept, declaration);
    const std::string flags = std::string(random) + declaration;
    const Result declared = audit_shared_lanes(flags);
    EXPECT_EQ(declared.verdict, Verdict::pass) << flags;
    EXPECT_FALSE(declared.ruled_out.empty());
    EXPECT_THAT(ids(audit_shared_lanes(flags, 2)), ElementsAre("lanes")) << flags;
    EXPECT_THAT(ids(audit_shared_lanes(flags, 1, 0xf000)), testing::Contains("probability")) << flags;
  }
}

/// The right quantiser, which fails on an input or a scale outside a range.
class Fussy final : public Kernel {
 public:
  explicit Fussy(const AuditRequest& request)
      : Kernel("test", request.kernel.signature()),
        right_(open_builtin(request.kernel)),
        contract_(request.options.contract) {}

  void run(const Call& call) override {
    check(call.x(), call.size, contract_.range);
    if (signature().shape.op == Op::quantise)
      check(call.operands[1], 1, contract_.range2.value_or(MagnitudeRange{Rational::power_of_two(-149)}));
    right_->run(call);
  }

 private:
  static void check(Column column, std::size_t size, const std::optional<MagnitudeRange>& range) {
    if (!range) return;
    const double low = range->low.to_double();
    const double high = range->high ? range->high->to_double() : std::numeric_limits<float>::max();
    for (const float x : std::span(column.as<float>(), size)) {
      if (std::isnan(x) || std::abs(x) < low || std::abs(x) > high) throw KernelError("is given " + std::to_string(x));
    }
  }

  std::unique_ptr<Kernel> right_;
  Contract contract_;
};

TEST(QuantiserRanges, NoProbeLeavesThem) {
  for (const char* flags :
       {"--to mxfp4 --range 2^-10:100", "--to mxfp4 --range 2^-30:2^-20 --random seed",
        "--to mxfp8 --range 2^20: --random hidden", "--to nvfp4 --range 0.01:50 --second-output columns",
        "--to nvfp4 --range :1e6 --random seed+offset", "--to int8 --block row --range 1e-3:1e3 --random seed",
        "--to uint8 --block 16 --zero-point yes --range 0.1:1000 --multiple-of 1",
        "--to int8 --block 16 --zero-point yes --range :2 --random seed",
        "--to int8 --op quantise --range 0.5:100 --random seed",
        "--to uint8 --op quantise --range :1 --range2 2^-12:2^-4 --random seed",
        "--to int8 --op quantise --range 1000:"}) {
    const AuditRequest request = request_of(flags);
    Fussy kernel(request);
    const Result result = audit(kernel, request.options);
    EXPECT_EQ(result.verdict, Verdict::pass) << flags << testing::PrintToString(causes(result))
                                             << testing::PrintToString(ids(result, Verdict::inconclusive));
    EXPECT_FALSE(result.range.empty());
  }
}

TEST(QuantiserRanges, FaultsWithinThemStillShow) {
  const auto halved = [right = Steps{}.draw](const Block& block, std::size_t i) { return right(block, i) / 2; };
  const auto shared = [](const Block& block, std::size_t) { return mix(mix(block.call.seed) + block.number); };
  for (const char* range : {"2^-30:2^-20", "1:1000", "2^20:"}) {
    const std::string flags = std::string("--to int8 --block 32 --range ") + range;
    EXPECT_THAT(ids(audit_steps(flags, {.draw = halved})), testing::Contains("probability")) << range;
    EXPECT_THAT(ids(audit_steps(flags, {.draw = shared})), testing::Contains("lanes")) << range;
  }
}

TEST(Tiles, OptionsThatCannotBeAuditedAreRefused) {
  for (const auto& [flags, message] :
       {std::pair("--to mxfp4 --range 1:2", "a factor of 16 apart"),
        {"--to int8 --block 2x3x4", "--block takes"},
        {"--to int8 --block rows", "--block takes"},
        {"--to int8 --block 512x512", "65,536"},
        {"--to int8 --block row --shape flat", "a flat array has no such blocks"},
        {"--to nvfp4 --zero-point yes", "integer elements"},
        {"--to int8 --block 32 --zero-point yes --scale-rule floor", "without a zero point"},
        {"--to int8 --block column --random seed --dependent-within 3", "follow each other"},
        {"--to mxfp4 --intermediate binary64", "as precise as"},
        {"--to mxfp4 --intermediate bfloat16:sticky", "to nearest"}}) {
    EXPECT_THAT([flags = flags] { audit_right_builtin(flags); }, testing::ThrowsMessage<InputError>(HasSubstr(message)))
        << flags;
  }
}

}  // namespace
}  // namespace sraudit
