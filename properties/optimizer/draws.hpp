#pragma once

#include <bitset>
#include <sraudit/properties/optimizer/storage.hpp>

namespace sraudit::training {

/// The check `draws`. Where an element and its copy go to different neighbors, either is as likely to be the one that
/// goes up. Two such events agree half the time if their draws are independent, and always or never if they are shared.
class DrawRecord {
 public:
  void observe(const Step& step);
  Check conclude(Bench& bench, const std::vector<Storage>& storages) const;

 private:
  /// Of one tensor in one step, for each of its first elements.
  struct Splits {
    using Bits = std::bitset<2048>;

    Bits is_split;
    /// The element, and not its copy, went further from zero; and the same toward plus infinity.
    std::array<Bits, 2> went_up;
  };

  /// One tensor, and another so many steps earlier or elements further on.
  struct Link {
    std::size_t tensor = 0;
    std::size_t other = 0;
    std::size_t lag = 0;
    std::size_t shift = 0;
  };

  std::vector<Link> links_between(const std::vector<Storage>& storages) const;
  /// The splits that both have, and those of them that agree in each of the two senses.
  std::array<std::uint64_t, 3> agreement(const Link& link) const;
  static Finding finding_of(const Link& link, const std::vector<Storage>& storages);

  /// For each tensor and step.
  std::vector<std::vector<Splits>> splits_;
  std::vector<Extents> shapes_;
};

}  // namespace sraudit::training
