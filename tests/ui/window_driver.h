#pragma once

#include "core/views/node_details.h"
#include "tests/support/paths.h"
#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"
#include "ui/main_window.h"

#include <QAbstractItemModelTester>
#include <QAbstractItemView>
#include <QApplication>
#include <QDialog>
#include <QLineEdit>
#include <QMenu>
#include <QSettings>
#include <QTemporaryDir>
#include <QTest>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTimer>

namespace switchyard::test {

/// Keeps the user's settings out of the tests.
inline void setUpWindowTests()
{
    static const QTemporaryDir settings;
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, settings.path());
    ui::setUpApplication();
}

/// The real window, worked by keys and clicks, with a tester on every model.
/// Each action waits until the window has settled. Asking for what is not there ends the suite.
class WindowDriver {
public:
    explicit WindowDriver(const ui::OpenRequest &request = {}) : window(request)
    {
        for (const QAbstractItemView *view : window.findChildren<QAbstractItemView *>()) {
            // A QTreeWidget's model is Qt's own, and in Qt 6.4 it fails the tester and crashes it.
            if (!view->model()->inherits("QTreeModel"))
                new QAbstractItemModelTester(view->model(), view->model());
        }
        window.show();
        activate();
    }

    void settle()
    {
        const auto settled = [this] {
            // Layouts pass a change upwards one turn of the event loop at a time.
            for (int turn = 0; turn < 6; ++turn) {
                QApplication::processEvents();
                if (!window.isSettled())
                    return false;
            }
            return true;
        };
        require(QTest::qWaitFor(settled, 120'000), "The window never settles");
    }

    template <class Widget = QWidget>
    Widget &find(const QString &name = {})
    {
        Widget *widget = window.findChild<Widget *>(name);
        require(widget, "No widget is called " + name);
        return *widget;
    }

    ui::GraphPane &left() { return find<ui::GraphPane>("leftPane"); }
    ui::GraphPane &right() { return find<ui::GraphPane>("rightPane"); }
    const Conversion &conversion() { return *window.document().conversion(); }
    QString banner() { return find<ui::Banner>("banner").text(); }
    QString inspector() { return find<QTextBrowser>("inspector").toPlainText().simplified(); }

    int elementOf(ui::GraphPane &pane, const std::string &name)
    {
        const Node *node = findNodeNamed(pane.conversion()->graph(pane.stage()), name);
        const int element = node ? pane.canvas().scene().picture().find(node->id) : diagram::noElement;
        require(element != diagram::noElement, "Nothing shows " + ui::toQt(name));
        return element;
    }

    /// The names of the nodes that are ringed.
    QStringList selectedIn(ui::GraphPane &pane)
    {
        QStringList names;
        for (const int element : pane.canvas().selected()) {
            if (const std::optional<NodeId> node = pane.canvas().scene().element(element).node)
                names << ui::toQt(pane.conversion()->graph(pane.stage()).find(*node)->name);
        }
        return names;
    }

    /// A point on a node's heading, scrolled into sight.
    QPoint pointAt(ui::GraphPane &pane, const std::string &name)
    {
        pane.canvas().bringIntoView({elementOf(pane, name)});
        settle();
        return (pane.canvas().onScreen(elementOf(pane, name)).topLeft() + QPointF(14, 7)).toPoint();
    }

    void click(QWidget &widget, QPoint position = {})
    {
        require(widget.isVisible(), "Cannot click the hidden " + widget.objectName());
        QTest::mouseClick(&widget, Qt::LeftButton, {}, position);
        settle();
    }

    void clickNode(ui::GraphPane &pane, const std::string &name) { click(pane.canvas(), pointAt(pane, name)); }

    void clickButton(const QString &text, QWidget *within = nullptr)
    {
        for (QAbstractButton *button : (within ? within : &window)->findChildren<QAbstractButton *>()) {
            if (button->isVisible() && button->text() == text)
                return click(*button);
        }
        require(false, "No button says " + text);
    }

    /// The first row on show that has this text.
    void clickRow(const QString &viewName, const QString &text)
    {
        auto &view = find<QAbstractItemView>(viewName);
        const QModelIndexList rows = view.model()->match(view.model()->index(0, 0), Qt::DisplayRole, text, 1,
                                                         Qt::MatchContains | Qt::MatchRecursive);
        require(!rows.isEmpty(), "No row says " + text);
        clickCell(view, rows.front());
    }

    void clickCell(QAbstractItemView &view, const QModelIndex &index)
    {
        view.scrollTo(index);
        click(*view.viewport(), view.visualRect(index).center());
    }

    /// The first link in the inspector that ends in this text.
    void clickLink(const QString &text)
    {
        auto &browser = find<QTextBrowser>("inspector");
        for (QTextCursor found = browser.document()->find(text); !found.isNull();
             found = browser.document()->find(text, found)) {
            if (found.charFormat().isAnchor()) {
                QTextCursor end = found;
                end.clearSelection();
                return click(*browser.viewport(), browser.cursorRect(end).center() - QPoint(3, 0));
            }
        }
        require(false, "No link says " + text);
    }

    void press(const QKeySequence &keys)
    {
        QTest::keySequence(QApplication::focusWidget() ? QApplication::focusWidget() : &window, keys);
        settle();
    }

    /// Replaces a field's text, and presses Return.
    void enter(const QString &fieldName, const QString &text)
    {
        auto &field = find<QLineEdit>(fieldName);
        click(field);
        field.selectAll();
        QTest::keyClicks(&field, text);
        QTest::keyClick(&field, Qt::Key_Return);
        settle();
    }

    /// For an item of the menu bar that has no keys.
    void trigger(const QString &text)
    {
        for (QAction *action : window.findChildren<QAction *>()) {
            if (action->text() == text && action->isEnabled())
                return action->trigger();
        }
        require(false, "No action says " + text);
    }

    void chooseFromMenu(const QString &text)
    {
        auto *menu = qobject_cast<QMenu *>(QApplication::activePopupWidget());
        require(menu, "No menu is open");
        for (QAction *action : menu->actions()) {
            if (!action->text().startsWith(text))
                continue;
            // Qt 6.8 ignores a click until the pointer has moved over the menu a few times.
            const QPoint point = menu->actionGeometry(action).center();
            for (int move = 0; move < 8; ++move) {
                QMouseEvent event(QEvent::MouseMove, point, menu->mapToGlobal(point), Qt::NoButton, {}, {});
                QApplication::sendEvent(menu, &event);
            }
            return click(*menu, point), activate();
        }
        require(false, "No menu item says " + text);
    }

    void chooseForNode(ui::GraphPane &pane, const std::string &name, const QString &text)
    {
        const QPoint point = pointAt(pane, name);
        QContextMenuEvent event(QContextMenuEvent::Mouse, point, pane.canvas().mapToGlobal(point));
        QApplication::sendEvent(&pane.canvas(), &event);
        chooseFromMenu(text);
    }

    /// Does something that opens a dialog, and answers that.
    void answer(const std::function<void()> &cause, const std::function<void(QDialog &)> &reply)
    {
        bool answered = false;
        QTimer poll;
        QObject::connect(&poll, &QTimer::timeout, [&] {
            if (auto *dialog = qobject_cast<QDialog *>(QApplication::activeModalWidget())) {
                poll.stop();
                reply(*dialog);
                answered = true;
            }
        });
        poll.start(5);
        cause();
        require(QTest::qWaitFor([&] { return answered; }), "No dialog opens");
        if (window.isVisible())
            activate();
    }

    void answerFileDialog(const QKeySequence &keys, const std::filesystem::path &path)
    {
        answer([&] { press(keys); }, [&](QDialog &dialog) { typeFileName(dialog, path); });
    }

    static void typeFileName(QDialog &dialog, const std::filesystem::path &path)
    {
        auto *name = dialog.findChild<QLineEdit *>("fileNameEdit");
        name->setText(ui::fromPath(path));
        QTest::keyClick(name, Qt::Key_Return);
    }

    ui::MainWindow window;

private:
    static void require(bool condition, const QString &complaint)
    {
        if (!condition)
            qFatal("%s.", qPrintable(complaint));
    }

    void activate()
    {
        window.activateWindow();
        require(QTest::qWaitForWindowActive(&window), "The window is not active");
        settle();
    }
};

} // namespace switchyard::test
