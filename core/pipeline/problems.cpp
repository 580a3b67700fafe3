#include "core/pipeline/problems.h"

#include "core/analysis/deciding_inputs.h"
#include "core/graph/walk.h"
#include "core/ops/advice.h"
#include "core/ops/control_flow.h"
#include "core/ops/op_domains.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/pipeline/target_problems.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <ranges>
#include <set>

namespace switchyard {
namespace {

using Kind = Problem::Kind;

bool isNamedLikeTrainingSwitch(std::string name)
{
    absl::AsciiStrToLower(&name);
    return name.find("train") != std::string::npos || name.find("phase") != std::string::npos;
}

/// Dropout's random mask, or batch statistics.
bool belongsToTraining(const Node &node)
{
    return opOf(node).isRandom || (meaningOf(node) == Meaning::BatchNorm && node.attributeOr("is_training", false));
}

bool writesVariable(const Node &node)
{
    return effectOf(node) == Effect::Writes && !node.inputs.empty() && node.inputs[0]
           && roleOf(*node.inputs[0].node) == Role::Variable;
}

class ProblemFinder {
public:
    explicit ProblemFinder(const Graph &graph) : m_graph(graph), m_nodes(nodesWithin(graph.root())) {}

    std::vector<Problem> find()
    {
        findUnstructured();
        findTrainingSwitches();
        for (const Node *node : m_nodes) {
            if (isConditional(roleOf(*node)))
                checkBranches(*node);
            else if (isLoop(*node))
                checkLoop(*node);
        }
        findUnsupported(
            Kind::NoKernel, [](const Node &node) { return !opOf(node).evaluate && !opOf(node).start; },
            "Switchyard has no kernel for {}, so it cannot run or verify the model ({}).",
            "The debugger can also take its outputs by hand.");
        findUnsupported(
            Kind::NoLowering, [this](const Node &node) { return !m_graph.dialect->lowersToOnnx(node.op); },
            "{} has no lowering to ONNX ({}).",
            Remedy("With {}, convert keeps it in a custom domain.", Setting::Partial));
        std::ranges::stable_sort(m_problems, {}, &Problem::kind);
        return std::move(m_problems);
    }

private:
    void add(Kind kind, const Node &node, std::string cause, Remedy remedy)
    {
        m_problems.push_back({kind, {.node = node.name, .cause = std::move(cause), .remedy = std::move(remedy)}});
    }

    const GraphInput *inputOf(const Node &node) const
    {
        const auto found = std::ranges::find(m_graph.inputs, &node, &GraphInput::node);
        return found == m_graph.inputs.end() ? nullptr : &*found;
    }

    void findUnstructured()
    {
        const auto isLeft = [](const Node *node) { return isDataflowControl(roleOf(*node)); };
        if (const auto first = std::ranges::find_if(m_nodes, isLeft); first != m_nodes.end())
            add(Kind::Unstructured, **first,
                counted(std::ranges::count_if(m_nodes, isLeft), "Switch, Merge or frame node")
                    + " could not be structured, and most runtimes refuse those.",
                "The warnings say why.");
    }

    void findTrainingSwitches()
    {
        const auto maySwitch = [](const GraphInput &input) {
            return input.node->outputs[0].dtype == DType::Bool && input.node->outputs[0].shape.rank() <= 0;
        };
        if (std::ranges::none_of(m_graph.inputs, maySwitch))
            return;
        std::set<NodeId> trains;
        std::map<NodeId, int> decided;
        std::set<NodeId> decidesTraining;
        for (const Node *node : m_nodes | std::views::reverse) {
            if ((belongsToTraining(*node) || trains.contains(node->id)) && node->parent->owner)
                trains.insert(node->parent->owner->id);
            if (!isConditional(roleOf(*node)))
                continue;
            const std::vector<DecidingInput> inputs = m_deciding.find(*node);
            if (inputs.size() != 1)
                continue;
            ++decided[inputs[0].node->id];
            if (trains.contains(node->id))
                decidesTraining.insert(inputs[0].node->id);
        }
        for (const GraphInput &input : m_graph.inputs) {
            const NodeId id = input.node->id;
            if (!maySwitch(input) || (!isNamedLikeTrainingSwitch(input.name) && !decidesTraining.contains(id)))
                continue;
            add(Kind::TrainingSwitch, *input.node,
                decided[id] == 0 ? "It looks like a training switch."
                                 : "It looks like a training switch, and keeps " + counted(decided[id], "conditional")
                                       + " in the graph.",
                Remedy("To deploy the model, pin it with {}.", {Setting::Pin, {input.name}, "false"}));
        }
    }

