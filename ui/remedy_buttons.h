#pragma once

#include "core/views/hint_actions.h"
#include "ui/base/widgets.h"

namespace switchyard::ui {

class Document;
class RowList;

/// Names a hint by its button. What only the command line can do keeps its flag.
std::string spellAsButton(const Hint &hint);

/// Changes the document's options, after a dialog if the action has questions. It returns at once.
void carryOut(const HintAction &action, Document &document, QWidget *parent);

/// The first few of what can be done about a remedy. `parent` is for their dialogs.
std::vector<Banner::Choice> choicesFor(const Remedy &remedy, Document &document, QWidget *parent);

/// From now on, each row of the list ends in the buttons of its remedy.
void addRemedyButtons(RowList &list, Document &document, std::function<Remedy(int row)> remedyOf);

} // namespace switchyard::ui
