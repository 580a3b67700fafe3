#include "ui/panels/inputs_panel.h"

#include "core/ops/sizes/value_sizes.h"
#include "core/support/name_parts.h"
#include "core/support/ranges.h"
#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/document.h"
#include "ui/what_if.h"

#include <QClipboard>
#include <QEvent>
#include <QGuiApplication>
#include <QLineEdit>
#include <QMenu>
#include <QScrollArea>

namespace switchyard::ui {
namespace {

constexpr size_t maxInputs = 200;
constexpr size_t maxLabelLength = 24;

/// Asks for the height of its content, up to a limit, which QScrollArea works out only once.
class FittingScrollArea : public QScrollArea {
public:
    QSize sizeHint() const override { return {200, std::min(widget()->sizeHint().height(), 230)}; }
    QSize minimumSizeHint() const override { return {100, std::min(widget()->sizeHint().height(), 110)}; }

protected:
    bool eventFilter(QObject *watched, QEvent *event) override
    {
        if (event->type() == QEvent::LayoutRequest)
            updateGeometry();
        return QScrollArea::eventFilter(watched, event);
    }
};

/// Those that no output needs come last.
std::vector<const GraphInput *> inputsInOrder(const Conversion &conversion)
{
    std::vector<bool> pruned(conversion.before().idLimit());
    for (const Rewrite &rewrite : conversion.rewrites) {
        for (const NodeId id :
             rewrite.kind == RewriteKind::Pruned ? std::span(rewrite.removed) : std::span<const NodeId>())
            if (id < pruned.size())
                pruned[id] = true;
    }
    std::vector<const GraphInput *> inputs;
    for (const GraphInput &input : conversion.before().inputs)
        inputs.push_back(&input);
    std::ranges::stable_partition(inputs, [&](const GraphInput *input) { return !pruned[input->node->id]; });
    return inputs;
}

QMenu *makeMenuUnder(QWidget &button)
{
    auto *menu = new QMenu(&button);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    return menu;
}

QPoint under(const QWidget &button)
{
    return button.mapToGlobal(button.rect().bottomLeft());
}

} // namespace

InputsPanel::InputsPanel(Document &document) : Section(tr("Inputs")), m_document(document)
{
    auto *content = styled(new QWidget, "content");
    m_rows = columnIn(content, {14, 0, 6, 2}, 8);
    auto *area = styled(new FittingScrollArea, "flat");
    area->setWidget(content);
    area->setWidgetResizable(true);
    area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    area->setFocusPolicy(Qt::NoFocus);
    setContent(area);
    connect(&document, &Document::converted, this, &InputsPanel::rebuild);
    connect(&document, &Document::edited, this, &InputsPanel::showValues);
    connect(&document, &Document::failed, this, &InputsPanel::showValues);
}

void InputsPanel::rebuild()
{
    // Hiding a field finishes its editing, which is about an input that is gone.
    for (const auto &[input, field] : std::exchange(m_fields, {}))
        field->blockSignals(true);
    clearLayout(m_rows);
    const auto inputs =
        m_document.isOpen() ? inputsInOrder(*m_document.conversion()) : std::vector<const GraphInput *>();
    const size_t count = inputs.size();
    const std::vector<std::string> labels = distinctLabels(transformed(inputs, &GraphInput::name), maxLabelLength);
    for (size_t index = 0; index < std::min(count, maxInputs); ++index)
        m_rows->addWidget(makeRow(*inputs[index], toQt(labels[index])));
    if (count > maxInputs)
        m_rows->addWidget(makeLabel(tr("and %1 more").arg(count - maxInputs), "muted"));
    setVisible(count > 0);
}

QWidget *InputsPanel::makeRow(const GraphInput &input, const QString &label)
{
    const bool pinned = findIn(m_document.workspace().options.pins, input) != nullptr;
    auto *name = new ElidedLabel(label, "strong");
    auto *typeLabel = new ElidedLabel(toQt(typeTextOf(input.node->output())), "muted");
    typeLabel->setObjectName("type:" + toQt(input.name));
    for (QLabel *part : {name, typeLabel})
        part->setToolTip(plainToolTip(toQt(input.name) + '\n' + typeLabel->text()));

    auto *field = styled(new QLineEdit, pinned ? "pinned" : "");
    field->setObjectName("value:" + toQt(input.name));
    field->setAccessibleName(toQt(input.name));
    field->setFont(monoFont());
    field->setMaxLength(std::numeric_limits<int>::max());
    field->setToolTip(tr("A number, true or false, a list such as [1, 2], or an .npy or .pb file"));
    m_fields.emplace_back(&input, field);
    QToolButton *more = makeButton("⋯", "quiet", {});
    more->setObjectName("more:" + toQt(input.name));
    more->setToolTip(tr("Load, fill, or pin the shape"));
    QToolButton *pin = makeButton(pinned ? tr("Unpin") : tr("Pin"), "link", {});
    pin->setObjectName("pin:" + toQt(input.name));
    pin->setToolTip(pinned ? tr("Make it an input again") : tr("Make it a constant, and fold what it decides"));
    connect(field, &QLineEdit::editingFinished, this, [this, &input, field] { commit(input, *field); });
    connect(pin, &QToolButton::clicked, this, [this, &input, field, pin] { togglePin(input, *field, *pin); });
    connect(more, &QToolButton::clicked, this, [this, &input, more] { showMenu(input, *more); });

    // Named dimensions can make a type too long to stand beside the name.
    constexpr int usualWidth = 200;
    const bool fitsOneLine = name->sizeHint().width() + typeLabel->sizeHint().width() + 8 <= usualWidth;
    QBoxLayout *heading = fitsOneLine ? rowIn(nullptr, {0, 0, 6, 0}, 8) : columnIn(nullptr, {0, 0, 6, 0}, 1);
    heading->addWidget(name);
    heading->addWidget(typeLabel, 1);
    QBoxLayout *controls = rowIn(nullptr, {}, 2);
    controls->addWidget(field, 1);
    controls->addWidget(more);
    controls->addWidget(pin);
    auto *row = new QWidget;
    QBoxLayout *column = columnIn(row, {}, 3);
    column->addLayout(heading);
    column->addLayout(controls);
    return row;
}

void InputsPanel::showValues()
{
    const Workspace &workspace = m_document.workspace();
    for (const auto &[input, field] : m_fields) {
        const Pin *pin = findIn(workspace.options.pins, *input);
        const std::string *fed = findIn(workspace.feed, *input);
        if (!field->isModified()) {
            field->setText(toQt(pin ? pinText(*pin) : fed ? *fed : ""));
            field->setCursorPosition(0);
        }
        field->setPlaceholderText(!workspace.feedFile.empty()   ? fromPath(workspace.feedFile.filename())
                                  : input->node->inputs.empty() ? tr("value")
                                                                : tr("its default"));
    }
}

void InputsPanel::commit(const GraphInput &input, QLineEdit &field)
{
    if (!field.isModified())
        return;
    field.setModified(false);
    const QString text = field.text();
    if (findIn(m_document.workspace().options.pins, input))
        m_document.changeOptions([&](ModelOptions &options) { setIn(options.pins, input, text); });
    else
        m_document.edit([&](Workspace &workspace) { setIn(workspace.feed, input, text); });
}

void InputsPanel::togglePin(const GraphInput &input, QLineEdit &field, QWidget &button)
{
    const auto pinTo = [this, &input](const QString &text) {
        m_document.changeOptions([&](ModelOptions &options) { setIn(options.pins, input, text); });
    };
    if (findIn(m_document.workspace().options.pins, input)) {
        pinTo({});
    } else if (!field.text().trimmed().isEmpty()) {
        commit(input, field);
        pinTo(field.text());
    } else if (input.node->outputs[0].dtype == DType::Bool) {
        QMenu *menu = makeMenuUnder(button);
        for (const char *value : {"true", "false"})
            menu->addAction(value, this, [pinTo, value] { pinTo(value); });
        connect(&m_document, &Document::converted, menu, &QMenu::close);
        menu->popup(under(button));
    } else {
        field.setPlaceholderText(tr("type a value first"));
        field.setFocus();
    }
}

void InputsPanel::showMenu(const GraphInput &input, QWidget &button)
{
    QMenu *menu = makeMenuUnder(button);
    Q_EMIT inputMenuOpening(menu, input);
    menu->addSeparator();
    menu->addAction(tr("Pin Shape…"), this, [this, &input] { askForShape(m_document, input, this); });
    menu->addAction(tr("Copy Name"), this, [&input] { QGuiApplication::clipboard()->setText(toQt(input.name)); });
    connect(&m_document, &Document::converted, menu, &QMenu::close);
    menu->popup(under(button));
}

} // namespace switchyard::ui
