#pragma once

#include <sraudit/properties/optimizer/course.hpp>

namespace sraudit::training {

/// Adds the weights under each kind of gradient beside the reference's, and each narrow state tensor beside that of
/// `wide`.
void draw_courses(const Track& track, const std::vector<Storage>& storages, const Course& own, const Course& reference,
                  const Course& wide, std::vector<Figure>& figures);

}  // namespace sraudit::training
