// Kernels that take tensors of any shape, matrices, or one fixed shape.
#include <numeric>
#include <sraudit/adapters/quantiser_shape.hpp>
#include "tensor_harness.hpp"

namespace sraudit {
namespace {

using namespace harness;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Kind = Tensors::Kind;
using Storage = Tensor::Storage;

const Tensors any{Kind::any};
const Tensors matrix{Kind::matrix};
const Tensors fixed{Kind::fixed, {70, 300}};

TEST(Tensor, EveryStorageGivesEachElementAPlaceOfItsOwnWithinItsRoom) {
  for (const Storage storage :
       {Storage::contiguous, Storage::transposed, Storage::channels_last, Storage::sliced, Storage::stepped}) {
    const Tensor tensor = Tensor::of({2, 3, 4, 5}, storage);
    const Tensor::Memory memory = tensor.memory();
    std::set<std::size_t> places;
    for (std::size_t place = 0; place < tensor.size(); ++place) {
      const Tensor::Index index = tensor.index_of(place);
      places.insert(std::inner_product(index.begin(), index.end(), memory.strides.begin(), memory.start));
    }
    EXPECT_EQ(places.size(), tensor.size());
    EXPECT_LT(*places.rbegin(), memory.room);
  }
  EXPECT_THAT(Tensor::of({2, 3, 4, 5}, Storage::channels_last).memory().strides, ElementsAre(60, 1, 15, 3));
  EXPECT_THAT(Tensor::of({2, 3}, Storage::broadcast).memory().strides, ElementsAre(0, 1));
}

TEST(Tensors, ARightKernelPassesInEveryKindOfShape) {
  for (const Tensors& tensors : {any, matrix, fixed, Tensors{Kind::fixed, {5, 9}}, Tensors{Kind::fixed, {3001}}}) {
    const Result result = audit_tensors(tensors, right_entry);
    EXPECT_EQ(result.verdict, Verdict::pass) << testing::PrintToString(tensors.extents);
    EXPECT_NE(result.covered.tensors, "");
    const auto with_word = [](const Entry& at) { return add_noise(at.x(), at.call.words.get(at.place)); };
    EXPECT_EQ(audit_tensors(tensors, with_word, quick(), "bits:16").verdict, Verdict::pass);
  }
}

TEST(Tensors, AFixedShapeOfOddBlocksIsCutIntoPieces) {
  const Format scale = parse_format("binary32");
  Shape shape = quantiser::Scheme{100, scale}.shape(parse_format("int8"));
  shape.tensors = {Kind::fixed, {3, 100}};
  const auto kernel = open_builtin({.name = "builtin:quantiser",
                                    .from = scale,
                                    .to = parse_format("int8"),
                                    .randomness = Randomness::parse("seed"),
                                    .shape = shape});
  EXPECT_EQ(audit(*kernel, quick()).verdict, Verdict::pass);
}

TEST(Tensors, EveryCallHasTheFixedShape) {
  std::set<Tensor::Index> seen;
  audit_tensors(fixed, [&](const Entry& at) {
    if (at.place == 0) seen.insert(at.call.tensor.extents());
    return right_entry(at);
  });
  EXPECT_THAT(seen, ElementsAre(fixed.extents));
}

TEST(Tensors, IgnoredStridesAreNamedInTheTensorsIndices) {
  const Result result = audit_tensors(any, [](const Entry& at) {
    const Tensor& tensor = at.call.tensor;
    if (tensor.storage != Storage::transposed || tensor.rank != 2) return right_entry(at);
    const std::size_t place = at.place % tensor.rows() * tensor.columns() + at.place / tensor.rows();
    return add_noise(at.call.x().as<std::uint32_t>()[place], at.draw(at.place));
  });
  EXPECT_THAT(ids(result), ElementsAre("batch"));
  const Finding& found = finding(result, "batch");
  EXPECT_EQ(found.cause, "ignores-strides");
  EXPECT_THAT(found.observed, AllOf(HasSubstr("at [0, 1] of a transposed"), HasSubstr("of element [1, 0]")));
  EXPECT_THAT(found.witness->strides, ElementsAre(1, 131));
  EXPECT_EQ(found.accept, "--shape flat");
}

struct Reuse {
  const char* message;
  std::function<std::uint64_t(const Entry&)> index;
};

TEST(Tensors, DrawsThatComeAgainAreNamedAlongTheirAxes) {
  const std::vector<Reuse> faults{
      {"one row of noise is broadcast", [](const Entry& at) { return at.column; }},
      {"each tile of 16 x 32", [](const Entry& at) { return at.row % 16 * 32 + at.column % 32; }},
      {"each tile of 12 x ", [](const Entry& at) { return ((at.row % 12) << 32) + at.column; }},
      {"share a draw", [](const Entry& at) { return at.row + at.column; }},
      {"share",
       [](const Entry& at) { return ((at.row / 32 + at.column / 32) << 32) + at.row % 32 * 32 + at.column % 32; }},
      {"has from column 0 on", [](const Entry& at) {
         const std::size_t whole = at.call.tensor.columns() / 16 * 16;
         return (at.row << 32) + (at.column >= whole ? at.column - whole : at.column);
       }}};
  for (const auto& [message, index] : faults) {
    for (const Tensors& tensors : {any, fixed}) {
      const Result result = audit_tensors(tensors, [&, &index = index](const Entry& at) {
        return at.rounded(at.call.tensor.rank > 1 ? index(at) : at.place);
      });
      ASSERT_THAT(ids(result), ElementsAre("lanes")) << message;
      EXPECT_EQ(finding(result, "lanes").cause, "shared-draws");
      EXPECT_THAT(finding(result, "lanes").message, HasSubstr(message));
      EXPECT_THAT(finding(result, "lanes").witness->indices, testing::SizeIs(2));
    }
  }
}

TEST(Tensors, NoiseThatIsBroadcastOverABatchIsFound) {
  const Result result = audit_tensors(any, [](const Entry& at) {
    const Tensor& tensor = at.call.tensor;
    return at.rounded(tensor.rank > 2 ? at.place % (at.call.size / tensor.sizes[0]) : at.place);
  });
  EXPECT_THAT(finding(result, "lanes").message, HasSubstr("broadcast along axis 0"));
}

TEST(Tensors, APartWithoutNoiseIsFoundThoughOtherCallsArePadded) {
  const std::vector<std::function<bool(const Entry&)>> parts{
      [](const Entry& at) { return at.place + 1 == at.call.size; },
      [](const Entry& at) { return at.row + 1 == at.call.tensor.rows(); },
      [](const Entry& at) {
        return at.row >= at.call.tensor.rows() / 8 * 8 && at.column >= at.call.tensor.columns() / 8 * 8;
      }};
  for (const auto& is_in_part : parts) {
    for (const Tensors& tensors : {any, fixed}) {
      const Result result = audit_tensors(tensors, [&](const Entry& at) {
        return at.call.tensor.rank > 1 && is_in_part(at) ? add_noise(at.x(), 0) : right_entry(at);
      });
      EXPECT_THAT(ids(result), testing::Contains("lanes"));
      EXPECT_EQ(finding(result, "lanes").cause, "unfair-position");
    }
  }
}

TEST(Tensors, FewBitsInTheCodeForMatricesAreFound) {
  const Result result = audit_tensors(any, [](const Entry& at) {
    return add_noise(at.x(), at.draw(at.place) & (at.call.tensor.rank == 2 ? 0xff00 : 0xffff));
  });
  EXPECT_THAT(ids(result), ElementsAre("batch"));
  EXPECT_EQ(finding(result, "batch").cause, "depends-on-shape");
}

TEST(Tensors, NegativeInputsAreComparedOnEveryPath) {
  const Result result = audit_tensors(any, [](const Entry& at) {
    return at.call.tensor.storage == Storage::sliced && at.x() >> 31 != 0 ? add_noise(at.x(), 0) : right_entry(at);
  });
  EXPECT_NE(result.verdict, Verdict::pass);
  EXPECT_THAT(finding(result, "batch").message, HasSubstr("sliced"));
}

TEST(Tensors, CallsThatShareDrawsOnlyOnTensorsFailStreams) {
  for (const std::uint64_t stride : {1, 42}) {
    for (const Tensors& tensors : {any, matrix}) {
      const Result result = audit_tensors(tensors, [&](const Entry& at) {
        return add_noise(at.x(), mix(mix(at.call.seed + stride * at.row) + at.column));
      });
      EXPECT_EQ(finding(result, "streams").cause, "seeds-share-draws") << stride;
    }
  }
  const Result frozen = audit_tensors(any, [](const Entry& at) {
    return at.call.tensor.rank > 1 ? add_noise(at.x(), mix(at.place)) : right_entry(at);
  });
  EXPECT_THAT(ids(frozen), ElementsAre("streams"));
  EXPECT_EQ(finding(frozen, "streams").cause, "calls-share-draws");
}

TEST(Tensors, ARowIndexOf16BitsIsFoundAtStandardEffort) {
  const Result result = audit_tensors(
      matrix, [](const Entry& at) { return at.rounded(((at.row % 65536) << 32) + at.column); }, {.longest = 1 << 22});
  EXPECT_THAT(finding(result, "lanes").message, HasSubstr("65536"));
}

Result audit_refusing(const std::function<bool(const Tensor&)>& refuses) {
  return audit_tensors(any, [&](const Entry& at) {
    if (refuses(at.call.tensor)) throw KernelError("raises ValueError");
    return right_entry(at);
  });
}

TEST(Tensors, WhatAKernelRefusesIsLeftOutAndNamed) {
  const Result flat = audit_refusing([](const Tensor& tensor) { return tensor.is_set; });
  EXPECT_EQ(flat.verdict, Verdict::pass);
  EXPECT_EQ(flat.covered.refused, "tensors of several axes");
  EXPECT_THAT(flat.covered.tensors, IsEmpty());

  const Result matrices = audit_refusing([](const Tensor& tensor) { return tensor.rank != 2; });
  EXPECT_EQ(matrices.verdict, Verdict::pass);
  EXPECT_EQ(matrices.covered.refused, "flat arrays");

  const Result dense = audit_refusing([](const Tensor& tensor) { return tensor.storage == Storage::transposed; });
  EXPECT_EQ(dense.verdict, Verdict::pass);
  EXPECT_EQ(dense.covered.refused, "transposed tensors");
}

TEST(Tensors, AnErrorOnADeclaredShapeFailsAndTheRestIsJudged) {
  const Result result = audit_tensors(matrix, [](const Entry& at) {
    if (at.call.tensor.rows() == 131) throw KernelError("returns the error 1");
    return add_noise(at.x(), at.draw(at.place) & 0xf000);
  });
  EXPECT_THAT(ids(result), testing::IsSupersetOf({"execution", "probability"}));
  EXPECT_THAT(finding(result, "execution").observed, HasSubstr("131 x 197"));
}

TEST(Tensors, AKernelThatCompilesEachShapeGetsThree) {
  std::vector<Tensor> seen;
  bool has_warned = false;
  const auto compiled = [&](const Entry& at) {
    if (!std::exchange(has_warned, true)) throw WouldCompile{};
    if (at.place == 0 && std::ranges::count(seen, at.call.tensor) == 0) seen.push_back(at.call.tensor);
    return right_entry(at);
  };
  EXPECT_EQ(audit_tensors(any, compiled, {.budget = 1 << 28}).verdict, Verdict::pass);
  EXPECT_EQ(seen.size(), 3U);
}

}  // namespace
}  // namespace sraudit
