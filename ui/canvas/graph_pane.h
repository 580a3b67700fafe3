#pragma once

#include "core/views/heat_overlay.h"
#include "core/views/pictures.h"
#include "ui/base/job.h"

#include <QWidget>

class QBoxLayout;
class QLabel;
class QStackedWidget;
class QToolButton;

namespace switchyard::ui {

class Canvas;
class Segments;
class StageCodeView;

/// One stage of a conversion under its heading, as a graph or as code. It keeps what is open, and lays the stage out
/// again when that changes.
class GraphPane : public QWidget {
    Q_OBJECT

public:
    GraphPane();

    /// Shows nothing for a null conversion. `afresh` forgets what was open.
    void setContent(std::shared_ptr<const Conversion> conversion, Stage stage, bool afresh);
    const std::shared_ptr<const Conversion> &conversion() const { return m_conversion; }
    Stage stage() const { return m_stage; }
    Canvas &canvas() const { return *m_canvas; }
    StageCodeView &codeView() const { return *m_codeView; }
    bool showsCode() const;
    void setShowsCode(bool showsCode);
    /// Whether the canvas shows the present content. If not, it shows nothing or is about to change.
    bool isDrawn() const { return m_drawn; }
    QString title() const;
    QString subtitle() const { return m_subtitle; }
    /// Shown in place of the subtitle while it is not empty.
    void setStatus(const QString &status);
    QString status() const { return m_status; }
    void addToHeading(QWidget *widget);

    /// With no other graph, it marks nothing.
    void compareWith(const Comparison &comparison);

    /// Rings these nodes, or region `regionIndex` of the first.
    void setSelection(std::vector<NodeId> nodes, int regionIndex);
    enum class Opening { Nothing, WhatHidesIt, ItselfToo };
    /// Brings the node, or that region of it, into sight.
    void reveal(NodeId node, int regionIndex, Opening opening);

    /// Opens or closes a box, which stays where it is on screen.
    void toggle(int element);
    /// Opens this many levels of boxes, or as many as stay readable.
    void setLevels(std::optional<int> levels);
    /// Draws every stage in this pane as ViewState::flat says.
    void setFlat(bool flat);
    /// Fills the pane with a region, or with the whole graph.
    void enter(std::optional<diagram::RegionId> region);
    void leave();
    /// The region that entering an element would show.
    std::optional<diagram::RegionId> regionOf(int element) const;

    /// The debugger's marks, and the fading of all but a node's lineage, which add up.
    void setOverlay(Overlay overlay);
    /// By node id; empty to fade nothing.
    void setLineage(std::vector<bool> lineage);
    /// Colours the boxes, in every picture until the content changes.
    void setHeat(std::optional<Heat> heat);

signals:
    /// The canvas has a new picture, and has lost its overlay.
    void drawn();
    void showsCodeChanged();
    void titleClicked(QPoint globalPosition);
    void failed(const switchyard::Diagnostic &error);

protected:
    void showEvent(QShowEvent *event) override;

private:
    struct Place {
        NodeId node;
        int regionIndex;
        Opening opening = Opening::Nothing;
    };
    /// A box, by its key, and where the middle of its top is on screen.
    struct Anchor {
        std::string key;
        QPointF position;
    };

    const Graph &graph() const { return m_conversion->graph(m_stage); }
    diagram::ViewState &view() { return m_views[m_stage]; }
    const Region *rootRegion();
    int elementOf(Place place) const;
    void anchorAt(int element);
    void layOut();
    void publish(StagePicture picture);
    void ringSelection();
    void pursueReveal();
    void showOverlay();
    void updateHeading();
    void fitHeading();
    void resizeEvent(QResizeEvent *event) override;

    std::shared_ptr<const Conversion> m_conversion;
    Stage m_stage = Stage::After;
    std::map<Stage, diagram::ViewState> m_views;
    Comparison m_comparison;
    std::shared_ptr<StageDrawer> m_drawer;
    Job m_job;
    bool m_flat = false;
    bool m_drawn = false;
    /// A hidden pane is laid out only once it is shown.
    bool m_owesLayout = false;
    bool m_wantsFirstView = true;
    std::optional<Anchor> m_anchor;
    std::optional<Place> m_toReveal;
    std::vector<NodeId> m_selectedNodes;
    int m_selectedRegion = -1;
    Overlay m_overlay;
    std::vector<bool> m_lineage;
    std::optional<Heat> m_heat;

    Canvas *m_canvas;
    StageCodeView *m_codeView;
    QStackedWidget *m_pages;
    Segments *m_form;
    QWidget *m_zoomTools;
    QToolButton *m_title;
    QBoxLayout *m_crumbs;
    QWidget *m_tools;
    QLabel *m_note;
    QToolButton *m_cancel;
    QString m_subtitle;
    QString m_status;
};

} // namespace switchyard::ui
