#pragma once

#include "core/debug/session.h"
#include "ui/window_parts.h"

namespace switchyard::ui {

class Banner;
class Debugger;

/// The Debug menu and its buttons, what the menus of nodes and inputs offer a run, and the banner that says why it
/// stopped.
class RunControls : public QObject {
    Q_OBJECT

public:
    RunControls(Debugger &debugger, const WindowParts &parts);

signals:
    /// These two concern the tensor on show, so they are left to what shows it.
    void iterationRequested(switchyard::Direction direction);
    void changeRequested();

private:
    QAction *addMove(const QString &text, const QString &shortText, const QKeySequence &keys, Move move,
                     Direction direction);
    void addMoves();
    void addBreakpointActions();
    void addNodeActions(QMenu &menu, const Node &node, int output);
    void addInputActions(QMenu &menu, const GraphInput &input);
    void addChangeActions();
    void updateActions();

    void runOrPause();
    /// The selected node, or what it is in the stage that runs.
    const Node *selectedInRun() const;
    /// The same, but null for a node that takes no step.
    const Node *selectedStep() const;
    void toggleBreakpoint(const Breakpoint &breakpoint);
    void findNaN();
    void explainStop();
    void askForOutputs();

    Debugger &m_debugger;
    WindowParts m_parts;
    Banner *m_banner;
    QAction *m_run = nullptr;
    QAction *m_undoChanges = nullptr;
    int m_lastSeed = 0;
    QList<QAction *> m_needModel;
    QList<QAction *> m_needRun;
    std::vector<std::pair<QAction *, Breakpoint::Kind>> m_specials;
};

} // namespace switchyard::ui
