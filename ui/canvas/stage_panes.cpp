#include "ui/canvas/stage_panes.h"

#include "core/ops/op.h"
#include "core/workspace/node_details.h"
#include "core/workspace/search.h"
#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"
#include "ui/document.h"

namespace switchyard::ui {
namespace {

using diagram::noElement;

/// A step that stands for more nodes than this, as a loop does, opens no box to show one of them.
constexpr size_t mostRevealed = 6;

std::optional<NodeId> namesakeOf(const Node *node, const Graph &graph)
{
    const Node *found = node ? findNodeNamed(graph, node->name) : nullptr;
    return found ? std::optional(found->id) : std::nullopt;
}

void addToggle(QMenu *menu, const QString &text, const QKeySequence &shortcut, bool on, std::function<void(bool)> set)
{
    QAction *action = menu->addAction(text, shortcut);
    action->setCheckable(true);
    action->setChecked(on);
    QObject::connect(action, &QAction::toggled, menu, std::move(set));
}

} // namespace

StagePanes::StagePanes(Document &document, Selection &selection)
    : m_document(document), m_selection(selection), m_left(new GraphPane), m_right(new GraphPane), m_active(m_right),
      m_picker(new Segments)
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

    connect(m_picker, &Segments::chosen, this, [this](int index) { showStage(*m_right, m_stages[index]); });
    connect(&document, &Document::converted, this, &StagePanes::showConversion);
    connect(&selection, &Selection::changed, this, [this](const QObject *source) {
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
    view->addAction(tr("Open All Boxes"), Qt::CTRL | Qt::Key_BracketRight, this,
                    [this] { active().setLevels(diagram::allLevels); });
    view->addAction(tr("Close All Boxes"), Qt::CTRL | Qt::Key_BracketLeft, this, [this] { active().setLevels(0); });
    view->addAction(tr("Restore First View"), this, [this] { active().setLevels(std::nullopt); });
    view->addSeparator();
    addToggle(view, tr("Side by Side"), Qt::CTRL | Qt::Key_Backslash, true, [this](bool on) {
        m_sideBySide = on;
        arrange();
    });
    addToggle(view, tr("Mark Changes"), Qt::CTRL | Qt::Key_K, false, [this](bool on) {
        m_marksChanges = on;
        arrange();
    });
    addToggle(view, tr("Dim Unrelated Nodes"), Qt::CTRL | Qt::Key_D, false, [this](bool on) {
        m_dimsUnrelated = on;
        for (GraphPane *pane : {m_left, m_right})
            showSelection(*pane, false);
    });

    QMenu *go = menus.go;
    go->addAction(tr("Back"), Qt::ALT | Qt::Key_Left, &m_selection, &Selection::back);
    go->addAction(tr("Forward"), Qt::ALT | Qt::Key_Right, &m_selection, &Selection::forward);
    go->addSeparator();
    go->addAction(tr("Enter Region"), Qt::ALT | Qt::Key_Down, this, &StagePanes::enterSelected);
    go->addAction(tr("Leave Region"), Qt::ALT | Qt::Key_Up, this, [this] { active().leave(); });
    go->addSeparator();
    go->addAction(tr("Next Rewrite"), Qt::CTRL | Qt::Key_Period, this, [this] { stepThroughRewrites(1); });
    go->addAction(tr("Previous Rewrite"), Qt::CTRL | Qt::Key_Comma, this, [this] { stepThroughRewrites(-1); });
    go->addSeparator();
    for (int index = 0; index <= static_cast<int>(Stage::Onnx); ++index) {
        const auto stage = static_cast<Stage>(index);
        go->addAction(tr("Stage “%1”").arg(toQt(stageName(stage))), QKeySequence(QString("Ctrl+%1").arg(index + 1)),
                      this, [this, stage] { showStage(*m_right, stage); });
    }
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

void StagePanes::showConversion(bool anotherModel)
{
    const std::shared_ptr<const Conversion> &conversion = m_document.conversion();
    const bool wasComparing = std::exchange(m_otherModel, nullptr) != nullptr;
    m_left->setStatus({});
    m_stages.clear();
    QStringList names;
    if (conversion) {
        for (const auto &[stage, graph] : conversion->stages) {
            m_stages.push_back(stage);
            names << toQt(stageName(stage));
        }
    }
    m_picker->setChoices(names);
    for (const auto &[pane, usual] : {std::pair(m_left, Stage::Before), std::pair(m_right, Stage::After)}) {
        const bool afresh = anotherModel || (wasComparing && pane == m_left);
        const bool stays = !afresh && conversion->stages.contains(pane->stage());
        pane->setContent(conversion, stays ? pane->stage() : usual, afresh);
    }
    arrange();
}

void StagePanes::showStage(GraphPane &pane, Stage stage)
{
    if (std::ranges::count(m_stages, stage) == 0 || (stage == pane.stage() && pane.isDrawn()))
        return;
    pane.setContent(pane.conversion(), stage, false);
    showSelection(pane, true);
    arrange();
}

void StagePanes::showOtherModel(std::shared_ptr<const Conversion> other)
{
    m_otherModel = std::move(other);
    m_left->setContent(m_otherModel ? m_otherModel : m_document.conversion(),
                       m_otherModel ? Stage::After : Stage::Before, true);
    m_left->setStatus(m_otherModel ? tr("of %1").arg(fromPath(m_otherModel->model->path.filename())) : QString());
    showSelection(*m_left, true);
    arrange();
}

void StagePanes::arrange()
{
    m_left->setVisible(m_otherModel || (m_sideBySide && m_left->stage() != m_right->stage()));
    m_picker->setCurrent(static_cast<int>(std::ranges::find(m_stages, m_right->stage()) - m_stages.begin()));
    compare();
    Q_EMIT stagesChanged();
}

void StagePanes::compare()
{
    const bool marks = m_document.isOpen() && (m_otherModel || (m_marksChanges && m_left->stage() != m_right->stage()));
    const bool leftIsEarlier = m_otherModel || m_left->stage() < m_right->stage();
    const auto against = [&](const GraphPane &other, bool isEarlier) {
        return marks ? Comparison{other.conversion()->stages.at(other.stage()), isEarlier,
                                  m_otherModel ? diagram::Match::ByName : diagram::Match::ById}
                     : Comparison();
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
        return nodesOfRewrite(conversion, provenance, conversion.rewrites[*subject.rewrite], stage);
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

void StagePanes::showSelection(GraphPane &pane, bool reveal)
{
    if (!m_document.isOpen())
        return;
    const Subject &subject = m_selection.subject();
    const Graph &graph = pane.conversion()->graph(pane.stage());
    std::vector<NodeId> nodes;
    if (!showsOtherModel(pane))
        nodes = nodesToRing(pane.stage());
    else if (const auto namesake = namesakeOf(
                 subject.node ? findInStages(*m_document.conversion(), *subject.node, subject.stage).first : nullptr,
                 graph))
        nodes = {*namesake};

    const bool isItself = !nodes.empty() && nodes.front() == subject.node && !showsOtherModel(pane);
    const int region = isItself ? subject.regionIndex : -1;
    pane.setSelection(subject.isStep && nodes.size() > 1 ? std::vector<NodeId>() : nodes, region);
    pane.setLineage(m_dimsUnrelated && !nodes.empty() ? lineageOf(graph, nodes) : std::vector<bool>());
    if (reveal && nodes.size() > mostRevealed && subject.isStep)
        pane.approach(nodes.front());
    else if (reveal && !nodes.empty())
        pane.reveal(nodes.front(), region);
}

void StagePanes::pick(GraphPane &pane, int element)
{
    m_active = &pane;
    if (!pane.isDrawn())
        return;
    if (element == noElement)
        return m_selection.select({}, &pane);
    const diagram::Element &shown = pane.canvas().scene().element(element);
    Subject subject = shown.node ? Subject{shown.node, pane.stage(), shown.regionIndex} : Subject{};
    if (shown.node && showsOtherModel(pane))
        subject = {namesakeOf(m_otherModel->graph(pane.stage()).find(*shown.node),
                              m_right->conversion()->graph(m_right->stage())),
                   m_right->stage()};
    // An edge is followed to where its value is made.
    const bool follows = shown.kind == diagram::ElementKind::Edge;
    m_selection.select(subject, follows ? nullptr : &pane);
    if (!follows)
        pane.canvas().setSelected({element});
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
        if (!shown.key.empty())
            menu->addAction(shown.open ? tr("Close Box") : tr("Open Box"), &pane,
                            [&pane, element] { pane.toggle(element); });
        const std::optional<diagram::RegionId> region = pane.regionOf(element);
        if (region)
            menu->addAction(tr("Enter Region"), &pane, [&pane, region] { pane.enter(region); });
        if (region && !showsOtherModel(pane))
            menu->addAction(tr("Save Region as a Model…"), this,
                            [this, stage = pane.stage(), region] { Q_EMIT regionSaveRequested(stage, *region); });
        if (const Node *node = shown.node && !showsOtherModel(pane)
                                   ? m_document.conversion()->graph(pane.stage()).find(*shown.node)
                                   : nullptr) {
            menu->addSeparator();
            Q_EMIT nodeMenuOpening(menu, pane.stage(), *node, shown.output);
            menu->addSeparator();
            addWhatIfActions(*menu, *node, std::max(shown.output, 0));
        }
    }
    menu->addSeparator();
    menu->addAction(tr("Fit"), &pane.canvas(), &Canvas::zoomToFit);
    menu->popup(position);
}

void StagePanes::addWhatIfActions(QMenu &menu, const Node &node, int output)
{
    if (output >= node.outputCount() || node.parent->owner)
        return;
    const std::string name = node.output(output).name();
    const bool isInput = roleOf(node) == Role::Input;
    const auto add = [&](const QString &text, std::function<void(ModelOptions &)> change) {
        menu.addAction(text, this, [this, change = std::move(change)] { m_document.changeOptions(change); });
    };
    if (node.outputs[output].dtype == DType::Bool && node.outputs[output].shape.rank() <= 0) {
        for (const char *value : {"true", "false"}) {
            add(tr("Pin to %1").arg(value), [=](ModelOptions &options) {
                if (!isInput)
                    options.inputs.push_back(name);
                options.pins[name] = value;
            });
        }
    }
    if (!isInput)
        add(tr("Cut Here: Make It an Input"), [name](ModelOptions &options) { options.inputs.push_back(name); });
    add(tr("Make It the Only Output"), [name](ModelOptions &options) { options.outputs = {name}; });
}

void StagePanes::enterSelected()
{
    for (GraphPane *pane : {&active(), m_right}) {
        const std::vector<int> &selected = pane->canvas().selected();
        if (const auto region = pane->regionOf(selected.empty() ? noElement : selected.front())) {
            m_active = pane;
            pane->setFocus();
            return pane->enter(region);
        }
    }
}

void StagePanes::stepThroughRewrites(int step)
{
    const auto count = m_document.isOpen() ? std::ssize(m_document.conversion()->rewrites) : 0;
    if (count == 0)
        return;
    const std::optional<size_t> current = m_selection.subject().rewrite;
    m_selection.select({.rewrite = current ? (*current + count + step) % count : step > 0 ? 0 : count - 1});
}

} // namespace switchyard::ui
