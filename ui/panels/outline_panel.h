#pragma once

#include "ui/base/job.h"
#include "ui/base/widgets.h"
#include "ui/selection.h"

namespace switchyard::ui {

class Document;
class OutlineModel;
class RowView;

/// The conds and loops of `after`, as a tree that follows the selection.
class OutlinePanel : public Section {
    Q_OBJECT

public:
    OutlinePanel(Document &document, Selection &selection);
    /// Selects the next loop or cond after the selection, or with -1 the one before it.
    void step(int direction);

signals:
    /// A region of `after` was double-clicked; no owner means the whole graph.
    void enterRequested(std::optional<switchyard::NodeId> owner, int regionIndex);

private:
    void rebuild();
    void expandAtFirst();
    /// 0, the graph itself, if the selection lies in no other.
    int selectedEntry() const;
    void showSelection();

    Document &m_document;
    Selection &m_selection;
    OutlineModel *m_model;
    RowView *m_view;
    Job m_job;
};

} // namespace switchyard::ui
