#include "core/dialects/pytorch/file/graph_reader.h"

#include "core/dialects/pytorch/ops/control_ops.h"
#include "core/support/context.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/core.h>

#include <ranges>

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

/// Where a tensor lies and how it is laid out changes none of its values. The declared strides tell what it shares.
bool changesNoValue(std::string_view name, const Union &argument)
{
    constexpr int stridedLayout = 7;
    return argument.kind == "as_device" || argument.kind == "as_memory_format" || name == "pin_memory"
           || name == "non_blocking" || (argument.kind == "as_layout" && argument.value == stridedLayout);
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

struct Parameter {
    std::string name;
    bool isInput = false;
    bool isList = false;
};

std::vector<Parameter> parametersOf(const Definition &definition)
{
    std::vector<Parameter> parameters;
    for (const auto part : std::views::split(definition.parameters, ' ')) {
        const std::string word(part.begin(), part.end());
        parameters.push_back(
            {word.substr(0, word.find_first_of("=*")), word.find('=') == std::string::npos, word.ends_with('*')});
    }
    return parameters;
}

bool mayDropOpenAxis(const Node &squeeze)
{
    const Shape &shape = squeeze.attribute<std::vector<Shape>>(shapesAttribute).back();
    const Attribute *given = squeeze.attributes.find("dim");
    const Tensor axes = given ? tensorOfLiteral(*given) : Tensor();
    const auto isOpen = [&shape](int64_t axis) {
        return axis >= -shape.rank() && axis < shape.rank() && shape.dim(static_cast<int>(axis)) == unknownDim;
    };
    return axes && isInteger(axes.dtype()) ? std::ranges::any_of(axes.toInts(), isOpen) : !shape.isFullyKnown();
}

} // namespace

struct GraphReader::Call {
    const Json &argument(size_t index) const
    {
        if (index >= arguments.size())
            failDamaged(fmt::format("'{}' has too few arguments", name));
        return *arguments[index].second;
    }

    OpId op;
    std::string name;
    std::vector<std::pair<std::string, const Json *>> arguments;
    std::vector<Item> outputs;
};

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

struct GraphReader::Operands {
    void refuse(std::string what, const char *advice = "")
    {
        obstacle = std::move(what);
        remedy = advice;
    }

    /// Those that are not None, by their names.
    std::map<std::string, const Json *> given;
    std::vector<Input> inputs;
    /// For each of the file's inputs; null for None.
    std::vector<Alias *> sources;
    Attributes attributes;
    std::vector<std::string> subgraphs;
    /// What the definition cannot serve; "" if there is nothing.
    std::string obstacle;
    const char *remedy = "";
};

GraphReader::Operands GraphReader::readOperands(const Call &call, const Definition *definition)
{
    std::vector<Parameter> parameters = definition ? parametersOf(*definition) : std::vector<Parameter>();
    Operands operands;
    auto &[given, inputs, sources, attributes, subgraphs, obstacle, remedy] = operands;
    for (size_t index = 0; index < call.arguments.size(); ++index) {
        auto [name, argument] = call.arguments[index];
        // Python's own functions take their arguments by position.
        if (name.empty() || call.op.domain() != atenDomain)
            name = definition && index < parameters.size() ? parameters[index].name
                   : name.empty()                          ? fmt::format("argument_{}", index)
                                                           : name;
        if (Union(*argument).kind == "as_none" || changesNoValue(name, Union(*argument)))
            continue;
        const bool isDestination = definition && name == "out" && call.op.name().ends_with(".out");
        if (!isDestination && std::ranges::count(parameters, name, &Parameter::name) == 0) {
            operands.refuse(fmt::format("its argument '{}'", printable(name)), decomposeIt);
            parameters.push_back({name});
        }
        given[name] = argument;
    }

    for (const auto &[name, isInput, isList] : parameters) {
        const auto add = [&, &name = name](const Item &item) {
            Alias *source = item.name.empty() && !item.number ? nullptr : &find(item, call.name + "/" + name);
            operands.sources.push_back(source);
            operands.inputs.push_back({name, source ? m_aliases.read(*source) : Value(), source && source->isNumber});
        };
        if (!given.contains(name)) {
            if (isInput && !isList)
                add({});
            continue;
        }
        const Union argument(*given[name]);
        const std::optional<Attribute> literal = literalOf(argument);
        if (literal && isInput && !isList && tensorOfLiteral(*literal))
            add({.number = tensorOfLiteral(*literal)});
        else if (literal && argument.kind != "as_complex")
            attributes.set(name, *literal);
        else if (const auto items = literal ? std::nullopt : flatten(argument))
            std::ranges::for_each(*items, add);
        else if (obstacle = fmt::format("this kind of '{}'", printable(name)); argument.kind == "as_graph")
            subgraphs.push_back(name);
        if (argument.kind == "as_complex" && isInput && !isList)
            sources.back()->meta.isComplex = true;
    }
    while (!inputs.empty() && !inputs.back().value)
        inputs.pop_back();
    if (definition && (inputs.empty() || (!inputs[0].value && !parameters[0].isList)))
        failDamaged(fmt::format("'{}' lacks its first argument", call.name));
    return operands;
}

