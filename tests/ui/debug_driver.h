#pragma once

#include "tests/ui/window_driver.h"
#include "ui/base/grid_view.h"
#include "ui/debugger/beams_view.h"
#include "ui/debugger/debugger.h"

#include <QTabBar>

namespace switchyard::test {

inline ui::OpenRequest collatzFrom(int n)
{
    return {.path = sourcePath("samples/collatz.pbtxt"), .feeds = {"n=" + std::to_string(n)}};
}

inline ui::OpenRequest sample(const std::string &name)
{
    return {.path = sourcePath("samples/" + name + ".switchyard.json")};
}

/// A window, with what the debugger shows in it.
class DebugDriver : public WindowDriver {
public:
    using WindowDriver::WindowDriver;

    ui::Debugger &debugger() { return find<ui::Debugger>(); }
    QString current() { return debugger().moment()->node ? ui::toQt(debugger().moment()->node->name) : QString(); }
    QString stack() { return right().findChild<QLabel *>("paneNote")->text(); }
    QString stopBanner() { return find<ui::Banner>("stopBanner").text(); }
    QString label(const QString &name) { return find<QLabel>(name).text(); }
    ui::GridView &grid(const QString &name) { return find<ui::GridView>(name); }

    QString cell(const QString &name, int row, int column)
    {
        return grid(name).model()->index(row, column).data().toString();
    }

    QStringList column(const QString &name, const QString &title)
    {
        const QAbstractItemModel &model = *grid(name).model();
        QStringList texts;
        for (int column = 0; column < model.columnCount(); ++column) {
            for (int row = 0; model.headerData(column, Qt::Horizontal) == title && row < model.rowCount(); ++row)
                texts << cell(name, row, column);
        }
        return texts;
    }

    /// The words that the run has written on a pane.
    QStringList marks(ui::GraphPane &pane)
    {
        QStringList texts;
        for (const diagram::Element &mark : pane.canvas().overlay().marks) {
            if (const auto *text = std::get_if<diagram::TextRun>(&mark.primitives.back()))
                texts << ui::toQt(text->text);
        }
        return texts;
    }

    bool isFaded(ui::GraphPane &pane, const std::string &name)
    {
        return pane.canvas().overlay().fades(elementOf(pane, name));
    }

    void openTab(const QString &title)
    {
        auto &bar = find<QTabBar>();
        for (int index = 0; index < bar.count(); ++index) {
            // A click on the open tab would fold the panel.
            if (bar.tabText(index) == title && bar.isTabVisible(index))
                return index == bar.currentIndex() ? settle() : click(bar, bar.tabRect(index).center());
        }
        qFatal("No tab says %s.", qPrintable(title));
    }

    void addBreakpoint(const QString &text)
    {
        press(Qt::CTRL | Qt::Key_B);
        enter("newBreakpoint", text);
    }

    /// The final beams as the lattice has them, by step and then by beam.
    QStringList reorderedBeams(const QString &view = "beams")
    {
        const BeamLattice *lattice = find<ui::BeamsView>(view).lattice();
        QStringList texts;
        for (int step = 0; lattice && step < lattice->stepCount(); ++step) {
            for (int beam = 0; beam < lattice->beamCount(); ++beam)
                texts << ui::toQt(lattice->reordered({step, beam}).text);
        }
        return texts;
    }
};

inline void fillIn(QDialog &dialog, const QStringList &texts)
{
    const QList<QLineEdit *> fields = dialog.findChildren<QLineEdit *>();
    for (int index = 0; index < texts.size(); ++index)
        fields[index]->setText(texts[index]);
    QTest::keyClick(fields.front(), Qt::Key_Return);
}

} // namespace switchyard::test
