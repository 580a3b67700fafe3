#include "ui/debugger/slice_view.h"

#include "core/tensor/tensor_text.h"
#include "ui/base/grid_view.h"
#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/debugger/slice_controls.h"

#include <QLineEdit>
#include <QSplitter>

#include <QEvent>
#include <cmath>

namespace switchyard::ui {
namespace {

constexpr int heatMapSide = 512;

using Content = SliceView::Content;

Tensor fillingOf(const Content &content)
{
    return content.series ? content.series->stack.isFilled : Tensor();
}

/// "" unless the element is a token of the vocabulary.
QString wordAt(const Tensor &tensor, int64_t index, const Words &words)
{
    const double token = words ? tensor.toDouble(index) : -1;
    return token >= 0 && token < static_cast<double>(words->size()) ? toQt((*words)[static_cast<size_t>(token)])
                                                                    : QString();
}

Dims placeOf(const Dims &dims, int64_t index)
{
    Dims place(dims.size());
    for (size_t axis = dims.size(); axis-- > 0; index /= dims[axis])
        place[axis] = index % dims[axis];
    return place;
}

const ValueSeries::Entry &entryAt(const ValueSeries &series, int64_t index)
{
    const TensorStack &stack = series.stack;
    return series.entries[stack.valueAt(placeOf(stack.tensor.dims(), index)[stack.axis])];
}

/// "iteration 2  [0,1,4,3] = 0.25". For an image, it gives the element of every channel.
QString describeElement(const Content &content, int64_t index, const Words &words, std::optional<ImageAxes> image)
{
    const Tensor &tensor = content.tensor;
    QStringList place;
    for (const int64_t along : placeOf(tensor.dims(), index))
        place << QString::number(along);
    QStringList values = {toQt(elementText(tensor, index))};
    if (image) {
        place[image->channels] = ":";
        const int64_t stride = elementCount(Dims(tensor.dims().begin() + image->channels + 1, tensor.dims().end()));
        values.clear();
        for (int64_t channel = 0; channel < tensor.dim(image->channels); ++channel)
            values << QString::number(tensor.toDouble(index + channel * stride), 'g', 4);
    }
    const QString when =
        content.series ? SliceView::tr("iteration %1  ").arg(entryAt(*content.series, index).iteration) : QString();
    const QString word = wordAt(tensor, index, words);
    return when + '[' + place.join(',') + "] = " + values.join(", ") + (word.isEmpty() ? word : "  “" + word + "”");
}

QToolButton *makeSwitch(const QString &text, const QString &toolTip)
{
    QToolButton *button = makeButton(text, "link", {});
    button->setCheckable(true);
    button->setToolTip(toolTip);
    return button;
}

} // namespace

SliceView::SliceView(VocabularyFile &vocabulary, QWidget *leading, QWidget *side)
    : m_vocabulary(vocabulary), m_slice(new SliceControls),
      m_asWords(makeSwitch(tr("Words"), tr("Show each token's word, from a vocabulary"))),
      m_asImage(makeSwitch(tr("Image"), tr("Show the channels together, as colours"))), m_low(new QLineEdit),
      m_high(new QLineEdit), m_range(makeRangeFields()), m_table(new GridView), m_heatMap(new HeatMapView)
{
    m_table->setObjectName("tensorTable");
    QBoxLayout *controls = rowIn(nullptr, {10, 4, 14, 0}, 10);
    controls->addWidget(leading);
    controls->addWidget(m_slice, 1);
    for (QWidget *control : std::initializer_list<QWidget *>{m_asWords, m_asImage, m_range})
        controls->addWidget(control);
    auto *body = new QSplitter;
    body->setHandleWidth(1);
    for (QWidget *part : std::initializer_list<QWidget *>{side, m_table, m_heatMap})
        body->addWidget(part);
    body->setSizes({240, 760, 560});
    QBoxLayout *column = columnIn(this);
    column->addLayout(controls);
    column->addWidget(body, 1);

    connect(&m_job, &Job::failed, this, &SliceView::failed);
    connect(m_slice, &SliceControls::changed, this, &SliceView::showSlice);
    connect(&vocabulary, &VocabularyFile::changed, this, &SliceView::showSlice);
    connect(m_asWords, &QToolButton::clicked, this, [this](bool isOn) {
        if (isOn && !m_vocabulary.words() && !m_vocabulary.choose(this))
            m_asWords->setChecked(false);
        showSlice();
    });
    connect(m_asImage, &QToolButton::clicked, this, [this](bool isOn) {
        if (const std::optional<ImageAxes> axes = imageAxesOf(m_content.tensor.dims());
            axes && isOn && (m_slice->rowAxis() != axes->rows || m_slice->columnAxis() != axes->columns))
            m_slice->reset(m_content.tensor.dims(), axes->rows, axes->columns);
        showSlice();
    });
    connect(m_heatMap, &HeatMapView::pointed, this, [this](QPoint cell) {
        m_table->setFocus();
        m_table->setCurrentIndex(m_table->model()->index(cell.y(), cell.x()));
    });
    connect(m_heatMap, &HeatMapView::activated, this, &SliceView::goToEntryAt);
    connect(m_table, &GridView::activated, this,
            [this](const QModelIndex &index) { goToEntryAt({index.column(), index.row()}); });
}

QWidget *SliceView::makeRangeFields()
{
    auto *fields = new QWidget;
    fields->setToolTip(tr("The values at the ends of the colour bar. An empty one follows the tensor."));
    QBoxLayout *row = rowIn(fields, {}, 6);
    m_low->setObjectName("rangeLow");
    m_high->setObjectName("rangeHigh");
    for (const auto &[field, label] : {std::pair(m_low, tr("Range")), std::pair(m_high, tr("to"))}) {
        field->setFont(monoFont(11));
        field->setFixedWidth(84);
        row->addWidget(makeLabel(label, "muted"));
        row->addWidget(field);
        connect(field, &QLineEdit::textEdited, this, &SliceView::showSlice);
    }
    return fields;
}

void SliceView::setContent(Content content)
{
    m_content = std::move(content);
    const Tensor &tensor = m_content.tensor;
    const QString name =
        m_content.name + (m_content.series ? QString(" along %1").arg(m_content.series->stack.axis) : "");
    if (tensor && (name != m_slicedName || tensor.dims().size() != m_slice->dims().size())) {
        m_slicedName = name;
        m_low->clear();
        m_high->clear();
        chooseAxes();
    } else if (tensor) {
        m_slice->setDims(tensor.dims());
    }
    m_slice->setEnabled(bool(tensor));
    m_asWords->setVisible(isInteger(tensor.dtype()));
    m_asImage->setVisible(isNumeric(tensor) && imageAxesOf(tensor.dims()));
    showSlice();
}

void SliceView::chooseAxes()
{
    constexpr int64_t smallestPhoto = 16;
    const Dims &dims = m_content.tensor.dims();
    const std::optional<ImageAxes> image = m_content.series ? std::nullopt : imageAxesOf(dims);
    // Small ones with three channels are more often the heads of an attention.
    m_asImage->setChecked(image && dims[image->channels] == 3
                          && std::min(dims[image->rows], dims[image->columns]) >= smallestPhoto);
    if (image)
        return m_slice->reset(dims, image->rows, image->columns);
    int columns = static_cast<int>(dims.size()) - 1;
    int rows = columns - 1;
    if (m_content.series && dims.size() > 1) {
        // Time runs down, and across runs the last other axis that has a length.
        rows = m_content.series->stack.axis;
        columns = rows == columns ? columns - 1 : columns;
        for (int axis = 0; axis < std::ssize(dims); ++axis)
            columns = axis != rows && dims[axis] > 1 ? axis : columns;
    }
    m_slice->reset(dims, rows, columns);
}

Words SliceView::shownWords() const
{
    return m_asWords->isChecked() && isInteger(m_content.tensor.dtype()) ? m_vocabulary.words() : nullptr;
}

void SliceView::showSlice()
{
    const Tensor &tensor = m_content.tensor;
    std::optional<ImageAxes> image = m_asImage->isChecked() ? imageAxesOf(tensor.dims()) : std::nullopt;
    if (image && (image->channels == m_slice->rowAxis() || image->channels == m_slice->columnAxis()))
        image.reset();
    m_slice->setHiddenAxis(image ? image->channels : -1);
    const Plane plane = tensor && !isHandle(tensor.dtype()) ? m_slice->plane() : Plane();
    const bool hasMap = isNumeric(tensor) && tensor.size() > 1;
    m_heatMap->setVisible(hasMap);
    m_range->setVisible(hasMap);
    if (!isNumeric(tensor)) {
        m_job.cancel();
        m_plane = plane;
        Q_EMIT measured({});
        return fillTable({});
    }
    m_job.start(
        [tensor, earlier = m_content.earlier, isFilled = fillingOf(m_content), plane,
         mapOf = image ? sampleOf : heatMapOf] {
            return std::pair(statisticsOf(tensor, earlier, isFilled), mapOf(tensor, plane, heatMapSide, isFilled));
        },
        [this, plane, image](std::pair<TensorStatistics, HeatMap> summary) {
            auto &[statistics, map] = summary;
            m_low->setPlaceholderText(QString::number(statistics.minimum, 'g', 4));
            m_high->setPlaceholderText(QString::number(statistics.maximum, 'g', 4));
            const HeatRange range = rangeOf({statistics.minimum, statistics.maximum});
            std::vector<uint32_t> pixels;
            if (image)
                pixels = pixelsOf(m_content.tensor, map, image->channels, range.low, range.high);
            if (image && m_heatMap->picture().pixels.empty() && isVisible())
                Q_EMIT imageShown();
            m_plane = plane;
            m_heatMap->setPicture({plane, std::move(map), range, std::move(pixels),
                                   [content = m_content, words = shownWords(), image](int64_t index) {
                                       return describeElement(content, index, words, image);
                                   }});
            fillTable(range);
            Q_EMIT measured(statistics);
        });
}

HeatRange SliceView::rangeOf(HeatRange whole) const
{
    const auto read = [](const QLineEdit *field, double otherwise) {
        bool isNumber = false;
        const double typed = field->text().replace(',', '.').toDouble(&isNumber);
        return isNumber && std::isfinite(typed) ? typed : otherwise;
    };
    const auto [low, high] = std::minmax({read(m_low, whole.low), read(m_high, whole.high)});
    return {low, high};
}

void SliceView::fillTable(HeatRange range)
{
    const auto cell = [content = m_content, isFilled = fillingOf(m_content), plane = m_plane, words = shownWords(),
                       range](int row, int column) {
        const Tensor &tensor = content.tensor;
        const int64_t index = plane.indexOf(row, column);
        if (!isFilledAt(isFilled, index))
            return GridCell{};
        const QString word = wordAt(tensor, index, words);
        GridCell shown{.text = word.isEmpty() ? toQt(elementText(tensor, index)) : word, .isWord = !word.isEmpty()};
        if (elementChanged(tensor, content.earlier, index))
            shown.color = colorOf(Color::Accent);
        if (isNumeric(tensor) && !shown.isWord) {
            shown.fill = heatColor(tensor.toDouble(index), range);
            shown.fill.setAlphaF(shown.fill.alphaF() * 0.18F);
        }
        return shown;
    };
    const int64_t perRow = m_plane.isWrapped() ? m_plane.columns() : 1;
    Grid grid{static_cast<int>(m_plane.rows()), static_cast<int>(m_plane.columns()), cell,
              [perRow](int column) { return (perRow > 1 ? "+" : "") + QString::number(column); },
              [perRow](int row) { return QString::number(row * perRow); }};
    if (m_content.isEditable && !shownWords()) {
        grid.edit = [this, plane = m_plane](int row, int column, const QString &text) {
            if (const int64_t index = plane.indexOf(row, column); index >= 0)
                Q_EMIT edited(index, text);
        };
    }
    m_table->setGrid(std::move(grid));
    markCurrentEntry();
}

void SliceView::markCurrentEntry()
{
    QRect marked;
    bool marksRows = false;
    if (m_content.series && m_content.currentEntry >= 0 && !m_plane.isWrapped()) {
        const TensorStack &stack = m_content.series->stack;
        const auto first = static_cast<int>(stack.starts[m_content.currentEntry]);
        const auto count = static_cast<int>(stack.starts[m_content.currentEntry + 1]) - first;
        marksRows = stack.axis == m_slice->rowAxis();
        if (marksRows)
            marked = {0, first, static_cast<int>(m_plane.columns()), count};
        else if (stack.axis == m_slice->columnAxis())
            marked = {first, 0, count, static_cast<int>(m_plane.rows())};
    }
    m_heatMap->setMarked(marked);
    m_table->setCurrentStep(marksRows ? marked.bottom() : -1);
}

void SliceView::goToEntryAt(QPoint cell)
{
    const int64_t index = m_plane.indexOf(cell.y(), cell.x());
    if (m_content.series && !m_job.isRunning() && index >= 0)
        Q_EMIT stepChosen(entryAt(*m_content.series, index).step);
}

void SliceView::changeEvent(QEvent *event)
{
    if (event->type() == QEvent::StyleChange && m_content.tensor)
        showSlice();
}

} // namespace switchyard::ui
