#include "ui/compare/differences_panel.h"

#include "core/views/run_in_step.h"
#include "ui/base/qt_text.h"
#include "ui/base/row_list.h"
#include "ui/base/theme.h"
#include "ui/base/widgets.h"

#include <QSplitter>

namespace switchyard::ui {
namespace {

Row rowOf(const GraphChange &change)
{
    const Color color = change.kind == Change::Added     ? Color::Added
                        : change.kind == Change::Removed ? Color::Fault
                                                         : Color::Changed;
    return {toQt(signOf(change.kind)) + ' ' + toQt(change.node.empty() ? change.subject : change.node),
            toQt(change.what()), colorOf(color)};
}

Row rowOf(const RunInStep::Finding &finding)
{
    QStringList iterations;
    for (const int64_t iteration : finding.place.within)
        iterations << QString::number(iteration);
    const QString place =
        iterations.isEmpty() ? QString() : DifferencesPanel::tr(" in iteration %1").arg(iterations.join(", "));
    return {toQt(nameTail(finding.place.node, 60)), toQt(finding.error) + place};
}

} // namespace

DifferencesPanel::DifferencesPanel()
    : m_changes(new RowList(RowView::Detail::Below)), m_notes(new ElidedLabel({}, "muted")), m_runSide(new QWidget),
      m_verdict(makeLabel({})), m_findings(new RowList(RowView::Detail::Beside))
{
    m_changes->setObjectName("differences");
    m_verdict->setObjectName("verdict");
    m_findings->setObjectName("findings");
    m_verdict->setContentsMargins(14, 2, 14, 6);
    m_verdict->setWordWrap(true);
    m_verdict->setAlignment(Qt::AlignTop);
    m_verdict->setTextInteractionFlags(Qt::TextSelectableByMouse);

    auto *changesSide = new QWidget;
    QBoxLayout *column = columnIn(changesSide, {0, 6, 0, 0});
    column->addWidget(m_changes, 1);
    QBoxLayout *notes = rowIn(nullptr, {14, 3, 8, 3});
    notes->addWidget(m_notes);
    column->addLayout(notes);
    column = columnIn(m_runSide, {0, 6, 0, 0});
    column->addWidget(m_verdict);
    column->addWidget(m_findings, 1);
    auto *splitter = new QSplitter;
    splitter->setHandleWidth(1);
    splitter->addWidget(changesSide);
    splitter->addWidget(m_runSide);
    splitter->setSizes({1000, 1000});
    columnIn(this)->addWidget(splitter);
    m_runSide->hide();

    connect(m_changes, &RowView::chosen, this, [this](const QModelIndex &index) { Q_EMIT changeChosen(index.row()); });
    connect(m_findings, &RowView::chosen, this,
            [this](const QModelIndex &index) { Q_EMIT findingChosen(index.row()); });
}

void DifferencesPanel::setComparison(const std::shared_ptr<const ModelComparison> &comparison, const QString &waiting)
{
    m_changes->setPlaceholder(comparison ? tr("No changes.") : waiting);
    m_changes->setRows(comparison ? comparison->diff.changes.size() : 0,
                       [comparison](int row) { return rowOf(comparison->diff.changes[row]); });
    QStringList notes;
    for (const std::string &note : comparison ? comparison->diff.notes : std::vector<std::string>())
        notes << toQt(note);
    m_notes->setText(notes.join(' '));
    m_notes->setVisible(!notes.isEmpty());
}

void DifferencesPanel::setRun(const std::shared_ptr<const RunInStep> &run, const QString &waiting)
{
    m_verdict->setText(run ? toQt(run->verdict) : waiting);
    m_findings->setRows(run ? run->findings.size() : 0, [run](int row) { return rowOf(run->findings[row]); });
    m_runSide->setVisible(!m_verdict->text().isEmpty());
    if (run && run->first) {
        const auto found = std::ranges::find(run->findings, run->first->node, &RunInStep::Finding::node);
        m_findings->showCurrentRow(static_cast<int>(found - run->findings.begin()));
    }
}

void DifferencesPanel::showCurrentChange(int change)
{
    m_changes->showCurrentRow(change);
}

} // namespace switchyard::ui
