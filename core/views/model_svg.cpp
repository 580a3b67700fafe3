#include "core/views/model_svg.h"

#include "core/views/pictures.h"

namespace switchyard {

std::string drawModelSvg(const std::shared_ptr<const Conversion> &conversion, const ModelSvgOptions &options)
{
    const Stage last = options.stages.back();
    diagram::ViewState view{.levels = options.levels};
    try {
        if (!options.region.empty())
            view.root = findRegion(conversion->graph(last), options.region);
    } catch (const Error &error) {
        throw error.inFile(conversion->model->path.string());
    }
    const Graph &converted = conversion->graph(last == Stage::Before ? Stage::After : last);
    const diagram::Changes changes = options.marksChanges
                                         ? diagram::findChanges(conversion->before(), converted, diagram::Match::ById)
                                         : diagram::Changes{};
    std::vector<StagePicture> pictures;
    for (const Stage stage : options.stages) {
        view.changes = stage == Stage::Before ? changes.first : changes.second;
        pictures.push_back(drawStage(conversion, stage, view));
    }
    if (view.root)
        pictures.back().subtitle = options.region;
    return toSvg(pictures, options.theme);
}

} // namespace switchyard
