#pragma once

#include "ui/base/job.h"
#include "ui/code/code_view.h"

namespace switchyard::ui {

/// The code of a pane's stage. It is listed in a job once it is first shown, and what is asked of it waits until then.
class StageCodeView : public CodeView {
    Q_OBJECT

public:
    StageCodeView();

    /// Shows nothing for a null conversion. `keepsPlace` is for code that will look much as the present does.
    void setContent(std::shared_ptr<const Conversion> conversion, Stage stage, bool keepsPlace);
    void select(std::vector<NodeId> nodes, int regionIndex);
    /// Brings the line of a node, or of that region of it, into sight.
    void reveal(NodeId node, int regionIndex);
    /// Leaves this many levels of blocks unfolded, or those that are at first.
    void setLevels(std::optional<int> levels);

signals:
    void failed(const switchyard::Diagnostic &error);

protected:
    void showEvent(QShowEvent *event) override;

private:
    void catchUp();

    std::shared_ptr<const Conversion> m_conversion;
    Stage m_stage = Stage::After;
    Job m_job;
    int m_keptScroll = 0;
    std::vector<NodeId> m_nodes;
    int m_regionIndex = -1;
    std::optional<std::pair<NodeId, int>> m_toReveal;
};

} // namespace switchyard::ui
