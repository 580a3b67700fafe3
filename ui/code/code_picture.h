#pragma once

#include "core/diagram/display_list.h"

namespace switchyard::ui {

class CodeView;

/// The lines of a view that no fold hides, with the values and the mark of its run, as a picture to copy or export.
/// With `onlySelected`, just the selected lines and their blocks. It has no elements if no line is left.
diagram::DisplayList pictureOf(const CodeView &view, bool onlySelected);

} // namespace switchyard::ui
