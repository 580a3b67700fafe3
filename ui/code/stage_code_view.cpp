#include "ui/code/stage_code_view.h"

#include <QScrollBar>

namespace switchyard::ui {

StageCodeView::StageCodeView()
{
    connect(&m_job, &Job::failed, this, &StageCodeView::failed);
    connect(&m_job, &Job::runningChanged, this,
            [this] { setPlaceholderText(m_job.isRunning() ? tr("Listing…") : ""); });
}

void StageCodeView::setContent(std::shared_ptr<const Conversion> conversion, Stage stage, bool keepsPlace)
{
    m_conversion = std::move(conversion);
    m_stage = stage;
    m_keptScroll = !keepsPlace ? 0 : code() ? verticalScrollBar()->value() : m_keptScroll;
    m_nodes.clear();
    m_toReveal.reset();
    m_job.cancel();
    showCode(nullptr);
    catchUp();
}

void StageCodeView::select(std::vector<NodeId> nodes, int regionIndex)
{
    m_nodes = std::move(nodes);
    m_regionIndex = regionIndex;
    m_toReveal.reset();
    setSelection(m_nodes, m_regionIndex);
}

void StageCodeView::reveal(NodeId node, int regionIndex)
{
    m_toReveal.emplace(node, regionIndex);
    catchUp();
}

void StageCodeView::setLevels(std::optional<int> levels)
{
    if (!code())
        return;
    std::vector<bool> folds = code()->firstFolds();
    for (int line = 0; levels && line < code()->lineCount(); ++line)
        folds[line] = code()->index.canFold(line) && code()->lines[line].depth > *levels;
    setFolds(std::move(folds));
}

void StageCodeView::showEvent(QShowEvent *event)
{
    CodeView::showEvent(event);
    catchUp();
}

void StageCodeView::catchUp()
{
    if (!m_conversion || !isVisible() || m_job.isRunning())
        return;
    if (code()) {
        const auto wanted = std::exchange(m_toReveal, std::nullopt);
        if (const std::optional<int> line = wanted ? code()->index.lineOf(wanted->first, wanted->second) : std::nullopt)
            goToLine(*line);
        return;
    }
    m_job.start(
        [conversion = m_conversion, stage = m_stage] {
            return std::make_shared<const Code>(conversion->stages.at(stage),
                                                listStage(*conversion, stage, nullptr, true));
        },
        [this](std::shared_ptr<const Code> listed) {
            showCode(std::move(listed));
            if (!markedLine())
                verticalScrollBar()->setValue(m_keptScroll);
            setSelection(m_nodes, m_regionIndex);
            catchUp();
        });
}

} // namespace switchyard::ui
