#include "ui/canvas/stage_panes.h"

#include "core/pipeline/fitted_stage.h"
#include "core/views/lineage.h"
#include "core/views/model_comparison.h"
#include "core/views/node_details.h"
#include "ui/base/qt_text.h"
#include "ui/base/why_not.h"
#include "ui/base/widgets.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"
#include "ui/document.h"
#include "ui/what_if.h"

namespace switchyard::ui {
namespace {

using diagram::noElement;

/// A step that stands for more nodes than this, as a loop does, opens no box to show one of them.
constexpr size_t maxRevealed = 6;

/// Whether the user has chosen another part of the model.
bool haveOtherEnds(const Conversion &old, const Conversion &now)
{
    return old.after().outputNames != now.after().outputNames || old.options.inputs != now.options.inputs
           || old.options.signature != now.options.signature;
}

} // namespace

StagePanes::StagePanes(Document &document, Selection &selection)
    : m_document(document), m_selection(selection), m_left(new GraphPane), m_right(new GraphPane), m_active(m_right),
      m_picker(new Segments), m_sideBySide(makeToggle(tr("Side by Side"), Qt::CTRL | Qt::Key_Backslash, true, this)),
      m_marksChanges(makeToggle(tr("Mark Changes"), Qt::CTRL | Qt::Key_K, false, this)),
      m_dimsUnrelated(makeToggle(tr("Dim Unrelated Nodes"), Qt::CTRL | Qt::Key_D, false, this))
{
    setHandleWidth(1);
    setChildrenCollapsible(false);
    m_left->setObjectName("leftPane");
    m_right->setObjectName("rightPane");
    m_picker->setObjectName("stagePicker");
    connectPane(*m_left);
    connectPane(*m_right);
    setSizes({1000, 1000});
    setFocusProxy(m_right);
    m_marksChanges->setIconText(tr("Changes"));
    m_marksChanges->setToolTip(tr("Mark what differs between the panes (Ctrl+K)"));
    QToolButton *changes = makeButton(m_marksChanges, "quiet");
    changes->setFocusPolicy(Qt::NoFocus);
    m_right->addToHeading(changes);

    connect(m_sideBySide, &QAction::toggled, this, [this](bool on) {
        m_prefersTwoPanes = m_leftWasAskedFor = on;
        arrange();
    });
    connect(m_marksChanges, &QAction::toggled, this, &StagePanes::arrange);
    connect(m_dimsUnrelated, &QAction::toggled, this, [this] {
        for (GraphPane *pane : {m_left, m_right})
            showSelection(*pane, false);
    });
    connect(m_picker, &Segments::chosen, this, [this](int index) { showStage(*m_right, m_stages[index]); });
    connect(&document, &Document::converted, this, &StagePanes::showConversion);
    connect(&document, &Document::stageAdded, this, &StagePanes::showAwaited);
    // Once what ended has been published: if a choice is still waiting then, it failed or was cancelled.
    connect(
        &document, &Document::activityChanged, this,
        [this] {
            if (m_awaited.empty() || !m_document.activity().isEmpty())
                return;
            m_awaited.clear();
            arrange();
        },
        Qt::QueuedConnection);
    connect(&selection, &Selection::changed, this, [this](const QObject *source) {
        // What conversion took away can be seen only on the left.
        const Subject &subject = m_selection.subject();
        if (m_left->isHidden() && m_document.isOpen() && (subject.node || subject.rewrite) && !subject.isStep
            && nodesToRing(m_right->stage()).empty()) {
            m_leftWasAskedFor = true;
            arrange();
        }
        for (GraphPane *pane : {m_left, m_right})
            showSelection(*pane, source != pane && source != this);
    });
}

void StagePanes::connectPane(GraphPane &pane)
{
    addWidget(&pane);
    connect(&pane, &GraphPane::failed, this, &StagePanes::failed);
    connect(&pane, &GraphPane::titleClicked, this, [this, &pane](QPoint position) { showStageMenu(pane, position); });
    connect(&pane.canvas(), &Canvas::picked, this, [this, &pane](int element) { pick(pane, element); });
    connect(&pane, &GraphPane::drawn, this, &StagePanes::shareWidth);
    connect(&pane, &GraphPane::showsCodeChanged, this, &StagePanes::arrange);
    connect(&pane.canvas(), &Canvas::followed, this,
            [this, &pane](int edge, bool towardsTarget) { follow(pane, edge, towardsTarget); });
    // A port names a value that is made elsewhere.
    connect(&pane.canvas(), &Canvas::activated, this, [this, &pane](int element) {
        if (element != noElement && pane.canvas().scene().element(element).kind == diagram::ElementKind::Port)
            follow(pane, element, false);
    });
    connect(&pane.canvas(), &Canvas::menuRequested, this,
            [this, &pane](int element, QPoint position) { showElementMenu(pane, element, position); });
}

void StagePanes::addActions(const Menus &menus)
{
    QMenu *view = menus.view;
    QAction *zoomIn = view->addAction(tr("Zoom In"), this, [this] { active().canvas().zoomBy(1.25); });
    zoomIn->setShortcuts({QKeySequence::ZoomIn, Qt::CTRL | Qt::Key_Equal});
    view->addAction(tr("Zoom Out"), QKeySequence::ZoomOut, this, [this] { active().canvas().zoomBy(0.8); });
    view->addAction(tr("Fit"), Qt::CTRL | Qt::Key_0, this, [this] {
        for (GraphPane *pane : visiblePanes())
            pane->canvas().zoomToFit();
    });
    view->addSeparator();
    const auto setLevels = [this](std::optional<int> levels) {
        for (GraphPane *pane : m_comparison ? visiblePanes() : std::vector{&active()})
            pane->setLevels(levels);
    };
    view->addAction(tr("Open All Boxes"), Qt::CTRL | Qt::Key_BracketRight, this,
                    [setLevels] { setLevels(diagram::allLevels); });
    view->addAction(tr("Close All Boxes"), Qt::CTRL | Qt::Key_BracketLeft, this, [setLevels] { setLevels(0); });
    view->addAction(tr("Restore First View"), this, [setLevels] { setLevels(std::nullopt); });
    QAction *flat = makeToggle(tr("Flat View"), Qt::CTRL | Qt::Key_G, false, this);
    view->addAction(flat);
    for (GraphPane *pane : {m_left, m_right})
        connect(flat, &QAction::toggled, pane, &GraphPane::setFlat);
    view->addSeparator();
    view->addActions({m_marksChanges, m_dimsUnrelated});
    view->addSeparator();
    view->addAction(m_sideBySide);

    menus.edit->addAction(tr("&Menu of the Selection"), Qt::SHIFT | Qt::Key_F10, this, [this] {
        const Canvas &canvas = active().canvas();
        const int element = canvas.selected().empty() ? noElement : canvas.selected().front();
        const QRectF around = element == noElement ? canvas.rect() : canvas.onScreen(element) & canvas.rect();
        showElementMenu(active(), element, canvas.mapToGlobal(around.center().toPoint()));
    });
}

QWidget *StagePanes::picker() const
{
    return m_picker;
}

std::vector<GraphPane *> StagePanes::visiblePanes() const
{
    return m_left->isHidden() ? std::vector{m_right} : std::vector{m_left, m_right};
}

GraphPane &StagePanes::active() const
{
    return m_left->isHidden() ? *m_right : m_left->hasFocus() ? *m_left : m_right->hasFocus() ? *m_right : *m_active;
}

void StagePanes::activate(GraphPane &pane)
{
    m_active = &pane;
    pane.setFocus();
}

void StagePanes::showConversion(bool anotherModel)
{
    const std::shared_ptr<const Conversion> &conversion = m_document.conversion();
    const bool wasComparing = std::exchange(m_comparison, nullptr) != nullptr;
    const bool refits = !anotherModel && haveOtherEnds(*m_right->conversion(), *conversion);
    m_left->setStatus({});
    const Stage result = conversion ? resultStage(*conversion) : Stage::After;
    // Whoever makes fitting change something, or no longer, wants to see that.
    const bool resultMoved = (std::ranges::count(m_stages, Stage::Fitted) > 0) != (result == Stage::Fitted);
    m_stages = m_document.offeredStages();
    QStringList names;
    for (const Stage stage : m_stages)
        names << toQt(stageName(stage));
    m_picker->setChoices(names);
    m_picker->setVisible(names.size() > 1);
    m_leftWouldRepeat = conversion && areMuchTheSame(conversion->before(), conversion->graph(result));
    if (anotherModel || refits) {
        m_isWidthShared = false;
        setSizes({1000, 1000});
    }
    if (anotherModel) {
        m_awaited.clear();
        m_leftWasAskedFor = false;
        // A pane plans its picture by its width.
        m_left->setVisible(wantsLeftPane(Stage::Before, result));
        refresh();
    }
    for (const auto &[pane, usual] : {std::pair(m_left, Stage::Before), std::pair(m_right, result)}) {
        const bool afresh = anotherModel || (wasComparing && pane == m_left);
        const bool stays = !afresh && conversion->stages.contains(pane->stage()) && m_stages.size() > 1;
        const bool showedResult = pane->stage() == Stage::Fitted || (pane == m_right && pane->stage() == Stage::After);
        pane->setContent(conversion, stays && !(resultMoved && showedResult) ? pane->stage() : usual, afresh || refits);
    }
    arrange();
    showAwaited();
}

/// When a model opens, a picture that needs the room takes it from one that does not.
void StagePanes::shareWidth()
{
    if (m_isWidthShared || m_left->isHidden() || m_left->showsCode() || m_right->showsCode() || !m_left->isDrawn()
        || !m_right->isDrawn())
        return;
    m_isWidthShared = true;
    const auto needOf = [](const GraphPane *pane) { return pane->canvas().scene().bounds().width() * 0.85; };
    const double left = needOf(m_left) / width();
    const double right = needOf(m_right) / width();
    const double part = left + right <= 1 ? std::max(left, std::min(0.5, 1 - right)) : left / (left + right);
    const int share = qRound(width() * std::clamp(part, 0.36, 0.64));
    setSizes({share, width() - share});
}

void StagePanes::showStage(GraphPane &pane, Stage stage)
{
    // Two models are compared at one stage, so the other follows.
    if (showsOtherModel(pane))
        return showStage(*m_right, stage);
    std::erase_if(m_awaited, [&pane](const auto &choice) { return choice.first == &pane; });
    if (std::ranges::count(m_stages, stage) == 0)
        return sayWhyNot(*this, m_stages.empty() ? tr("Open a model first.")
                                                 : tr("This model has no stage “%1”.").arg(toQt(stageName(stage))));
    if (&pane == m_left && !std::exchange(m_leftWasAskedFor, true))
        arrange();
    if (stage == pane.stage() && pane.isDrawn())
        return;
    const std::shared_ptr<const Conversion> conversion = m_document.conversion();
    if (!conversion->stages.contains(stage)) {
        m_awaited.emplace_back(&pane, stage);
        return m_document.addStage(stage);
    }
    pane.setContent(conversion, stage, false);
    showSelection(pane, true);
    arrange();
}

void StagePanes::showAwaited()
{
    for (const auto &[pane, stage] : std::exchange(m_awaited, {}))
        showStage(*pane, stage);
}

void StagePanes::showComparison(std::shared_ptr<const ModelComparison> comparison)
{
    m_comparison = std::move(comparison);
    m_left->setVisible(wantsLeftPane(Stage::Before, m_right->stage()));
    setSizes({1000, 1000});
    m_left->setContent(m_comparison ? m_comparison->first : m_document.conversion(),
                       m_comparison ? m_comparison->stage : Stage::Before, true);
    m_left->setStatus(m_comparison ? tr("of %1").arg(fromPath(m_comparison->first->model->path.filename()))
                                   : QString());
    // Pictures that are planned for one width open the same boxes.
    if (m_comparison)
        m_right->setLevels(std::nullopt);
    showSelection(*m_left, true);
    arrange();
}

/// After a change of stage, it is not until the next one comes.
bool StagePanes::isComparisonCurrent() const
{
    return m_comparison && m_comparison->stage == m_right->stage();
}

bool StagePanes::wantsLeftPane(Stage left, Stage right) const
{
    const bool repeats = m_leftWouldRepeat && !m_leftWasAskedFor && !m_marksChanges->isChecked()
                         && right == resultStage(*m_document.conversion());
    const bool hasTwoStages = m_stages.size() != 1 && left != right && !repeats;
    const bool hasTwoForms = m_left->showsCode() != m_right->showsCode();
    return m_comparison || (m_prefersTwoPanes && (hasTwoStages || hasTwoForms));
}

void StagePanes::arrange()
{
    m_left->setVisible(wantsLeftPane(m_left->stage(), m_right->stage()));
    if (const QSignalBlocker quiet(m_sideBySide); m_document.isOpen())
        m_sideBySide->setChecked(!m_left->isHidden());
    m_picker->setCurrent(static_cast<int>(std::ranges::find(m_stages, m_right->stage()) - m_stages.begin()));
    compare();
    Q_EMIT stagesChanged();
}

void StagePanes::compare()
{
    const bool marks = m_comparison
                           ? isComparisonCurrent()
                           : m_document.isOpen() && m_marksChanges->isChecked() && m_left->stage() != m_right->stage();
    const bool leftIsEarlier = m_comparison || m_left->stage() < m_right->stage();
    const auto diff = m_comparison ? std::shared_ptr<const GraphDiff>(m_comparison, &m_comparison->diff) : nullptr;
    const auto against = [&](const GraphPane &other, bool isEarlier) {
        return marks ? Comparison{other.conversion()->stages.at(other.stage()), isEarlier, diff} : Comparison();
    };
    m_left->compareWith(against(*m_right, !leftIsEarlier));
    m_right->compareWith(against(*m_left, leftIsEarlier));
}

std::vector<NodeId> StagePanes::nodesToRing(Stage stage) const
{
    const Subject &subject = m_selection.subject();
    const Conversion &conversion = *m_document.conversion();
    const Provenance &provenance = m_document.provenance();
    if (subject.rewrite)
        return nodesOfRewrite(conversion, provenance, provenance.rewrite(*subject.rewrite), stage);
    if (!subject.node)
        return {};
    if (conversion.graph(stage).find(*subject.node))
        return {*subject.node};

    std::vector<NodeId> nodes;
    const Node *owner = findInStages(conversion, *subject.node, subject.stage).first;
    if (owner && subject.regionIndex >= 0) {
        for (const Node *inner : owner->regions[subject.regionIndex]->nodes)
            std::ranges::copy(provenance.counterparts(inner->id, stage), std::back_inserter(nodes));
    }
    return nodes.empty() ? provenance.counterparts(*subject.node, stage) : nodes;
}

std::vector<NodeId> StagePanes::nodesToRingInOtherModel() const
{
    const GraphDiff &diff = m_comparison->diff;
    if (const std::optional<size_t> change = m_selection.subject().change; change && diff.changes[*change].inFirst)
        return {*diff.changes[*change].inFirst};
    std::vector<NodeId> partners;
    for (const NodeId node : nodesToRing(m_comparison->stage)) {
        if (const Node *partner = diff.pairing.ofSecond[node])
            partners.push_back(partner->id);
    }
    return partners;
}

/// Where a pane of a comparison would have the selected node, which only the other model has.
std::optional<NodeId> StagePanes::placeOfLoneNode(const GraphPane &pane) const
{
    if (!isComparisonCurrent())
        return std::nullopt;
    const Subject &subject = m_selection.subject();
    const bool isOfFirst = !showsOtherModel(pane);
    const std::optional<NodeId> node = !isOfFirst       ? subject.node
                                       : subject.change ? m_comparison->diff.changes[*subject.change].inFirst
                                                        : std::nullopt;
    const Graph &graph = isOfFirst ? m_comparison->firstGraph() : m_comparison->secondGraph();
    return node && graph.find(*node) ? m_comparison->placeInOther(*node, isOfFirst) : std::nullopt;
}

void StagePanes::showSelection(GraphPane &pane, bool reveal)
{
    if (!m_document.isOpen())
        return;
    const Subject &subject = m_selection.subject();
    const Graph &graph = pane.conversion()->graph(pane.stage());
    const std::vector<NodeId> nodes = !showsOtherModel(pane)  ? nodesToRing(pane.stage())
                                      : isComparisonCurrent() ? nodesToRingInOtherModel()
                                                              : std::vector<NodeId>();

    const bool isItself = !nodes.empty() && nodes.front() == subject.node && !showsOtherModel(pane);
    const int region = isItself ? subject.regionIndex : -1;
    pane.setSelection(subject.isStep && nodes.size() > 1 ? std::vector<NodeId>() : nodes, region);
    pane.setLineage(m_dimsUnrelated->isChecked() && !nodes.empty() ? lineageOf(graph, nodes) : std::vector<bool>());
    using enum GraphPane::Opening;
    if (const std::optional<NodeId> place = reveal && nodes.empty() ? placeOfLoneNode(pane) : std::nullopt)
        pane.reveal(*place, -1, WhatHidesIt);
    if (!reveal || nodes.empty())
        return;
    pane.reveal(nodes.front(), region,
                !subject.isStep              ? ItselfToo
                : nodes.size() > maxRevealed ? Nothing
                                             : WhatHidesIt);
}

Subject StagePanes::subjectOf(const GraphPane &pane, int element) const
{
    const diagram::Element &shown = pane.canvas().scene().element(element);
    if (shown.kind == diagram::ElementKind::Group && !showsOtherModel(pane))
        return {.stage = pane.stage(), .boxes = pane.canvas().scene().picture().hierarchy, .box = shown.box};
    return shown.node ? subjectOf(pane, *shown.node, shown.regionIndex) : Subject{};
}

Subject StagePanes::subjectOf(const GraphPane &pane, NodeId node, int regionIndex) const
{
    if (!showsOtherModel(pane))
        return {node, pane.stage(), regionIndex};
    if (!isComparisonCurrent())
        return {};
    if (const Node *partner = m_comparison->diff.pairing.ofFirst[node])
        return {partner->id, m_right->stage()};
    return {.stage = m_right->stage(), .change = m_comparison->changeOfFirst(node)};
}

void StagePanes::pick(GraphPane &pane, int element)
{
    m_active = &pane;
    if (!pane.isDrawn())
        return;
    m_selection.select(element == noElement ? Subject{} : subjectOf(pane, element), &pane);
    if (element != noElement)
        pane.canvas().setSelected({element});
}

void StagePanes::follow(GraphPane &pane, int edge, bool towardsTarget)
{
    m_active = &pane;
    if (!pane.isDrawn())
        return;
    const diagram::Element &shown = pane.canvas().scene().element(edge);
    const int end = towardsTarget ? shown.target : shown.source;
    const bool endsAtName = end == noElement || pane.canvas().scene().element(end).kind == diagram::ElementKind::Port;
    if (!towardsTarget && endsAtName)
        return m_selection.select(subjectOf(pane, edge));
    pick(pane, end);
    pane.canvas().bringIntoView({end});
}

void StagePanes::showStageMenu(GraphPane &pane, QPoint position)
{
    auto *menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    for (const Stage stage : m_stages) {
        QAction *action =
            menu->addAction(toQt(stageName(stage)), this, [this, &pane, stage] { showStage(pane, stage); });
        action->setCheckable(true);
        action->setChecked(stage == pane.stage());
    }
    menu->popup(position);
}

void StagePanes::showElementMenu(GraphPane &pane, int element, QPoint position)
{
    if (!pane.isDrawn())
        return;
    auto *menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    // Its actions are about this picture and this conversion.
    connect(&pane, &GraphPane::drawn, menu, &QMenu::close);
    connect(&m_document, &Document::converted, menu, &QMenu::close);
    if (element != noElement) {
        const diagram::Element shown = pane.canvas().scene().element(element);
        pick(pane, element);
        activate(pane);
        if (!shown.key.empty())
            menu->addAction(shown.open ? tr("Close Box") : tr("Open Box"), &pane,
                            [&pane, element] { pane.toggle(element); });
        const std::optional<diagram::RegionId> region = pane.regionOf(element);
        if (region)
            menu->addAction(tr("Enter Region"), &pane, [&pane, region] { pane.enter(region); });
        const Graph &graph = pane.conversion()->graph(pane.stage());
        if (const Node *node = shown.node && !showsOtherModel(pane) ? graph.find(*shown.node) : nullptr)
            addNodeActions(*menu, pane, *node, shown.output);
        menu->addSeparator();
        Q_EMIT selectionMenuOpening(menu, region && !showsOtherModel(pane));
    }
    menu->addSeparator();
    menu->addAction(tr("Fit"), &pane.canvas(), &Canvas::zoomToFit);
    menu->popup(position);
}

void StagePanes::addNodeActions(QMenu &menu, const GraphPane &pane, const Node &node, int output)
{
    menu.addSeparator();
    if (const int index = std::max(output, 0); index < node.outputCount())
        addWhatIfActions(menu, m_document, pane.conversion()->graph(pane.stage()), node.output(index));
    menu.addSeparator();
    Q_EMIT nodeMenuOpening(&menu, pane.stage(), node, output);
}

std::pair<GraphPane *, diagram::RegionId> StagePanes::selectedRegion() const
{
    for (GraphPane *pane : {&active(), m_right}) {
        const std::vector<int> &selected = pane->canvas().selected();
        if (const auto region = pane->regionOf(selected.empty() ? noElement : selected.front()))
            return {pane, *region};
    }
    return {};
}

} // namespace switchyard::ui
