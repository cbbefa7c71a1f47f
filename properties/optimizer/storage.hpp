#pragma once

#include <sraudit/properties/optimizer/steps.hpp>

namespace sraudit::training {

/// How an optimiser stores one tensor.
struct Storage {
  enum class Kind {
    full,           ///< in binary32 or wider
    stochastic,     ///< by draws of its own
    deterministic,  ///< to nearest, or in another way without draws
    compensated,    ///< `partner` holds what rounding left over
    copy,           ///< `partner` holds the same values in full precision
    remainder,      ///< it is the partner of a compensated tensor
    coded,          ///< in a form that is not read, such as integers with scales
  };

  /// It has no values.
  StoredTensor tensor;
  Kind kind = Kind::full;
  std::string partner;
  /// The tensor stands for its own value plus this times its partner's.
  float partner_sign = 1;
  /// Its rounding varies between runs, and yet an element and its copy go the same way.
  bool halves_share = false;
  /// As in "to nearest in bfloat16".
  std::string text;

  bool is(Kind other) const { return kind == other; }
};

/// Tells from steps how each tensor is stored.
class StorageSurvey {
 public:
  void observe(const Step& step);
  /// In the order of the state.
  std::vector<Storage> conclude() const;

 private:
  /// Of the pairs of outcomes that could tell a tensor's own draws from those of the tensors that it is computed from:
  /// in how many it moved, and in how many the two differ.
  struct Chance {
    double moved = 0;
    double differed = 0;
  };

  /// Of another tensor's elements beside this one's.
  struct Relation {
    double count = 0;
    double within_gap = 0;
    double above_noise = 0;
    double near = 0;
    /// The sum of the products of the two changes, in gaps.
    double moves_along = 0;
  };

  struct Tally {
    StoredTensor tensor;
    Extents shape;
    Chance halves;
    Chance runs;
    std::map<std::string, Relation> others;
    /// Of the results that are not their target: how many, and their errors of magnitude in gaps.
    double inexact = 0;
    double errors = 0;
    bool has_target = false;
  };

  static void relate(Tally& tally, const Step& step, std::size_t place);
  static void compare_with_target(Tally& tally, const StoredTensor& stored, const StoredTensor& target);
  static Storage storage_of(const Tally& tally, const std::vector<Tally>& all);

  std::vector<Tally> tallies_;
  int steps_ = 0;
};

/// Adds the fact `stored` for each name.
void state_storage(const std::vector<Storage>& storages, Result& result);

}  // namespace sraudit::training
