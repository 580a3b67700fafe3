#pragma once

#include "core/pipeline/phase.h"
#include "core/pipeline/provenance.h"
#include "core/workspace/workspace_file.h"
#include "ui/base/job.h"
#include "ui/model_watch.h"

#include <QUndoStack>

#include <atomic>

namespace switchyard::ui {

struct OpenRequest {
    /// A model or a workspace file.
    std::filesystem::path path;
    /// These two are laid over the workspace file's. A feed is a file or NAME=VALUE.
    ModelOptions options;
    std::vector<std::string> feeds;
};

/// What a request stands for. Throws Error.
Workspace workspaceOf(const OpenRequest &request);

/// The open model: its workspace and its conversion. A request that fails or is cancelled leaves both as they were.
class Document : public QObject {
    Q_OBJECT

public:
    explicit Document(QObject *parent);

    void open(OpenRequest request);
    void close();
    /// Reads the model again, as also happens when its file changes.
    void reload();

    /// Those that can be shown. The conversion has only those that were asked for, or are quick to keep.
    std::vector<Stage> offeredStages() const;
    /// Works out a stage that the conversion lacks, and then emits stageAdded().
    void addStage(Stage stage);

    /// Converts again under changed options, which undo() takes back.
    void changeOptions(const std::function<void(ModelOptions &)> &change);
    void undo();
    void redo();
    bool canUndo() const { return m_history.canUndo(); }
    bool canRedo() const { return m_history.canRedo(); }

    /// For all of the workspace but its model and options.
    void edit(const std::function<void(Workspace &)> &change);
    /// Throws Error.
    void saveAs(const std::filesystem::path &path);
    bool isModified() const { return m_workspace != m_saved; }

    /// What is going on, such as "Opening a.pb", or "".
    QString activity() const { return m_job.isRunning() || m_staging.isRunning() ? m_activity : QString(); }
    /// How far that has got. No signal tells of a change.
    Phase phase() const { return *m_phase; }
    void cancel();

    bool isOpen() const { return m_conversion != nullptr; }
    /// The file that was opened, or that the workspace was last saved to.
    const std::filesystem::path &path() const { return m_path; }
    /// The model's file name; for a name as common as model.pb, with its folder's.
    QString title() const;
    const Workspace &workspace() const { return m_workspace; }
    /// Null while nothing is open.
    const std::shared_ptr<const Conversion> &conversion() const { return m_conversion; }
    const Provenance &provenance() const { return *m_provenance; }
    /// The workspace's and the conversion's warnings, then what deployers would trip on.
    const Diagnostics &problems() const { return m_problems; }

signals:
    /// There is another conversion, or none. `anotherModel` is false after a change of options or a reload.
    void converted(bool anotherModel);
    /// There is another conversion, with the same graphs and more.
    void stageAdded();
    void edited();
    /// The last moment to edit() in what is not kept up to date, such as the debugger's position.
    void aboutToSave();
    void failed(const switchyard::Diagnostic &error);
    void activityChanged();

private:
    struct Result;

    /// Gives what the work should tell its phases to.
    std::function<void(Phase)> beginActivity(const QString &text);
    void convertAgain(const ModelOptions &options, std::function<void()> onSuccess, bool fileChanged = false);
    void publish(Result result, bool anotherModel);

    Job m_job;
    Job m_staging;
    QString m_activity;
    std::shared_ptr<std::atomic<Phase>> m_phase = std::make_shared<std::atomic<Phase>>();
    ModelWatch m_watch;
    std::filesystem::path m_path;
    Workspace m_workspace;
    Workspace m_saved;
    std::shared_ptr<const Conversion> m_conversion;
    std::optional<Provenance> m_provenance;
    Diagnostics m_problems;
    /// It moves only once the conversion under the other options has succeeded.
    QUndoStack m_history;
    /// Options still being converted, on which a further change builds.
    std::optional<ModelOptions> m_pendingOptions;
};

} // namespace switchyard::ui
