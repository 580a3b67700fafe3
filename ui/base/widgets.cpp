#include "ui/base/widgets.h"

#include "ui/base/theme.h"

#include <QAction>
#include <QButtonGroup>
#include <QEvent>
#include <QPainter>
#include <QSplitter>
#include <QStackedWidget>
#include <QStyle>
#include <QTabBar>

namespace switchyard::ui {
namespace {

constexpr int headerHeight = 34;
constexpr int leastPageHeight = 40;

QBoxLayout *makeLayout(QBoxLayout::Direction direction, QWidget *parent, QMargins margins, int spacing)
{
    auto *layout = new QBoxLayout(direction, parent);
    layout->setContentsMargins(margins);
    layout->setSpacing(spacing);
    return layout;
}

} // namespace

void setKind(QWidget *widget, const char *kind)
{
    widget->setProperty("kind", kind);
    widget->setAttribute(Qt::WA_StyledBackground);
    if (widget->testAttribute(Qt::WA_WState_Polished)) {
        widget->style()->unpolish(widget);
        widget->style()->polish(widget);
        widget->update();
    }
}

QBoxLayout *rowIn(QWidget *parent, QMargins margins, int spacing)
{
    return makeLayout(QBoxLayout::LeftToRight, parent, margins, spacing);
}

QBoxLayout *columnIn(QWidget *parent, QMargins margins, int spacing)
{
    return makeLayout(QBoxLayout::TopToBottom, parent, margins, spacing);
}

void clearLayout(QLayout *layout)
{
    while (const std::unique_ptr<QLayoutItem> item{layout->takeAt(0)}) {
        if (QWidget *widget = item->widget()) {
            widget->hide();
            widget->deleteLater();
        }
    }
}

QLabel *makeLabel(const QString &text, const char *kind)
{
    auto *label = styled(new QLabel(text), kind);
    label->setTextFormat(Qt::PlainText);
    return label;
}

QToolButton *makeButton(const QString &text, const char *kind, std::function<void()> onClick)
{
    auto *button = styled(new QToolButton, kind);
    button->setText(QString(text).replace('&', "&&"));
    if (onClick)
        QObject::connect(button, &QToolButton::clicked, button, std::move(onClick));
    return button;
}

QToolButton *makeButton(QAction *action, const char *kind)
{
    auto *button = styled(new QToolButton, kind);
    button->setDefaultAction(action);
    button->setToolButtonStyle(Qt::ToolButtonTextOnly);
    return button;
}

QFrame *makeDivider()
{
    auto *line = styled(new QFrame, "divider");
    line->setFixedSize(1, 20);
    return line;
}

QAction *makeToggle(const QString &text, const QKeySequence &keys, bool on, QObject *parent)
{
    auto *action = new QAction(text, parent);
    action->setShortcut(keys);
    action->setCheckable(true);
    action->setChecked(on);
    return action;
}

ElidedLabel::ElidedLabel(const QString &text, const char *kind) : QLabel(text)
{
    setTextFormat(Qt::PlainText);
    setKind(this, kind);
}

QSize ElidedLabel::minimumSizeHint() const
{
    return {0, QLabel::minimumSizeHint().height()};
}

void ElidedLabel::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    painter.drawText(rect(), static_cast<int>(alignment()),
                     fontMetrics().elidedText(text(), Qt::ElideRight, width() + 1));
}

Segments::Segments(const QStringList &choices) : m_buttons(new QButtonGroup(this))
{
    setKind(this, "segments");
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    rowIn(this, {2, 2, 2, 2});
    connect(m_buttons, &QButtonGroup::idClicked, this, &Segments::chosen);
    setChoices(choices);
}

void Segments::setChoices(const QStringList &choices)
{
    qDeleteAll(m_buttons->buttons());
    for (int index = 0; index < choices.size(); ++index) {
        QToolButton *button = makeButton(choices[index], "segment", {});
        button->setCheckable(true);
        button->setChecked(index == 0);
        // The chosen one is bolder, and must not push the others about.
        button->setFixedWidth(QFontMetrics(sansFont(12, QFont::DemiBold)).horizontalAdvance(choices[index]) + 22);
        m_buttons->addButton(button, index);
        layout()->addWidget(button);
    }
}

void Segments::setCurrent(int index)
{
    if (QAbstractButton *button = m_buttons->button(index))
        button->setChecked(true);
}

int Segments::current() const
{
    return m_buttons->checkedId();
}

Section::Section(const QString &title) : m_heading(rowIn(nullptr, {14, 0, 8, 0}, 2))
{
    setKind(this, "section");
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
    QLabel *label = makeLabel(title.toUpper(), "heading");
    label->setMinimumHeight(22);
    m_heading->addWidget(label, 1);
    columnIn(this, {0, 8, 0, 10}, 2)->addLayout(m_heading);
}

void Section::setContent(QWidget *content)
{
    layout()->addWidget(content);
}

void Section::addToHeading(QWidget *widget)
{
    m_heading->addWidget(widget);
}

Banner::Banner() : m_text(makeLabel({})), m_choices(rowIn(nullptr, {}, 6))
{
    m_text->setWordWrap(true);
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    QToolButton *close = makeButton("✕", "quiet", [this] { hide(); });
    close->setAccessibleName(tr("Dismiss"));
    QBoxLayout *row = rowIn(this, {14, 6, 8, 6}, 8);
    row->addWidget(m_text, 1);
    row->addLayout(m_choices);
    row->addWidget(close);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
    hide();
}

void Banner::say(const char *kind, const QString &text, const std::vector<Choice> &choices)
{
    setKind(this, kind);
    m_text->setText(text);
    clearLayout(m_choices);
    for (const Choice &choice : choices)
        m_choices->addWidget(makeButton(choice.text, "link", choice.choose));
    show();
}

