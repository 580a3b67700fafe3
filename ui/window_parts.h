#pragma once

#include "ui/menus.h"

class QBoxLayout;

namespace switchyard::ui {

class Document;
class InputsPanel;
class Inspector;
class Selection;
class StagePanes;
class Tabs;

/// What the debugger's parts attach themselves to.
struct WindowParts {
    QWidget &window;
    Document &document;
    Selection &selection;
    StagePanes &panes;
    InputsPanel &inputs;
    Inspector &inspector;
    Tabs &tabs;
    Menus menus;
    /// A row in the tool bar, and a column between the panes and the tabs.
    QBoxLayout &toolBar;
    QBoxLayout &underPanes;
};

} // namespace switchyard::ui
