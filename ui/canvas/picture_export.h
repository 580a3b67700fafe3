#pragma once

#include "core/views/pictures.h"

#include <QImage>

namespace switchyard::ui {

/// The pictures side by side, each under its title, at twice their size or as much less as memory demands.
QImage renderPictures(const std::vector<StagePicture> &pictures);

/// Writes SVG, PNG or PDF, as the path ends, in the present theme. Throws Error.
void exportPictures(const std::vector<StagePicture> &pictures, const std::filesystem::path &path);

} // namespace switchyard::ui
