#include "ui/debugger/run_panels.h"

#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/debugger/charts.h"
#include "ui/debugger/debugger.h"

#include <QKeyEvent>
#include <QLineEdit>
#include <QLocale>

namespace switchyard::ui {
namespace {

using Span = TimelineBar::Span;
using MarkKind = TimelineMark::Kind;

Color colorOfChoice(const std::string &label)
{
    return label == "then" || label == "kept"      ? Color::Then
           : label == "else" || label == "refused" ? Color::Else
                                                   : Color::Case;
}

/// The outermost iterations, each coloured by its first branch; in a run with none, the elements or else the branches.
std::vector<Span> spansOf(const Timeline &timeline)
{
    const std::vector<TimelineMark> &branches = timeline.branches.marks();
    const std::vector<TimelineMark> &marks = !timeline.iterations.marks().empty() ? timeline.iterations.marks()
                                             : !timeline.elements.marks().empty() ? timeline.elements.marks()
                                                                                  : branches;
    std::vector<Span> spans;
    for (size_t index = 0; index < marks.size(); ++index) {
        const TimelineMark &mark = marks[index];
        Span span{mark.step, index + 1 < marks.size() ? marks[index + 1].step : timeline.lastStep,
                  colorOfChoice(mark.label)};
        std::string words = mark.name + (mark.kind == MarkKind::Branch ? "" : "[" + std::to_string(mark.index) + "]");
        if (mark.kind == MarkKind::Iteration) {
            const auto branch = std::ranges::lower_bound(branches, span.begin, {}, &TimelineMark::step);
            const bool chooses = branch != branches.end() && branch->step < span.end;
            span.color = chooses ? colorOfChoice(branch->label) : Color::Loop;
            words += chooses ? " › " + branch->name + ": " + branch->label : "";
        } else {
            words += ": " + mark.label;
        }
        // An element is marked once it is judged, which is at its end.
        if (mark.kind == MarkKind::Element)
            span = {index > 0 ? marks[index - 1].step : 0, mark.step, span.color};
        span.toolTip = toQt(words);
        if (mark.kind != MarkKind::LoopEnd)
            spans.push_back(std::move(span));
    }
    return spans;
}

QString grouped(int64_t number)
{
    return QLocale(QLocale::English).toString(static_cast<qlonglong>(number));
}

std::string shortOp(const Node &dataset)
{
    std::string op = dataset.op.name();
    if (op.starts_with("Experimental"))
        op.erase(0, std::string_view("Experimental").size());
    return op.substr(0, std::max<size_t>(op.rfind("Dataset"), 1));
}

QString endingOf(const Timeline &timeline)
{
    // A dataset that runs dry because the one before it stopped is not the cause.
    const StreamStage *cause = nullptr;
    for (const StreamStage &stage : timeline.stream) {
        if (stage.ending
            && (!cause || (cause->ending == StreamEnding::SourceExhausted && stage.ending != cause->ending)))
            cause = &stage;
    }
    if (!cause)
        return StreamPanel::tr("The stream has not ended.");
    const int64_t refused = cause->ending == StreamEnding::PredicateFalse ? 1 : 0;
    return StreamPanel::tr("%1 stopped after %2: %3.")
        .arg(toQt(cause->node->name), toQt(counted(cause->elementCount - refused, "element")),
             toQt(endingText(*cause->ending)));
}

} // namespace

TimelineStrip::TimelineStrip(Debugger &debugger)
    : m_debugger(debugger), m_bar(new TimelineBar), m_position(makeLabel({}, "muted"))
{
    setKind(this, "strip");
    m_bar->setObjectName("timeline");
    m_position->setObjectName("position");
    m_position->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    QBoxLayout *row = rowIn(this, {14, 1, 14, 0}, 14);
    row->addWidget(makeLabel(tr("TIMELINE"), "heading"));
    row->addWidget(m_bar, 1);
    row->addWidget(m_position);
    hide();
    connect(&debugger, &Debugger::moved, this, &TimelineStrip::refresh);
    connect(&debugger, &Debugger::surveyed, this, &TimelineStrip::refresh);
    connect(m_bar, &TimelineBar::scrubbed, &debugger, &Debugger::goToStep);
}

void TimelineStrip::refresh()
{
    const std::shared_ptr<const Timeline> &timeline = m_debugger.timeline();
    setVisible(timeline != nullptr);
    if (std::exchange(m_shown, timeline) != timeline && timeline) {
        std::vector<Span> stops;
        for (const TimelineMark &stop : timeline->stops)
            stops.push_back(
                {.begin = stop.step,
                 .toolTip =
                     (stop.kind == MarkKind::Failure ? tr("%1 fails") : tr("Stopped at %1")).arg(toQt(stop.name))});
        m_bar->setRun(timeline->lastStep, spansOf(*timeline), std::move(stops));
    }
    if (!timeline)
        return;
    const auto words = [&](int64_t step) {
        return tr("step %1 of %2").arg(grouped(step), grouped(timeline->lastStep) + (timeline->isComplete ? "" : "+"));
    };
    m_bar->setPosition(m_debugger.moment()->step());
    m_position->setText(words(m_debugger.moment()->step()));
    // The bar must not change its length under the pointer.
    m_position->setFixedWidth(QFontMetrics(sansFont(12)).horizontalAdvance(words(timeline->lastStep)) + 14);
}

struct StreamPanel::Table {
    struct Column {
        size_t stage = 0;
        bool isPredicate = false;
        QString title;
    };

