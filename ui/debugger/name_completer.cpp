#include "ui/debugger/name_completer.h"

#include "core/support/ranges.h"
#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/base/widgets.h"
#include "ui/debugger/debugger.h"
#include "ui/document.h"

#include <QAbstractItemView>
#include <QCompleter>
#include <QKeyEvent>
#include <QLineEdit>
#include <QScrollBar>
#include <QStringListModel>
#include <QStyledItemDelegate>

namespace switchyard::ui {
namespace {

/// QLineEdit::setCompleter() would replace the whole text, but a name is only a part of an expression.
class NameCompleter : public QCompleter {
public:
    NameCompleter(QLineEdit &field, const Debugger &debugger, NameField kind) : QCompleter(&field), m_field(field)
    {
        setModel(&m_labels);
        setWidget(&field);
        setMaxVisibleItems(9);
        setKind(popup(), "completions");
        popup()->setFont(sansFont(12));
        popup()->setItemDelegate(new QStyledItemDelegate(this));
        connect(this, qOverload<const QModelIndex &>(&QCompleter::activated), this,
                [this](const QModelIndex &index) { take(index.row()); });
        connect(&field, &QLineEdit::returnPressed, this, [this] { dismiss(); });
        connect(&field, &QLineEdit::textEdited, this, [this, &debugger, kind] {
            if (const std::shared_ptr<const Graph> graph = graphOf(debugger))
                m_job.start([graph, kind, text = typed().toStdString()] { return completionsOf(*graph, text, kind); },
                            [this, text = typed()](std::vector<Completion> found) { offer(text, std::move(found)); });
        });
    }

protected:
    bool eventFilter(QObject *watched, QEvent *event) override
    {
        if (event->type() != QEvent::KeyPress || watched != popup())
            return QCompleter::eventFilter(watched, event);
        const int key = static_cast<QKeyEvent *>(event)->key();
        const int row = popup()->currentIndex().row();
        if (key != Qt::Key_Tab && (row < 0 || (key != Qt::Key_Return && key != Qt::Key_Enter)))
            return QCompleter::eventFilter(watched, event);
        take(std::max(row, 0));
        return true;
    }

private:
    QString typed() const { return m_field.text().left(m_field.cursorPosition()); }

    void offer(const QString &text, std::vector<Completion> completions)
    {
        if (completions.empty() || text != typed() || !m_field.hasFocus())
            return dismiss();
        m_completions = std::move(completions);
        m_rest = m_field.text().mid(text.size());
        const auto labels = transformed(m_completions, [](const Completion &one) { return toQt(one.label); });
        m_labels.setStringList({labels.begin(), labels.end()});
        QRect under = m_field.rect();
        under.setWidth(std::max(under.width(),
                                popup()->sizeHintForColumn(0) + 2 * popup()->verticalScrollBar()->sizeHint().width()));
        complete(under);
        popup()->setCurrentIndex({});
    }

    void take(int row)
    {
        dismiss();
        if (row < 0 || row >= std::ssize(m_completions))
            return;
        const QString text = toQt(m_completions[row].text);
        m_field.setText(text + m_rest);
        m_field.setCursorPosition(static_cast<int>(text.size()));
    }

    void dismiss()
    {
        m_job.cancel();
        popup()->hide();
    }

    QLineEdit &m_field;
    QStringListModel m_labels;
    Job m_job;
    std::vector<Completion> m_completions;
    /// What stood after the cursor.
    QString m_rest;
};

} // namespace

std::shared_ptr<const Graph> graphOf(const Debugger &debugger)
{
    const std::shared_ptr<const Conversion> &conversion = debugger.document().conversion();
    const bool canRun = conversion && conversion->faults().empty();
    return canRun ? valueOr(conversion->stages, debugger.stage(), conversion->stages.at(Stage::After)) : nullptr;
}

void completeNames(QLineEdit &field, const Debugger &debugger, NameField kind)
{
    new NameCompleter(field, debugger, kind);
}

} // namespace switchyard::ui
