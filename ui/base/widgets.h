#pragma once

#include <QBoxLayout>
#include <QFrame>
#include <QHash>
#include <QLabel>
#include <QToolButton>

#include <functional>

class QButtonGroup;
class QStackedWidget;
class QTabBar;

namespace switchyard::ui {

/// Chooses the widget's rule in the style sheet of theme.cpp.
void setKind(QWidget *widget, const char *kind);

template <class Widget>
Widget *styled(Widget *widget, const char *kind)
{
    setKind(widget, kind);
    return widget;
}

QBoxLayout *rowIn(QWidget *parent, QMargins margins = {}, int spacing = 0);
QBoxLayout *columnIn(QWidget *parent, QMargins margins = {}, int spacing = 0);
/// Deletes the layout's widgets, once control is back in the event loop.
void clearLayout(QLayout *layout);

QLabel *makeLabel(const QString &text, const char *kind = "");
QToolButton *makeButton(const QString &text, const char *kind, std::function<void()> onClick);
/// A button whose text, tooltip and state follow an action.
QToolButton *makeButton(QAction *action, const char *kind = "");
QFrame *makeDivider();
QAction *makeToggle(const QString &text, const QKeySequence &keys, bool on, QObject *parent);

/// One line of plain text that gives way, with an ellipsis, when room is short.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(const QString &text = {}, const char *kind = "");
    QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent *event) override;
};

/// A few choices side by side, of which one is on.
class Segments : public QFrame {
    Q_OBJECT

public:
    explicit Segments(const QStringList &choices = {});
    void setChoices(const QStringList &choices);
    void setCurrent(int index);
    int current() const;

signals:
    void chosen(int index);

private:
    QButtonGroup *m_buttons;
};

/// A titled part of the side bar.
class Section : public QFrame {
public:
    explicit Section(const QString &title);

protected:
    void setContent(QWidget *content);
    void addToHeading(QWidget *widget);

private:
    QBoxLayout *m_heading;
};

/// A strip that says what went wrong or what happened, and offers what can be done about it.
class Banner : public QFrame {
    Q_OBJECT

public:
    struct Choice {
        QString text;
        std::function<void()> choose;
    };

    Banner();
    /// `kind` is "error", "notice" or "stop".
    void say(const char *kind, const QString &text, const std::vector<Choice> &choices = {});
    void append(const QString &text) { m_text->setText(m_text->text() + ' ' + text); }
    QString text() const { return isHidden() ? QString() : m_text->text(); }

private:
    QLabel *m_text;
    QBoxLayout *m_choices;
};

/// The tabs under the graphs. A tab is there only while it has something to show, and so is the whole.
class Tabs : public QFrame {
    Q_OBJECT

public:
    Tabs();
    /// Tabs stand in the order of adding. They start hidden. `tools` go beside the tabs while the page is up.
    void addPage(QWidget *page, const QString &title, QWidget *tools = nullptr);
    void setAvailable(QWidget *page, bool available);
    void setTitle(QWidget *page, const QString &title);
    void bringUp(QWidget *page);

    // For these it must be the last part of a splitter.
    /// While this page is up, it grows, within reason, until the page is this tall.
    void askForHeight(QWidget *page, int height);
    /// Leaves only the tabs, until one is clicked or a page is brought up.
    void setFolded(bool folded);
    bool isFolded() const;
    /// While this page is the only one, it gets no more than this, and the graphs get the rest.
    void setSnugHeight(QWidget *page, int height);
    /// The height of the whole at all other times.
    void setUsualHeight(int height) { m_usualHeight = height; }
    int usualHeight() const { return m_usualHeight; }
    bool isSnug() const;

protected:
    bool event(QEvent *event) override;

private:
    void placeTools();
    int fittingHeight() const;
    void showWanted();
    void takeHeight(int height);

    QTabBar *m_bar;
    /// Beside the tabs, and a row under them for tools that do not fit there.
    QBoxLayout *m_header;
    QBoxLayout *m_secondRow;
    QStackedWidget *m_tools;
    QStackedWidget *m_pages;
    /// The page that the user last asked for, which is up whenever it is there. Otherwise the first is.
    QWidget *m_wanted = nullptr;
    QWidget *m_snugPage = nullptr;
    int m_snugHeight = 0;
    int m_usualHeight = 200;
    QHash<QWidget *, int> m_askedHeights;
    /// The last fittingHeight() that it took, or -1 before that.
    int m_fitted = -1;
};

} // namespace switchyard::ui
