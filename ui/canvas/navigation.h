#pragma once

#include "ui/menus.h"
#include "ui/selection.h"

namespace switchyard::ui {

class Document;
class StagePanes;

/// The Go menu: moves the selection through its history, along edges and through the rewrites, and chooses stages.
class Navigation : public QObject {
    Q_OBJECT

public:
    Navigation(Document &document, Selection &selection, StagePanes &panes);
    void addActions(const Menus &menus);

private:
    void travel(void (Selection::*move)());
    void followEdge(bool upwards);
    void takeOtherEdge(int step);
    void stepThroughRewrites(int step);

    Document &m_document;
    Selection &m_selection;
    StagePanes &m_panes;
    /// The ends of all the edges that the last move along one could have taken.
    std::vector<NodeId> m_ends;
};

} // namespace switchyard::ui
