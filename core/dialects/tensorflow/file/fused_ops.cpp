#include "core/dialects/tensorflow/file/graph_importer.h"

#include "core/dialects/tensorflow/file/function_library.h"
#include "core/dialects/tensorflow/file/tensor_name.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/support/unique_names.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

/// The op that a fused one begins with; "" if `op` is not fused.
std::string_view leadingOp(std::string_view op)
{
    if (op == "_FusedConv2D" || op == "_FusedMatMul" || op == "_FusedDepthwiseConv2dNative"
        || op == "FusedDepthwiseConv2dNative")
        return op.substr(op.find("Fused") + 5);
    return {};
}

/// Splits one node. It leaves out type attributes, which the importer infers.
class Splitter {
public:
    Splitter(const tf::NodeDef &fused, NodeDefs &nodes, UniqueNames &names)
        : m_fused(fused), m_nodes(nodes), m_names(names)
    {
    }

    void run()
    {
        std::string value = nextInput();
        if (m_fused.op() == "Prelu") {
            addPrelu(value);
        } else {
            value = add(std::string(leadingOp(m_fused.op())), {value, nextInput()});
            for (const std::string &step : entryOf(m_fused.attr(), "fused_ops").list().s())
                value = addStep(step, value);
        }
        m_nodes.rbegin()->set_name(m_fused.name());
    }

private:
    const std::string &nextInput()
    {
        if (m_nextInput == m_fused.input_size() || m_fused.input(m_nextInput).starts_with('^'))
            throw Error({.node = m_fused.name(),
                         .cause = m_fused.op() + " has too few inputs.",
                         .remedy = "Convert the model again."});
        return m_fused.input(m_nextInput++);
    }

    /// The new node takes the fused one's control inputs, and those attributes that its op has.
    std::string add(const std::string &op, std::initializer_list<std::string> inputs)
    {
        tf::NodeDef &node = *m_nodes.Add();
        node.set_name(m_names.fresh(m_fused.name() + "/" + op));
        node.set_op(op);
        node.mutable_input()->Add(inputs.begin(), inputs.end());
        for (const std::string &input : m_fused.input()) {
            if (input.starts_with('^'))
                node.add_input(input);
        }
        for (const AttributeSignature &declared : findSignature(op)->attributes) {
            if (m_fused.attr().contains(declared.name))
                (*node.mutable_attr())[declared.name] = entryOf(m_fused.attr(), declared.name);
        }
        return node.name();
    }

    std::string addPrelu(const std::string &x)
    {
        const std::string positive = add("Relu", {x});
        const std::string negative = add("Relu", {add("Neg", {x})});
        return add("Sub", {positive, add("Mul", {nextInput(), negative})});
    }

    std::string addStep(const std::string &step, const std::string &value)
    {
        if (step == "NoOp")
            return value;
        if (step == "BiasAdd" || step == "Add")
            return add(step, {value, nextInput()});
        if (step == "Prelu")
            return addPrelu(value);
        if (step != "Relu" && step != "Relu6" && step != "Elu" && step != "Sigmoid" && step != "Tanh"
            && step != "LeakyRelu")
            throw Error(
                {.node = m_fused.name(),
                 .cause = fmt::format("{} has a step '{}' that TensorFlow.js does not define.", m_fused.op(), step),
                 .remedy = "Open the model that it was converted from."});
        std::string result = add(step, {value});
        if (step == "LeakyRelu" && entryOf(m_fused.attr(), "leakyrelu_alpha").has_f())
            (*m_nodes.rbegin()->mutable_attr())["alpha"] = entryOf(m_fused.attr(), "leakyrelu_alpha");
        return result;
    }

    const tf::NodeDef &m_fused;
    NodeDefs &m_nodes;
    UniqueNames &m_names;
    int m_nextInput = 0;
};

/// Returns the names of the nodes that it split.
std::set<std::string, std::less<>> splitAll(NodeDefs &nodes)
{
    UniqueNames names;
    for (const tf::NodeDef &node : nodes)
        names.claim(node.name());
    std::set<std::string, std::less<>> split;
    NodeDefs rewritten;
    for (tf::NodeDef &node : nodes) {
        if (node.op() == "Prelu" || !leadingOp(node.op()).empty()) {
            Splitter(node, rewritten, names).run();
            split.insert(node.name());
        } else {
            *rewritten.Add() = std::move(node);
        }
    }
    nodes = std::move(rewritten);
    return split;
}

} // namespace

void splitFusedOps(tf::GraphDef &graphDef)
{
    splitAll(*graphDef.mutable_node());
    for (tf::FunctionDef &function : *graphDef.mutable_library()->mutable_function()) {
        // The last op has its own name for its output, which the importer lets us leave out.
        const auto respell = [split = splitAll(*function.mutable_node_def())](std::string &input) {
            TensorName name(input);
            name.splitArgument();
            if (!name.argument.empty() && split.contains(name.node))
                input.resize(name.node.size());
        };
        for (tf::NodeDef &node : *function.mutable_node_def()) {
            for (std::string &input : *node.mutable_input())
                respell(input);
        }
        for (auto &[name, result] : *function.mutable_ret())
            respell(result);
    }
}

} // namespace switchyard