Tabs::Tabs() : m_bar(new QTabBar), m_tools(new QStackedWidget), m_pages(new QStackedWidget)
{
    setKind(this, "page");
    m_bar->setDrawBase(false);
    m_bar->setExpanding(false);
    m_bar->setUsesScrollButtons(false);
    m_bar->setElideMode(Qt::ElideNone);
    m_tools->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto *header = styled(new QFrame, "bar");
    header->setFixedHeight(headerHeight);
    m_header = rowIn(header, {4, 0, 8, 0}, 20);
    m_header->addWidget(m_bar, 0, Qt::AlignBottom | Qt::AlignLeft);
    m_header->addWidget(m_tools, 1);
    m_secondRow = rowIn(nullptr, {14, 0, 8, 0});
    m_bar->setToolTip(tr("Click the open tab to fold the panel (Ctrl+`)"));
    QBoxLayout *column = columnIn(this);
    column->addWidget(header);
    column->addLayout(m_secondRow);
    column->addWidget(m_pages, 1);
    // Or the tallest page, hidden or not, would set the least height.
    setMinimumHeight(headerHeight + leastPageHeight);
    connect(m_bar, &QTabBar::currentChanged, this, [this](int index) {
        m_wanted = m_pages->widget(index);
        showWanted();
    });
    connect(m_bar, &QTabBar::tabBarClicked, this,
            [this](int index) { setFolded(index == m_bar->currentIndex() && !isFolded()); });
    hide();
}

bool Tabs::event(QEvent *event)
{
    if (event->type() == QEvent::Resize || event->type() == QEvent::LayoutRequest)
        placeTools();
    return QFrame::event(event);
}

void Tabs::placeTools()
{
    const QMargins margins = m_header->contentsMargins();
    const int room = width() - margins.left() - m_bar->sizeHint().width() - m_header->spacing() - margins.right();
    const QWidget *tools = m_tools->currentWidget();
    const bool wraps = tools && !isFolded() && tools->minimumSizeHint().width() > std::max(room, 0);
    if (wraps == (m_secondRow->count() > 0))
        return;
    (wraps ? m_header : m_secondRow)->removeWidget(m_tools);
    (wraps ? m_secondRow : m_header)->addWidget(m_tools, 1);
    m_tools->show();
}

void Tabs::addPage(QWidget *page, const QString &title, QWidget *tools)
{
    const QSignalBlocker quiet(m_bar);
    m_pages->addWidget(page);
    m_tools->addWidget(tools ? tools : new QWidget);
    m_bar->setTabVisible(m_bar->addTab(title), false);
}

void Tabs::setAvailable(QWidget *page, bool available)
{
    const int index = m_pages->indexOf(page);
    // Telling QTabBar what it knows already makes it forget to lay out an earlier change.
    if (m_bar->isTabVisible(index) == available)
        return;
    const QSignalBlocker quiet(m_bar);
    m_bar->setTabVisible(index, available);
    m_bar->updateGeometry();
    showWanted();
}

void Tabs::showWanted()
{
    int index = m_pages->indexOf(m_wanted);
    if (index < 0 || !m_bar->isTabVisible(index)) {
        for (index = 0; index < m_bar->count() && !m_bar->isTabVisible(index);)
            ++index;
    }
    const QSignalBlocker quiet(m_bar);
    m_bar->setCurrentIndex(index);
    m_tools->setCurrentIndex(index);
    m_pages->setCurrentIndex(index);
    placeTools();
    setVisible(index < m_bar->count());
    if (const int fitting = fittingHeight(); !isHidden() && std::exchange(m_fitted, fitting) != fitting)
        takeHeight(fitting > 0 ? fitting : m_usualHeight);
}

/// 0 stands for the usual height.
int Tabs::fittingHeight() const
{
    if (isFolded())
        return headerHeight;
    if (isSnug())
        return std::min(m_snugHeight + headerHeight, m_usualHeight);
    const int asked = std::min(m_askedHeights.value(m_pages->currentWidget()) + headerHeight,
                               parentWidget() ? parentWidget()->height() / 2 : 0);
    return asked > m_usualHeight ? asked : 0;
}

bool Tabs::isFolded() const
{
    return m_pages->isHidden();
}

void Tabs::setFolded(bool folded)
{
    m_pages->setHidden(folded);
    m_tools->setEnabled(!folded);
    setMinimumHeight(headerHeight + (folded ? 0 : leastPageHeight));
    setMaximumHeight(folded ? headerHeight : QWIDGETSIZE_MAX);
    showWanted();
}

bool Tabs::isSnug() const
{
    for (int index = 0; index < m_bar->count(); ++index) {
        if (m_bar->isTabVisible(index) != (m_pages->widget(index) == m_snugPage))
            return false;
    }
    return true;
}

void Tabs::setSnugHeight(QWidget *page, int height)
{
    m_snugPage = page;
    m_snugHeight = height;
    showWanted();
}

void Tabs::takeHeight(int height)
{
    auto *splitter = static_cast<QSplitter *>(parentWidget());
    splitter->setSizes({splitter->height() - height, height});
}

void Tabs::askForHeight(QWidget *page, int height)
{
    m_askedHeights[page] = height;
    showWanted();
}

void Tabs::setTitle(QWidget *page, const QString &title)
{
    m_bar->setTabText(m_pages->indexOf(page), title);
}

void Tabs::bringUp(QWidget *page)
{
    m_wanted = page;
    setAvailable(page, true);
    setFolded(false);
}

} // namespace switchyard::ui
