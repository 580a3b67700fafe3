// The part of GraphReader that fits the arguments of a plain node to its op's definition, or refuses them.

#include "core/dialects/pytorch/file/graph_reader.h"
#include "core/dialects/pytorch/ops/control_ops.h"
#include "core/ops/faults.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <ranges>

namespace switchyard::pytorch {
namespace {

/// Where a tensor lies and how it is laid out changes none of its values. The declared strides tell what it shares.
bool changesNoValue(std::string_view name, const Union &argument)
{
    constexpr int stridedLayout = 7;
    return argument.kind == "as_device" || argument.kind == "as_memory_format" || name == "pin_memory"
           || name == "non_blocking" || (argument.kind == "as_layout" && argument.value == stridedLayout);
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

struct GraphReader::Operands {
    void refuse(std::string what, const char *advice)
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
    const char *remedy = "Do without it, or try run_decompositions() on the exported program.";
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
            obstacle = fmt::format("its argument '{}'", printable(name));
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
        if (literal && argument.kind == "as_complex" && isInput && !isList)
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

} // namespace switchyard::pytorch
