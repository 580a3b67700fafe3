#include "ui/remedy_buttons.h"

#include "core/api/spellings.h"
#include "core/support/ranges.h"
#include "ui/base/qt_text.h"
#include "ui/base/row_list.h"
#include "ui/debugger/form_dialog.h"
#include "ui/document.h"

#include <QScrollBar>

namespace switchyard::ui {
namespace {

constexpr size_t maxButtons = 3;
/// More than any screen shows at once.
constexpr int rowsEquipped = 60;

QWidget *makeButtonRow(const std::vector<Banner::Choice> &choices)
{
    auto *buttons = new QWidget;
    QBoxLayout *row = rowIn(buttons, {8, 0, 14, 0}, 6);
    row->addStretch();
    for (const Banner::Choice &choice : choices)
        row->addWidget(makeButton(choice.text, "remedy", choice.choose));
    return buttons;
}

} // namespace

std::string spellAsButton(const Hint &hint)
{
    if (const std::optional<HintAction> action = actionFor(hint))
        return "“" + action->title + "”";
    if (hint.setting == Setting::FeedFile)
        return "a feed file";
    return hint.setting == Setting::Feed ? "the Inputs panel" : spellAsFlag(hint);
}

void carryOut(const HintAction &action, Document &document, QWidget *parent)
{
    const auto apply = [action, &document](const std::vector<std::string> &answers) {
        try {
            if (document.isOpen())
                document.changeOptions([&](ModelOptions &options) { action.apply(options, answers); });
        } catch (const Error &error) {
            Q_EMIT document.failed(error.diagnostic());
        }
    };
    if (action.questions.empty())
        return apply({});
    const auto fieldOf = [](const HintAction::Question &question) {
        return FormField{toQt(question.label), toQt(question.text), toQt(question.example)};
    };
    askForm(parent->window(), toQt(action.title), QObject::tr("The model is converted again. Undo takes that back."),
            transformed(action.questions, fieldOf), apply);
}

std::vector<Banner::Choice> choicesFor(const Remedy &remedy, Document &document, QWidget *parent)
{
    std::vector<Banner::Choice> choices;
    for (const HintAction &action : actionsFor(remedy)) {
        if (choices.size() < maxButtons)
            choices.push_back({toQt(action.title) + (action.questions.empty() ? "" : "…"),
                               [action, &document, parent] { carryOut(action, document, parent); }});
    }
    return choices;
}

void addRemedyButtons(RowList &list, Document &document, std::function<Remedy(int row)> remedyOf)
{
    // There may be thousands of rows, so only those in sight get widgets.
    const auto equipRows = [&list, &document, remedyOf = std::move(remedyOf)] {
        const int first = std::max(0, list.indexAt({0, 0}).row());
        for (int row = first; row < std::min(list.count(), first + rowsEquipped); ++row) {
            const QModelIndex index = list.model()->index(row, 0);
            if (list.indexWidget(index))
                continue;
            if (const auto choices = choicesFor(remedyOf(row), document, &list); !choices.empty())
                list.setIndexWidget(index, makeButtonRow(choices));
        }
    };
    QObject::connect(list.model(), &QAbstractItemModel::modelReset, &list, equipRows, Qt::QueuedConnection);
    QObject::connect(list.verticalScrollBar(), &QScrollBar::valueChanged, &list, equipRows, Qt::QueuedConnection);
}

} // namespace switchyard::ui
