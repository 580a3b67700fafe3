#pragma once

#include "core/views/name_completion.h"

class QLineEdit;

namespace switchyard::ui {

class Debugger;

/// The stage that the debugger runs, or `after` while that is being made; null if no valid model is open.
std::shared_ptr<const Graph> graphOf(const Debugger &debugger);

/// Lists that graph's names under the field as the user types. Tab takes the first, and Return one that is marked.
void completeNames(QLineEdit &field, const Debugger &debugger, NameField kind);

} // namespace switchyard::ui
