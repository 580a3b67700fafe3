#pragma once

#include "ui/window_parts.h"

namespace switchyard::ui {

class Debugger;

/// Makes the debugger and all its views, which the window then owns.
Debugger *attachDebugger(const WindowParts &parts);

} // namespace switchyard::ui
