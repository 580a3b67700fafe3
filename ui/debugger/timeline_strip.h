#pragma once

#include "ui/debugger/debugger.h"

#include <QFrame>

class QLabel;

namespace switchyard::ui {

class TimelineBar;

/// The timeline of a run, with its position in words. Hidden while there is no run.
class TimelineStrip : public QFrame {
    Q_OBJECT

public:
    explicit TimelineStrip(Debugger &debugger);

private:
    void refresh();

    Debugger &m_debugger;
    std::shared_ptr<const Timeline> m_shown;
    TimelineBar *m_bar;
    QLabel *m_position;
};

} // namespace switchyard::ui
