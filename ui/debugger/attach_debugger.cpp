#include "ui/debugger/attach_debugger.h"

#include "ui/base/qt_text.h"
#include "ui/canvas/stage_panes.h"
#include "ui/debugger/beams_view.h"
#include "ui/debugger/breakpoints_panel.h"
#include "ui/debugger/debugger.h"
#include "ui/debugger/form_dialog.h"
#include "ui/debugger/iterations_panel.h"
#include "ui/debugger/name_actions.h"
#include "ui/debugger/name_completer.h"
#include "ui/debugger/run_controls.h"
#include "ui/debugger/run_display.h"
#include "ui/debugger/stream_panel.h"
#include "ui/debugger/timeline_strip.h"
#include "ui/debugger/vocabulary_file.h"
#include "ui/document.h"
#include "ui/file_dialogs.h"

namespace switchyard::ui {
namespace {

void showBeams(Debugger &debugger, const BeamChoice &choice, Tabs &tabs, BeamsView &view)
{
    debugger.changeSettings([&](DebugSettings &settings) { settings.beams = choice; });
    if (!debugger.isActive())
        debugger.goToStep(0);
    tabs.bringUp(&view);
}

void askForBeamTensors(Debugger &debugger, Tabs &tabs, BeamsView &view)
{
    const BeamChoice &now = debugger.settings().beams;
    const QString fromNode = BeamsView::tr("from the search or the GatherTree node");
    const QString optional = BeamsView::tr("optional");
    const auto completed = [&debugger](QLineEdit &field) { completeNames(field, debugger, NameField::Expression); };
    askForm(
        view.window(), BeamsView::tr("Beam Tensors"),
        BeamsView::tr("Name tensors or loop variables. One inside a loop is collected over its iterations, and a "
                      "list is stacked."),
        {{BeamsView::tr("Tokens"), toQt(now.tokens), fromNode, completed},
         {BeamsView::tr("Parents"), toQt(now.parents), fromNode, completed},
         {BeamsView::tr("Lengths"), toQt(now.lengths), optional, completed},
         {BeamsView::tr("Scores"), toQt(now.scores), BeamsView::tr("from the node that ranks the beams"), completed},
         {BeamsView::tr("End token"), toQt(now.endToken), BeamsView::tr("optional: a number or a tensor"), completed}},
        [&, node = now.node](const std::vector<std::string> &texts) {
            showBeams(debugger, {texts[0], texts[1], texts[2], texts[3], texts[4], node}, tabs, view);
        });
}

/// In a window of its own, since it has nothing to do with the open model.
void openBeamArrays(Debugger &debugger, QWidget &window)
{
    const std::filesystem::path path =
        askFileToOpen(&window, BeamsView::tr("Open Beam Arrays"), {BeamsView::tr("Arrays (*.npz *.json)")});
    if (path.empty())
        return;
    auto *frame = styled(new QFrame(&window, Qt::Window), "panel");
    frame->setAttribute(Qt::WA_DeleteOnClose);
    frame->setWindowTitle(fromPath(path.filename()));
    frame->resize(1200, 620);
    auto *view = new BeamsView;
    view->setObjectName("openedBeams");
    view->tools()->setContentsMargins(14, 5, 8, 5);
    QBoxLayout *column = columnIn(frame);
    column->addWidget(view->tools());
    column->addWidget(view, 1);
    QObject::connect(view, &BeamsView::failed, &debugger, &Debugger::failed);

    auto *job = new Job(view);
    QObject::connect(job, &Job::failed, view, [view](const Diagnostic &error) { view->setAbsent(toQt(error.text())); });
    job->start([path] { return readBeamSearch(path); },
               [view, path](BeamSearch search) { view->setSearch(fromPath(path.filename()), std::move(search)); });
    frame->show();
}

/// Marks the step of the search that the run is in, and takes the run to the moment of a cell.
void linkBeamsToRun(Debugger &debugger, BeamsView *view)
{
    const auto markStep = [&debugger, view] {
        const std::optional<FoundBeams> &beams = debugger.survey().beams;
        view->setCurrentStep(beams && debugger.moment() ? beams->stepAt(debugger.moment()->step()) : std::nullopt);
    };
    QObject::connect(&debugger, &Debugger::moved, view, markStep);
    QObject::connect(&debugger, &Debugger::surveyed, view, markStep);
    QObject::connect(view, &BeamsView::stepChosen, &debugger, [&debugger](int step) {
        const std::optional<FoundBeams> &beams = debugger.survey().beams;
        if (beams && step < std::ssize(beams->moments))
            debugger.goToStep(beams->moments[step].chosen);
    });
}

/// Gives the action that chooses its tensors.
QAction *attachBeams(Debugger &debugger, VocabularyFile &vocabulary, const WindowParts &parts)
{
    Tabs &tabs = parts.tabs;
    auto *view = new BeamsView;
    const auto choose = [&debugger, &tabs, view] { askForBeamTensors(debugger, tabs, *view); };
    view->tools()->layout()->addWidget(
        makeButton(BeamsView::tr("Vocabulary…"), "link", [&vocabulary, view] { vocabulary.choose(view); }));
    view->tools()->layout()->addWidget(makeButton(BeamsView::tr("Tensors…"), "link", choose));
    tabs.addPage(view, BeamsView::tr("Beams"), view->tools());
    QObject::connect(view, &BeamsView::heightWanted, &tabs,
                     [&tabs, view](int height) { tabs.askForHeight(view, height); });
    QObject::connect(view, &BeamsView::failed, &debugger, &Debugger::failed);
    QObject::connect(&debugger, &Debugger::surveyed, view, [&debugger, &tabs, view] {
        const Survey &survey = debugger.survey();
        tabs.setAvailable(view, survey.beams.has_value());
        if (survey.beams && survey.beams->search)
            view->setSearch(toQt(survey.beams->source), *survey.beams->search);
        else
            view->setAbsent(survey.beamProblem.empty() ? BeamsView::tr("The run has not reached the beams yet.")
                                                       : toQt(survey.beamProblem));
    });
    QObject::connect(&vocabulary, &VocabularyFile::changed, view,
                     [&vocabulary, view] { view->setWords(vocabulary.words()); });
    linkBeamsToRun(debugger, view);
    QObject::connect(&parts.panes, &StagePanes::nodeMenuOpening, view,
                     [&debugger, &tabs, view](QMenu *menu, Stage, const Node &node) {
                         if (showsBeams(node))
                             menu->addAction(BeamsView::tr("Show Beams"), view,
                                             [&debugger, &tabs, view, name = node.name] {
                                                 showBeams(debugger, {.node = name}, tabs, *view);
                                             });
                     });
    auto *action = new QAction(BeamsView::tr("Choose Beam Tensors…"), view);
    QObject::connect(action, &QAction::triggered, view, choose);
    return action;
}

} // namespace

Debugger *attachDebugger(const WindowParts &parts)
{
    auto *debugger = new Debugger(parts.document, &parts.window);
    auto *vocabulary = new VocabularyFile(parts.document, debugger);
    QObject::connect(vocabulary, &VocabularyFile::failed, debugger, &Debugger::failed);
    // The order here is that of the menu, of the strips under the panes, and of the tabs.
    auto *controls = new RunControls(*debugger, parts);
    parts.underPanes.addWidget(new TimelineStrip(*debugger));
    QAction *chooseBeams = attachBeams(*debugger, *vocabulary, parts);
    new StreamPanel(*debugger, parts.tabs);
    auto *iterations = new IterationsPanel(*debugger, parts.tabs);
    auto *display = new RunDisplay(*debugger, *vocabulary, parts);
    auto *breakpoints = new BreakpointsPanel(*debugger, parts.tabs);
    QObject::connect(iterations, &IterationsPanel::tensorRequested, display, &RunDisplay::showTensor);
    addNameActions(parts, *iterations);
    QObject::connect(controls, &RunControls::iterationRequested, display, &RunDisplay::moveIteration);
    QObject::connect(controls, &RunControls::changeRequested, display, &RunDisplay::askToChange);

    QMenu *menu = parts.menus.debug;
    QAction *addBreakpoint = menu->addAction(Debugger::tr("Break on Condition…"), Qt::CTRL | Qt::Key_B, breakpoints,
                                             &BreakpointsPanel::beginAdding);
    menu->addSeparator();
    QAction *chooseWords = menu->addAction(Debugger::tr("Choose Vocabulary…"), vocabulary,
                                           [vocabulary, &window = parts.window] { vocabulary->choose(&window); });
    QAction *forgetWords = menu->addAction(Debugger::tr("Forget Vocabulary"), vocabulary, &VocabularyFile::forget);
    menu->addAction(chooseBeams);
    menu->addAction(Debugger::tr("Open Beam Arrays…"), debugger,
                    [debugger, &window = parts.window] { openBeamArrays(*debugger, window); });
    const auto enable = [=, &document = parts.document] {
        addBreakpoint->setEnabled(document.isOpen());
        chooseBeams->setEnabled(document.isOpen());
        chooseWords->setEnabled(document.isOpen());
        forgetWords->setVisible(!document.workspace().vocabulary.empty());
    };
    QObject::connect(&parts.document, &Document::converted, debugger, enable);
    QObject::connect(&parts.document, &Document::edited, debugger, enable);
    enable();
    return debugger;
}

} // namespace switchyard::ui
