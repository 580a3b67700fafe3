#include "ui/debugger/timeline_strip.h"

#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/debugger/charts.h"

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
                 .color = Color::Fault,
                 .toolTip =
                     (stop.kind == MarkKind::Failure ? tr("%1 fails") : tr("Stopped at %1")).arg(toQt(stop.name))});
        for (const ValueChange &change : m_debugger.moment()->changes)
            stops.push_back({.begin = change.step,
                             .color = Color::Accent,
                             .toolTip = tr("%1 was changed by hand").arg(toQt(change.value.name()))});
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

} // namespace switchyard::ui
