#pragma once

#include "core/views/run_in_step.h"
#include "ui/base/job.h"
#include "ui/window_parts.h"

namespace switchyard::ui {

class Debugger;
class DifferencesPanel;
class LinkedPanes;

/// Compares the open model with another file, and again whenever its options, its file or the stage on show change.
class ModelComparer : public QObject {
    Q_OBJECT

public:
    /// The debugger owns it.
    ModelComparer(Debugger &debugger, const WindowParts &parts);
    ~ModelComparer() override;

    /// Starts with the files as they are, which is the stage `before`.
    void compareWith(const std::filesystem::path &other);

signals:
    void failed(const switchyard::Diagnostic &error);

private:
    QWidget *makeTools();
    void compare();
    void publish(std::shared_ptr<const ModelComparison> comparison);
    void forget();
    void stop();

    std::optional<size_t> currentChange() const;
    void selectChange(size_t index);
    void step(int distance);
    void describe(Details &details) const;

    void runBoth();
    void showRun(std::shared_ptr<const RunInStep> run);
    void goTo(const RunInStep::Finding &finding);

    Debugger &m_debugger;
    WindowParts m_parts;
    DifferencesPanel *m_panel;
    QList<QAction *> m_actions;
    Job m_comparing;
    Job m_running;
    /// Empty unless a comparison is wanted.
    std::filesystem::path m_path;
    /// The stage of the latest request.
    std::optional<Stage> m_stage;
    /// The other model, if it has been read under the present options.
    std::shared_ptr<const Conversion> m_other;
    std::shared_ptr<const ModelComparison> m_comparison;
    std::unique_ptr<LinkedPanes> m_link;
    std::shared_ptr<const RunInStep> m_run;
    /// Its feed is that of the run.
    Workspace m_ranOn;
};

} // namespace switchyard::ui
