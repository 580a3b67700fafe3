#include "ui/fit_controls.h"

#include "core/ops/op.h"
#include "core/pipeline/target_file.h"
#include "ui/base/qt_text.h"
#include "ui/canvas/stage_panes.h"
#include "ui/document.h"
#include "ui/file_dialogs.h"
#include "ui/remedy_buttons.h"

namespace switchyard::ui {
namespace {

constexpr const char *usualTarget = "onnxruntime";

QString menuName(std::string_view name)
{
    return toQt(nameTail(name, 40)).replace('&', "&&");
}

QString targetName(const FitOptions &fit)
{
    const std::filesystem::path file = targetFileOf(fit);
    return menuName(shortened(!file.empty()        ? file.stem().string()
                              : fit.target.empty() ? usualTarget
                                                   : fit.target,
                              16));
}

/// Adds items that change the options of fitting.
class FitMenu {
public:
    /// `parent` is for dialogs.
    FitMenu(QMenu &menu, Document &document, QWidget &parent)
        : m_menu(menu), m_document(document), m_parent(parent), m_fit(document.workspace().options.fit)
    {
    }

    void addTargets()
    {
        for (const auto &[title, name] : {std::pair(QMenu::tr("ONNX Runtime"), ""),
                                          {QMenu::tr("TensorRT"), "tensorrt"},
                                          {QMenu::tr("Flat: No Control Flow"), "flat"}})
            addChoice(title, m_fit.target == name || (!*name && m_fit.target == usualTarget),
                      [name = name](FitOptions &to) { to.target = name; });
        QAction *described = m_menu.addAction(
            QMenu::tr("Described in a File…"), &m_document, [&document = m_document, &parent = m_parent] {
                const std::filesystem::path path =
                    askFileToOpen(&parent, QMenu::tr("Choose a Target"), {QMenu::tr("Runtimes (*.json)")});
                if (!path.empty() && document.isOpen())
                    document.changeOptions([&path](ModelOptions &to) { to.fit.target = path.string(); });
            });
        described->setCheckable(!targetFileOf(m_fit).empty());
        described->setChecked(true);
    }

    void addOptions()
    {
        addChoice(QMenu::tr("State as Inputs and Outputs"), m_fit.stateAsIo,
                  [on = !m_fit.stateAsIo](FitOptions &to) { to.stateAsIo = on; });
        addChoice(QMenu::tr("Fuse Recurrent Layers"), m_fit.fuse, [on = !m_fit.fuse](FitOptions &to) { to.fuse = on; });
        addQuestion(m_fit.opset > 0 ? QMenu::tr("ONNX Opset: %1…").arg(m_fit.opset) : QMenu::tr("ONNX Opset…"),
                    Setting::Opset, m_fit.opset > 0 ? std::to_string(m_fit.opset) : "");
        addBound(QMenu::tr("Bound Every Loop…"), "");
    }

    /// A pin may have folded an assumption's node away, so this is the one place that is sure to reach it.
    void addAssumptions()
    {
        for (const auto &[loop, trips] : m_fit.maxTrips)
            addChoice(QMenu::tr("Assume %1 Ends Within %2")
                          .arg(loop.empty() ? QMenu::tr("Every Loop") : menuName(loop), toQt(counted(trips, "Trip"))),
                      true, [name = loop](FitOptions &to) { to.maxTrips.erase(name); });
        for (const auto &[conditional, branch] : m_fit.takes)
            addChoice(QMenu::tr("Assume %1 Takes %2").arg(menuName(conditional), menuName(branch)), true,
                      [name = conditional](FitOptions &to) { to.takes.erase(name); });
    }

    void addForLoop(const std::string &name)
    {
        addBound(QMenu::tr("Bound the Trips of %1…").arg(menuName(name)), name);
        if (m_fit.maxTrips.contains(name))
            add(QMenu::tr("Remove the Bound"), [name](FitOptions &to) { to.maxTrips.erase(name); });
    }

