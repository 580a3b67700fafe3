#include "core/dialects/tensorflow/file/function_library.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/io/copy_budget.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

void addNamesIn(const tf::AttrValue &value, std::vector<std::string> &names)
{
    std::vector<const tf::NameAttrList *> pending = functionsIn(value);
    while (!pending.empty()) {
        const tf::NameAttrList &function = *takeLast(pending);
        names.push_back(function.name());
        for (const auto &[name, inner] : function.attr())
            std::ranges::copy(functionsIn(inner), std::back_inserter(pending));
    }
}

/// What a region for these nodes costs, counted in nodes. Wide nodes count for more, as they take more memory.
int64_t costOf(const NodeDefs &nodes)
{
    constexpr size_t bytesPerNode = 4096;
    int64_t cost = 1;
    for (const tf::NodeDef &node : nodes) {
        size_t bytes = node.name().size() + node.device().size() + 64 * node.input_size();
        for (const auto &[name, value] : node.attr())
            bytes += 128 + name.size() + (value.has_tensor() ? 0 : 8 * value.ByteSizeLong());
        cost += 1 + static_cast<int64_t>(bytes / bytesPerNode);
    }
    return cost;
}

} // namespace

std::vector<const tf::NameAttrList *> functionsIn(const tf::AttrValue &value)
{
    if (value.has_func())
        return {&value.func()};
    return {value.list().func().pointer_begin(), value.list().func().pointer_end()};
}

std::vector<std::string> possibleCallees(const tf::NodeDef &node)
{
    std::vector<std::string> names = {node.op()};
    for (const auto &[name, value] : node.attr())
        addNamesIn(value, names);
    std::ranges::sort(names);
    return names;
}

Bindings::Bindings(const tf::FunctionDef &function, const google::protobuf::Map<std::string, tf::AttrValue> &given,
                   const Bindings &caller)
{
    for (const tf::OpDef::AttrDef &attribute : function.signature().attr()) {
        if (const auto found = given.find(attribute.name()); found != given.end())
            m_values[attribute.name()] = &caller.resolve(found->second);
        else if (attribute.has_default_value())
            m_values[attribute.name()] = &attribute.default_value();
    }
}

const tf::AttrValue &Bindings::at(const std::string &name) const
{
    const auto found = m_values.find(name);
    if (found == m_values.end())
        throw Error(fmt::format("The function's attribute '{}' has no value.", name), "Give it one in the call.");
    return *found->second;
}

const tf::AttrValue &Bindings::resolve(const tf::AttrValue &value) const
{
    return value.has_placeholder() ? at(value.placeholder()) : value;
}

std::vector<DType> Bindings::dtypesOf(const tf::OpDef::ArgDef &argument) const
{
    constexpr int64_t maxTensors = 1 << 16;
    if (!argument.type_list_attr().empty())
        return transformed(at(argument.type_list_attr()).list().type(), decodeDType);
    const int64_t count = argument.number_attr().empty() ? 1 : at(argument.number_attr()).i();
    if (count < 0 || count > maxTensors)
        throw Error(fmt::format("The argument '{}' cannot hold {} tensors.", argument.name(), count));
    const int type = argument.type_attr().empty() ? argument.type() : at(argument.type_attr()).type();
    return std::vector<DType>(count, decodeDType(type));
}

std::vector<DType> Bindings::dtypesOf(const google::protobuf::RepeatedPtrField<tf::OpDef::ArgDef> &arguments) const
{
    std::vector<DType> dtypes;
    for (const tf::OpDef::ArgDef &argument : arguments)
        std::ranges::copy(dtypesOf(argument), std::back_inserter(dtypes));
    return dtypes;
}

FunctionLibrary::FunctionLibrary(const tf::FunctionDefLibrary &library)
{
    for (int index = 0; index < library.function_size(); ++index) {
        const tf::FunctionDef &function = library.function(index);
        const auto [first, isNew] = m_functions.try_emplace(function.signature().name(), Function{&function, index});
        if (!isNew && serialised(*first->second.definition) != serialised(function))
            throw Error(fmt::format("Two functions are named '{}'.", function.signature().name()), "Rename one.");
    }
}

