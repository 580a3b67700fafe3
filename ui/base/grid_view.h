#pragma once

#include "ui/base/theme.h"

#include <QTableView>

#include <functional>

namespace switchyard::ui {

struct GridCell {
    QString text;
    QColor color = colorOf(Color::Text);
    QColor fill;
    /// Words are set in the interface's font, and values in the fixed one.
    bool isWord = false;
};

/// The functions must stay valid while the grid is shown, so they should own what they read.
struct Grid {
    int rows = 0;
    int columns = 0;
    std::function<GridCell(int row, int column)> cell;
    std::function<QString(int column)> columnTitle;
    /// If unset, rows have no titles.
    std::function<QString(int row)> rowTitle;
    /// If set, a cell can be typed over. It gets the new text, and the cell stays as it is until the next grid.
    std::function<void(int row, int column, const QString &text)> edit;
};

/// A table that formats only the cells on screen. Copying gives the selected cells, parted by tabs.
class GridView : public QTableView {
    Q_OBJECT

public:
    GridView();
    /// Stays scrolled where it was.
    void setGrid(Grid grid);
    /// Highlights the row that the run is at and scrolls to it; -1 for none.
    void setCurrentStep(int row);
    int currentStep() const { return m_currentStep; }
    /// The width that shows every column.
    int wantedWidth() const;

protected:
    void keyPressEvent(QKeyEvent *event) override;

private:
    class Model;
    class Delegate;

    void fitColumns();

    Model *m_model;
    int m_currentStep = -1;
};

} // namespace switchyard::ui
