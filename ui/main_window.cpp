#include "ui/main_window.h"

#include "core/api/spellings.h"
#include "core/support/context.h"
#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/base/why_not.h"
#include "ui/base/wrapping_bar.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"
#include "ui/canvas/navigation.h"
#include "ui/canvas/stage_panes.h"
#include "ui/code/code_controls.h"
#include "ui/compare/model_comparer.h"
#include "ui/debugger/attach_debugger.h"
#include "ui/debugger/debugger.h"
#include "ui/file_actions.h"
#include "ui/fit_controls.h"
#include "ui/panels/activity_strip.h"
#include "ui/panels/costs_panel.h"
#include "ui/panels/inputs_panel.h"
#include "ui/panels/inspector.h"
#include "ui/panels/outline_panel.h"
#include "ui/panels/report_panels.h"
#include "ui/panels/search_box.h"
#include "ui/panels/welcome_page.h"
#include "ui/what_if.h"

#include <QApplication>
#include <QDropEvent>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QStackedWidget>
#include <QTimer>

// Qt's macro works only outside namespaces.
static void linkResources()
{
    Q_INIT_RESOURCE(window);
}

namespace switchyard::ui {
namespace {

QSplitter *makeSplitter(Qt::Orientation orientation, std::initializer_list<QWidget *> parts, int stretched)
{
    auto *splitter = new QSplitter(orientation);
    splitter->setHandleWidth(1);
    for (QWidget *part : parts)
        splitter->addWidget(part);
    splitter->setStretchFactor(stretched, 1);
    splitter->setCollapsible(stretched, false);
    return splitter;
}

QString droppedFile(const QDropEvent &event)
{
    return event.mimeData()->urls().value(0).toLocalFile();
}

} // namespace

void setUpApplication()
{
    // Each job inherits this context from the window's thread.
    static ScopedContext context;
    context.spelling = spellAsFlag;
    // A model stays open for hours, and is often exported again meanwhile.
    context.minMappedBytes = 256 << 20;
    linkResources();
    QApplication::setOrganizationName("Switchyard");
    QApplication::setApplicationName("Switchyard");
    QApplication::setApplicationVersion(SWITCHYARD_VERSION);
    QApplication::setDesktopFileName("switchyard");
    QApplication::setWindowIcon(QIcon(":/switchyard.svg"));
    const bool desktopIsDark = QApplication::palette().window().color().lightness() < 128;
    applyTheme(rememberedTheme().value_or(desktopIsDark ? Theme::Dark : Theme::Light));
}

MainWindow::MainWindow(const OpenRequest &request) : m_document(new Document(this)), m_selection(new Selection(this))
{
    // The model is read while the parts are made. It can arrive only through the event loop, so none misses it.
    if (!request.path.empty())
        m_document->open(request);
    m_banner = new Banner;
    // Listeners are called in order, and none may see a selection whose ids belong to the last conversion.
    // The panes plan their pictures by their size, so they must be on show by then.
    connect(m_document, &Document::converted, this, [this] {
        const QSignalBlocker quiet(m_selection);
        m_selection->reset();
        m_banner->hide();
        m_pages->setCurrentIndex(m_document->isOpen() ? 1 : 0);
    });
    m_panes = new StagePanes(*m_document, *m_selection);
    m_files = new FileActions(*m_document, *m_panes, *m_banner, this);
    m_search = new SearchBox(*m_document, *m_selection, this);
    m_inputs = new InputsPanel(*m_document);
    m_inspector = new Inspector(*m_document, *m_selection);
    m_tabs = new Tabs;
    m_welcome = new WelcomePage;
    m_pages = new QStackedWidget;
    m_pages->addWidget(m_welcome);
    m_pages->addWidget(makeWorkPage());

    QBoxLayout *column = columnIn(this);
    // Parts come and go as a model opens, and a window that grew for them even briefly would stay too large.
    column->setSizeConstraint(QLayout::SetNoConstraint);
    setMinimumSize(660, 420);
    column->addWidget(makeToolBar());
    column->addWidget(new ActivityStrip(*m_document));
    column->addWidget(m_banner);
    column->addWidget(m_pages, 1);
    m_banner->setObjectName("banner");

    addEditActions();
    m_files->addActions(m_menus);
    m_panes->addActions(m_menus);
    addViewActions();
    addGoActions();
    offerAssumptions(*m_document, *m_panes);
    const WindowParts parts{*this,        *m_document, *m_selection, *m_panes,    *m_inputs,
                            *m_inspector, *m_tabs,     m_menus,      *m_runTools, *m_underPanes};
    Debugger *debugger = attachDebugger(parts);
    new CostsPanel(parts);
    m_debugger = debugger;
    attachCode(*debugger, *m_panes, *m_document, *m_selection, *m_menus.view);
    m_files->setMomentSource([debugger] { return debugger->moment(); });
    connect(debugger, &Debugger::failed, this, &MainWindow::showError);
    connect(debugger, &Debugger::moved, m_banner, [this](bool isNewStop) {
        if (isNewStop)
            m_banner->hide();
    });

    auto *comparer = new ModelComparer(*debugger, parts);
    connect(m_files, &FileActions::comparisonRequested, comparer, &ModelComparer::compareWith);
    connect(comparer, &ModelComparer::failed, this, &MainWindow::showError);

    auto *problems = new ProblemsPanel(*m_document, *m_selection, *m_tabs);

    connect(m_files, &FileActions::warned, problems, &ProblemsPanel::addProblems);
    connect(m_welcome, &WelcomePage::browseRequested, m_files, &FileActions::browse);
    connect(m_welcome, &WelcomePage::openRequested, m_files, &FileActions::open);
    connect(m_search, &SearchBox::finished, m_panes, qOverload<>(&QWidget::setFocus));
    connect(m_panes, &StagePanes::stagesChanged, this, [this] {
        const Stage stage = m_panes->right().stage();
        m_search->setStage(stage == Stage::Before ? Stage::After : stage);
    });
    connect(m_panes, &StagePanes::failed, this, &MainWindow::showError);
    connect(m_document, &Document::failed, this, &MainWindow::showError);
    connect(m_document, &Document::converted, this, &MainWindow::showDocument);
    connect(m_document, &Document::edited, this, [this] { setWindowModified(m_document->isModified()); });

    setAcceptDrops(true);
    setWindowTitle("Switchyard[*]");
    resize(1440, 900);
    restoreGeometry(m_layout.geometry);
    request.path.empty() ? showDocument() : awaitFirstModel();
}

MainWindow::~MainWindow()
{
    // The parts refer to the document and the selection, which were made first and would go first.
    m_document->blockSignals(true);
    m_selection->blockSignals(true);
    if (QWidget *focused = focusWidget())
        focused->clearFocus();
    delete m_debugger;
    delete m_pages;
}

QWidget *MainWindow::makeToolBar()
{
    auto *menuBar = new QMenuBar;
    menuBar->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    m_menus = {menuBar->addMenu(tr("&File")), menuBar->addMenu(tr("&Edit")), menuBar->addMenu(tr("&View")),
               menuBar->addMenu(tr("&Go")), menuBar->addMenu(tr("&Debug"))};
    menuBar->addMenu(tr("&Help"))->addAction(tr("&About Switchyard"), this, &MainWindow::showAbout);

    auto *stages = new QWidget;
    QBoxLayout *stageRow = rowIn(stages, {}, 8);
    stageRow->addWidget(makeDivider());
    stageRow->addWidget(m_panes->picker());
    auto *left = new QWidget;
    QBoxLayout *leftRow = rowIn(left, {}, 4);
    leftRow->addWidget(menuBar);
    leftRow->addWidget(stages);

    auto *middle = new QWidget;
    QBoxLayout *middleRow = rowIn(middle, {}, 8);
    middleRow->addWidget(makeTargetButton(*m_document, *this));
    middleRow->addWidget(makeDivider());
    m_runTools = rowIn(nullptr);
    middleRow->addLayout(m_runTools);

    auto *bar = new WrappingBar(left, middle, m_search);
    m_modelTools = {stages, middle, m_search};
    for (QWidget *tool : m_modelTools)
        tool->hide();
    return bar;
}

QWidget *MainWindow::makeSideBar()
{
    m_outline = new OutlinePanel(*m_document, *m_selection);
    connect(m_outline, &OutlinePanel::enterRequested, this, [this](std::optional<NodeId> owner, int regionIndex) {
        m_panes->showStage(m_panes->right(), Stage::After);
        m_panes->right().enter(owner ? std::optional(diagram::RegionId{*owner, regionIndex}) : std::nullopt);
    });
    auto *side = styled(new QFrame, "panel");
    // Its lists scroll, so they must not keep a small window from showing the bottom panel.
    side->setMinimumSize(180, 120);
    QBoxLayout *column = columnIn(side);
    column->addWidget(m_outline);
    column->addWidget(m_inputs);
    column->addWidget(new RewritesPanel(*m_document, *m_selection), 1);
    column->addStretch();
    return side;
}

QWidget *MainWindow::makeWorkPage()
{
    m_columns = makeSplitter(Qt::Horizontal, {makeSideBar(), m_panes, m_inspector}, 1);
    m_columns->setChildrenCollapsible(false);
    m_columns->setSizes({m_layout.sideBarWidth, 600, m_layout.inspectorWidth});
    connect(m_columns, &QSplitter::splitterMoved, this, [this](int, int handle) {
        const QList<int> widths = m_columns->sizes();
        (handle == 1 ? m_layout.sideBarWidth : m_layout.inspectorWidth) = handle == 1 ? widths.front() : widths.back();
    });
    auto *upper = new QWidget;
    m_underPanes = columnIn(upper);
    m_underPanes->addWidget(m_columns, 1);
    QSplitter *rows = makeSplitter(Qt::Vertical, {upper, m_tabs}, 0);
    m_tabs->setUsualHeight(m_layout.tabsHeight);
    connect(rows, &QSplitter::splitterMoved, this, [this, rows] {
        if (const int height = rows->sizes().back(); height > 0 && !m_tabs->isSnug() && !m_tabs->isFolded())
            m_tabs->setUsualHeight(height);
    });
    return rows;
}

void MainWindow::addEditActions()
{
    QMenu *edit = m_menus.edit;
    QAction *undo = edit->addAction(tr("&Undo Change of Options"), QKeySequence::Undo, m_document, &Document::undo);
    QAction *redo = edit->addAction(tr("&Redo"), QKeySequence::Redo, m_document, &Document::redo);
    QAction *clear = edit->addAction(tr("Clear Pins, Cuts and &Outputs"), this, [this] {
        m_document->changeOptions([](ModelOptions &options) {
            options.outputs = options.inputs = {};
            options.pins.clear();
            options.shapes.clear();
            options.dimensions.clear();
        });
    });
    QMenu *dimensions = edit->addMenu(tr("Pin or Bound a &Dimension"));
    edit->addMenu(makeTargetMenu(*m_document, *this));
    QAction *fold = edit->addAction(tr("Fold &Constants"), this, [this](bool on) {
        m_document->changeOptions([on](ModelOptions &options) { options.fold = on; });
    });
    fold->setCheckable(true);
    QAction *keepInputs = edit->addAction(tr("&Keep Unneeded Inputs"), this, [this](bool on) {
        m_document->changeOptions([on](ModelOptions &options) { options.keepInputs = on; });
    });
    keepInputs->setCheckable(true);
    undo->setStatusTip(tr("No change of options is left to undo."));
    redo->setStatusTip(tr("Nothing was undone."));
    const auto update = [=, this] {
        undo->setEnabled(m_document->canUndo());
        redo->setEnabled(m_document->canRedo());
        clear->setEnabled(m_document->isOpen());
        fillDimensionsMenu(*dimensions, *m_document, this);
        dimensions->setEnabled(!dimensions->isEmpty());
        fold->setEnabled(m_document->isOpen());
        fold->setChecked(m_document->workspace().options.fold);
        keepInputs->setEnabled(m_document->isOpen());
        keepInputs->setChecked(m_document->workspace().options.keepInputs);
    };
    connect(m_document, &Document::converted, this, update);
    connect(m_document, &Document::activityChanged, this, update);
    update();

    edit->addSeparator();
    edit->addAction(tr("&Find Node"), QKeySequence::Find, this, [this] {
        m_search->setFocus();
        m_search->selectAll();
    });
    edit->addAction(tr("Find &Next"), Qt::Key_F3, this, [this] { m_search->step(1); });
    edit->addAction(tr("Find Pre&vious"), Qt::SHIFT | Qt::Key_F3, this, [this] { m_search->step(-1); });
    edit->addSeparator();
}

void MainWindow::addViewActions()
{
    const auto addPart = [this](const QString &text, const QKeySequence &keys, QWidget *part, bool &isShown) {
        QAction *action = makeToggle(text, keys, isShown, this);
        m_menus.view->addAction(action);
        if (!isShown)
            part->hide();
        connect(action, &QAction::toggled, this, [part, &isShown](bool on) { part->setVisible(isShown = on); });
    };
    m_panes->sideBySide().setChecked(m_layout.sideBySide);
    addPart(tr("Side Bar"), Qt::CTRL | Qt::SHIFT | Qt::Key_B, m_columns->widget(0), m_layout.showsSideBar);
    addPart(tr("Inspector"), Qt::CTRL | Qt::Key_I, m_inspector, m_layout.showsInspector);
    m_menus.view->addAction(tr("Fold or Unfold the Bottom Panel"), Qt::CTRL | Qt::Key_QuoteLeft, this, [this] {
        if (m_tabs->isVisible())
            m_tabs->setFolded(!m_tabs->isFolded());
        else
            sayWhyNot(*this, tr("The bottom panel has nothing to show yet."));
    });
    m_menus.view->addSeparator();
    QAction *dark = m_menus.view->addAction(tr("Dark Theme"), Qt::CTRL | Qt::SHIFT | Qt::Key_D, this, [](bool on) {
        applyTheme(on ? Theme::Dark : Theme::Light);
        rememberTheme(currentTheme());
    });
    dark->setCheckable(true);
    dark->setChecked(currentTheme() == Theme::Dark);
}

void MainWindow::addGoActions()
{
    (new Navigation(*m_document, *m_selection, *m_panes))->addActions(m_menus);
    m_menus.go->addAction(tr("Next Loop or Cond"), Qt::CTRL | Qt::Key_L, this, [this] { m_outline->step(1); });
    m_menus.go->addAction(tr("Previous Loop or Cond"), Qt::CTRL | Qt::SHIFT | Qt::Key_L, this,
                          [this] { m_outline->step(-1); });
}

void MainWindow::showAbout()
{
    QMessageBox::about(this, tr("About Switchyard"),
                       tr("Switchyard %1\n\nSee, convert and debug the conds and loops of a machine-learning graph.\n\n"
                          "Under the Apache 2.0 licence. It uses Qt %2 and Graphviz.")
                           .arg(QApplication::applicationVersion(), qVersion()));
}

void MainWindow::awaitFirstModel()
{
    m_welcome->widget()->hide();
    // With nothing open yet, a failure or a cancel falls back on the welcome page.
    connect(
        m_document, &Document::activityChanged, this,
        [this] {
            QTimer::singleShot(0, this, [this] {
                if (!m_document->isOpen())
                    showDocument();
            });
        },
        Qt::SingleShotConnection);
}

void MainWindow::showDocument()
{
    const bool isOpen = m_document->isOpen();
    const bool arrives = isOpen && m_search->isHidden();
    setWindowTitle(isOpen ? m_document->title() + "[*] – Switchyard" : "Switchyard[*]");
    for (QWidget *tool : m_modelTools)
        tool->setVisible(isOpen);
    m_inspector->refresh();
    if (arrives)
        m_panes->setFocus();
    if (!isOpen) {
        m_welcome->widget()->show();
        m_welcome->refresh();
    }
}

void MainWindow::showError(const Diagnostic &error)
{
    m_banner->say("error", toQt(error.text()));
    Q_EMIT failed(error);
}

bool MainWindow::isSettled() const
{
    return !Job::anyRunning() && std::ranges::none_of(findChildren<Canvas *>(), &Canvas::isGliding);
}

void MainWindow::closeEvent(QCloseEvent *event)
{
    if (!m_files->mayDiscard())
        return event->ignore();
    m_layout.geometry = saveGeometry();
    m_layout.tabsHeight = m_tabs->usualHeight();
    m_layout.sideBySide = m_panes->prefersTwoPanes();
    rememberLayout(m_layout);
}

/// A disabled action lets its keys through to here.
void MainWindow::keyPressEvent(QKeyEvent *event)
{
    for (const QAction *action : findChildren<QAction *>()) {
        if (!action->isEnabled() && action->shortcuts().contains(QKeySequence(event->keyCombination())))
            return sayWhyNot(*this, !m_document->isOpen() ? tr("Open a model first.")
                                    : action->statusTip().isEmpty()
                                        ? tr("“%1” has nothing to act on.").arg(action->iconText())
                                        : action->statusTip());
    }
    QWidget::keyPressEvent(event);
}

void MainWindow::fitInto(QSize room)
{
    constexpr int leastWidthForTwoPanes = 1100;
    resize(size().boundedTo(room));
    if (m_layout.geometry.isEmpty() && width() < leastWidthForTwoPanes) {
        m_panes->sideBySide().setChecked(false);
        m_columns->setSizes({0, width(), 0});
        m_tabs->setUsualHeight(height() / 3);
    }
}

void MainWindow::mousePressEvent(QMouseEvent *event)
{
    if (event->button() == Qt::BackButton)
        m_selection->back();
    else if (event->button() == Qt::ForwardButton)
        m_selection->forward();
}

void MainWindow::dragEnterEvent(QDragEnterEvent *event)
{
    if (!droppedFile(*event).isEmpty())
        event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent *event)
{
    event->acceptProposedAction();
    // Opening may ask a question, which must not hold up the program that the file came from.
    QTimer::singleShot(0, this, [this, path = droppedFile(*event)] { m_files->open(path); });
}

} // namespace switchyard::ui
