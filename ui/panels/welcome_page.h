#pragma once

#include "ui/base/job.h"

#include <QScrollArea>

class QGridLayout;

namespace switchyard::ui {

class RowList;
class SampleCard;

/// What the window shows with no model: a way to open one, the recent files, and the samples with their pictures.
class WelcomePage : public QScrollArea {
    Q_OBJECT

public:
    WelcomePage();
    /// Reads the recent files again, and draws the samples if that is still to do.
    void refresh();

signals:
    void browseRequested();
    void openRequested(const QString &path);

protected:
    void resizeEvent(QResizeEvent *event) override;

private:
    QWidget *makeIntroduction();
    void drawSample(size_t index);
    void arrangeCards();

    RowList *m_recent;
    QWidget *m_recentHeading;
    QStringList m_recentPaths;
    QGridLayout *m_grid;
    std::vector<SampleCard *> m_cards;
    Job m_job;
    size_t m_drawing = 0;
};

} // namespace switchyard::ui
