#include "ui/what_if.h"

#include "core/passes/boundary/interface.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"
#include "ui/base/qt_text.h"
#include "ui/document.h"

#include <QInputDialog>
#include <QMenu>

namespace switchyard::ui {
namespace {

using ChangeOptions = std::function<void(ModelOptions &)>;

template <class Map, class Parse>
void setParsed(Map &values, const GraphInput &input, const QString &text, Parse parse)
{
    if (text.trimmed().isEmpty())
        values.erase(keyIn(values, input));
    else
        values[keyIn(values, input)] = parse(text.trimmed().toStdString());
}

void askForText(Document &document, QWidget *parent, const QString &title, const QString &label, const QString &text,
                std::function<void(ModelOptions &, const QString &)> change)
{
    auto *dialog = new QInputDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    dialog->setLabelText(label);
    dialog->setTextValue(text);
    QObject::connect(&document, &Document::converted, dialog, &QDialog::reject);
    QObject::connect(dialog, &QInputDialog::textValueSelected, &document,
                     [&document, change = std::move(change)](const QString &typed) {
                         try {
                             document.changeOptions([&](ModelOptions &options) { change(options, typed); });
                         } catch (const Error &error) {
                             Q_EMIT document.failed(error.diagnostic());
                         }
                     });
    dialog->open();
}

void addDimensionAction(QMenu &menu, Document &document, QWidget *parent, const QString &label, const std::string &name)
{
    menu.addAction(label.arg(toQt(printable(name)).replace('&', "&&")), &document, [&document, name, parent] {
        const DimensionRanges &ranges = document.workspace().options.dimensions;
        askForText(document, parent, QMenu::tr("Pin or Bound %1").arg(toQt(printable(name))),
                   QMenu::tr("A size, or a range such as 1..4096. Leave it empty to unpin."),
                   ranges.contains(name) ? toQt(rangeText(ranges.at(name))) : QString(),
                   [name](ModelOptions &options, const QString &typed) {
                       if (typed.trimmed().isEmpty())
                           options.dimensions.erase(name);
                       else
                           options.dimensions[name] = parseDimensionRange(typed.toStdString());
                   });
    });
}

class WhatIfMenu {
public:
    WhatIfMenu(QMenu &menu, Document &document) : m_menu(menu), m_document(document) {}

    void addForInput(const GraphInput &input)
    {
        const ModelOptions &now = m_document.workspace().options;
        const Pin *pin = findIn(now.pins, input);
        if (isFlag(input.node->outputs[0])) {
            for (const char *value : {"true", "false"})
                add(QMenu::tr("Pin to %1").arg(value), [&input, value](auto &to) { setIn(to.pins, input, value); });
        } else {
            m_menu.addAction(QMenu::tr("Pin Value…"), &m_document,
                             [&document = m_document, &input, parent = m_menu.parentWidget(),
                              text = toQt(pin ? pinText(*pin) : "")] {
                                 askForText(document, parent, QMenu::tr("Pin Value"),
                                            QMenu::tr("A number, or a list such as [1, 2]."), text,
                                            [&input](auto &to, const QString &typed) { setIn(to.pins, input, typed); });
                             });
            m_menu.addAction(QMenu::tr("Pin Shape…"), &m_document,
                             [&document = m_document, &input, parent = m_menu.parentWidget()] {
                                 askForShape(document, input, parent);
                             });
            const Shape &shape = input.node->outputs[0].shape;
            for (int axis = 0; axis < shape.rank(); ++axis) {
                if (const std::string name = dimensionName(input, axis);
                    shape.dim(axis) == unknownDim || now.dimensions.contains(name))
                    addDimensionAction(m_menu, m_document, m_menu.parentWidget(), QMenu::tr("Pin or Bound %1…"), name);
            }
        }
        const auto unpin = [&input](ModelOptions &to) {
            setIn(to.pins, input, {});
            setIn(to.shapes, input, {});
        };
        if (pin || findIn(now.shapes, input))
            add(QMenu::tr("Unpin"), unpin);
        const auto isThisCut = [&input](const std::string &cut) { return spellSameTensor(cut, input.name); };
        if (std::ranges::any_of(now.inputs, isThisCut)) {
            add(QMenu::tr("Remove the Cut"), [=](ModelOptions &to) {
                unpin(to);
                std::erase_if(to.inputs, isThisCut);
            });
        }
    }

