#include "ui/debugger/stream_panel.h"

#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/debugger/debugger.h"

namespace switchyard::ui {
namespace {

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
            columns.push_back({stage, false, toQt(std::string(titleOf(*dataset.node)))});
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

} // namespace switchyard::ui
