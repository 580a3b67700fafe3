#include "core/views/region_model.h"

#include "core/analysis/stable_names.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/support/unique_names.h"

namespace switchyard {
namespace {

/// A free name of only letters, digits and underscores.
std::string takeName(UniqueNames &names, std::string name)
{
    std::ranges::replace_if(name, [](unsigned char letter) { return !std::isalnum(letter); }, '_');
    if (name.empty() || name.starts_with('_'))
        name.insert(0, "input");
    while (!names.claim(name))
        name += '_';
    return name;
}

/// Makes the root hold `first` and then the region's nodes, and nothing else.
void replaceRoot(Graph &graph, Region &region, std::vector<Node *> first, UniqueNames &names)
{
    std::ranges::copy(std::exchange(region.nodes, {}), std::back_inserter(first));
    Region &root = graph.root();
    markRemoved(root);
    root.nodes.clear();
    root.results.clear();
    root.controlResults = region.controlResults;
    graph.outputNames.clear();
    for (Node *node : first)
        root.append(*node);
    for (const Value &result : region.results) {
        Node &output = makeIdentity(graph, takeName(names, "output_" + std::to_string(root.results.size())), result);
        root.append(output);
        root.results.push_back(output.output());
        graph.outputNames.push_back(output.name);
    }
    for (Node *node : nodesAndParametersWithin(root))
        node->origins = {node->id};
}

} // namespace

RegionModel modelOfRegion(const Conversion &conversion, Stage stage, diagram::RegionId id,
                          const std::function<Tensor(Value)> &valueOf)
{
    requireNoFaults(conversion.faults());
    const Graph &original = conversion.graph(stage);
    Graph graph = original.clone();
    Region &region = *graph.find(id.owner)->regions.at(id.index);
    Values taken = Captures(graph.root()).of(region);
    for (const Node *parameter : region.parameters)
        taken.push_back(parameter->output());

    UniqueNames names;
    for (const Node *node : nodesWithin(region)) {
        names.claim(node->name);
        for (const std::string &name : node->outputNames)
            names.claim(name);
    }
    GraphEdit edit(graph);
    std::map<std::string, Tensor> values;
    std::vector<Node *> sources;
    graph.inputs.clear();
    for (const Value &value : taken) {
        const DType dtype = value.type().dtype;
        if (isHandle(dtype) || dtype == DType::Unknown)
            throw Error({.node = region.owner->name,
                         .cause = "Its " + region.label() + " takes '" + value.name() + "', of dtype "
                                  + dtypeName(dtype) + ", which a model cannot have as an input.",
                         .remedy = "Choose a region that takes only plain tensors."});
        const std::string name = takeName(names, stableName(value));
        const Tensor *constant = constantOf(*value.node);
        Node *source = sources.emplace_back(constant ? &makeConstant(graph, name, *constant)
                                                     : &makeInput(graph, name, value.type()));
        edit.replace(value, source->output());
        if (!constant) {
            graph.inputs.push_back({name, source});
            values[name] = valueOf(original.find(value.node->id)->output(value.index));
        }
    }
    edit.commit();
    replaceRoot(graph, region, std::move(sources), names);

    const auto model = std::make_shared<Model>(Model{conversion.model->path, {.graph = std::move(graph)}});
    RegionModel result{convert(model, {.fold = conversion.options.fold})};
    for (const GraphInput &input : result.conversion->after().inputs)
        result.feed.emplace_back(input.name, values[input.name]);
    if (std::ranges::any_of(result.feed, [](const auto &entry) { return !entry.second; }))
        result.feed.clear();
    return result;
}

} // namespace switchyard
