#include "core/dialects/pytorch/file/graph_reader.h"

#include "core/dialects/pytorch/ops/control_ops.h"
#include "core/support/context.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard::pytorch {
namespace {

/// From "torch.ops.aten.relu.default" or "_operator.add".
OpId opOfTarget(std::string_view target)
{
    if (constexpr std::string_view prefix = "torch.ops."; target.starts_with(prefix))
        target.remove_prefix(prefix.size());
    if (constexpr std::string_view suffix = ".default"; target.ends_with(suffix))
        target.remove_suffix(suffix.size());
    const size_t dot = target.find('.');
    const OpId op(target.substr(0, dot), target.substr(dot + 1));
    // A custom op must not pass for one of another dialect.
    const bool isForeign = !definitionOf(op) && op.domain() != higherOrderDomain && isKnown(Node(0, op));
    return isForeign ? OpId("custom", target) : op;
}

std::vector<Item> flattenAll(const Json &arguments)
{
    std::vector<Item> items;
    for (const Json &argument : itemsOf(arguments)) {
        for (Item &item : flatten(Union(argument)).value_or(std::vector<Item>())) {
            if (!item.name.empty() || item.number)
                items.push_back(std::move(item));
        }
    }
    return items;
}

std::shared_ptr<const Metadata> metadataOf(const Json &node, const std::shared_ptr<const Metadata> &outer)
{
    Metadata metadata;
    for (const auto &[key, value] : node.at("metadata").items()) {
        // That one is long, and tells only how PyTorch's own passes made the node.
        if (key != "from_node")
            metadata.emplace_back(key, value.get<std::string>());
    }
    // A node of a subgraph may lack what its owner has.
    for (const auto &[key, value] : outer ? *outer : Metadata()) {
        if ((key == moduleStackKey || key == stackTraceKey)
            && std::ranges::count(metadata, key, &Metadata::value_type::first) == 0)
            metadata.emplace_back(key, value);
    }
    return std::make_shared<const Metadata>(std::move(metadata));
}

} // namespace

const Json &GraphReader::Call::argument(size_t index) const
{
    if (index >= arguments.size())
        failDamaged(fmt::format("'{}' has too few arguments", name));
    return *arguments[index].second;
}

std::vector<Item> GraphReader::listed(const char *key) const
{
    return flattenAll(m_graph.at(key));
}

TensorMeta GraphReader::metaOf(const Item &item) const
{
    if (item.numberDType != DType::Unknown)
        return {{item.numberDType, Shape::scalar()}};
    const Json &declared = m_graph.at("tensor_values");
    if (!declared.contains(item.name))
        failDamaged(fmt::format("it does not say what '{}' is", item.name));
    return tensorMetaOf(declared.at(item.name));
}

void GraphReader::bind(const Item &item, Alias &alias)
{
    alias.isNumber = alias.isNumber || item.numberDType != DType::Unknown;
    m_byName[item.name] = &alias;
}

Alias &GraphReader::find(const Item &item, const std::string &name)
{
    if (item.number) {
        Alias &constant = m_aliases.add(m_writer.constant(name, item.number));
        constant.isNumber = true;
        return constant;
    }
    if (const auto ungiven = m_ungiven.extract(item.name)) {
        Node &node = *ungiven.mapped();
        m_writer.refuse(node,
                        fmt::format("Switchyard gives only the first result of {}, but '{}' is used.", node.op.name(),
                                    printable(item.name)),
                        decomposeIt);
        node.outputs.push_back(metaOf(item).type);
        bind(item, m_aliases.add(node.output(node.outputCount() - 1), metaOf(item)));
    }
    const auto found = m_byName.find(item.name);
    if (found == m_byName.end() || item.name.empty())
        failDamaged(fmt::format("'{}' is used, but nothing before that gives it", item.name));
    return *found->second;
}

void GraphReader::readNodes()
{
    const std::shared_ptr<const Metadata> outer = m_writer.place.metadata;
    for (const Json &node : itemsOf(m_graph.at("nodes"))) {
        throwIfStopped();
        m_writer.place.metadata = metadataOf(node, outer);
        readNode(node);
    }
    m_writer.place.metadata = outer;
}

void GraphReader::readNode(const Json &node)
{
    Call call = {.op = opOfTarget(node.at("target").get<std::string>()), .outputs = flattenAll(node.at("outputs"))};
    for (const Json &input : itemsOf(node.at("inputs")))
        call.arguments.emplace_back(input.at("name").get<std::string>(), &input.at("arg"));
    // Before schema 8.16 a node has no name but that of its output, and the outputs of a tuple are all "getitem".
    const bool isNamedByOutput =
        call.outputs.size() == 1 && !call.outputs[0].name.empty() && !call.outputs[0].name.starts_with("getitem");
    call.name = node.contains("name") && node.at("name").is_string() ? node.at("name").get<std::string>()
                : isNamedByOutput                                    ? call.outputs[0].name
                                  : call.op.name().substr(0, call.op.name().find('.'));
    if (call.op.domain() != higherOrderDomain || !readHigherOrderOp(call))
        readPlainNode(call);
}

void GraphReader::bindOutputs(const Call &call, Node &node, Sharing sharing, const std::vector<Alias *> &sources)
{
    // An op such as unsqueeze_ changes no element, and what follows goes by its output's name.
    const bool writes = worksInPlace(call.op) || (isKnown(node) && call.op.name().ends_with(".out"));
    if (writes && sharing == Sharing::None && !sources.empty() && sources[0] && node.outputCount() == 1) {
        m_aliases.write(*sources[0], node);
        return bind(call.outputs[0], *sources[0]);
    }
    for (int index = 0; index < node.outputCount(); ++index) {
        const Item &output = call.outputs[index];
        bind(output, m_aliases.addResult(node.output(index), metaOf(output), sharing, sources));
    }
    for (size_t index = node.outputs.size(); index < call.outputs.size(); ++index)
        m_ungiven[call.outputs[index].name] = &node;
}

