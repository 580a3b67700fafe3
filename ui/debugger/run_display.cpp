#include "ui/debugger/run_display.h"

#include "core/tensor/tensor_text.h"
#include "core/views/run_overlay.h"
#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"
#include "ui/canvas/stage_panes.h"
#include "ui/debugger/debugger.h"
#include "ui/debugger/form_dialog.h"
#include "ui/debugger/tensor_view.h"
#include "ui/document.h"
#include "ui/panels/inspector.h"

namespace switchyard::ui {
namespace {

QString statusOf(const RunMoment &moment)
{
    constexpr size_t maxLevels = 4;
    if (!moment.node)
        return moment.step() == 0 ? RunDisplay::tr("at the start") : RunDisplay::tr("finished");
    const bool isCut = moment.stack.size() > maxLevels;
    return toQt((isCut ? "… › " : "")
                + stackText(std::span(moment.stack).last(std::min(moment.stack.size(), maxLevels))));
}

} // namespace

RunDisplay::RunDisplay(Debugger &debugger, VocabularyFile &vocabulary, const WindowParts &parts)
    : QObject(&debugger), m_debugger(debugger), m_parts(parts), m_tensorView(new TensorView(vocabulary))
{
    parts.tabs.addPage(m_tensorView, tr("Tensor"), m_tensorView->tools());
    connect(m_tensorView, &TensorView::failed, &debugger, &Debugger::failed);
    connect(m_tensorView, &TensorView::stepChosen, &debugger, &Debugger::goToStep);
    connect(m_tensorView, &TensorView::changeRequested, this, &RunDisplay::askToChange);
    connect(m_tensorView, &TensorView::edited, this, [this](int64_t index, const QString &text) {
        if (m_tracked)
            m_debugger.changeValue(m_tracked, text.trimmed().toStdString(), index);
    });
    connect(m_tensorView, &TensorView::wantsSeriesChanged, this, [this] {
        m_isChosen = true;
        showTracked();
    });
    connect(m_tensorView, &TensorView::roomWanted, this, [this] {
        constexpr int pictureHeight = 300;
        m_parts.tabs.askForHeight(m_tensorView, pictureHeight);
    });

    connect(&parts.panes, &StagePanes::stagesChanged, this,
            [this] { m_debugger.setStage(m_parts.panes.right().stage()); });
    connect(&debugger, &Debugger::stageWanted, this,
            [this](Stage stage) { m_parts.panes.showStage(m_parts.panes.right(), stage); });
    connect(&debugger, &Debugger::moved, this, &RunDisplay::showMoment);
    connect(&debugger, &Debugger::surveyed, this, &RunDisplay::showTracked);
    for (GraphPane *pane : {&parts.panes.left(), &parts.panes.right()}) {
        connect(pane, &GraphPane::drawn, this, [this, pane] { overlay(*pane); });
        connect(&debugger, &Debugger::settingsChanged, this, [this, pane] { overlay(*pane); });
    }
    connect(&parts.selection, &Selection::changed, this, &RunDisplay::showSelected);
    connect(&parts.inspector, &Inspector::describing, this, &RunDisplay::fillIn);
    connect(&parts.inspector, &Inspector::tensorRequested, this, [this](const DetailRow &row) {
        showTensor(toQt(row.value ? row.value.name() : row.label), row.tensor);
        if (const RunMoment *moment = m_debugger.moment())
            m_tracked = moment->own(row.value, m_parts.document.provenance());
        showTracked();
    });
}

void RunDisplay::showTensor(const QString &name, const Tensor &tensor)
{
    m_tracked = {};
    m_isChosen = true;
    m_tensorView->offerSeries(false);
    m_tensorView->setTensor(name, tensor);
    m_parts.tabs.bringUp(m_tensorView);
}

std::optional<NodeId> RunDisplay::usersNode() const
{
    const Subject &subject = m_parts.selection.subject();
    return subject.isStep ? std::nullopt : subject.node;
}

void RunDisplay::moveIteration(Direction direction)
{
    Value kept = m_isChosen || m_tensorView->isVisible() ? m_tracked : Value();
    if (const std::optional<NodeId> selected = usersNode(); selected && !m_debugger.moment()) {
        const Graph &graph = m_parts.document.conversion()->graph(m_debugger.stage());
        const std::vector<NodeId> own = m_parts.document.provenance().counterparts(*selected, m_debugger.stage());
        if (!own.empty() && graph.find(own.front())->outputCount() > 0)
            kept = graph.find(own.front())->output();
    }
    m_debugger.moveIteration(direction, kept);
}

void RunDisplay::askToChange()
{
    const RunMoment *moment = m_debugger.moment();
    if (!moment || !m_tracked) {
        Q_EMIT m_debugger.noted(tr("To change a value, pause a run and select a node that has one."));
        return;
    }
    const Tensor present = moment->valueOf(m_tracked);
    const QString name = toQt(m_tracked.name());
    if (!present) {
        Q_EMIT m_debugger.noted(tr("'%1' has no value to change: %2.").arg(name, toQt(moment->whyAbsent(m_tracked))));
        return;
    }
    constexpr int64_t maxShown = 16;
    const bool isShown = present.size() <= maxShown && !present.handle();
    askForm(&m_parts.window, tr("Change Value"),
            tr("The run goes back to where '%1' was made, and on from there with this in its place. Type a value, one "
               "number for all elements, or the path of an .npy file.")
                .arg(name),
            {{tr("Value"), isShown ? toQt(summarize(present, maxShown)) : QString(),
              toQt(typeText(present.dtype(), present.dims()))}},
            [this, value = m_tracked](const std::vector<std::string> &texts) {
                // The model may have been read again while the dialog was open.
                if (value == m_tracked)
                    m_debugger.changeValue(value, texts[0]);
            });
}

void RunDisplay::showMoment(bool isNewStop)
{
    const RunMoment *moment = m_debugger.moment();
    if (!moment) {
        m_tracked = {};
        m_isChosen = false;
        m_tensorView->setAbsent({}, tr("Select a node to see its value."));
    }
    const bool keepsSelection = moment && m_debugger.hasMovedIteration() && usersNode();
    if (keepsSelection && !m_isChosen)
        showSelected(nullptr);
    if (moment && isNewStop && !keepsSelection) {
        const Event &event = moment->machine.event();
        const bool entersBranch = event.kind == Event::Kind::Branch && !moment->hasFailed();
        m_parts.selection.follow(moment->node
                                     ? Subject{moment->node->id, moment->stage,
                                               entersBranch ? static_cast<int>(event.index) : -1, std::nullopt, true}
                                     : Subject{},
                                 this);
    } else {
        m_parts.inspector.refresh();
    }
    overlay(m_parts.panes.left());
    overlay(m_parts.panes.right());
    m_parts.panes.right().setStatus(moment ? statusOf(*moment) : QString());
    m_parts.tabs.setAvailable(m_tensorView, moment != nullptr);
    showTracked();
}

void RunDisplay::overlay(GraphPane &pane)
{
    if (!pane.isDrawn() || m_parts.panes.showsOtherModel(pane))
        return;
    const Document &document = m_parts.document;
    const diagram::DisplayList &picture = pane.canvas().scene().picture();
    const Graph &graph = document.conversion()->graph(pane.stage());
    const RunMoment *moment = m_debugger.moment();
    Overlay overlay = moment ? overlayOf(*moment, picture, graph, document.provenance()) : Overlay();
    markBreakpoints(m_debugger.settings().breakpoints, picture, graph, overlay);
    pane.setOverlay(std::move(overlay));
}

void RunDisplay::fillIn(Details &details) const
{
    const RunMoment *moment = m_debugger.moment();
    if (!moment || moment->conversion != m_parts.document.conversion())
        return;
    for (DetailSection &section : details.sections) {
        for (DetailRow &row : section.rows) {
            const Value value = row.tensor ? Value() : moment->own(row.value, m_parts.document.provenance());
            if (value) {
                row.tensor = moment->valueOf(value);
                row.note = row.tensor.size() > 1 ? briefText(row.tensor, 20)
                           : row.tensor          ? summarize(row.tensor)
                                                 : moment->whyAbsent(value);
                row.isAbsent = !row.tensor;
                if (row.tensor)
                    row.note.insert(0, moment->isChanged(value) ? "set to " : RunMoment::prefixOf(value));
            }
        }
    }
}

void RunDisplay::showSelected(const QObject *source)
{
    const RunMoment *moment = m_debugger.moment();
    const Subject &subject = m_parts.selection.subject();
    const bool isStep = source == this;
    if (!moment || (isStep && m_isChosen))
        return;
    const Node *node = subject.node ? findInStages(*moment->conversion, *subject.node, subject.stage).first : nullptr;
    const Values &results = moment->graph().root().results;
    const Value value = !node                     ? (results.empty() ? Value() : results.front())
                        : node->outputCount() > 0 ? node->output()
                                                  : Value();
    m_isChosen = !isStep && node;
    m_tracked = moment->own(value, m_parts.document.provenance());
    if (!m_tracked)
        m_tensorView->setAbsent(toQt(node ? node->name : ""), tr("no value in the stage that runs"));
    showTracked();
}

void RunDisplay::showTracked()
{
    const RunMoment *moment = m_debugger.moment();
    m_tensorView->offerSeries(moment && m_tracked && loopAround(moment->machine.program(), *m_tracked.node));
    m_debugger.track(m_tracked, m_tensorView->wantsSeries());
    if (!moment || !m_tracked)
        return;
    if (m_tensorView->wantsSeries())
        return showSeries();
    const QString name = toQt(m_tracked.name());
    const Tensor value = moment->valueOf(m_tracked);
    if (!value)
        return m_tensorView->setAbsent(name, toQt(moment->whyAbsent(m_tracked)));
    const Survey &survey = m_debugger.survey();
    const bool isCurrent = survey.tracked == m_tracked && survey.step == moment->step();
    m_tensorView->setTensor(name, value,
                            {.earlier = isCurrent ? survey.earlier : Tensor(),
                             .isEditable = !constantOf(*m_tracked.node) && !value.handle()
                                           && !moment->machine.slotContent(m_tracked).handle(),
                             .isChanged = moment->isChanged(m_tracked)});
}

void RunDisplay::showSeries()
{
    const std::shared_ptr<const ValueSeries> &series = m_debugger.survey().series;
    if (!series || series->value != m_tracked)
        return m_tensorView->setAbsent(toQt(m_tracked.name()), tr("collecting its values…"));
    const RunMoment &moment = *m_debugger.moment();
    const bool isThere = moment.valueOf(m_tracked) && moment.step() < series->endStep;
    const auto next = std::ranges::upper_bound(series->entries, moment.step(), {}, &ValueSeries::Entry::step);
    m_tensorView->setSeries(toQt(m_tracked.name()), series,
                            isThere ? static_cast<int>(next - series->entries.begin()) - 1 : -1);
}

} // namespace switchyard::ui