    void addForConditional(const Node &conditional)
    {
        const std::string &name = conditional.name;
        for (const Region *region : conditional.regions) {
            const std::string branch =
                region->kind == RegionKind::Case ? std::to_string(region->index()) : region->label();
            const bool isTaken = m_fit.takes.contains(name) && m_fit.takes.at(name) == branch;
            addChoice(QMenu::tr("Take %1").arg(toQt(region->label())), isTaken, [=](FitOptions &to) {
                if (isTaken)
                    to.takes.erase(name);
                else
                    to.takes[name] = branch;
            });
        }
    }

private:
    using Change = std::function<void(FitOptions &)>;

    QAction *add(const QString &text, Change change)
    {
        return m_menu.addAction(text, &m_document, [&document = m_document, change = std::move(change)] {
            document.changeOptions([&change](ModelOptions &options) { change(options.fit); });
        });
    }

    void addChoice(const QString &text, bool isOn, Change change)
    {
        QAction *action = add(text, std::move(change));
        action->setCheckable(true);
        action->setChecked(isOn);
    }

    void addQuestion(const QString &text, const Hint &hint, const std::string &answerSoFar)
    {
        HintAction action = actionFor(hint).value();
        action.questions.back().text = answerSoFar;
        m_menu.addAction(text, &m_document,
                         [action, &document = m_document, &parent = m_parent] { carryOut(action, document, &parent); });
    }

    void addBound(const QString &text, const std::string &loop)
    {
        addQuestion(text, {Setting::MaxTrips, loop.empty() ? std::vector<std::string>() : std::vector{loop}},
                    m_fit.maxTrips.contains(loop) ? std::to_string(m_fit.maxTrips.at(loop)) : "");
    }

    QMenu &m_menu;
    Document &m_document;
    QWidget &m_parent;
    const FitOptions &m_fit;
};

/// Options name loops and conditionals as `after` has them, whichever stage the node was picked in.
void addNodeActions(FitMenu &menu, const Document &document, const Node &node)
{
    const Graph &after = document.conversion()->after();
    std::vector<NodeId> owners = document.provenance().counterparts(node.id, Stage::After);
    if (!node.trips.empty())
        owners.push_back(node.trips.back().loop);
    for (const NodeId id : owners) {
        const Node *owner = after.find(id);
        if (owner && owner->isParameter())
            owner = owner->parent->owner;
        if (owner && iterates(*owner))
            return menu.addForLoop(owner->name);
        if (owner && isConditional(roleOf(*owner)))
            return menu.addForConditional(*owner);
    }
}

} // namespace

QMenu *makeTargetMenu(Document &document, QWidget &parent)
{
    auto *menu = new QMenu(QMenu::tr("&Target"), &parent);
    QObject::connect(menu, &QMenu::aboutToShow, menu, [menu, &document, &parent] {
        menu->clear();
        FitMenu items(*menu, document, parent);
        items.addTargets();
        menu->addSeparator();
        items.addOptions();
        menu->addSeparator();
        items.addAssumptions();
    });
    menu->setEnabled(document.isOpen());
    QObject::connect(&document, &Document::converted, menu, [menu, &document] { menu->setEnabled(document.isOpen()); });
    return menu;
}

QWidget *makeTargetButton(Document &document, QWidget &parent)
{
    QToolButton *button = makeButton({}, "", {});
    button->setObjectName("target");
    // Its text is elided before the tool bar outgrows a small screen.
    button->setMinimumWidth(56);
    button->setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    button->setToolTip(QMenu::tr("The runtime that the model must fit"));
    QObject::connect(button, &QToolButton::clicked, button, [menu = makeTargetMenu(document, parent), button] {
        menu->popup(button->mapToGlobal(QPoint(0, button->height() + 2)));
    });
    QObject::connect(&document, &Document::converted, button, [button, &document] {
        button->setText(QMenu::tr("for %1 ▾").arg(targetName(document.workspace().options.fit)));
    });
    return button;
}

void offerAssumptions(Document &document, StagePanes &panes)
{
    QObject::connect(&panes, &StagePanes::nodeMenuOpening, &panes, [&](QMenu *menu, Stage, const Node &node) {
        FitMenu items(*menu, document, panes);
        addNodeActions(items, document, node);
        menu->addSeparator();
    });
}

} // namespace switchyard::ui
