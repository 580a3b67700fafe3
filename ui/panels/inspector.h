#pragma once

#include "core/views/node_details.h"
#include "core/views/weight_summary.h"
#include "ui/base/job.h"

#include <QTextBrowser>

namespace switchyard::ui {

class Document;
class Selection;

/// Says what the selected node or rewrite is, and what became of it; with no selection, sums up the model.
class Inspector : public QTextBrowser {
    Q_OBJECT

public:
    Inspector(Document &document, Selection &selection);
    void refresh();

signals:
    /// Lets the debugger write its values into the rows, whose Values belong to `stage`.
    void describing(switchyard::Details &details, switchyard::Stage stage);
    void tensorRequested(const switchyard::DetailRow &row, switchyard::Stage stage);

protected:
    void resizeEvent(QResizeEvent *event) override;
    void changeEvent(QEvent *event) override;

private:
    const Details &modelDetails();
    void addSummaries(const Node *node);
    void render();
    QString rowsHtml(int section, int width) const;
    void follow(const QUrl &link);

    Document &m_document;
    Selection &m_selection;
    Details m_details;
    Stage m_stage = Stage::After;
    int m_renderedWidth = 0;

    /// Describing a model walks all of its nodes, so it is done once for each conversion.
    std::weak_ptr<const Conversion> m_described;
    Details m_modelDetails;

    /// The node whose weights were last summed up, which its graph keeps alive. A step of the debugger asks again.
    std::shared_ptr<const Node> m_summarized;
    /// One for each section that has a weight; empty until the job ends.
    std::vector<WeightSummary> m_summaries;
    Job m_job;
};

} // namespace switchyard::ui
