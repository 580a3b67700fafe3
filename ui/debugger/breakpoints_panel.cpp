#include "ui/debugger/breakpoints_panel.h"

#include "core/debug/typed_names.h"
#include "core/pipeline/ancestry.h"
#include "core/support/name_parts.h"
#include "core/support/ranges.h"
#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/base/widgets.h"
#include "ui/debugger/debugger.h"
#include "ui/debugger/form_dialog.h"
#include "ui/debugger/name_completer.h"
#include "ui/document.h"

#include <QKeyEvent>
#include <QLineEdit>
#include <QRegularExpressionValidator>

namespace switchyard::ui {
namespace {

using Kind = Breakpoint::Kind;

constexpr size_t maxLabelLength = 48;

/// The picture marks a breakpoint by its node's whole name, and that also stays unique in other stages.
Breakpoint withFullName(Breakpoint breakpoint, const Debugger &debugger)
{
    const std::shared_ptr<const Graph> graph = graphOf(debugger);
    if (!graph || breakpoint.node.empty())
        return breakpoint;
    const ControlMap map(*graph, ancestryOf(*debugger.document().conversion()));
    breakpoint.node = fullNodeName(map, breakpoint.node, breakpoint.kind == Kind::Iteration);
    return breakpoint;
}

std::vector<FormField> fieldsOf(const Breakpoint &breakpoint, const Debugger &debugger)
{
    const auto completed = [&debugger](NameField kind) {
        return [&debugger, kind](QLineEdit &field) { completeNames(field, debugger, kind); };
    };
    const auto takeNumber = [](QLineEdit &field) {
        field.setValidator(new QRegularExpressionValidator(QRegularExpression("[0-9]{0,18}"), &field));
    };
    const QString any = BreakpointsPanel::tr("any");
    std::vector<FormField> fields = {
        {breakpoint.kind == Kind::Iteration ? BreakpointsPanel::tr("Loop") : BreakpointsPanel::tr("Node"),
         toQt(breakpoint.node), any, completed(NameField::Node)},
        {BreakpointsPanel::tr("Iteration"), breakpoint.iteration ? QString::number(*breakpoint.iteration) : "", any,
         takeNumber},
        {BreakpointsPanel::tr("Condition"), toQt(breakpoint.condition),
         BreakpointsPanel::tr("such as max(abs(h)) > 100"), completed(NameField::Expression)}};
    if (!breakpoint.ignored.empty()) {
        const std::vector<QString> names =
            transformed(breakpoint.ignored, [](const std::string &name) { return toQt(name); });
        fields.push_back({BreakpointsPanel::tr("But not at"), QStringList(names.begin(), names.end()).join(", ")});
    }
    return fields;
}

/// `texts` are those of fieldsOf().
Breakpoint edited(Breakpoint breakpoint, const std::vector<std::string> &texts)
{
    const bool isMoved = breakpoint.node != texts[0];
    breakpoint.node = texts[0];
    breakpoint.iteration = texts[1].empty() ? std::nullopt : std::optional<int64_t>(toQt(texts[1]).toLongLong());
    breakpoint.condition = texts[2];
    if (texts.size() > 3)
        breakpoint.ignored = transformed(toQt(texts[3]).split(", ", Qt::SkipEmptyParts), &QString::toStdString);
    if ((breakpoint.kind == Kind::Node || breakpoint.kind == Kind::Condition) && (isMoved || texts[2].empty()))
        breakpoint.kind = !texts[0].empty() ? Kind::Node : texts[2].empty() ? Kind::Iteration : Kind::Condition;
    return breakpoint;
}

} // namespace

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
    completeNames(*m_field, debugger, NameField::Breakpoint);
    QBoxLayout *buttons = rowIn(m_buttons, {}, 4);
    buttons->addWidget(makeButton(tr("Edit…"), "link", [this] { editCurrent(); }));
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
    connect(this, &RowView::activated, this, &BreakpointsPanel::editCurrent);
    connect(m_field, &QLineEdit::returnPressed, this, [this] {
        if (const std::string text = m_field->text().trimmed().toStdString(); !text.empty())
            add(parseBreakpoint(text));
    });
}

/// If the name is ambiguous, the text stays to be corrected.
void BreakpointsPanel::add(Breakpoint breakpoint)
{
    try {
        breakpoint = withFullName(std::move(breakpoint), m_debugger);
    } catch (const Error &error) {
        return Q_EMIT m_debugger.failed(error.diagnostic());
    }
    m_field->clear();
    m_debugger.changeSettings([&](DebugSettings &settings) { settings.breakpoints.push_back(breakpoint); });
    showCurrentRow(count() - 1);
}

void BreakpointsPanel::editCurrent()
{
    const int row = currentIndex().row();
    if (row < 0)
        return;
    const Breakpoint old = m_debugger.settings().breakpoints[row];
    askForm(window(), tr("Edit Breakpoint"), tr("The run stops where all of these hold. The end of a name is enough."),
            fieldsOf(old, m_debugger), [this, row, old](const std::vector<std::string> &texts) {
                Breakpoint changed = edited(old, texts);
                try {
                    changed = withFullName(changed, m_debugger);
                } catch (const Error &error) {
                    Q_EMIT m_debugger.failed(error.diagnostic());
                }
                m_debugger.changeSettings([&](DebugSettings &settings) {
                    if (row < std::ssize(settings.breakpoints) && settings.breakpoints[row] == old)
                        settings.breakpoints[row] = changed;
                });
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
    const std::vector<std::string> labels = distinctLabels(transformed(breakpoints, &Breakpoint::node), maxLabelLength);
    std::vector<Row> rows;
    for (size_t index = 0; index < breakpoints.size(); ++index) {
        Breakpoint breakpoint = breakpoints[index];
        const std::string node = std::exchange(breakpoint.node, labels[index]);
        const std::string problem = isChecked ? moment->breakpointProblems[index] : "";
        const std::string remark = !breakpoint.isEnabled        ? "off"
                                   : !problem.empty()           ? problem
                                   : breakpoint.ignored.empty() ? ""
                                                                : "but not at " + quotedList(breakpoint.ignored);
        rows.push_back(
            {toQt(breakpoint.text() + (remark.empty() ? "" : "  –  " + remark)),
             {},
             !breakpoint.isEnabled ? colorOf(Color::Edge) : colorOf(problem.empty() ? Chrome::Danger : Chrome::Warning),
             isChecked && moment->stop.breakpoint == index,
             toQt(node)});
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
    else if (event->key() == Qt::Key_Space)
        toggleCurrent();
    else
        RowList::keyPressEvent(event);
}

} // namespace switchyard::ui