    explicit Table(std::shared_ptr<const Timeline> of) : timeline(std::move(of)), rows(streamRows(*timeline))
    {
        for (size_t stage = 0; stage < timeline->stream.size(); ++stage) {
            const StreamStage &dataset = timeline->stream[stage];
            if (dataset.hasPredicate)
                columns.push_back({stage, true, tr("predicate")});
            columns.push_back({stage, false, toQt(shortOp(*dataset.node))});
        }
    }

    const StreamElement *elementAt(int row, int column) const { return rows[row][columns[column].stage]; }

    GridCell cell(int row, int column) const
    {
        const StreamElement *element = elementAt(row, column);
        if (!element)
            return {};
        if (columns[column].isPredicate)
            return {element->kept ? "true" : "false", colorOf(element->kept ? Color::Then : Color::Else), {}, true};
        if (!element->kept) {
            const StreamStage &stage = timeline->stream[columns[column].stage];
            const bool stops = stage.ending == StreamEnding::PredicateFalse && element == &stage.elements.back();
            return {
                stops ? tr("stops here") : tr("dropped"), colorOf(stops ? Color::Else : Color::MutedText), {}, true};
        }
        QStringList parts;
        for (const Cell &component : element->components)
            parts << toQt(component.text());
        return {parts.join(", ")};
    }

    int rowAt(int64_t step) const
    {
        const auto firstStep = [](const StreamRow &row) {
            const StreamElement &first = **std::ranges::find_if(row, std::identity());
            return first.callStep.value_or(first.step);
        };
        return static_cast<int>(std::ranges::upper_bound(rows, step, {}, firstStep) - rows.begin()) - 1;
    }

    std::shared_ptr<const Timeline> timeline;
    std::vector<StreamRow> rows;
    std::vector<Column> columns;
};

StreamPanel::StreamPanel(Debugger &debugger, Tabs &tabs)
    : m_debugger(debugger), m_tabs(tabs), m_ending(new ElidedLabel({}, "muted"))
{
    setObjectName("stream");
    m_ending->setObjectName("streamEnding");
    tabs.addPage(this, tr("Stream"), m_ending);
    connect(&debugger, &Debugger::moved, this, &StreamPanel::refresh);
    connect(&debugger, &Debugger::surveyed, this, &StreamPanel::refresh);
    connect(this, &GridView::clicked, this, [this](const QModelIndex &index) {
        if (const StreamElement *element = m_table->elementAt(index.row(), index.column()))
            m_debugger.goToStep(m_table->columns[index.column()].isPredicate ? element->callStep.value_or(element->step)
                                                                             : element->step);
    });
}

void StreamPanel::refresh()
{
    const std::shared_ptr<const Timeline> &timeline = m_debugger.timeline();
    const bool hasStream = timeline && !timeline->stream.empty();
    m_tabs.setAvailable(this, hasStream);
    if (!hasStream) {
        m_table.reset();
        return setGrid({});
    }
    if (!m_table || m_table->timeline != timeline) {
        m_table = std::make_shared<Table>(timeline);
        m_ending->setText(endingOf(*timeline) + tr("  Click a predicate's value to step into it."));
        setGrid({static_cast<int>(m_table->rows.size()), static_cast<int>(m_table->columns.size()),
                 [table = m_table](int row, int column) { return table->cell(row, column); },
                 [table = m_table](int column) { return table->columns[column].title; },
                 [](int row) { return QString::number(row); }});
    }
    setCurrentStep(m_table->rowAt(m_debugger.moment()->step()));
}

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
