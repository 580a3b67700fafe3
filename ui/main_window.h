#pragma once

#include "ui/document.h"
#include "ui/menus.h"
#include "ui/settings.h"

class QBoxLayout;
class QSplitter;
class QStackedWidget;

namespace switchyard::ui {

class Banner;
class FileActions;
class InputsPanel;
class Inspector;
class OutlinePanel;
class SearchBox;
class Selection;
class StagePanes;
class Tabs;
class WelcomePage;

/// Puts the parts together. They talk through the Document and the Selection, and each adds its own actions.
class MainWindow : public QWidget {
    Q_OBJECT

public:
    /// Opens a model, or with an empty path shows the welcome page.
    explicit MainWindow(const OpenRequest &request = {});
    ~MainWindow() override;

    /// Shrinks to a screen of this size. On a small one it starts with one pane and narrow side bars.
    void fitInto(QSize room);
    Document &document() const { return *m_document; }
    /// Nothing is being worked out, and nothing moves.
    bool isSettled() const;

signals:
    /// It is shown in the window too.
    void failed(const switchyard::Diagnostic &error);

protected:
    void closeEvent(QCloseEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void dragEnterEvent(QDragEnterEvent *event) override;
    void dropEvent(QDropEvent *event) override;

private:
    QWidget *makeToolBar();
    QWidget *makeSideBar();
    QWidget *makeWorkPage();
    void addEditActions();
    void addViewActions();
    void addGoActions();
    void showAbout();

    void awaitFirstModel();
    void showDocument();
    void showError(const Diagnostic &error);

    WindowLayout m_layout = rememberedLayout();
    Document *m_document;
    Selection *m_selection;
    Menus m_menus;
    Banner *m_banner;
    StagePanes *m_panes;
    FileActions *m_files;
    SearchBox *m_search;
    InputsPanel *m_inputs;
    Inspector *m_inspector;
    Tabs *m_tabs;
    WelcomePage *m_welcome;
    QStackedWidget *m_pages;
    OutlinePanel *m_outline = nullptr;
    QWidgetList m_modelTools;
    QBoxLayout *m_runTools = nullptr;
    QBoxLayout *m_underPanes = nullptr;
    QObject *m_debugger = nullptr;
    QSplitter *m_columns = nullptr;
};

/// Names the application and gives it its icon and the theme last chosen. Call it before making a window.
void setUpApplication();

} // namespace switchyard::ui
