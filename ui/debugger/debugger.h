#pragma once

#include "core/views/debug_run.h"
#include "ui/base/job.h"

#include <QTimer>

#include <deque>

namespace switchyard::ui {

class Document;

/// What is worked out after each stop, while the user is not asking for another move.
struct Survey {
    std::shared_ptr<const IterationTable> table;
    std::string loop;
    /// Unset if the graph has no beams and none were chosen.
    std::optional<FoundBeams> beams;
    std::string beamProblem;
    /// The tracked value, and what it was an iteration before `step`.
    Value tracked;
    int64_t step = 0;
    Tensor earlier;
    /// Of the tracked value, if that was asked for.
    std::shared_ptr<const ValueSeries> series;
};

/// Runs the document's model on another thread, one command after another, and keeps a copy of where it stands.
/// The first command starts a run. A change of the model or of its inputs starts it again.
class Debugger : public QObject {
    Q_OBJECT

public:
    Debugger(Document &document, QObject *parent);

    /// Carries a run over to another stage, at the same place if it has one.
    void setStage(Stage stage);
    void move(Move move, Direction direction);
    /// `makeTest` is asked at each step over. If it gives a test, that says where the step ends.
    void setStepOver(std::function<DebugSession::Test()> makeTest) { m_makeStepOver = std::move(makeTest); }
    /// Moves by an iteration, and on to where that has the value `kept`, of the run's stage, unless that is null.
    void moveIteration(Direction direction, Value kept);
    /// Goes to the start, and takes back the values that were changed by hand.
    void restart();
    /// For a node of the run's stage.
    void runTo(NodeId node);
    /// Replaces an earlier request that is still waiting, so that scrubbing keeps up.
    void goToStep(int64_t step);
    void resumeAt(const RunPosition &position);
    /// `selected` is null, or a node of the run's stage.
    void goToOrigin(const Node *selected);
    /// For the node that failed, in this run and in later ones.
    void supplyOutputs(std::vector<std::string> texts);
    void forgetGivenOutputs();
    /// Replaces a value of the run's stage, or its element at a flat index.
    void changeValue(Value value, std::string text, std::optional<int64_t> element = {});
    void undoChanges();
    void pause();
    void end();

    const Document &document() const { return m_document; }
    Stage stage() const { return m_stage; }
    bool isActive() const { return m_run != nullptr; }
    /// A command has been going for long enough to be worth pausing.
    bool isRunning() const { return m_isRunning; }
    /// The last command was moveIteration().
    bool hasMovedIteration() const { return m_lastKind == Command::Kind::Iteration; }
    /// Both are null until a run's first stop.
    const RunMoment *moment() const { return m_moment.get(); }
    const std::shared_ptr<const Timeline> &timeline() const { return m_timeline; }
    const Survey &survey() const { return m_survey; }

    const DebugSettings &settings() const { return m_settings; }
    void changeSettings(const std::function<void(DebugSettings &)> &change);
    /// Which loop the survey's table is of, until the run stops inside another.
    void chooseLoop(const std::string &loop);
    void track(Value value, bool wantsSeries = false);

signals:
    /// There is another moment, or none. `isNewStop` is false in passing, and when only the breakpoints changed.
    void moved(bool isNewStop);
    void surveyed();
    void runningChanged();
    void settingsChanged();
    /// A saved position is in this stage.
    void stageWanted(switchyard::Stage stage);
    void noted(const QString &text);
    void failed(const switchyard::Diagnostic &error);

private:
    struct Command {
        enum class Kind {
            Plain,
            Resumable, ///< It can be cut short to show progress, and given again.
            Jump,
            Iteration,
            Refresh, ///< It does not move the run.
        };
        Kind kind = Kind::Plain;
        /// Gives something to tell the user, or "".
        std::function<std::string(DebugRun &)> apply;
        /// Called on the window's thread, unless `apply` threw.
        std::function<void()> onSuccess;
    };
    struct Outcome;

    void showDocument(bool anotherModel);
    void showEdit();
    void carryOver(Stage from);
    void startAgain();
    void enqueue(Command command);
    void runNext();
    void publish(Outcome outcome, const Command &command);
    void startSurvey();
    void setRunning(bool running);

    Document &m_document;
    Stage m_stage = Stage::After;
    DebugSettings m_settings;
    std::function<DebugSession::Test()> m_makeStepOver;
    /// Only the job touches what it holds.
    std::shared_ptr<std::optional<DebugRun>> m_run;
    /// Its feeds are those that the run began with.
    Workspace m_startedFrom;
    std::deque<Command> m_commands;
    Job m_job;
    /// Cuts the job short, which unlike cancelling it still gives its result.
    std::stop_source m_interrupt;
    /// Of the job under way; unset for a survey.
    std::optional<Command::Kind> m_underWay;
    Command::Kind m_lastKind = Command::Kind::Plain;
    QTimer m_heartbeat;
    bool m_isRunning = false;
    bool m_pausing = false;
    bool m_wantsSurvey = false;

    std::shared_ptr<const RunMoment> m_moment;
    std::shared_ptr<const Timeline> m_timeline;
    Survey m_survey;
    /// What to tell the user at the next stop.
    std::string m_note;
    std::string m_loop;
    Value m_tracked;
    bool m_tracksSeries = false;
};

} // namespace switchyard::ui
