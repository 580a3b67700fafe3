#pragma once

#include <QWidget>

#include <memory>

class QLabel;

namespace switchyard {
struct ModelComparison;
struct RunInStep;
} // namespace switchyard

namespace switchyard::ui {

class RowList;

/// The changes from another model, and beside them what running both has shown.
class DifferencesPanel : public QWidget {
    Q_OBJECT

public:
    DifferencesPanel();

    /// With null, it says `waiting` instead.
    void setComparison(const std::shared_ptr<const ModelComparison> &comparison, const QString &waiting = {});
    /// The same. With neither, the changes get all the room.
    void setRun(const std::shared_ptr<const RunInStep> &run, const QString &waiting = {});
    /// Marks a row, or with -1 none.
    void showCurrentChange(int change);

signals:
    void changeChosen(int change);
    void findingChosen(int finding);

private:
    RowList *m_changes;
    QLabel *m_notes;
    QWidget *m_runSide;
    QLabel *m_verdict;
    RowList *m_findings;
};

} // namespace switchyard::ui
