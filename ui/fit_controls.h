#pragma once

class QMenu;
class QWidget;

namespace switchyard::ui {

class Document;
class StagePanes;

/// The target, the other options of fitting, and what is assumed. It belongs to `parent`.
QMenu *makeTargetMenu(Document &document, QWidget &parent);

/// For the tool bar: it names the target, and opens such a menu.
QWidget *makeTargetButton(Document &document, QWidget &parent);

/// From now on, the menu of a loop offers a bound, and that of a conditional its branches.
void offerAssumptions(Document &document, StagePanes &panes);

} // namespace switchyard::ui
