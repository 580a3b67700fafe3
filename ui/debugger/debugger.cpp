#include "ui/debugger/debugger.h"

#include "core/support/context.h"
#include "core/views/renaming.h"
#include "ui/base/qt_text.h"
#include "ui/document.h"

namespace switchyard::ui {
namespace {

/// A held key must not go on stepping long after it is let go.
constexpr size_t maxWaiting = 16;
constexpr int heartbeatMilliseconds = 200;

struct SurveyRequest {
    std::string loop;
    DebugSettings settings;
    Value tracked;
    bool wantsSeries = false;
};

Survey takeSurvey(DebugRun &run, const SurveyRequest &request)
{
    DebugSession &session = run.session();
    run.lookAhead();
    Survey survey{.loop = request.loop, .tracked = request.tracked, .step = session.step()};
    if (request.tracked && request.wantsSeries)
        survey.series = session.seriesOf(request.tracked);
    else if (request.tracked)
        survey.earlier = session.valueAnIterationAgo(request.tracked);

    const std::vector<std::string> &loops = session.timeline().loops;
    if (!loops.empty()) {
        if (std::ranges::count(loops, survey.loop) == 0)
            survey.loop = loops.front();
        survey.table = session.iterationTable({survey.loop, session.machine().iterations(), request.settings.watches});
    }
    try {
        if (request.settings.beams != BeamChoice() || hasBeams(session.graph()))
            survey.beams = run.findBeams(request.settings.beams);
    } catch (const Error &error) {
        survey.beams.emplace();
        survey.beamProblem = error.what();
    }
    return survey;
}

/// Anchors those of the texts that name a file.
std::vector<std::string> withPathsFrom(const std::filesystem::path &folder, std::vector<std::string> texts)
{
    for (std::string &text : texts)
        text = namesValueFile(folder / text) ? (folder / text).string() : text;
    return texts;
}

/// Says what a run has that neither the model nor its feed gave it.
std::string prepare(DebugRun &run, decltype(DebugSettings::givenOutputs) givenOutputs,
                    const std::filesystem::path &folder)
{
    std::vector<std::string> names;
    for (auto &[name, texts] : givenOutputs) {
        names.push_back(name);
        texts = withPathsFrom(folder, texts);
    }
    run.presetOutputs(givenOutputs);
    std::string note;
    if (!run.madeUpInputs().empty())
        note = "This run has made-up values for " + quotedList(run.madeUpInputs()) + ". Give your own under Inputs. ";
    return names.empty() ? note : note + "This run has outputs given by hand for " + quotedList(names) + ". ";
}

/// Runs work that `interrupt` can stop, and passes a stop of the job on to it.
template <class Work>
auto interruptibly(const std::stop_source &interrupt, Work work)
{
    const std::stop_callback relay(currentContext().stop, [interrupt] { interrupt.request_stop(); });
    ScopedContext context;
    context.stop = interrupt.get_token();
    return work();
}

} // namespace

struct Debugger::Outcome {
    std::shared_ptr<const RunMoment> moment;
    std::shared_ptr<const Timeline> timeline;
    std::string note;
    std::optional<Diagnostic> error;
};

Debugger::Debugger(Document &document, QObject *parent) : QObject(parent), m_document(document)
{
    m_heartbeat.setInterval(heartbeatMilliseconds);
    connect(&m_heartbeat, &QTimer::timeout, this, [this] {
        setRunning(true);
        if (m_underWay == Command::Kind::Resumable)
            m_interrupt.request_stop();
    });
    connect(&m_job, &Job::failed, this, [this](const Diagnostic &error) {
        end();
        Q_EMIT failed(error);
    });
    connect(&document, &Document::converted, this, &Debugger::showDocument);
    connect(&document, &Document::stageAdded, this, [this] {
        if (m_moment && m_moment->conversion != m_document.conversion())
            carryOver(m_stage);
    });
    connect(&document, &Document::edited, this, &Debugger::showEdit);
    connect(&document, &Document::aboutToSave, this, [this] {
        m_settings.position = m_moment ? std::optional(RunPosition{m_stage, m_moment->place}) : std::nullopt;
        m_document.edit([this](Workspace &workspace) { storeDebugSettings(m_settings, workspace); });
    });
}

void Debugger::showDocument(bool anotherModel)
{
    if (!anotherModel)
        return m_moment && differInNamesOnly(*m_moment->conversion, *m_document.conversion()) ? carryOver(m_stage)
                                                                                              : startAgain();
    end();
    m_loop.clear();
    m_settings = {};
    try {
        m_settings = debugSettingsOf(m_document.workspace());
    } catch (const Error &error) {
        Q_EMIT failed(error.inFile(m_document.path()).diagnostic());
    }
    Q_EMIT settingsChanged();
    if (m_settings.position && m_document.conversion()->stages.contains(m_settings.position->stage)) {
        Q_EMIT stageWanted(m_settings.position->stage);
        resumeAt(*m_settings.position);
    }
}

void Debugger::showEdit()
{
    const Workspace &workspace = m_document.workspace();
    if (workspace.feed != m_startedFrom.feed || workspace.feedFile != m_startedFrom.feedFile)
        startAgain();
}

/// Whoever had run to the end wants to see the new end.
void Debugger::startAgain()
{
    if (!isActive())
        return;
    const bool hadEnded = m_moment && (m_moment->stop.reason == Stop::Reason::Finished || m_moment->hasFailed());
    end();
    if (hadEnded)
        move(Move::Continue, Direction::Forward);
    else
        goToStep(0);
}

void Debugger::setStage(Stage stage)
{
    const Stage old = std::exchange(m_stage, stage);
    if (old != stage && isActive())
        carryOver(old);
}

void Debugger::carryOver(Stage from)
{
    const Place place = m_moment ? m_moment->place : Place{.isEntering = true};
    const bool hadChanges = m_moment && !m_moment->changes.empty();
    end();
    m_note = hadChanges ? "This is a new run, without the values that were changed by hand. " : "";
    resumeAt({from, place});
}

void Debugger::resumeAt(const RunPosition &position)
{
    enqueue({.apply = [position, provenance = m_document.provenance()](DebugRun &run) {
        return run.goTo(position, provenance) || isStopRequested()
                   ? ""
                   : "This run does not reach '" + position.place.node + "' there, so it stands at its start.";
    }});
}

void Debugger::move(Move move, Direction direction)
{
    if (const auto test = move == Move::Over && m_makeStepOver ? m_makeStepOver() : nullptr) {
        return enqueue({.apply = [test, direction](DebugRun &run) { return run.runUntil(test, direction); }});
    }
    const bool resumable = move == Move::Continue && direction == Direction::Forward;
    enqueue({resumable ? Command::Kind::Resumable : Command::Kind::Plain,
             [=](DebugRun &run) { return run.move(move, direction); }});
}

void Debugger::moveIteration(Direction direction, Value kept)
{
    enqueue({Command::Kind::Iteration, [=](DebugRun &run) { return run.move(Move::Iteration, direction, kept); }});
}

void Debugger::restart()
{
    goToStep(0);
    if (m_moment && !m_moment->changes.empty())
        undoChanges();
}

void Debugger::runTo(NodeId node)
{
    enqueue({Command::Kind::Resumable, [node](DebugRun &run) { return run.runTo(node); }});
}

void Debugger::goToStep(int64_t step)
{
    if (m_isRunning)
        pause();
    if (!m_commands.empty() && m_commands.back().kind == Command::Kind::Jump)
        m_commands.pop_back();
    enqueue({Command::Kind::Jump, [step](DebugRun &run) {
                 run.session().goToStep(step);
                 return "";
             }});
}

void Debugger::goToOrigin(const Node *selected)
{
    enqueue({.apply = [selected](DebugRun &run) { return run.goToOrigin(selected); }});
}

void Debugger::supplyOutputs(std::vector<std::string> texts)
{
    if (!m_moment || !m_moment->node)
        return;
    texts = withPathsFrom(std::filesystem::current_path(), std::move(texts));
    const auto supply = [texts](DebugRun &run) {
        run.supplyOutputs(texts);
        return "";
    };
    const auto keep = [this, texts, name = m_moment->node->name] {
        changeSettings([&](DebugSettings &settings) { settings.givenOutputs[name] = texts; });
    };
    enqueue({.apply = supply, .onSuccess = keep});
}

void Debugger::forgetGivenOutputs()
{
    changeSettings([](DebugSettings &settings) { settings.givenOutputs.clear(); });
    startAgain();
}

void Debugger::changeValue(Value value, std::string text, std::optional<int64_t> element)
{
    enqueue({.apply = [=, text = std::move(text)](DebugRun &run) { return run.changeValue(value, text, element); }});
}

void Debugger::undoChanges()
{
    enqueue({.apply = [](DebugRun &run) {
        run.session().undoChanges();
        return "The values that were changed by hand are back as the model makes them.";
    }});
}

void Debugger::pause()
{
    // Making up inputs has no place to pause at.
    if (!m_moment)
        return end();
    m_commands.clear();
    m_pausing = true;
    m_interrupt.request_stop();
}

void Debugger::end()
{
    m_job.cancel();
    m_commands.clear();
    m_run.reset();
    m_tracked = {};
    m_wantsSurvey = false;
    m_note.clear();
    m_heartbeat.stop();
    setRunning(false);
    // Views may point into these until they have heard.
    const auto moment = std::exchange(m_moment, nullptr);
    const auto timeline = std::exchange(m_timeline, nullptr);
    const Survey survey = std::exchange(m_survey, {});
    Q_EMIT moved(false);
    Q_EMIT surveyed();
}

void Debugger::changeSettings(const std::function<void(DebugSettings &)> &change)
{
    change(m_settings);
    m_document.edit([this](Workspace &workspace) { storeDebugSettings(m_settings, workspace); });
    Q_EMIT settingsChanged();
    if (isActive())
        enqueue({Command::Kind::Refresh, [](DebugRun &) { return ""; }});
}

void Debugger::chooseLoop(const std::string &loop)
{
    m_loop = loop;
    m_wantsSurvey = true;
    runNext();
}

void Debugger::track(Value value, bool wantsSeries)
{
    const bool isOtherKind = std::exchange(m_tracksSeries, wantsSeries) != wantsSeries;
    if ((std::exchange(m_tracked, value) != value || isOtherKind) && value) {
        m_wantsSurvey = true;
        runNext();
    }
}

void Debugger::enqueue(Command command)
{
    if (!m_document.isOpen() || m_commands.size() >= maxWaiting)
        return;
    if (!m_run) {
        m_run = std::make_shared<std::optional<DebugRun>>();
        m_startedFrom = m_document.workspace();
    }
    m_commands.push_back(std::move(command));
    if (m_job.isRunning() && !m_underWay)
        m_interrupt.request_stop();
    runNext();
}

void Debugger::runNext()
{
    if (m_job.isRunning() || !m_run)
        return;
    m_interrupt = {};
    m_pausing = false;
    if (m_commands.empty())
        return startSurvey();

    const Command command = std::move(m_commands.front());
    m_commands.pop_front();
    m_underWay = command.kind;
    m_heartbeat.start();
    m_job.start(
        [run = m_run, command, interrupt = m_interrupt, conversion = m_document.conversion(), stage = m_stage,
         workspace = m_startedFrom, settings = m_settings, folder = m_document.path().parent_path()] {
            Outcome outcome;
            const bool isNew = !*run;
            if (isNew)
                run->emplace(conversion, stage, workspace);
            try {
                if (isNew)
                    outcome.note = prepare(**run, settings.givenOutputs, folder);
                (*run)->setBreakpoints(settings.breakpoints);
                outcome.note += interruptibly(interrupt, [&] { return command.apply(**run); });
            } catch (const Error &error) {
                outcome.error = error.diagnostic();
            } catch (const Cancelled &) {
                outcome.note = "Paused before the answer was found.";
            }
            outcome.moment = std::make_shared<RunMoment>((*run)->moment());
            outcome.timeline = (*run)->timeline();
            return outcome;
        },
        [this, command](Outcome outcome) { publish(std::move(outcome), command); });
}

void Debugger::publish(Outcome outcome, const Command &command)
{
    const auto old = std::exchange(m_moment, std::move(outcome.moment));
    m_timeline = std::move(outcome.timeline);
    const bool goesOn =
        command.kind == Command::Kind::Resumable && !m_pausing && m_moment->stop.reason == Stop::Reason::Interrupted;
    if (goesOn) {
        m_commands.push_front(command);
    } else {
        m_heartbeat.stop();
        setRunning(false);
    }
    const bool isNewStop = !goesOn && command.kind != Command::Kind::Refresh;
    for (const StackEntry &entry : m_moment->stack) {
        if (isNewStop && entry.iteration && std::ranges::count(m_timeline->loops, entry.name) > 0)
            m_loop = entry.name;
    }
    m_wantsSurvey = true;
    m_lastKind = command.kind;
    Q_EMIT moved(isNewStop);
    m_note += outcome.note;
    if (!goesOn && !m_note.empty())
        Q_EMIT noted(toQt(std::exchange(m_note, {})).trimmed());
    if (outcome.error)
        Q_EMIT failed(*outcome.error);
    else if (command.onSuccess)
        command.onSuccess();
    runNext();
}

void Debugger::startSurvey()
{
    if (!std::exchange(m_wantsSurvey, false))
        return;
    m_underWay.reset();
    m_job.start(
        [run = m_run, interrupt = m_interrupt, request = SurveyRequest{m_loop, m_settings, m_tracked, m_tracksSeries}] {
            std::optional<Survey> survey;
            try {
                survey = interruptibly(interrupt, [&] { return takeSurvey(**run, request); });
            } catch (const Cancelled &) {
                survey.reset(); // A command is waiting, and another survey will follow it.
            }
            return std::pair(std::move(survey), (*run)->timeline());
        },
        [this](std::pair<std::optional<Survey>, std::shared_ptr<const Timeline>> result) {
            m_timeline = std::move(result.second);
            if (result.first) {
                m_survey = std::move(*result.first);
                Q_EMIT surveyed();
            }
            runNext();
        });
}

void Debugger::setRunning(bool running)
{
    if (std::exchange(m_isRunning, running) != running)
        Q_EMIT runningChanged();
}

} // namespace switchyard::ui
