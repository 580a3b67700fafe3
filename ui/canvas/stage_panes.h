#pragma once

#include "core/diagram/view_state.h"
#include "ui/menus.h"
#include "ui/selection.h"

#include <QSplitter>

namespace switchyard {
struct ModelComparison;
}

namespace switchyard::ui {

class Document;
class GraphPane;
class Segments;

/// Two stages side by side, with one selection between them.
class StagePanes : public QSplitter {
    Q_OBJECT

public:
    StagePanes(Document &document, Selection &selection);
    void addActions(const Menus &menus);

    /// Chooses the right pane's stage; for the tool bar.
    QWidget *picker() const;
    GraphPane &left() const { return *m_left; }
    GraphPane &right() const { return *m_right; }
    /// The left is hidden when it would all but repeat the right, or when the user wants the room.
    std::vector<GraphPane *> visiblePanes() const;
    /// The one last clicked.
    GraphPane &active() const;
    void activate(GraphPane &pane);
    /// A stage that the conversion lacks is shown once the document has made it.
    void showStage(GraphPane &pane, Stage stage);
    /// It is checked while both panes show.
    QAction &sideBySide() const { return *m_sideBySide; }
    /// The user's choice, for the models that conversion changes enough.
    bool prefersTwoPanes() const { return m_prefersTwoPanes; }
    /// The region that is selected in the active pane, or else in the right one; null with neither.
    std::pair<GraphPane *, diagram::RegionId> selectedRegion() const;
    /// Puts the first model in the left pane, with the differences marked and the selection linked. The second must be
    /// the document's, at the stage of the right pane. Null brings `before` back.
    void showComparison(std::shared_ptr<const ModelComparison> comparison);
    bool showsOtherModel(const GraphPane &pane) const { return m_comparison && &pane == m_left; }
    /// What picking a node of the pane's graph selects.
    Subject subjectOf(const GraphPane &pane, NodeId node, int regionIndex) const;
    /// What any menu offers for a node of the document's model. `output` is -1 unless a value was pointed at.
    void addNodeActions(QMenu &menu, const GraphPane &pane, const Node &node, int output);

signals:
    void stagesChanged();
    /// Lets others add to the menu of a node. `output` is -1 unless a value was pointed at.
    void nodeMenuOpening(QMenu *menu, switchyard::Stage stage, const switchyard::Node &node, int output);
    /// The same for the menu of whatever is selected.
    void selectionMenuOpening(QMenu *menu, bool isRegion);
    void failed(const switchyard::Diagnostic &error);

private:
    void connectPane(GraphPane &pane);
    void showConversion(bool anotherModel);
    void arrange();
    std::vector<NodeId> nodesToRing(Stage stage) const;
    std::vector<NodeId> nodesToRingInOtherModel() const;
    std::optional<NodeId> placeOfLoneNode(const GraphPane &pane) const;
    bool isComparisonCurrent() const;
    bool wantsLeftPane(Stage left, Stage right) const;
    void compare();
    void showSelection(GraphPane &pane, bool reveal);
    Subject subjectOf(const GraphPane &pane, int element) const;
    void pick(GraphPane &pane, int element);
    void showStageMenu(GraphPane &pane, QPoint position);
    void showElementMenu(GraphPane &pane, int element, QPoint position);
    void showAwaited();
    void shareWidth();
    void follow(GraphPane &pane, int edge, bool towardsTarget);

    Document &m_document;
    Selection &m_selection;
    GraphPane *m_left;
    GraphPane *m_right;
    GraphPane *m_active;
    Segments *m_picker;
    std::shared_ptr<const ModelComparison> m_comparison;
    std::vector<Stage> m_stages;
    /// The choices that wait for the document.
    std::vector<std::pair<GraphPane *, Stage>> m_awaited;
    bool m_isWidthShared = true;
    bool m_prefersTwoPanes = true;
    /// `before` is much the same as the result, and the user has not asked to see it.
    bool m_leftWouldRepeat = false;
    bool m_leftWasAskedFor = false;
    QAction *m_sideBySide;
    QAction *m_marksChanges;
    QAction *m_dimsUnrelated;
};

} // namespace switchyard::ui
