#include "core/costs/arithmetic.h"

#include "core/analysis/liveness.h"
#include "core/analysis/trip_count.h"
#include "core/analysis/value_analysis.h"
#include "core/exec/expansion.h"
#include "core/ops/arithmetic_rules.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/passes/structure/structure.h"
#include "core/support/context.h"
#include "core/support/ranges.h"

#include <cmath>

namespace switchyard {
namespace {

/// What the symbols of an expansion stand for in the model. It is null for the model itself.
using SymbolValues = std::function<Size(const Symbol &)>;
using Rule = decltype(Op::arithmetic);

/// The dimensions of a node's inputs, and then of its outputs.
struct Operands {
    std::vector<Sizes> dims;
    /// One for each input; no tensor where the value is not known.
    Tensors known;
};

std::vector<Count> countNodes(const Graph &graph, const SymbolValues &symbols);

bool mayBeFloat(DType dtype)
{
    return isFloat(dtype) || isComplex(dtype) || dtype == DType::Unknown;
}

double onePerOutputElement(const Node &, arithmetic::Shapes, arithmetic::Shapes outputs)
{
    return arithmetic::elementsOf(outputs, 0);
}

/// A rule takes numbers, but is linear in each dimension. So it is asked at two numbers for an open one, and the line
/// through the answers gives the coefficient of that size:
///
///     [batch,8] × [8,4]    is 128 at a batch of 2, and 192 at 3,    so it is 0 + 64·batch
///
/// A last answer, at other numbers, must lie on the line, or else the figure is unknown.
class SymbolicRule {
public:
    SymbolicRule(Rule rule, const Node &node, const Operands &operands) : m_rule(rule), m_node(node)
    {
        for (const Sizes &sizes : operands.dims) {
            Dims &dims = m_dims.emplace_back();
            for (const Size &size : sizes) {
                if (!size.number())
                    m_open.push_back({m_dims.size() - 1, dims.size(), size});
                dims.push_back(size.number().value_or(low));
            }
        }
    }

    Count count()
    {
        constexpr size_t maxOpen = 8;
        const double base = ask();
        if (m_open.empty() || std::isnan(base))
            return base;
        std::erase_if(m_open, [&](const Place &place) {
            dimAt(place) = low + 1;
            const bool matters = ask() != base;
            dimAt(place) = low;
            return !matters;
        });
        if (m_open.size() > maxOpen)
            return Count::unknown();
        const std::vector<double> coefficients = interpolate();
        Count sum;
        double expected = 0;
        for (size_t i = 0; i < m_open.size(); ++i)
            dimAt(m_open[i]) = low + 3 + static_cast<int64_t>(i);
        for (size_t subset = 0; subset < coefficients.size(); ++subset) {
            Count term = coefficients[subset];
            double value = coefficients[subset];
            for (size_t i = 0; i < m_open.size() && value != 0; ++i) {
                if ((subset >> i & 1) != 0) {
                    term = term * Count::of(m_open[i].size);
                    value *= static_cast<double>(dimAt(m_open[i]));
                }
            }
            sum += term;
            expected += value;
        }
        return ask() == expected ? sum : Count::unknown();
    }

private:
    struct Place {
        size_t operand = 0;
        size_t axis = 0;
        Size size;
    };

    /// A dimension of 1 may be broadcast, so the numbers start above it.
    static constexpr int64_t low = 2;

    int64_t &dimAt(const Place &place) { return m_dims[place.operand][place.axis]; }

    double ask() const
    {
        const arithmetic::Shapes all = m_dims;
        return m_rule(m_node, all.first(m_node.inputs.size()), all.subspan(m_node.inputs.size()));
    }

