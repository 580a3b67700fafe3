#include "ui/debugger/tensor_view.h"

#include "core/io/npy.h"
#include "core/io/tensor_json.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/atomic_file.h"
#include "core/tensor/tensor_text.h"
#include "ui/base/grid_view.h"
#include "ui/base/qt_text.h"
#include "ui/base/row_list.h"
#include "ui/base/widgets.h"
#include "ui/debugger/charts.h"
#include "ui/file_dialogs.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMenu>
#include <QSlider>
#include <QSplitter>

namespace switchyard::ui {
namespace {

constexpr int heatMapSide = 400;
constexpr int64_t maxElementsCopied = 1'000'000;

struct Summary {
    TensorStatistics statistics;
    HeatMap map;
};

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

TensorView::TensorView()
    : m_tools(new QWidget), m_name(new ElidedLabel({}, "strong")), m_type(makeLabel({}, "muted")),
      m_statistics(new ElidedLabel({}, "muted")), m_axes(rowIn(nullptr, {10, 2, 14, 0}, 6)), m_buttons(new QWidget),
      m_slots(new RowList(RowView::Detail::Beside)), m_table(new GridView), m_heatMap(new HeatMapView)
{
    setObjectName("tensorView");
    m_statistics->setObjectName("tensorStatistics");
    m_slots->setObjectName("tensorSlots");
    m_table->setObjectName("tensorTable");
    QToolButton *copy = makeButton(tr("Copy"), "link", [this] {
        if (m_tensor.size() <= maxElementsCopied)
            QGuiApplication::clipboard()->setText(QString::fromStdString(tensorJsonText(m_tensor)));
        else
            Q_EMIT failed({.cause = "This tensor is too large to copy as text.", .remedy = "Save it as .npy."});
    });
    copy->setToolTip(tr("Copy it all as JSON. Ctrl+C in the table copies the selected cells."));
    QBoxLayout *buttons = rowIn(m_buttons, {}, 4);
    buttons->addWidget(copy);
    buttons->addWidget(makeButton(tr("Save .npy…"), "link", [this] { save(); }));

    QBoxLayout *heading = rowIn(m_tools, {}, 12);
    heading->addWidget(m_name);
    heading->addWidget(m_type);
    heading->addWidget(m_statistics, 1);
    heading->addWidget(m_buttons);
    auto *body = new QSplitter;
    body->setHandleWidth(1);
    body->addWidget(m_slots);
    body->addWidget(m_table);
    body->addWidget(m_heatMap);
    body->setSizes({240, 860, 340});
    QBoxLayout *column = columnIn(this);

    column->addLayout(m_axes);
    column->addWidget(body, 1);

    connect(&m_job, &Job::failed, this, &TensorView::failed);
    connect(m_slots, &RowView::chosen, this, [this](const QModelIndex &index) { showSlot(index.row()); });
    connect(m_slots, &RowView::activated, this, [this](const QModelIndex &index) {
        if (const Tensor inner = slotOf(m_whole, index.row()); inner.handleAs<TensorList>())
            setTensor(QString("%1[%2]").arg(m_name->text()).arg(index.row()), inner);
    });
    connect(m_heatMap, &HeatMapView::pointed, this, [this](QPointF place) {
        m_table->setFocus();
        m_table->setCurrentIndex(
            m_table->model()->index(static_cast<int>(place.y() * m_table->model()->rowCount()),
                                    static_cast<int>(place.x() * m_table->model()->columnCount())));
    });
}

void TensorView::setAbsent(const QString &name, const QString &reason)
{
    setTensor(name, {});
    m_type->setText(reason);
}

void TensorView::setTensor(const QString &name, const Tensor &tensor, const Tensor &earlier)
{
    constexpr int64_t maxSlots = 1'000'000;
    const int slot = name == m_name->text() ? m_slots->currentIndex().row() : 0;
    m_name->setText(name);
    m_whole = tensor;
    m_wholeEarlier = earlier;
    const auto *list = tensor.handleAs<TensorList>();
    m_slots->setRows(list ? std::min(list->items.size(), maxSlots) : 0, [tensor](int row) {
        const Tensor item = slotOf(tensor, row);
        return Row{tr("slot %1").arg(row), item ? toQt(summarize(item, 3)) : tr("not written")};
    });
    m_slots->setVisible(m_slots->count() > 0);
    if (m_slots->count() > 0)
        showSlot(std::clamp(slot, 0, m_slots->count() - 1));
    else
        present(tensor, earlier);
}

void TensorView::showSlot(int slot)
{
    m_slots->showCurrentRow(slot);
    present(slotOf(m_whole, slot), slotOf(m_wholeEarlier, slot));
}

void TensorView::present(const Tensor &tensor, const Tensor &earlier)
{
    const bool reshaped = tensor.dims() != m_tensor.dims();
    m_tensor = tensor;
    m_earlier = earlier;
    if (reshaped) {
        // An image's last axis is its few channels.
        const bool isImage = tensor.rank() == 4 && tensor.dim(3) <= 4 && tensor.dim(1) > 4;
        m_columnAxis = tensor.rank() - (isImage ? 2 : 1);
        m_rowAxis = m_columnAxis - 1;
        m_fixed = Dims(tensor.rank(), 0);
        buildAxisControls();
    }
    m_type->setText(!tensor           ? tr("not written")
                    : tensor.handle() ? toQt(tensor.handle()->summary())
                                      : toQt(typeText(tensor.dtype(), tensor.dims())));
    m_buttons->setVisible(tensor && !isHandle(tensor.dtype()));
    showSlice();
}

void TensorView::buildAxisControls()
{
    clearLayout(m_axes);
    if (m_tensor.rank() <= 2 || m_tensor.size() == 0)
        return;
    for (int axis = 0; axis < m_tensor.rank(); ++axis) {
        const bool isShown = axis == m_rowAxis || axis == m_columnAxis;
        const QString role = axis == m_rowAxis ? tr(": rows") : axis == m_columnAxis ? tr(": columns") : QString();
        QToolButton *button = makeButton(tr("axis %1").arg(axis) + role, isShown ? "quiet" : "link", {});
        auto *menu = new QMenu(button);
        menu->addAction(tr("Show as Rows"), this, [this, axis] { setAxis(m_rowAxis, m_columnAxis, axis); });
        menu->addAction(tr("Show as Columns"), this, [this, axis] { setAxis(m_columnAxis, m_rowAxis, axis); });
        connect(button, &QToolButton::clicked, menu,
                [button, menu] { menu->popup(button->mapToGlobal(button->rect().bottomLeft())); });
        m_axes->addWidget(button);
        if (isShown)
            continue;

        auto *slider = new QSlider(Qt::Horizontal);
        slider->setObjectName(QString("axis:%1").arg(axis));
        slider->setFixedWidth(110);
        slider->setMaximum(
            static_cast<int>(std::min<int64_t>(m_tensor.dim(axis) - 1, std::numeric_limits<int>::max())));
        slider->setValue(static_cast<int>(m_fixed[axis]));
        QLabel *index = makeLabel(QString::number(m_fixed[axis]));
        index->setMinimumWidth(24);
        connect(slider, &QSlider::valueChanged, this, [this, axis, index](int value) {
            index->setNum(value);
            m_fixed[axis] = value;
            showSlice();
        });
        m_axes->addWidget(slider);
        m_axes->addWidget(index);
        slider->setVisible(slider->maximum() > 0);
    }
    m_axes->addStretch();
}

void TensorView::setAxis(int &role, int &otherRole, int axis)
{
    if (otherRole == axis)
        otherRole = role;
    role = axis;
    buildAxisControls();
    showSlice();
}

void TensorView::showSlice()
{
    const bool hasElements = m_tensor && !isHandle(m_tensor.dtype());
    m_plane = hasElements ? Plane(m_tensor.dims(), m_rowAxis, m_columnAxis, m_fixed) : Plane();
    m_heatMap->setVisible(isNumeric(m_tensor) && m_tensor.size() > 1);
    if (!isNumeric(m_tensor)) {
        m_job.cancel();
        m_statistics->clear();
        return fillTable(0);
    }
    m_job.start(
        [tensor = m_tensor, earlier = m_earlier, plane = m_plane] {
            return Summary{statisticsOf(tensor, earlier), heatMapOf(tensor, plane, heatMapSide)};
        },
        [this](Summary summary) {
            const double scale = std::max(-summary.statistics.minimum, summary.statistics.maximum);
            m_statistics->setText(describe(summary.statistics, m_tensor.size()));
            m_heatMap->setMap(std::move(summary.map), scale);
            fillTable(m_tensor.size() > 1 ? scale : 0);
        });
}

void TensorView::fillTable(double heatScale)
{
    const auto cell = [tensor = m_tensor, earlier = m_earlier, plane = m_plane, heatScale](int row, int column) {
        const int64_t index = plane.indexOf(row, column);
        if (index < 0)
            return GridCell{};
        GridCell shown{toQt(elementText(tensor, index))};
        if (elementChanged(tensor, earlier, index))
            shown.color = colorOf(Color::Accent);
        if (isNumeric(tensor)) {
            shown.fill = heatColor(tensor.toDouble(index), heatScale);
            shown.fill.setAlphaF(shown.fill.alphaF() * 0.18F);
        }
        return shown;
    };
    const int64_t perRow = m_plane.isWrapped() ? m_plane.columns() : 1;
    m_table->setGrid({static_cast<int>(m_plane.rows()), static_cast<int>(m_plane.columns()), cell,
                      [perRow](int column) { return (perRow > 1 ? "+" : "") + QString::number(column); },
                      [perRow](int row) { return QString::number(row * perRow); }});
}

void TensorView::save()
{
    const Tensor tensor = m_tensor;
    const std::filesystem::path path =
        askFileToSave(this, tr("Save Tensor"), toPath(m_name->text().replace('/', '_').replace(':', '_') + ".npy"),
                      {tr("NumPy array (*.npy)")});
    try {
        if (!path.empty())
            writeFileAtomically(path, npyBytes(tensor));
    } catch (...) {
        Q_EMIT failed(describeCurrentException());
    }
}

void TensorView::changeEvent(QEvent *event)
{
    if (event->type() == QEvent::StyleChange && m_tensor)
        showSlice();
}

} // namespace switchyard::ui