    Remedy howToFold(const Node &conditional)
    {
        Remedy pins;
        for (const DecidingInput &deciding : m_deciding.find(conditional)) {
            const GraphInput *input = inputOf(*deciding.node);
            if (!input)
                return "No pin decides it, since it depends on " + describe(deciding)
                       + ". Make the branches' shapes agree.";
            const Shape &shape = input->node->outputs[0].shape;
            std::string dims = shape.hasRank() ? toString(shape) : "[SHAPE]";
            std::ranges::replace(dims, '?', 'N');
            pins += Remedy(" {}", !deciding.dimension.empty() ? Hint(Setting::Dimension, {deciding.dimension}, "N")
                                  : deciding.shapeOnly
                                      ? Hint(Setting::Shape, {input->name}, dims.substr(1, dims.size() - 2))
                                      : Hint(Setting::Pin, {input->name}, "VALUE"));
        }
        return pins.empty() ? "Make the branches' shapes agree." : "To fold it, pin what decides it:" + pins + ".";
    }

    void checkBranches(const Node &conditional)
    {
        const Region &first = *conditional.regions[0];
        for (int i = 0; i < conditional.outputCount(); ++i) {
            for (const Region *other : conditional.regions) {
                const Shape &a = first.results[i].type().shape;
                const Shape &b = other->results[i].type().shape;
                if (!meetShapes(a, b))
                    return add(Kind::BranchShapes, conditional,
                               fmt::format("Its result '{}' is {} in {} but {} in {}, and many runtimes want one {}.",
                                           conditional.output(i).name(), shapeTextOf(first.results[i]), first.label(),
                                           shapeTextOf(other->results[i]), other->label(),
                                           a.rank() == b.rank() ? "shape" : "rank"),
                               howToFold(conditional));
            }
        }
    }

    void checkLoop(const Node &loop)
    {
        const LoopForm form = loopForm(loop);
        for (int i = 0; i < form.carriedCount; ++i) {
            const ValueType &first = loop.inputs[form.firstInput + i].type();
            const Value next = form.body->results[form.firstResult + i];
            const Value carried = form.body->parameters[form.firstParameter + i]->output();
            const bool isJoined = meaningOf(*next.node) == Meaning::Concat;
            if (!isHandle(first.dtype) && carried.type().shape != first.shape
                && (next.type().shape.hasRank() || isJoined))
                add(Kind::LoopShape, loop,
                    fmt::format("Its variable '{}' starts as {}, but '{}' may give it another shape in each iteration.",
                                carried.name(), shapeTextOf(form.first(i)), next.name()),
                    "If your runtime wants fixed shapes, write the rows into a TensorArray or a buffer of the full "
                    "size.");
        }
    }

    template <class Lacks>
    void findUnsupported(Kind kind, Lacks lacks, std::string_view cause, const Remedy &otherRemedy)
    {
        std::map<std::string, std::vector<const Node *>> byOp;
        for (const Node *node : m_nodes) {
            if (roleOf(*node) == Role::Plain && lacks(*node))
                byOp[qualifiedName(node->op)].push_back(node);
        }
        const Remedy exposeIt = adviceToExposeState() + " ";
        for (const auto &[op, nodes] : byOp)
            add(kind, *nodes[0], fmt::format(fmt::runtime(cause), op, counted(std::ssize(nodes), "node")),
                (kind == Kind::NoLowering && writesVariable(*nodes[0]) ? exposeIt : adviceOnDomain(nodes[0]->op))
                    + adviceToCutAfter(*nodes[0]) + " " + otherRemedy);
    }

    const Graph &m_graph;
    const std::vector<Node *> m_nodes;
    DecidingInputFinder m_deciding{m_graph};
    std::vector<Problem> m_problems;
};

} // namespace

std::string_view problemKey(Problem::Kind kind)
{
    constexpr std::string_view keys[] = {"fault",      "unstructured", "training_switch", "branch_shapes",
                                         "loop_shape", "no_kernel",    "no_lowering",     "misfit"};
    return keys[static_cast<int>(kind)];
}

std::vector<Problem> findProblems(const Conversion &conversion)
{
    if (!conversion.faults().empty())
        return transformed(conversion.faults(),
                           [](const Fault &fault) { return Problem{Kind::Fault, fault.diagnostic}; });
    std::vector<Problem> problems = ProblemFinder(conversion.after()).find();
    const std::vector<Problem> misfits = findTargetProblems(conversion);
    std::set<std::string_view> judged;
    for (const Problem &misfit : misfits)
        judged.insert(misfit.diagnostic.node);
    // What the target makes of a node says more than what runtimes in general might.
    std::erase_if(problems, [&judged](const Problem &problem) {
        return (problem.kind == Kind::BranchShapes || problem.kind == Kind::LoopShape)
               && judged.contains(problem.diagnostic.node);
    });
    problems.insert(problems.end(), misfits.begin(), misfits.end());
    return problems;
}

} // namespace switchyard