    void addCuts(Value value)
    {
        const std::string name = value.name();
        if (isFlag(value.type())) {
            for (const char *pin : {"true", "false"}) {
                add(QMenu::tr("Pin to %1").arg(pin), [=](ModelOptions &to) {
                    to.inputs.push_back(name);
                    to.pins[name] = Literal{pin};
                });
            }
        }
        add(QMenu::tr("Cut Here: Make It an Input"), [name](ModelOptions &to) { to.inputs.push_back(name); });
    }

    void addOutputs(const Graph &graph, Value value)
    {
        std::vector<std::string> others = m_document.conversion()->before().outputNames;
        const size_t index = std::ranges::find(graph.root().results, value) - graph.root().results.begin();
        const bool isOutput = index < others.size();
        const std::string name = isOutput ? others[index] : value.name();
        std::erase(others, name);
        if (others.empty())
            return;
        add(QMenu::tr("Make It the Only Output"), [name](ModelOptions &to) { to.outputs = {name}; });
        if (!isOutput)
            others.push_back(name);
        add(isOutput ? QMenu::tr("Remove from the Outputs") : QMenu::tr("Add to the Outputs"),
            [others](ModelOptions &to) { to.outputs = others; });
    }

private:
    static bool isFlag(const ValueType &type) { return type.dtype == DType::Bool && type.shape.rank() <= 0; }

    void add(const QString &text, ChangeOptions change)
    {
        m_menu.addAction(text, &m_document,
                         [&document = m_document, change = std::move(change)] { document.changeOptions(change); });
    }

    QMenu &m_menu;
    Document &m_document;
};

} // namespace

void setIn(std::map<std::string, std::string> &feed, const GraphInput &input, const QString &text)
{
    setParsed(feed, input, text, std::identity());
}

void setIn(std::map<std::string, Pin> &pins, const GraphInput &input, const QString &text)
{
    setParsed(pins, input, text, [](const std::string &typed) { return Literal{typed}; });
}

void setIn(std::map<std::string, NamedShape> &shapes, const GraphInput &input, const QString &text)
{
    setParsed(shapes, input, text, parseNamedShape);
}

void askForShape(Document &document, const GraphInput &input, QWidget *parent)
{
    const NamedShape *given = findIn(document.workspace().options.shapes, input);
    const NamedShape shape(input.node->outputs[0].shape, given ? given->names : std::vector<std::string>());
    askForText(document, parent, QMenu::tr("Pin Shape"),
               QMenu::tr("The dimensions, such as 1,?,3 or batch,?,3. Leave it empty to unpin."),
               shape.hasRank() ? toQt(shapeText(shape)) : QString(),
               [&input](ModelOptions &options, const QString &typed) { setIn(options.shapes, input, typed); });
}

void fillDimensionsMenu(QMenu &menu, Document &document, QWidget *parent)
{
    menu.clear();
    if (!document.isOpen())
        return;
    std::vector<std::string> names = openDimensionNames(document.conversion()->before());
    for (const auto &[name, range] : document.workspace().options.dimensions) {
        if (std::ranges::count(names, name) == 0)
            names.push_back(name);
    }
    for (const std::string &name : names)
        addDimensionAction(menu, document, parent, "%1…", name);
}

void addWhatIfActions(QMenu &menu, Document &document, const Graph &graph, const Value &value)
{
    // Options name tensors of the file's top level only, so not those that unrolling brought there.
    if (value.node->parent->owner || !value.node->trips.empty())
        return;
    const std::vector<GraphInput> &inputs = document.conversion()->before().inputs;
    const auto input = std::ranges::find(inputs, value.node->id, [](const GraphInput &one) { return one.node->id; });
    WhatIfMenu whatIf(menu, document);
    if (input != inputs.end())
        whatIf.addForInput(*input);
    else
        whatIf.addCuts(value);
    whatIf.addOutputs(graph, value);
}

} // namespace switchyard::ui