std::vector<Alias *> GraphReader::operandsOf(const Call &call, size_t first, size_t end)
{
    std::vector<Alias *> operands;
    for (size_t index = first; index < end; ++index) {
        for (const Item &item : flattenAll(Json::array({call.argument(index)}))) {
            operands.push_back(&find(item, call.name + "/operand"));
            // A view is brought up to date out here, where what follows the subgraph can use it too.
            m_aliases.read(*operands.back());
        }
    }
    return operands;
}

bool GraphReader::readHigherOrderOp(const Call &call)
{
    const std::string &name = call.op.name();
    const size_t count = call.arguments.size();
    if (name == "cond" && count == 4) {
        readControlFlow(call, operandsOf(call, 0, 1), operandsOf(call, 3, 4));
    } else if ((name == "while_loop" && count == 4) || (name == "map_impl" && count == 3)) {
        const std::vector<Alias *> inputs = operandsOf(call, count - 2, count - 1);
        readControlFlow(call, inputs, operandsOf(call, count - 1, count));
    } else if (name == "scan" && count == 4) {
        const std::vector<Alias *> inputs = operandsOf(call, 1, 3);
        readControlFlow(call, inputs, operandsOf(call, 3, 4));
    } else if (name == "wrap_with_set_grad_enabled"
               || (name == "wrap_with_autocast" && literalOf(Union(call.argument(2))) == Attribute(false))) {
        // These only call their body, which may write to their operands.
        const size_t body = name == "wrap_with_autocast" ? 4 : 1;
        const std::vector<Alias *> results = readSubgraph(call.argument(body), operandsOf(call, body + 1, count));
        if (results.size() != call.outputs.size())
            failDamaged(fmt::format("'{}' and its body differ in their number of results", call.name));
        for (size_t index = 0; index < results.size(); ++index)
            bind(call.outputs[index], *results[index]);
    } else {
        return false;
    }
    return true;
}

void GraphReader::readControlFlow(const Call &call, const std::vector<Alias *> &inputs,
                                  const std::vector<Alias *> &captured)
{
    Node &node = m_writer.adopt(m_writer.graph().makeNode(call.op, call.name));
    for (Alias *input : inputs)
        node.inputs.push_back(m_aliases.read(*input));
    node.outputs = transformed(call.outputs, [this](const Item &output) { return metaOf(output).type; });
    if (roleOf(node) == Role::If) {
        readRegion(node, RegionKind::Then, call.argument(1), captured);
        readRegion(node, RegionKind::Else, call.argument(2), captured);
    } else if (call.op.name() == "while_loop") {
        readRegion(node, RegionKind::Condition, call.argument(0), captured);
        readRegion(node, RegionKind::Body, call.argument(1), captured);
    } else {
        const Json &scanned = call.argument(call.arguments.size() - 2);
        node.attributes.set(scannedCountAttribute, std::ssize(flattenAll(Json::array({scanned}))));
        readRegion(node, RegionKind::Body, call.argument(0), captured);
    }
    place(node);
    bindOutputs(call, node, Sharing::None, {});
}

void GraphReader::place(Node &owner)
{
    m_writer.place.region->append(owner);
    if (std::ranges::any_of(owner.regions, [](const Region *region) { return !region->controlResults.empty(); }))
        NodeWriter::keep(owner);
}

std::vector<Alias *> GraphReader::readSubgraph(const Json &argument, const std::vector<Alias *> &arguments,
                                               Region *region)
{
    GraphReader inner(argument.at("as_graph").at("graph"), m_writer, m_aliases);
    const std::vector<Item> inputs = inner.listed("inputs");
    if (inputs.size() < arguments.size() || (inputs.size() > arguments.size() && !region))
        failDamaged("a subgraph is given the wrong number of arguments");
    const size_t parameterCount = inputs.size() - arguments.size();
    for (size_t index = 0; index < parameterCount; ++index) {
        const TensorMeta meta = inner.metaOf(inputs[index]);
        // PyTorch numbers most parameters. Under a generic name, the listing guesses what they are.
        const bool isNumbered = inputs[index].name.starts_with("arg")
                                && inputs[index].name.find_first_not_of("0123456789_", 3) == std::string::npos;
        const std::string name = isNumbered ? fmt::format("placeholder_{}", index) : inputs[index].name;
        Alias &parameter =
            m_aliases.add(m_writer.adopt(m_writer.graph().addParameter(*region, name, meta.type)).output(), meta);
        parameter.home = nullptr;
        inner.bind(inputs[index], parameter);
    }
    for (size_t index = 0; index < arguments.size(); ++index)
        inner.bind(inputs[parameterCount + index], *arguments[index]);
    inner.readNodes();
    return transformed(inner.listed("outputs"), [&inner](const Item &output) { return &inner.find(output, "result"); });
}

void GraphReader::readRegion(Node &owner, RegionKind kind, const Json &argument, const std::vector<Alias *> &captured,
                             const std::string &attributeName)
{
    Region &region = m_writer.graph().addRegion(owner, kind);
    region.attributeName = attributeName;
    region.sourceName = argument.at("as_graph").at("name").get<std::string>();
    const NodeWriter::Place outer = m_writer.place;
    m_writer.place = {&region, fmt::format("{}/{}/", owner.name, region.label()), outer.metadata};
    for (Alias *result : readSubgraph(argument, captured, &region))
        region.results.push_back(m_aliases.read(*result));
    m_writer.place = outer;
}

} // namespace switchyard::pytorch