void FunctionLibrary::addOps(const tf::OpList &ops, Graph &graph)
{
    for (const tf::OpDef &op : ops.op()) {
        if (!signatureOf(op.name()) && !find(op.name()))
            m_signatures[op.name()] =
                graph.signatures.emplace_back(std::make_shared<OpSignature>(decodeSignature(op))).get();
    }
}

const OpSignature *FunctionLibrary::signatureOf(const std::string &op)
{
    const auto [entry, isNew] = m_signatures.try_emplace(op);
    if (isNew && !find(op))
        entry->second = findSignature(op);
    return entry->second;
}

const FunctionLibrary::Function *FunctionLibrary::find(std::string_view name) const
{
    const auto found = m_functions.find(name);
    return found == m_functions.end() ? nullptr : &found->second;
}

std::vector<std::string> FunctionLibrary::names() const
{
    std::vector<std::string> all = transformed(m_functions, [](const auto &entry) { return std::string(entry.first); });
    std::ranges::sort(all);
    return all;
}

/// A function for each region that the nodes will own.
std::vector<const FunctionLibrary::Function *> FunctionLibrary::regionFunctions(const NodeDefs &nodes)
{
    std::vector<const Function *> functions;
    for (const tf::NodeDef &node : nodes) {
        if (!signatureOf(node.op()) && !find(node.op()))
            continue;
        for (const std::string &name : possibleCallees(node)) {
            if (const Function *function = find(name))
                functions.push_back(function);
        }
    }
    return functions;
}

void FunctionLibrary::checkExpansion(const NodeDefs &nodes, int64_t maxNodes)
{
    struct Visit {
        const Function *function;
        std::vector<const Function *> callees;
        int64_t cost;
    };
    if (m_functions.empty())
        return;
    constexpr int64_t open = -1;
    std::unordered_map<const Function *, int64_t> costs;
    std::vector<Visit> stack = {{nullptr, regionFunctions(nodes), 0}};
    while (stack.size() > 1 || !stack.back().callees.empty()) {
        Visit &visit = stack.back();
        if (visit.callees.empty()) {
            costs[visit.function] = visit.cost;
            stack.pop_back();
            continue;
        }
        const Function *callee = visit.callees.back();
        const tf::FunctionDef &definition = *callee->definition;
        const auto [known, isNew] = costs.try_emplace(callee, open);
        if (isNew) {
            const int64_t arguments =
                definition.signature().input_arg_size() + definition.signature().output_arg_size();
            stack.push_back(
                {callee, regionFunctions(definition.node_def()), costOf(definition.node_def()) + arguments});
            continue;
        }
        if (known->second == open)
            throw Error(fmt::format("The function '{}' calls itself, directly or through others.",
                                    definition.signature().name()),
                        "Write the recursion as a loop.");
        visit.callees.pop_back();
        visit.cost += known->second;
        if (visit.cost > maxNodes)
            throw tooManyNodes(maxNodes);
    }
}

void FunctionLibrary::keepFunctions(const tf::AttrValue &value, const AttributeDecoder &decoder,
                                    std::map<std::string, std::string> &kept) const
{
    std::vector<std::string> pending;
    addNamesIn(value, pending);
    while (!pending.empty()) {
        const Function *function = kept.contains(pending.back()) ? nullptr : find(pending.back());
        pending.pop_back();
        if (!function)
            continue;
        tf::FunctionDef whole = *function->definition;
        for (tf::NodeDef &node : *whole.mutable_node_def()) {
            for (auto &[name, attribute] : *node.mutable_attr())
                decoder.restoreWeight(attribute);
            std::ranges::move(possibleCallees(node), std::back_inserter(pending));
        }
        kept[whole.signature().name()] = serialised(whole);
    }
}

} // namespace switchyard
