#pragma once

#include "core/views/search.h"
#include "ui/base/job.h"

#include <QLineEdit>

class QLabel;

namespace switchyard::ui {

class Document;
class RowList;
class Selection;

/// Finds nodes as the user types, through closed boxes, and lists them under itself.
class SearchBox : public QLineEdit {
    Q_OBJECT

public:
    /// The list floats over `window`.
    SearchBox(Document &document, Selection &selection, QWidget *window);
    /// Selects the next or the previous hit, without the list.
    void step(int distance);
    /// The stage to look in besides `before`.
    void setStage(Stage stage) { m_stage = stage; }

signals:
    /// The user is done with the box.
    void finished();

protected:
    void keyPressEvent(QKeyEvent *event) override;
    void focusInEvent(QFocusEvent *event) override;
    void focusOutEvent(QFocusEvent *event) override;
    void paintEvent(QPaintEvent *event) override;

private:
    void search();
    void showResult(SearchResult result, const QString &summary);
    void showList();
    void choose(int row);

    Document &m_document;
    Selection &m_selection;
    Stage m_stage = Stage::After;
    Job m_job;
    std::vector<SearchHit> m_hits;
    int m_chosen = -1;
    /// Return was pressed before the hits were there.
    bool m_choosesFirst = false;
    QWidget *m_popup;
    RowList *m_list;
    QLabel *m_summary;
};

} // namespace switchyard::ui
