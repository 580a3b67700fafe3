#include "ui/debugger/run_display.h"

#include "core/tensor/tensor_text.h"
#include "core/views/run_overlay.h"
#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"
#include "ui/canvas/stage_panes.h"
#include "ui/debugger/debugger.h"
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

RunDisplay::RunDisplay(Debugger &debugger, const WindowParts &parts)
    : QObject(&debugger), m_debugger(debugger), m_parts(parts), m_tensorView(new TensorView)
{
    parts.tabs.addPage(m_tensorView, tr("Tensor"), m_tensorView->tools());
    connect(m_tensorView, &TensorView::failed, &debugger, &Debugger::failed);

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
        m_debugger.track(m_tracked);
    });
}

void RunDisplay::showTensor(const QString &name, const Tensor &tensor)
{
    m_tracked = {};
    m_isChosen = true;
    m_tensorView->setTensor(name, tensor);
    m_parts.tabs.bringUp(m_tensorView);
}

void RunDisplay::showMoment(bool isNewStop)
{
    const RunMoment *moment = m_debugger.moment();
    if (!moment) {
        m_tracked = {};
        m_isChosen = false;
        m_tensorView->setAbsent({}, tr("Select a node to see its value."));
    }
    if (moment && isNewStop) {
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
                    row.note.insert(0, RunMoment::prefixOf(value));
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
    m_debugger.track(m_tracked);
    showTracked();
}

void RunDisplay::showTracked()
{
    const RunMoment *moment = m_debugger.moment();
    if (!moment || !m_tracked)
        return;
    const Survey &survey = m_debugger.survey();
    const bool isCurrent = survey.tracked == m_tracked && survey.step == moment->step();
    if (const Tensor value = moment->valueOf(m_tracked))
        m_tensorView->setTensor(toQt(m_tracked.name()), value, isCurrent ? survey.earlier : Tensor());
    else
        m_tensorView->setAbsent(toQt(m_tracked.name()), toQt(moment->whyAbsent(m_tracked)));
}

} // namespace switchyard::ui
