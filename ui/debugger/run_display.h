#pragma once

#include "core/debug/session.h"
#include "core/views/node_details.h"
#include "ui/window_parts.h"

namespace switchyard::ui {

class Debugger;
class GraphPane;
class TensorView;
class VocabularyFile;

/// Makes the panes, the selection, the inspector and the Tensor tab follow a run.
class RunDisplay : public QObject {
    Q_OBJECT

public:
    RunDisplay(Debugger &debugger, VocabularyFile &vocabulary, const WindowParts &parts);

    /// Brings up the Tensor tab on a value that does not change with the run.
    void showTensor(const QString &name, const Tensor &tensor);
    /// Moves the run by an iteration, to where that has the tensor that the user is looking at.
    void moveIteration(Direction direction);
    /// Asks for another value of the tensor that the Tensor tab follows.
    void askToChange();

private:
    void showMoment(bool isNewStop);
    void overlay(GraphPane &pane);
    void fillIn(Details &details) const;
    void showSelected(const QObject *source);
    void showTracked();
    void showSeries();
    /// The selected node, unless a step selected it.
    std::optional<NodeId> usersNode() const;

    Debugger &m_debugger;
    WindowParts m_parts;
    TensorView *m_tensorView;
    /// What the Tensor tab follows, in the run's stage.
    Value m_tracked;
    /// The user chose what the tab shows, so a step does not replace it.
    bool m_isChosen = false;
};

} // namespace switchyard::ui
