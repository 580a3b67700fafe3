#include "core/pipeline/fitted_stage.h"

#include "core/graph/input_index.h"
#include "core/ops/node_factory.h"
#include "core/support/ranges.h"

namespace switchyard {

Stage resultStage(const Conversion &conversion)
{
    const bool differs = conversion.stages.contains(Stage::Fitted)
                         && (conversion.graph(Stage::Fitted).opset != conversion.after().opset
                             || !conversion.reportOf(Stage::Fitted).rewrites().empty());
    return differs ? Stage::Fitted : Stage::After;
}

std::shared_ptr<const Graph> graphToFeed(const Conversion &conversion, Stage stage)
{
    const std::shared_ptr<const Graph> &before = conversion.stages.at(Stage::Before);
    if (!conversion.options.fit.stateAsIo || stage <= Stage::After)
        return before;
    const InputIndex inputs(*before);
    const auto isNew = [&inputs](const GraphInput &input) { return !inputs.meantBy(input.name); };
    const auto graph = std::make_shared<Graph>(before->clone());
    for (const GraphInput &input : filtered(conversion.graph(stage).inputs, isNew)) {
        Node &node = makeInput(*graph, input.name, input.node->outputs[0]);
        graph->root().append(node);
        graph->inputs.push_back({input.name, &node});
    }
    return graph;
}

} // namespace switchyard
