#include "core/dialects/tensorflow/file/node_scope.h"

#include "core/dialects/tensorflow/file/file_details.h"
#include "core/dialects/tensorflow/file/node_checks.h"
#include "core/ops/op.h"
#include "core/ops/signatures.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

/// An op with no signature has the outputs that the file uses.
Value unknownOutput(Node &node, const TensorName &name)
{
    constexpr int maxOutputs = 1 << 10;
    int index = name.index;
    if (index < maxOutputs && !name.argument.empty()) {
        auto spellings = node.attributeOr<std::vector<std::string>>(outputSpellingsAttribute, {});
        const auto spelling = [&name](int offset) { return fmt::format("{}:{}", name.argument, offset); };
        // The earlier tensors of its list exist too, whether used or not.
        const auto isOfList = [&name](const std::string &other) { return TensorName(other).node == name.argument; };
        for (auto offset = static_cast<int>(std::ranges::count_if(spellings, isOfList)); offset <= name.index; ++offset)
            spellings.push_back(spelling(offset));
        index = static_cast<int>(std::ranges::find(spellings, spelling(name.index)) - spellings.begin());
        node.attributes.set(outputSpellingsAttribute, std::move(spellings));
    }
    if (index >= maxOutputs)
        throw Error(fmt::format("It uses output {} of '{}', whose op is unknown.", index, node.name),
                    Remedy("Give the op's signature with {}.", Setting::OpDefinitions));
    node.outputs.resize(std::max(node.outputCount(), index + 1));
    return node.output(index);
}

} // namespace

NodeScope::NodeScope(const NodeDefs &defs, const FunctionLibrary &library, const Bindings &bindings)
    : m_defs(defs), m_library(library), m_bindings(bindings)
{
    m_indices.reserve(defs.size());
}

void NodeScope::bindArguments(const tf::OpDef &signature, const Values &values)
{
    m_isFunction = true;
    auto next = values.begin();
    for (const tf::OpDef::ArgDef &argument : signature.input_arg()) {
        const auto first = next;
        next += std::ssize(m_bindings.dtypesOf(argument));
        if (!m_arguments.try_emplace(argument.name(), first, next).second)
            throw Error(fmt::format("Two arguments are named '{}'.", argument.name()), "Rename one.");
    }
}

void NodeScope::add(Node &node)
{
    const auto index = static_cast<int>(m_nodes.size());
    if (!m_indices.try_emplace(m_defs[index].name(), index).second)
        throw Error("Another node has the same name.", "Rename one of them.");
    m_nodes.push_back(&node);
}

TensorName NodeScope::parse(std::string_view input) const
{
    TensorName name(input);
    if (m_isFunction)
        name.splitArgument();
    return name;
}

int NodeScope::findSource(const TensorName &name) const
{
    const auto found = m_indices.find(name.node);
    const bool mustBeNode = name.isControl || !name.argument.empty();
    return found != m_indices.end() && (mustBeNode || !m_arguments.contains(name.node)) ? found->second : -1;
}

int NodeScope::sourceOf(const TensorName &name) const
{
    if (const int source = findSource(name); source >= 0 || m_arguments.contains(name.node))
        return source;
    const std::vector<std::string> names =
        m_guessesLeft-- > 0 ? transformed(m_defs, &tf::NodeDef::name) : std::vector<std::string>();
    throw Error(fmt::format("It uses '{}', but there is no node of that name.", name.node),
                suggestion(name.node, names, "Add that node, or remove the input."));
}

/// The first output and the number of outputs that an output argument holds.
std::pair<int, int> NodeScope::rangeOf(int source, std::string_view argument) const
{
    const Node &node = *m_nodes[source];
    std::vector<std::pair<std::string, int>> counts;
    if (const auto *callee = m_library.find(m_defs[source].op())) {
        const Bindings bindings(*callee->definition, m_defs[source].attr(), m_bindings);
        for (const tf::OpDef::ArgDef &output : callee->definition->signature().output_arg())
            counts.emplace_back(output.name(), bindings.dtypesOf(output).size());
    } else {
        for (const ArgumentSignature &output : node.signature->outputs)
            counts.emplace_back(output.name, roleOf(node) >= Role::If ? node.outputCount() : tensorCount(node, output));
    }
    int first = 0;
    std::vector<std::string> names;
    for (const auto &[name, count] : counts) {
        if (name == argument)
            return {first, count};
        first += count;
        names.push_back(name);
    }
    throw Error(fmt::format("It uses the output '{}' of '{}', which has no such output.", argument, node.name),
                names.empty() ? "Remove the input." : fmt::format("Use {}.", quotedList(names)));
}

void NodeScope::appendValues(std::string_view input, SmallVector<Value, 2> &values) const
{
    const TensorName name = parse(input);
    const int source = sourceOf(name);
    Node *node = source < 0 ? nullptr : m_nodes[source];
    if (node && !node->signature) {
        values.push_back(unknownOutput(*node, name));
        return;
    }
    const std::span<const Value> argument = node ? std::span<const Value>() : m_arguments.at(name.node);
    const auto [first, count] = !node                   ? std::pair(0, static_cast<int>(argument.size()))
                                : name.argument.empty() ? std::pair(0, node->outputCount())
                                                        : rangeOf(source, name.argument);
    const bool isWholeList = !name.hasIndex && (!node || !name.argument.empty());
    if (!isWholeList && name.index >= count)
        throw Error(
            fmt::format("It uses output {} of '{}', which has {}.", name.index, name.node, counted(count, "output")),
            count == 0 ? fmt::format("Write a control input as ^{}.", name.node) : "Outputs count from 0.");
    for (int i = name.index; i < (isWholeList ? count : name.index + 1); ++i)
        values.push_back(node ? node->output(first + i) : argument[i]);
}

} // namespace switchyard
