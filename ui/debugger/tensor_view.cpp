#include "ui/debugger/tensor_view.h"

#include "core/io/npy.h"
#include "core/io/tensor_json.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/atomic_file.h"
#include "core/tensor/tensor_text.h"
#include "ui/base/qt_text.h"
#include "ui/base/row_list.h"
#include "ui/base/widgets.h"
#include "ui/file_dialogs.h"

#include <QClipboard>
#include <QGuiApplication>

namespace switchyard::ui {
namespace {

constexpr int64_t maxElementsCopied = 1'000'000;

QString describe(const TensorStatistics &statistics, int64_t size)
{
    QStringList parts;
    const auto add = [&](const char *label, double value) { parts << label + (' ' + QString::number(value, 'g', 5)); };
    const auto count = [&](int64_t number, const char *label) {
        if (number > 0)
            parts << QString("%1 %2").arg(number).arg(label);
    };
    if (statistics.finite > 0 && size > 1) {
        add("min", statistics.minimum);
        add("max", statistics.maximum);
        add("mean", statistics.mean);
        add("std", statistics.deviation);
        count(statistics.zeros, "zero");
    }
    count(statistics.nans, "NaN");
    count(statistics.infinities, "Inf");
    if (statistics.changed)
        parts << TensorView::tr("%1 changed since the last iteration").arg(*statistics.changed);
    return parts.join("  ·  ");
}

Tensor slotOf(const Tensor &tensor, int slot)
{
    const auto *list = tensor.handleAs<TensorList>();
    return list && slot >= 0 && slot < list->items.size() ? list->items[slot] : Tensor();
}

} // namespace

TensorView::TensorView(VocabularyFile &vocabulary)
    : m_tools(new QWidget), m_name(new ElidedLabel({}, "strong")), m_type(new ElidedLabel({}, "muted")),
      m_statistics(new ElidedLabel({}, "muted")), m_buttons(new QWidget),
      m_change(makeButton(tr("Change…"), "link", [this] { Q_EMIT changeRequested(); })),
      m_time(new Segments({tr("Now"), tr("Over iterations")})), m_slots(new RowList(RowView::Detail::Beside)),
      m_slices(new SliceView(vocabulary, m_time, m_slots))
{
    setObjectName("tensorView");
    m_name->setObjectName("tensorName");
    m_type->setObjectName("tensorType");
    m_statistics->setObjectName("tensorStatistics");
    m_slots->setObjectName("tensorSlots");
    m_time->hide();
    m_change->setToolTip(tr("Give it another value, and run on from there. Double-click a cell to change only that."));
    QToolButton *copy = makeButton(tr("Copy"), "link", [this] {
        if (m_slices->tensor().size() <= maxElementsCopied)
            QGuiApplication::clipboard()->setText(QString::fromStdString(tensorJsonText(m_slices->tensor())));
        else
            Q_EMIT failed({.cause = "This tensor is too large to copy as text.", .remedy = "Save it as .npy."});
    });
    copy->setToolTip(tr("Copy it all as JSON. Ctrl+C in the table copies the selected cells."));
    QBoxLayout *buttons = rowIn(m_buttons, {}, 4);
    buttons->addWidget(m_change);
    buttons->addWidget(copy);
    buttons->addWidget(makeButton(tr("Save .npy…"), "link", [this] { save(); }));

    QBoxLayout *heading = rowIn(m_tools, {}, 12);
    heading->addWidget(m_name);
    heading->addWidget(m_type);
    heading->addWidget(m_statistics, 1);
    heading->addWidget(m_buttons);
    columnIn(this)->addWidget(m_slices);

    connect(m_time, &Segments::chosen, this, [this] {
        Q_EMIT wantsSeriesChanged();
        if (wantsSeries())
            Q_EMIT roomWanted();
    });
    connect(m_slices, &SliceView::imageShown, this, &TensorView::roomWanted);
    connect(m_slices, &SliceView::failed, this, &TensorView::failed);
    connect(m_slices, &SliceView::edited, this, &TensorView::edited);
    connect(m_slices, &SliceView::stepChosen, this, &TensorView::stepChosen);
    connect(m_slices, &SliceView::measured, this, [this](const TensorStatistics &statistics) {
        m_statistics->setText(describe(statistics, m_slices->tensor().size()));
    });
    connect(m_slots, &RowView::chosen, this, [this](const QModelIndex &index) { showSlot(index.row()); });
    connect(m_slots, &RowView::activated, this, [this](const QModelIndex &index) {
        if (const Tensor inner = slotOf(m_whole, index.row()); inner.handleAs<TensorList>())
            setTensor(QString("%1[%2]").arg(m_fullName).arg(index.row()), inner);
    });
}

void TensorView::setName(const QString &name)
{
    // The end of a long name says the most, and the type and the statistics need room too.
    constexpr int widestName = 300;
    m_fullName = name;
    m_name->setText(m_name->fontMetrics().elidedText(name, Qt::ElideLeft, widestName));
    m_name->setToolTip(plainToolTip(name));
}

void TensorView::offerSeries(bool isOffered)
{
    m_time->setVisible(isOffered);
}

bool TensorView::wantsSeries() const
{
    return !m_time->isHidden() && m_time->current() == 1;
}

void TensorView::setAbsent(const QString &name, const QString &reason)
{
    setTensor(name, {});
    m_type->setText(reason);
}

void TensorView::setTensor(const QString &name, const Tensor &tensor, const InRun &inRun)
{
    constexpr int64_t maxSlots = 1'000'000;
    const int slot = name == m_fullName ? m_slots->currentIndex().row() : 0;
    setName(name);
    m_whole = tensor;
    m_inRun = inRun;
    const auto *list = tensor.handleAs<TensorList>();
    m_slots->setRows(list ? std::min(list->items.size(), maxSlots) : 0, [tensor](int row) {
        const Tensor item = slotOf(tensor, row);
        return Row{tr("slot %1").arg(row), item ? toQt(summarize(item, 3)) : tr("not written")};
    });
    m_slots->setVisible(m_slots->count() > 0);
    if (m_slots->count() > 0)
        return showSlot(std::clamp(slot, 0, m_slots->count() - 1));
    present({.name = name, .tensor = tensor, .earlier = inRun.earlier, .isEditable = inRun.isEditable});
    if (inRun.isChanged)
        m_type->setText(m_type->text() + tr(", changed by hand"));
}

void TensorView::setSeries(const QString &name, std::shared_ptr<const ValueSeries> series, int currentEntry)
{
    if (!series->problem.empty())
        return setAbsent(name, toQt(series->problem));
    const TensorStack &stack = series->stack;
    setName(name);
    m_slots->hide();
    present({.name = name, .tensor = stack.tensor, .series = series, .currentEntry = currentEntry});
    m_type->setText(m_type->text() + (series->isCut ? tr(": the first ") : ": ") + toQt(stack.text("iteration")));
}

void TensorView::showSlot(int slot)
{
    m_slots->showCurrentRow(slot);
    present({.name = m_fullName, .tensor = slotOf(m_whole, slot), .earlier = slotOf(m_inRun.earlier, slot)});
}

void TensorView::present(SliceView::Content content)
{
    const Tensor &tensor = content.tensor;
    m_type->setText(!tensor           ? tr("not written")
                    : tensor.handle() ? toQt(tensor.handle()->summary())
                                      : toQt(typeText(tensor.dtype(), tensor.dims())));
    m_buttons->setVisible(tensor && !isHandle(tensor.dtype()));
    m_change->setVisible(content.isEditable);
    m_slices->setContent(std::move(content));
}

void TensorView::save()
{
    const Tensor tensor = m_slices->tensor();
    const std::filesystem::path path =
        askFileToSave(this, tr("Save Tensor"), toPath(m_fullName.replace('/', '_').replace(':', '_') + ".npy"),
                      {tr("NumPy array (*.npy)")});
    try {
        if (!path.empty())
            writeFileAtomically(path, npyBytes(tensor));
    } catch (...) {
        Q_EMIT failed(describeCurrentException());
    }
}

} // namespace switchyard::ui