void GraphReader::examineLayout(const Call &call, const Definition &definition, Operands &operands)
{
    Ints complexInputs;
    for (int64_t index = 0; const Alias *source : operands.sources) {
        if (source && source->meta.isComplex)
            complexInputs.push_back(index);
        ++index;
    }
    const std::vector<TensorMeta> outputs =
        transformed(call.outputs, [this](const Item &item) { return metaOf(item); });
    if (std::ranges::any_of(outputs, &TensorMeta::isComplex))
        complexInputs.push_back(-1);
    if (!complexInputs.empty() && allowsComplex(call.op))
        operands.attributes.set(complexAttribute, complexInputs);
    else if (!complexInputs.empty())
        operands.refuse("complex numbers", "Work on the real and imaginary parts, and export the model again.");
    if (!std::ranges::all_of(outputs, &TensorMeta::isDense))
        operands.refuse("sparse tensors", "Make them dense, and export the model again.");

    const Alias *first = operands.sources[0];
    if (!first)
        return;
    // A view lacks the rest of its memory, which these could reach.
    const bool reachesOutside = (operands.given.contains("storage_offset") && first->meta.offset != 0)
                                || (plainName(call.op) == "resize" && first->parent);
    const auto isOtherFormat = [](const auto &argument) {
        constexpr int contiguousFormat = 1;
        return argument.second->value("as_memory_format", contiguousFormat) != contiguousFormat;
    };
    bool isUnfit =
        definition.traits.needsContiguous
        && (!first->meta.isContiguous || reachesOutside || std::ranges::any_of(call.arguments, isOtherFormat));
    if (call.op.name() == "sym_storage_offset" && (first->parent || first->meta.offset != 0)) {
        const Value places = m_aliases.placesInMemory(*first, call.name + "/places");
        operands.inputs.push_back({"places", places});
        isUnfit = !places;
    }
    if (isUnfit)
        operands.refuse("an input that is not contiguous, or is a part of another",
                        "Give it a contiguous() clone(), and export the model again.");
}

void GraphReader::readPlainNode(const Call &call)
{
    const Definition *definition = definitionOf(call.op);
    Operands operands = readOperands(call, definition);
    if (definition)
        examineLayout(call, *definition, operands);
    auto &[given, inputs, sources, attributes, subgraphs, obstacle, remedy] = operands;

    const auto typeOf = [this](const Item &output) { return metaOf(output).type; };
    std::vector<ValueType> outputs = transformed(call.outputs, typeOf);
    if (definition && definition->traits.givenOutputs > 0)
        outputs.resize(std::min(outputs.size(), definition->traits.givenOutputs));
    if (definition && !definition->traits.drawnBy.empty() && outputs.size() == 1)
        inputs.push_back({"draws", m_writer.draw(definition->traits.drawnBy, call.name, inputs, outputs[0])});
    const bool isControl = call.op.domain() == higherOrderDomain;
    Node &node = m_writer.adopt(m_writer.make(call.op, call.name, inputs, std::move(attributes), std::move(outputs)));
    for (const std::string &name : subgraphs)
        readRegion(node, RegionKind::Function, *given[name], {}, name);
    place(node);

    if (definition && !obstacle.empty())
        m_writer.refuse(node, fmt::format("Switchyard has {}, but not with {}.", call.op.name(), obstacle), remedy);
    else if (isControl && call.op.name() == "wrap_with_autocast")
        m_writer.refuse(node, "Switchyard cannot follow an autocast that is on.", decomposeIt);
    else if (isControl)
        forgetDefinition(node);
    else if (definition && plainName(call.op) == "squeeze" && mayDropOpenAxis(node))
        m_writer.warn(node,
                      "It keeps an axis of open size even in a run where that is 1, as export took it to. PyTorch's "
                      "own module drops the axis then.",
                      "Name only axes that are always 1 in squeeze(), and export the model again.");

    // Only ATen's ops show by their names whether they write.
    if (!isKnown(node)
        && (call.op.domain() != atenDomain || node.outputs.empty() || worksInPlace(call.op) || given.contains("out")))
        m_writer.suspectOfWriting(node);
    else if (meaningOf(node) == Meaning::Assert)
        NodeWriter::keep(node);
    const bool copies = given.contains("copy") && literalOf(Union(*given["copy"])) != Attribute(false);
    const Sharing sharing = isKnown(node) && !copies ? definition->traits.sharing : Sharing::None;
    if (isKnown(node) && given.contains("out"))
        sources = {&find(itemOf(*given["out"]), call.name + "/out")};
    bindOutputs(call, node, sharing, sources);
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
