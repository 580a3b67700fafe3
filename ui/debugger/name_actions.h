#pragma once

#include "ui/window_parts.h"

namespace switchyard::ui {

class IterationsPanel;

/// Adds Copy Name and Rename Variable to the Edit menu, and to the menus of nodes and of the table's columns.
void addNameActions(const WindowParts &parts, IterationsPanel &iterations);

} // namespace switchyard::ui
