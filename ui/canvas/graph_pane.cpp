#include "ui/canvas/graph_pane.h"

#include "core/views/layer_bounds.h"
#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/canvas/canvas.h"
#include "ui/code/stage_code_view.h"

#include <QStackedWidget>
#include <QTimer>

namespace switchyard::ui {
namespace {

using diagram::ElementKind;
using diagram::noElement;
using diagram::RegionId;

constexpr size_t maxCrumbs = 3;
/// A layout that takes less than this many milliseconds is not announced.
constexpr int patience = 250;
/// A first view opens what fits across the pane at this zoom.
constexpr double plannedZoom = 0.7;
constexpr QMargins headingMargins = {8, 0, 6, 0};

QPointF topCenter(const QRectF &rect)
{
    return {rect.center().x(), rect.top()};
}

std::optional<RegionId> idOf(const Region *region)
{
    return region && region->owner ? std::optional(RegionId{region->owner->id, region->index()}) : std::nullopt;
}

QString crumbOf(const Region &region)
{
    const std::string &name = region.owner->name;
    return toQt(shortened(name.substr(name.rfind('/') + 1), 16) + ": " + region.label());
}

QToolButton *makeZoomButton(const QString &text, const QString &toolTip, std::function<void()> onClick)
{
    QToolButton *button = makeButton(text, "quiet", std::move(onClick));
    button->setToolTip(toolTip);
    button->setFocusPolicy(Qt::NoFocus);
    return button;
}

} // namespace

GraphPane::GraphPane()
    : m_canvas(new Canvas), m_codeView(new StageCodeView), m_pages(new QStackedWidget),
      m_form(new Segments({tr("Graph"), tr("Code")})), m_zoomTools(new QWidget),
      m_title(
          makeButton({}, "title", [this] { Q_EMIT titleClicked(m_title->mapToGlobal(m_title->rect().bottomLeft())); })),
      m_crumbs(rowIn(nullptr)), m_tools(new QWidget), m_note(new ElidedLabel({}, "muted")),
      m_cancel(makeButton(tr("Cancel"), "link", [this] {
          m_job.cancel();
          m_canvas->setPlaceholder(tr("Not drawn. Choose a stage to draw it."));
      }))
{
    auto *header = styled(new QFrame, "header");
    header->setFixedHeight(31);
    QBoxLayout *row = rowIn(header, headingMargins, 2);
    row->addWidget(m_title);
    row->addLayout(m_crumbs);
    row->addSpacing(2);
    row->addWidget(m_note, 1);
    row->addWidget(m_cancel);
    rowIn(m_tools);
    row->addWidget(m_tools);
    row->addWidget(m_zoomTools);
    row->addWidget(m_form);
    QBoxLayout *zooms = rowIn(m_zoomTools, {0, 0, 2, 0}, 2);
    zooms->addWidget(makeZoomButton("−", tr("Zoom out (Ctrl+-)"), [this] { m_canvas->zoomBy(0.8); }));
    zooms->addWidget(makeZoomButton("+", tr("Zoom in (Ctrl++)"), [this] { m_canvas->zoomBy(1.25); }));
    zooms->addWidget(makeZoomButton(tr("Fit"), tr("Show all (Ctrl+0)"), [this] { m_canvas->zoomToFit(); }));
    m_title->setToolTip(tr("Choose the stage in this pane"));
    m_note->setObjectName("paneNote");
    m_form->setToolTip(tr("Show the stage as a graph or as code (Ctrl+U)"));
    m_form->setCurrent(0);
    m_cancel->hide();

    m_pages->addWidget(m_canvas);
    m_pages->addWidget(m_codeView);
    QBoxLayout *column = columnIn(this);
    column->addWidget(header);
    column->addWidget(m_pages, 1);
    setFocusProxy(m_canvas);
    setMinimumWidth(200);

    auto *slow = new QTimer(this);
    slow->setSingleShot(true);
    connect(slow, &QTimer::timeout, m_cancel, &QWidget::show);
    connect(slow, &QTimer::timeout, this, [this] { m_note->setText(tr("Laying out…")); });
    connect(&m_job, &Job::runningChanged, this, [this, slow] {
        if (m_job.isRunning())
            return slow->start(patience);
        slow->stop();
        m_cancel->hide();
        setStatus(m_status);
    });
    connect(&m_job, &Job::failed, this, [this](const Diagnostic &error) {
        m_canvas->setPlaceholder(tr("This stage could not be drawn."));
        Q_EMIT failed(error);
    });
    connect(m_canvas, &Canvas::activated, this, &GraphPane::toggle);
    connect(m_codeView, &StageCodeView::failed, this, &GraphPane::failed);
    connect(m_form, &Segments::chosen, this, [this](int index) {
        setShowsCode(index == 1);
        setFocus();
    });
}

bool GraphPane::showsCode() const
{
    return m_pages->currentWidget() == m_codeView;
}

/// A narrow pane leaves out the buttons that the View menu has too.
void GraphPane::fitHeading()
{
    int room = width() - headingMargins.left() - headingMargins.right() - m_title->sizeHint().width()
               - m_form->sizeHint().width();
    for (QWidget *part : {m_tools, m_zoomTools}) {
        room -= part->sizeHint().width() + 8;
        part->setVisible(room >= 0 && (part == m_tools || !showsCode()));
    }
}

void GraphPane::resizeEvent(QResizeEvent *)
{
    fitHeading();
}

void GraphPane::setShowsCode(bool showsCode)
{
    if (showsCode == this->showsCode())
        return;
    const bool hadFocus = hasFocus();
    m_form->setCurrent(showsCode ? 1 : 0);
    m_pages->setCurrentIndex(showsCode ? 1 : 0);
    fitHeading();
    setFocusProxy(m_pages->currentWidget());
    if (hadFocus)
        setFocus();
    if (m_conversion)
        updateHeading();
    Q_EMIT showsCodeChanged();
    if (!m_selectedNodes.empty())
        reveal(m_selectedNodes.front(), m_selectedRegion, Opening::ItselfToo);
}

void GraphPane::setContent(std::shared_ptr<const Conversion> conversion, Stage stage, bool afresh)
{
    if (afresh)
        m_views.clear();
    // A new conversion of a stage looks much as the old one did, so it need not blink, nor lose the user's place.
    const bool alike = !afresh && stage == m_stage;
    m_wantsFirstView |= !alike || m_canvas->isAtFirstView();
    m_conversion = std::move(conversion);
    m_stage = stage;
    m_drawer.reset();
    m_drawn = false;
    m_anchor.reset();
    m_toReveal.reset();
    m_selectedNodes.clear();
    m_lineage.clear();
    m_heat.reset();
    if (!alike) {
        m_subtitle.clear();
        m_canvas->setPicture(std::make_shared<diagram::DisplayList>());
    }
    m_canvas->setPlaceholder({});
    m_canvas->setAccessibleName(title());
    m_codeView->setAccessibleName(title());
    m_codeView->setContent(m_conversion, stage, alike);
    if (m_conversion)
        layOut();
    else
        m_job.cancel();
}

QString GraphPane::title() const
{
    return m_conversion && !m_conversion->faults().empty() ? tr("As read") : toQt(definitionOf(m_stage).title);
}

void GraphPane::addToHeading(QWidget *widget)
{
    m_tools->layout()->addWidget(widget);
}

void GraphPane::compareWith(const Comparison &comparison)
{
    if (std::exchange(m_comparison, comparison) == comparison)
        return;
    m_drawer.reset();
    if (m_conversion)
        layOut();
}

void GraphPane::layOut()
{
    updateHeading();
    if (!m_drawer)
        m_drawer = std::make_shared<StageDrawer>(m_conversion, m_stage, m_comparison);
    view().flat = m_flat;
    if (view().room == 0)
        view().room = std::max(width(), 440) / plannedZoom;
    m_owesLayout = isHidden();
    if (m_owesLayout)
        return m_job.cancel();
    m_job.start([drawer = m_drawer, view = view()] { return drawer->draw(view); },
                [this](StagePicture picture) { publish(std::move(picture)); });
}

void GraphPane::showEvent(QShowEvent *)
{
    if (m_owesLayout && m_conversion)
        layOut();
}

void GraphPane::publish(StagePicture picture)
{
    m_drawn = true;
    m_subtitle = toQt(picture.subtitle);
    setStatus(m_status);
    m_canvas->setPlaceholder(tr("There are no nodes here."));
    m_canvas->setPicture(std::make_shared<diagram::DisplayList>(std::move(picture.picture)));
    if (const std::optional<diagram::Rect> layers = boundsOfLayers(graph(), m_canvas->scene().picture()))
        m_canvas->setMainPart(toQt(*layers));
    if (std::exchange(m_wantsFirstView, false)) {
        m_canvas->showFirstView();
    } else if (m_anchor) {
        const std::vector<diagram::Element> &elements = m_canvas->scene().picture().elements;
        const auto found = std::ranges::find(elements, m_anchor->key, &diagram::Element::key);
        if (found != elements.end())
            m_canvas->panBy(m_anchor->position
                            - topCenter(m_canvas->onScreen(static_cast<int>(found - elements.begin()))));
    }
    m_anchor.reset();
    ringSelection();
    setOverlay({});
    Q_EMIT drawn();
    pursueReveal();
}

const Region *GraphPane::rootRegion()
{
    const std::optional<RegionId> &root = view().root;
    const Node *owner = root ? graph().find(root->owner) : nullptr;
    return owner && root->index < std::ssize(owner->regions) ? owner->regions[root->index] : nullptr;
}

int GraphPane::elementOf(Place place) const
{
    const Scene &scene = m_canvas->scene();
    const int owner = scene.picture().find(place.node);
    for (int index = owner + 1; place.regionIndex >= 0 && index < scene.count(); ++index) {
        const diagram::Element &element = scene.element(index);
        if (element.kind == ElementKind::Region && element.node == place.node
            && element.regionIndex == place.regionIndex)
            return index;
    }
    return owner;
}

void GraphPane::setSelection(std::vector<NodeId> nodes, int regionIndex)
{
    m_selectedNodes = std::move(nodes);
    m_selectedRegion = regionIndex;
    m_codeView->select(m_selectedNodes, regionIndex);
    m_toReveal.reset();
    if (m_drawn)
        ringSelection();
}

void GraphPane::ringSelection()
{
    std::vector<int> elements;
    std::vector<bool> ringed(m_canvas->scene().count());
    for (const NodeId node : m_selectedNodes) {
        const int element = elementOf({node, m_selectedRegion});
        if (element != noElement && !ringed[element]) {
            ringed[element] = true;
            elements.push_back(element);
        }
    }
    m_canvas->setSelected(std::move(elements));
}

void GraphPane::reveal(NodeId node, int regionIndex, Opening opening)
{
    if (showsCode()) {
        // Only a run's steps ask for less, and the code follows those by itself.
        if (opening == Opening::ItselfToo)
            m_codeView->reveal(node, regionIndex);
        return;
    }
    m_toReveal = Place{node, regionIndex, opening};
    pursueReveal();
}

void GraphPane::pursueReveal()
{
    if (!m_toReveal || !m_drawn || m_owesLayout || m_job.isRunning())
        return;
    const Place place = *m_toReveal;
    const int element = elementOf(place);
    if (element == noElement) {
        const bool isInside = view().root && view().root->owner == place.node;
        if (view().root && !isInside)
            enter(std::nullopt);
        else
            m_toReveal.reset();
        return;
    }

    const diagram::Element &shown = m_canvas->scene().element(element);
    bool changed = place.opening != Opening::Nothing
                   && diagram::reveal(m_canvas->scene().picture(), place.node, view(), m_selectedNodes.size() > 1);
    const bool wantsItOpen =
        shown.node == place.node && (place.regionIndex >= 0 || place.opening == Opening::ItselfToo);
    if (!changed && wantsItOpen && !shown.key.empty() && !shown.open)
        changed = !std::exchange(view().opened[shown.key], true);
    if (changed) {
        anchorAt(element);
        layOut();
        return;
    }
    m_toReveal.reset();
    const std::vector<int> &selected = m_canvas->selected();
    m_canvas->bringIntoView(!selected.empty() && selected.front() == element ? selected : std::vector{element});
}

void GraphPane::anchorAt(int element)
{
    if (const std::string &key = m_canvas->scene().element(element).key; !key.empty())
        m_anchor = Anchor{key, topCenter(m_canvas->onScreen(element))};
}

void GraphPane::toggle(int element)
{
    if (!m_drawn || element == noElement || m_canvas->scene().element(element).key.empty())
        return;
    anchorAt(element);
    // The top of a tall box may be far off screen, and the closed box must not end up there.
    m_anchor->position.rx() = std::clamp(m_anchor->position.x(), 0.0, 1.0 * m_canvas->width());
    if (m_anchor->position.y() < 0)
        m_anchor->position.ry() = 24;
    view().toggle(m_canvas->scene().element(element));
    layOut();
}

void GraphPane::setLevels(std::optional<int> levels)
{
    if (!m_conversion)
        return;
    if (showsCode())
        return m_codeView->setLevels(levels);
    view().levels = levels;
    view().opened.clear();
    view().room = 0;
    m_wantsFirstView = true;
    layOut();
}

void GraphPane::setFlat(bool flat)
{
    m_flat = flat;
    setLevels(std::nullopt);
}

void GraphPane::enter(std::optional<RegionId> region)
{
    if (showsCode() && region)
        return m_codeView->reveal(region->owner, region->index);
    view().root = region;
    m_wantsFirstView = true;
    layOut();
}

void GraphPane::leave()
{
    if (const Region *root = m_conversion ? rootRegion() : nullptr) {
        enter(idOf(root->enclosing()));
        reveal(root->owner->id, -1, Opening::WhatHidesIt);
    }
}

std::optional<RegionId> GraphPane::regionOf(int element) const
{
    if (!m_drawn || element == noElement)
        return std::nullopt;
    const diagram::Element &shown = m_canvas->scene().element(element);
    const Node *node = shown.node ? graph().find(*shown.node) : nullptr;
    if (!node || node->regions.empty() || (shown.kind != ElementKind::Node && shown.kind != ElementKind::Region))
        return std::nullopt;
    if (shown.kind == ElementKind::Region)
        return RegionId{node->id, shown.regionIndex};
    return RegionId{node->id, node->regions[0]->kind == RegionKind::Condition ? 1 : 0};
}

void GraphPane::setOverlay(Overlay overlay)
{
    m_overlay = std::move(overlay);
    showOverlay();
}

void GraphPane::setLineage(std::vector<bool> lineage)
{
    m_lineage = std::move(lineage);
    if (m_drawn)
        showOverlay();
}

void GraphPane::setHeat(std::optional<Heat> heat)
{
    m_heat = std::move(heat);
    if (m_drawn)
        showOverlay();
}

void GraphPane::showOverlay()
{
    Overlay overlay = m_overlay;
    if (m_heat && m_drawn)
        addHeat(*m_heat, m_canvas->scene().picture(), overlay);
    if (!m_lineage.empty())
        fadeAllBut(m_lineage, m_canvas->scene().picture(), overlay);
    m_canvas->setOverlay(std::move(overlay));
}

void GraphPane::setStatus(const QString &status)
{
    m_status = status;
    m_note->setText(!status.isEmpty() ? status : m_crumbs->isEmpty() ? m_subtitle : QString());
    m_note->setToolTip(plainToolTip(m_note->text()));
}

void GraphPane::updateHeading()
{
    m_title->setText(title());
    clearLayout(m_crumbs);
    std::vector<const Region *> chain;
    for (const Region *region = showsCode() ? nullptr : rootRegion(); region && region->owner;
         region = region->enclosing())
        chain.push_back(region);
    if (!chain.empty())
        m_crumbs->addWidget(makeButton(tr("graph"), "link", [this] { enter(std::nullopt); }));
    for (size_t level = std::min(chain.size(), maxCrumbs); level-- > 0;) {
        const bool afterGap = chain.size() > maxCrumbs && level + 1 == maxCrumbs;
        m_crumbs->addWidget(makeLabel(afterGap ? "› … ›" : "›", "muted"));
        m_crumbs->addWidget(makeButton(crumbOf(*chain[level]), level == 0 ? "quiet" : "link",
                                       [this, id = idOf(chain[level])] { enter(id); }));
    }
    setStatus(m_status);
}

} // namespace switchyard::ui
