#include "ui/debugger/breakpoints_panel.h"

#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/base/widgets.h"
#include "ui/debugger/debugger.h"

#include <QKeyEvent>
#include <QLineEdit>

namespace switchyard::ui {

BreakpointsPanel::BreakpointsPanel(Debugger &debugger, Tabs &tabs)
    : RowList(Detail::Beside), m_debugger(debugger), m_tabs(tabs), m_field(new QLineEdit), m_buttons(new QWidget)
{
    setObjectName("breakpoints");
    setViewportMargins(0, 6, 0, 0);
    setPlaceholder(tr("Select a node and press F9, or type a breakpoint above."));
    m_field->setObjectName("newBreakpoint");
    m_field->setFont(sansFont(12));
    m_field->setFixedWidth(380);
    m_field->setPlaceholderText(tr("Break on:  i == 7,  iteration 3,  nan,  inf,  at NODE if x > 0"));
    QBoxLayout *buttons = rowIn(m_buttons, {}, 4);
    buttons->addWidget(makeButton(tr("Turn on or off"), "link", [this] { toggleCurrent(); }));
    buttons->addWidget(makeButton(tr("Remove"), "link", [this] { removeCurrent(); }));
    auto *tools = new QWidget;
    QBoxLayout *row = rowIn(tools, {}, 8);
    row->addWidget(m_field);
    row->addWidget(m_buttons);
    row->addStretch();
    tabs.addPage(this, tr("Breakpoints"), tools);

    connect(&debugger, &Debugger::settingsChanged, this, &BreakpointsPanel::refresh);
    connect(&debugger, &Debugger::moved, this, &BreakpointsPanel::refresh);
    connect(this, &RowView::activated, this, &BreakpointsPanel::toggleCurrent);
    connect(m_field, &QLineEdit::returnPressed, this, [this] {
        const std::string text = m_field->text().trimmed().toStdString();
        m_field->clear();
        if (!text.empty())
            m_debugger.changeSettings(
                [&](DebugSettings &settings) { settings.breakpoints.push_back(parseBreakpoint(text)); });
    });
}

void BreakpointsPanel::beginAdding()
{
    m_tabs.bringUp(this);
    m_field->setFocus();
}

void BreakpointsPanel::refresh()
{
    const std::vector<Breakpoint> &breakpoints = m_debugger.settings().breakpoints;
    const RunMoment *moment = m_debugger.moment();
    const bool isChecked = moment && moment->breakpointProblems.size() == breakpoints.size();
    std::vector<Row> rows;
    for (size_t index = 0; index < breakpoints.size(); ++index) {
        const Breakpoint &breakpoint = breakpoints[index];
        const std::string problem = isChecked ? moment->breakpointProblems[index] : "";
        const std::string remark = !breakpoint.isEnabled        ? "off"
                                   : !problem.empty()           ? problem
                                   : breakpoint.ignored.empty() ? ""
                                                                : "but not at " + quotedList(breakpoint.ignored);
        rows.push_back(
            {toQt(breakpoint.text() + (remark.empty() ? "" : "  –  " + remark)),
             {},
             !breakpoint.isEnabled ? colorOf(Color::Edge) : colorOf(problem.empty() ? Chrome::Danger : Chrome::Warning),
             isChecked && moment->stop.breakpoint == index});
    }
    const int current = currentIndex().row();
    setRows(rows.size(), [rows](int row) { return rows[row]; });
    showCurrentRow(std::min(std::max(current, 0), count() - 1));
    m_buttons->setVisible(count() > 0);
    m_tabs.setAvailable(this, count() > 0 || moment);
}

void BreakpointsPanel::removeCurrent()
{
    if (const int row = currentIndex().row(); row >= 0)
        m_debugger.changeSettings(
            [row](DebugSettings &settings) { settings.breakpoints.erase(settings.breakpoints.begin() + row); });
}

void BreakpointsPanel::toggleCurrent()
{
    if (const int row = currentIndex().row(); row >= 0)
        m_debugger.changeSettings([row](DebugSettings &settings) { settings.breakpoints[row].isEnabled ^= true; });
}

void BreakpointsPanel::keyPressEvent(QKeyEvent *event)
{
    if (event == QKeySequence::Delete)
        removeCurrent();
    else
        RowList::keyPressEvent(event);
}

} // namespace switchyard::ui
