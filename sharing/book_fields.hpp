#pragma once

#include <boost/pfr/tuple_size.hpp>
#include <sraudit/sharing/books.hpp>

/// Each structure in a checkpoint lists its keys once. The keys are those of format 3, and their order is that of
/// format 2, whatever becomes of the members behind them.
namespace sraudit::stored {

/// Does not compile once T has another number of members.
template <std::size_t count, class T>
constexpr void require_members(const T& /*it*/) {
  static_assert(boost::pfr::tuple_size_v<T> == count, "a checkpoint would lose a member: list it here");
}

// clang-format off
void fields(Position& it, auto key) {
  require_members<2>(it), key("remainder", it.remainder), key("dropped", it.dropped);
}
void fields(Probe& it, auto key) {
  require_members<6>(it), key("stretch", it.stretch), key("index", it.index), key("x", it.x), key("down", it.down), key("up", it.up), key("at", it.at);
}
void fields(Source& it, auto key) {
  require_members<5>(it), key("word", it.word), key("seed", it.seed), key("lane", it.lane), key("length", it.length), key("line", it.line);
}
void fields(Stray& it, auto key) {
  require_members<3>(it), key("probe", it.probe), key("source", it.source), key("y", it.y);
}
void fields(Sample& it, auto key) {
  require_members<3>(it), key("ups", it.ups), key("draws", it.draws), key("low", it.interval.low), key("high", it.interval.high);
}
void fields(Measurement& it, auto key) {
  require_members<6>(it), key("stretch", it.stretch), key("index", it.index), key("up", it.up), key("error", it.error), key("bias", it.bias);
  key("sample", it.sample);
}
void fields(Asymmetry& it, auto key) {
  require_members<2>(it), key("one", it.one), key("other", it.other);
}
void fields(Record& it, auto key) {
  require_members<14>(it), key("stray", it.stray), key("moved", it.moved), key("misplaced", it.misplaced), key("classes", it.classes);
  key("worst", it.worst), key("worst_astray", it.worst_astray), key("most_biased", it.most_biased);
  key("worst_mean", it.worst_mean), key("most_biased_mean", it.most_biased_mean), key("asymmetry", it.asymmetry);
  key("counted", it.counted), key("violating", it.violating), key("suspected", it.suspected), key("fitting", it.fitting);
}
void fields(Mismatches& it, auto key) {
  require_members<2>(it), key("kept", it.kept), key("dropped", it.dropped);
}
void fields(GapSum& it, auto key) {
  require_members<2>(it), key("ups", it.ups), key("inputs", it.inputs);
}
void fields(WordCounts& it, auto key) {
  require_members<3>(it), key("words", it.words), key("ups", it.ups), key("astray", it.astray);
}
void fields(Observations& it, auto key) {
  require_members<4>(it), key("records", it.records), key("mismatches", it.mismatches), key("gap_sums", it.gap_sums), key("word_counts", it.word_counts);
}
void fields(Share& it, auto key) {
  require_members<5>(it), key("units", it.units.ranges), key("cases", it.cases), key("evaluations", it.evaluations), key("threaded", it.threaded);
  key("observed", it.observed);
}
void fields(LoadedFile& it, auto key) {
  require_members<2>(it), key("path", it.path), key("checksum", it.checksum);
}
// clang-format on

}  // namespace sraudit::stored