    /// For each subset of the open sizes, as bits, the coefficient of their product.
    std::vector<double> interpolate()
    {
        std::vector<double> table(size_t{1} << m_open.size());
        for (size_t subset = 0; subset < table.size(); ++subset) {
            for (size_t i = 0; i < m_open.size(); ++i)
                dimAt(m_open[i]) = low + static_cast<int64_t>(subset >> i & 1);
            table[subset] = ask();
        }
        for (size_t bit = 1; bit < table.size(); bit <<= 1) {
            for (size_t subset = 0; subset < table.size(); ++subset) {
                if ((subset & bit) == 0) {
                    table[subset | bit] -= table[subset];
                    table[subset] -= low * table[subset | bit];
                }
            }
        }
        return table;
    }

    Rule m_rule;
    const Node &m_node;
    std::vector<Dims> m_dims;
    std::vector<Place> m_open;
};

/// Each distinct open size of the inputs gets a name in the expansion, so that equal ones are known to be.
Count countExpansion(const Node &node, const Operands &operands)
{
    Expansion expansion(node, operands.known);
    std::map<std::string, Size> sizes;
    auto input = expansion.graph.inputs.begin();
    for (size_t index = 0; index < node.inputs.size() && input != expansion.graph.inputs.end(); ++index) {
        if (!node.inputs[index])
            continue;
        Shape &shape = input->node->outputs[0].shape;
        Dims numbers;
        for (const Size &size : shape.hasRank() ? operands.dims[index] : Sizes()) {
            numbers.push_back(size.number().value_or(unknownDim));
            const std::string name = size.isKnown() && !size.number() ? "size " + size.key() : "";
            input->dimensionNames.push_back(name);
            sizes[name] = size;
        }
        // The sizes may hold numbers that the type lacks, such as the heads that a Reshape's -1 stands for.
        if (shape.hasRank())
            shape = numbers;
        ++input;
    }
    analyzeValues(expansion.graph, Evaluation::ForShapes, SizeOptions());
    const auto valueOf = [&sizes](const Symbol &symbol) {
        return symbol.kind == Symbol::Kind::NamedDimension ? valueOr(sizes, symbol.name, Size()) : Size();
    };
    Count sum;
    for (const Count &count : countNodes(expansion.graph, valueOf))
        sum += count;
    return sum;
}

/// For a node that doesArithmetic().
Count countOnce(const Node &node, const Operands &operands)
{
    const Op &op = opOf(node);
    try {
        if (op.arithmetic)
            return SymbolicRule(op.arithmetic, node, operands).count();
        if (op.expand)
            return countExpansion(node, operands);
        if (!op.dialect)
            return Count::unknown();
        const Rule rule = op.meaning == Meaning::Reduce ? arithmetic::onePerInputElement : onePerOutputElement;
        return SymbolicRule(rule, node, operands).count();
    } catch (const Error &) {
        return Count::unknown(); // The node is invalid, or its expansion needs what only a run knows.
    }
}

/// A value of unknown rank counts as one axis of unknown size.
Operands operandsOf(const Node &node, const SymbolValues &symbols)
{
    Operands operands;
    const auto add = [&](Value value) {
        Sizes dims = !value ? Sizes() : value.type().shape.hasRank() ? sizesOf(value).dims : Sizes(1);
        for (Size &dim : dims)
            dim = symbols && dim.isKnown() ? dim.substituted(symbols) : dim;
        operands.dims.push_back(std::move(dims));
    };
    for (const Value &input : node.inputs) {
        add(input);
        const Tensor *constant = input ? constantOf(*input.node) : nullptr;
        operands.known.push_back(constant ? *constant : Tensor());
    }
    for (int index = 0; index < node.outputCount(); ++index)
        add(node.output(index));
    return operands;
}

/// How often a region runs for one evaluation of its owner.
Count passesOf(const Region &region, bool namesTrips)
{
    const Node &owner = *region.owner;
    if (isConditional(roleOf(owner)))
        return Count::onceAtMost();
    if (region.kind == RegionKind::Call)
        return 1;
    const std::optional<int64_t> known = isLoop(owner) ? knownTripCount(owner) : std::nullopt;
    Count passes = known           ? Count(static_cast<double>(*known))
                   : !namesTrips   ? Count::unknown()
                   : isLoop(owner) ? Count::named("trips(" + owner.name + ")")
                                   : Count::named("calls(" + owner.name + ":" + region.label() + ")");
    passes += region.kind == RegionKind::Condition ? 1 : 0;
    return passes;
}

/// The same for each frame and each side of a Switch, within its region.
std::vector<Count> passesOfScopes(const DataflowScopes &scopes)
{
    std::vector<Count> passes;
    for (const DataflowScope &scope : scopes.scopes) {
        const Count own = scope.isFrame() ? Count::named("trips(" + scope.name + ")") : Count::onceAtMost();
        passes.push_back(scope.parent == DataflowScopes::none ? own : own * passes[scope.parent]);
    }
    return passes;
}

std::vector<Count> countNodes(const Graph &graph, const SymbolValues &symbols)
{
    const Liveness liveness(graph);
    const DataflowScopes scopes = graph.scopes                       ? *graph.scopes
                                  : hasDataflowControl(graph.root()) ? findDataflowScopes(graph)
                                                                     : DataflowScopes();
    const std::vector<Count> scopePasses = passesOfScopes(scopes);
    std::unordered_map<const Region *, Count> regionPasses = {{&graph.root(), 1}};
    std::vector<Count> counts(graph.idLimit());
    for (const Node *node : nodesWithin(graph.root())) {
        throwIfStopped();
        const int scope = node->id < scopes.scopeOfNode.size() ? scopes.scopeOfNode[node->id] : DataflowScopes::none;
        const auto passes = [&] {
            return regionPasses[node->parent] * (scope == DataflowScopes::none ? Count(1) : scopePasses[scope]);
        };
        if (!liveness.isLive(*node))
            continue;
        for (const Region *region : node->regions)
            regionPasses[region] = passes() * passesOf(*region, !symbols);
        if (doesArithmetic(*node))
            counts[node->id] = countOnce(*node, operandsOf(*node, symbols)) * passes();
    }
    return counts;
}

} // namespace

bool doesArithmetic(const Node &node)
{
    using enum Meaning;
    const Op &op = opOf(node);
    if (op.role != Role::Plain || !node.regions.empty() || node.outputs.empty() || op.arithmetic == arithmetic::none)
        return false;
    if (op.arithmetic || op.expand)
        return true;
    const auto isFloatInput = [](Value input) { return input && mayBeFloat(input.type().dtype); };
    const auto isHandleInput = [](Value input) { return input && isHandle(input.type().dtype); };
    return mayBeFloat(node.outputs[0].dtype) && std::ranges::any_of(node.inputs, isFloatInput)
           && std::ranges::none_of(node.inputs, isHandleInput) && !op.copiesFrom && !(op.dialect && isStateful(node))
           && op.meaning != Cast && op.meaning != Concat && op.meaning != Gather && op.meaning != Select;
}

std::vector<Count> countArithmetic(const Graph &graph)
{
    // A stage has symbolic sizes only if it names dimensions or reads shapes, but any open input has a use for them
    // here.
    const auto isOpen = [](const GraphInput &input) { return !input.node->outputs[0].shape.isFullyKnown(); };
    const auto hasSizes = [](const Node *node) { return node->sizes != nullptr; };
    if (std::ranges::none_of(graph.inputs, isOpen) || std::ranges::any_of(nodesWithin(graph.root()), hasSizes))
        return countNodes(graph, {});
    Graph analysed = graph.clone();
    analysed.scopes = graph.scopes;
    analyzeValues(analysed, Evaluation::ForShapes, SizeOptions());
    return countNodes(analysed, {});
}

Count arithmeticOf(const Node &node, const Tensors &inputs, const Tensors &outputs)
{
    if (!doesArithmetic(node))
        return 0;
    Operands operands{.known = inputs};
    for (const Tensors *tensors : {&inputs, &outputs}) {
        for (const Tensor &tensor : *tensors)
            operands.dims.emplace_back(tensor.dims().begin(), tensor.dims().end());
    }
    return countOnce(node, operands);
}

} // namespace switchyard
