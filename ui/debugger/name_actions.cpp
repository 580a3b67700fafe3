#include "ui/debugger/name_actions.h"

#include "core/analysis/value_names.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/pipeline/variable_naming.h"
#include "core/views/renaming.h"
#include "ui/base/qt_text.h"
#include "ui/canvas/stage_panes.h"
#include "ui/debugger/form_dialog.h"
#include "ui/debugger/iterations_panel.h"
#include "ui/document.h"
#include "ui/selection.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMenu>

namespace switchyard::ui {
namespace {

using Variables = std::vector<const Node *>;

/// A form with more fields than this would not fit the screen.
constexpr size_t maxFields = 20;

void copy(const std::string &name)
{
    QGuiApplication::clipboard()->setText(QString::fromStdString(name));
}

/// As a watch, a breakpoint or a flag takes it.
std::string nameToCopy(const Node &node, int output)
{
    const std::span<const std::string> shown = shownNamesOf(node.output());
    return node.isParameter() && !shown.empty() ? shown.front() : output > 0 ? node.output(output).name() : node.name;
}

const Graph &graphHolding(const Conversion &conversion, const Node &node)
{
    for (const auto &[stage, graph] : conversion.stages) {
        if (graph->find(node.id) == &node)
            return *graph;
    }
    return conversion.after();
}

/// Throws Error if a name cannot be given.
void rename(Document &document, const Conversion &conversion, const Variables &variables,
            const std::vector<std::string> &texts)
{
    std::map<std::string, std::string> changes;
    for (size_t index = 0; index < variables.size(); ++index) {
        const std::span<const std::string> names = shownNamesOf(variables[index]->output());
        const std::string &text = texts[index];
        if (text == names.front() || (text.empty() && names.size() == 1))
            continue;
        if (!text.empty() && std::ranges::count(texts, text) > 1)
            throw Error("Two variables of a loop cannot both be called '" + text + "'.", "Choose another name.");
        if (!text.empty())
            requireFreeName(graphHolding(conversion, *variables[index]), *variables[index], text);
        changes[variablePath(*variables[index], conversion.before())] = text == names.back() ? "" : text;
    }
    if (!changes.empty())
        document.changeOptions([&changes](ModelOptions &options) {
            for (const auto &[path, name] : changes)
                renameVariable(options, path, name);
        });
}

void askForNames(const WindowParts &parts, Variables variables)
{
    variables.resize(std::min(variables.size(), maxFields));
    std::vector<FormField> fields;
    for (const Node *variable : variables) {
        const std::span<const std::string> names = shownNamesOf(variable->output());
        fields.push_back(
            {toQt(names.back() + "   " + typeTextOf(variable->output())), toQt(names.front()), toQt(names.back())});
    }
    askForm(&parts.window, variables.size() == 1 ? QMenu::tr("Rename Variable") : QMenu::tr("Rename Variables"),
            QMenu::tr("The workspace keeps the name, and the model does not change. Leave it empty for the usual one."),
            fields,
            [&document = parts.document, conversion = parts.document.conversion(),
             variables](const std::vector<std::string> &texts) {
                try {
                    rename(document, *conversion, variables, texts);
                } catch (const Error &error) {
                    Q_EMIT document.failed(error.diagnostic());
                }
            });
}

void addRenaming(QMenu &menu, const WindowParts &parts, const Node &node)
{
    const std::shared_ptr<const Conversion> conversion = parts.document.conversion();
    if (const Variables variables = variablesToRename(node, *conversion); !variables.empty()) {
        menu.addAction(variables.size() == 1 ? QMenu::tr("Rename Variable…") : QMenu::tr("Rename Variables…"),
                       &parts.window, [parts, variables] { askForNames(parts, variables); });
        QObject::connect(&parts.document, &Document::converted, &menu, &QMenu::close);
    }
}

/// Null if no node is selected.
const Node *selectedNode(const WindowParts &parts)
{
    const std::optional<NodeId> id = parts.selection.subject().node;
    return id && parts.document.isOpen() ? parts.document.provenance().find(*id) : nullptr;
}

} // namespace

void addNameActions(const WindowParts &parts, IterationsPanel &iterations)
{
    QWidget *window = &parts.window;
    parts.menus.edit->addAction(QMenu::tr("Copy N&ame"), Qt::CTRL | Qt::ALT | Qt::Key_C, window, [parts] {
        if (const Node *node = selectedNode(parts))
            copy(nameToCopy(*node, 0));
        else
            Q_EMIT parts.document.failed({.cause = "Select a node to copy its name."});
    });
    parts.menus.edit->addAction(QMenu::tr("Rename Varia&ble…"), Qt::Key_F2, window, [parts] {
        const Node *node = selectedNode(parts);
        if (const Variables variables = node ? variablesToRename(*node, *parts.document.conversion()) : Variables();
            !variables.empty())
            askForNames(parts, variables);
        else
            Q_EMIT parts.document.failed({.cause = "Select a loop, or one of its variables, to rename it."});
    });
    QObject::connect(&parts.panes, &StagePanes::nodeMenuOpening, window,
                     [parts](QMenu *menu, Stage, const Node &node, int output) {
                         menu->addSeparator();
                         menu->addAction(QMenu::tr("Copy Name"), [name = nameToCopy(node, output)] { copy(name); });
                         addRenaming(*menu, parts, node);
                     });
    QObject::connect(&iterations, &IterationsPanel::columnMenuOpening, window,
                     [parts](QMenu *menu, const IterationTable::Column &column) {
                         menu->addAction(QMenu::tr("Copy Name"), [name = column.name] { copy(name); });
                         if (column.kind == IterationTable::Column::Kind::Variable)
                             addRenaming(*menu, parts, *column.value.node);
                     });
}

} // namespace switchyard::ui
