#pragma once

#include "core/diagram/draw_graph.h"
#include "core/pipeline/conversion.h"

#include <mutex>
#include <span>

namespace switchyard {

struct GraphDiff;

/// One stage of a conversion, drawn.
struct StagePicture {
    std::string title;    ///< "Before".
    std::string subtitle; ///< "41 nodes, 3 Switch, 12 removed".
    diagram::DisplayList picture;
};

/// Draws a stage that the conversion kept. In `before`, what conversion removed is faded too. Throws Cancelled.
StagePicture drawStage(const std::shared_ptr<const Conversion> &conversion, Stage stage, diagram::ViewState view = {});

/// What a stage has its differences marked from. With no other graph, nothing is marked.
struct Comparison {
    std::shared_ptr<const Graph> other;
    bool otherIsEarlier = false;
    /// If the other graph is of another model: how the later differs from the earlier.
    std::shared_ptr<const GraphDiff> diff;

    bool operator==(const Comparison &) const = default;
};

/// Draws one stage again and again, as drawStage() would, and works out only once what no view changes.
/// Any thread may call it; calls take turns.
class StageDrawer {
public:
    StageDrawer(std::shared_ptr<const Conversion> conversion, Stage stage, Comparison comparison = {});
    StagePicture draw(diagram::ViewState view);

private:
    void survey();

    const std::shared_ptr<const Conversion> m_conversion;
    const Stage m_stage;
    const Comparison m_comparison;
    std::mutex m_turn;
    /// Empty until the survey.
    std::string m_subtitle;
    std::vector<bool> m_faded;
    std::vector<Change> m_changes;
    diagram::DrawingMemory m_memory;
};

/// An SVG document of the pictures side by side, each under its title.
std::string toSvg(std::span<const StagePicture> pictures, diagram::Theme theme);

/// The region that a user names: by its whole regionPath(), as "cond:then" if only one is called so, or by the name
/// of its loop or call. Throws Error, with a suggestion.
diagram::RegionId findRegion(const Graph &graph, std::string_view path);

struct ModelSvgOptions {
    /// Drawn side by side. The conversion must have kept each.
    std::vector<Stage> stages = {Stage::After};
    /// As findRegion() takes it, in the last of the stages. If empty, the whole graph.
    std::string region;
    /// As ViewState::levels.
    std::optional<int> levels;
    bool flat = false;
    bool marksChanges = false;
    diagram::Theme theme = diagram::Theme::Light;
};

/// What the `svg` command writes. Throws Error, naming the file, or Cancelled.
std::string drawModelSvg(const std::shared_ptr<const Conversion> &conversion, const ModelSvgOptions &options);

} // namespace switchyard
