#include "ui/panels/search_box.h"

#include "core/diagram/text_metrics.h"
#include "ui/base/qt_text.h"
#include "ui/base/row_list.h"
#include "ui/base/theme.h"
#include "ui/base/why_not.h"
#include "ui/base/widgets.h"
#include "ui/document.h"
#include "ui/selection.h"

#include <QKeyEvent>
#include <QPainter>

namespace switchyard::ui {
namespace {

constexpr size_t maxHits = 500;

Row rowOfHit(const SearchHit &hit)
{
    const QString what = hit.variable.empty() ? toQt(hit.op) : SearchBox::tr("variable %1").arg(toQt(hit.variable));
    return {.title = toQt(hit.label),
            .detail = what + "  " + toQt(hit.type)
                      + (hit.stage == Stage::Before ? SearchBox::tr("  ·  only before") : QString()),
            .name = toQt(hit.name)};
}

QString summaryOf(const SearchResult &result)
{
    if (result.total == 0)
        return SearchBox::tr("No name, op, dtype or shape matches.");
    const QString all = toQt(counted(static_cast<int64_t>(result.total), "node"));
    return result.total > result.hits.size() ? SearchBox::tr("The first %1 of %2").arg(result.hits.size()).arg(all)
                                             : all;
}

} // namespace

SearchBox::SearchBox(Document &document, Selection &selection, QWidget *window)
    : m_document(document), m_selection(selection), m_popup(styled(new QFrame(window), "popup")),
      m_list(new RowList(RowView::Detail::Below)), m_summary(makeLabel({}, "muted"))
{
    setObjectName("search");
    setPlaceholderText(tr("Search nodes"));
    setToolTip(tr("Words of a name, an op, a dtype or a shape; or a /regular expression/"));
    setFont(sansFont(12));
    setFixedHeight(28);
    setMinimumWidth(70);
    setMaximumWidth(256);

    m_list->setObjectName("searchHits");
    m_list->setMostRowsWanted(9);
    m_list->setFocusPolicy(Qt::NoFocus);
    m_summary->setContentsMargins(14, 4, 14, 2);
    QBoxLayout *column = columnIn(m_popup, {0, 6, 0, 6});
    column->addWidget(m_list);
    column->addWidget(m_summary);
    m_popup->hide();

    connect(this, &QLineEdit::textChanged, this, &SearchBox::search);
    connect(&document, &Document::converted, this, &QLineEdit::clear);
    connect(m_list, &RowView::chosen, this, [this](const QModelIndex &index) { choose(index.row()); });
    connect(&m_job, &Job::failed, this, [this](const Diagnostic &error) { showResult({}, toQt(error.text())); });
}

void SearchBox::search()
{
    m_choosesFirst = false;
    if (text().trimmed().isEmpty() || !m_document.isOpen()) {
        m_job.cancel();
        showResult({}, {});
        return;
    }
    m_job.start([conversion = m_document.conversion(), stage = m_stage,
                 query = text().trimmed().toStdString()] { return searchNodes(*conversion, stage, query, maxHits); },
                [this](const SearchResult &result) { showResult(result, summaryOf(result)); });
}

void SearchBox::showResult(SearchResult result, const QString &summary)
{
    m_hits = std::move(result.hits);
    m_chosen = -1;
    m_list->setRows(m_hits.size(), [hits = m_hits](int row) { return rowOfHit(hits[row]); });
    m_list->showCurrentRow(0);
    m_list->setVisible(!m_hits.empty());
    m_summary->setText(summary);
    showList();
    if (std::exchange(m_choosesFirst, false))
        choose(0);
}

void SearchBox::showList()
{
    m_popup->layout()->activate();
    m_popup->resize(std::max(440, m_summary->sizeHint().width()), m_popup->sizeHint().height());
    m_popup->move(mapTo(m_popup->parentWidget(), QPoint(width() - m_popup->width(), height() + 4)));
    m_popup->raise();
    m_popup->setVisible(hasFocus() && !m_summary->text().isEmpty());
}

void SearchBox::choose(int row)
{
    if (row < 0 || row >= std::ssize(m_hits))
        return;
    m_chosen = row;
    m_list->showCurrentRow(row);
    m_selection.select({m_hits[row].node, m_hits[row].stage});
    Q_EMIT finished();
}

void SearchBox::step(int distance)
{
    if (const int count = m_list->count(); count > 0)
        choose((std::max(m_chosen + distance, -1) + count) % count);
    else
        sayWhyNot(*this,
                  text().isEmpty() ? tr("Search for something first, with Ctrl+F.") : tr("The search found nothing."));
}

void SearchBox::keyPressEvent(QKeyEvent *event)
{
    const int row = m_list->currentIndex().row();
    switch (event->key()) {
    case Qt::Key_Down:
        return m_list->showCurrentRow(std::min(row + 1, m_list->count() - 1));
    case Qt::Key_Up:
        return m_list->showCurrentRow(std::max(row - 1, 0));
    case Qt::Key_Return:
    case Qt::Key_Enter:
        m_choosesFirst = m_job.isRunning();
        return choose(m_choosesFirst ? -1 : row);
    case Qt::Key_Escape:
        clear();
        return Q_EMIT finished();
    default:
        QLineEdit::keyPressEvent(event);
    }
}

void SearchBox::focusInEvent(QFocusEvent *event)
{
    QLineEdit::focusInEvent(event);
    showList();
}

void SearchBox::focusOutEvent(QFocusEvent *event)
{
    QLineEdit::focusOutEvent(event);
    m_popup->hide();
}

void SearchBox::paintEvent(QPaintEvent *event)
{
    QLineEdit::paintEvent(event);
    if (hasFocus() || !text().isEmpty() || width() < 170)
        return;
    QPainter painter(this);
    painter.setFont(sansFont(11));
    painter.setPen(colorOf(Color::MutedText));
    painter.drawText(rect().adjusted(0, 0, -10, 0), Qt::AlignRight | Qt::AlignVCenter,
                     QKeySequence(QKeySequence::Find).toString(QKeySequence::NativeText));
}

} // namespace switchyard::ui
