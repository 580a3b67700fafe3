#pragma once

class QMenu;

namespace switchyard::ui {

class Debugger;
class Document;
class Selection;
class StagePanes;

/// Ties the code in both panes to the selection and to the debugger, and adds its actions to the View menu.
void attachCode(Debugger &debugger, StagePanes &panes, const Document &document, Selection &selection, QMenu &viewMenu);

/// Shows the right pane's stage as code there, and as a graph on the left.
void showCodeBesideGraph(StagePanes &panes);

} // namespace switchyard::ui
