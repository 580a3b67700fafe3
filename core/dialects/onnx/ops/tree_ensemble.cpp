#include "core/dialects/onnx/ops/tree_ensemble.h"

#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/tensor/limits.h"
#include "core/tensor/reduce.h"
#include "core/tensor/special.h"

#include <cmath>

namespace switchyard::onnx_ops {
namespace {

// These are numbered as in the attributes.
enum class Test : int64_t { LessEqual, Less, GreaterEqual, Greater, Equal, NotEqual, Member };
enum class Aggregate : int64_t { Average, Sum, Min, Max };
enum class Transform : int64_t { None, Softmax, Logistic, SoftmaxOfNonZero, Probit };

struct Child {
    int64_t index;
    bool isLeaf;
};

struct Decision {
    int64_t feature;
    Test test;
    double split;
    bool nanPasses;
    Child ifTrue;
    Child ifFalse;
    std::vector<double> members;

    bool passes(double value) const
    {
        if (nanPasses && std::isnan(value))
            return true;
        switch (test) {
        case Test::LessEqual:
            return value <= split;
        case Test::Less:
            return value < split;
        case Test::GreaterEqual:
            return value >= split;
        case Test::Greater:
            return value > split;
        case Test::Equal:
            return value == split;
        case Test::NotEqual:
            return value != split;
        case Test::Member:
            return std::ranges::count(members, value) > 0;
        }
        fail("A node has the mode {}, which ONNX does not define.", static_cast<int64_t>(test));
    }
};

template <class Items>
const auto &entryOf(const Items &items, int64_t index, std::string_view what)
{
    if (index < 0 || index >= std::ssize(items))
        fail("The trees refer to entry {} of {}, which has {}.", index, what, std::ssize(items));
    return items[index];
}

std::vector<Decision> decisionsOf(const Node &node)
{
    const auto &modes = node.attribute<Tensor>("nodes_modes");
    const Tensor members = node.attributeOr("membership_values", Tensor());
    const bool tracksNan = node.findAttribute("nodes_missing_value_tracks_true");
    std::vector<Decision> decisions;
    for (int64_t index = 0, member = 0; index < modes.size(); ++index) {
        const auto own = [&](std::string_view name) { return entryOf(node.attribute<Ints>(name), index, name); };
        decisions.push_back({own("nodes_featureids"),
                             static_cast<Test>(static_cast<int64_t>(modes.toDouble(index))),
                             node.attribute<Tensor>("nodes_splits").toDouble(index),
                             tracksNan && own("nodes_missing_value_tracks_true") != 0,
                             {own("nodes_truenodeids"), own("nodes_trueleafs") != 0},
                             {own("nodes_falsenodeids"), own("nodes_falseleafs") != 0},
                             {}});
        // A NaN ends each set.
        while (decisions.back().test == Test::Member && member < members.size()
               && !std::isnan(members.toDouble(member++)))
            decisions.back().members.push_back(members.toDouble(member - 1));
    }
    return decisions;
}

int64_t leafReached(const std::vector<Decision> &decisions, int64_t root, std::span<const double> features)
{
    Child place = {root, false};
    for (size_t depth = 0; !place.isLeaf; ++depth) {
        if (depth > decisions.size())
            fail("The tree from node {} has a cycle.", root);
        const Decision &decision = entryOf(decisions, place.index, "the nodes");
        const double value = entryOf(features, decision.feature, "a row of the input");
        place = decision.passes(value) ? decision.ifTrue : decision.ifFalse;
    }
    return place.index;
}

Tensor transformed(const Tensor &scores, Transform transform)
{
    switch (transform) {
    case Transform::None:
        return scores;
    case Transform::Softmax:
        return softmax(scores, 1);
    case Transform::Logistic:
        return apply(Unary::Sigmoid, scores);
    case Transform::SoftmaxOfNonZero:
        return softmax(choose(apply(Binary::Equal, scores, 0), lowestOf(scores.dtype()), scores), 1);
    case Transform::Probit:
        return specialFunction(Special::Ndtri, {&scores, 1});
    }
    fail("The post_transform must be from 0 to 4.");
}

} // namespace

void inferTreeEnsemble(InferCall &call)
{
    call.output(0).dtype = call.dtype(0);
    call.setShape(0, Dims{dimsAtRank(call, 0, 2)[0], call.attribute<int64_t>("n_targets")});
}

void evaluateTreeEnsemble(KernelCall &call)
{
    const Node &node = call.node();
    const Tensor x = cast(call.input(0), DType::Float64);
    requireRank(x.dims(), 2, "The input");
    const auto aggregate = static_cast<Aggregate>(intOr(node, "aggregate_function", 1));
    if (aggregate < Aggregate::Average || aggregate > Aggregate::Max)
        fail("The aggregate_function must be from 0 to 3.");
    const std::vector<Decision> decisions = decisionsOf(node);
    const Ints &roots = node.attribute<Ints>("tree_roots");
    const Ints &targets = node.attribute<Ints>("leaf_targetids");
    const auto &weights = node.attribute<Tensor>("leaf_weights");
    Tensor scores = Tensor::zeros(DType::Float64, {x.dim(0), node.attribute<int64_t>("n_targets")});
    checkWork(static_cast<double>(x.dim(0)) * static_cast<double>(decisions.size()));
    for (int64_t row = 0; row * scores.dim(1) < scores.size(); ++row) {
        const std::span<double> own = scores.mutableValues<double>().subspan(row * scores.dim(1), scores.dim(1));
        std::vector<bool> isReached(own.size());
        for (const int64_t root : roots) {
            const int64_t leaf = leafReached(decisions, root, x.values<double>().subspan(row * x.dim(1), x.dim(1)));
            const int64_t target = entryOf(targets, leaf, "the leaves");
            const double score = entryOf(own, target, "the targets");
            const double weight = weights.toDouble(leaf);
            own[target] = !isReached[target]            ? weight
                          : aggregate == Aggregate::Min ? std::min(score, weight)
                          : aggregate == Aggregate::Max ? std::max(score, weight)
                                                        : score + weight;
            isReached[target] = true;
        }
    }
    if (aggregate == Aggregate::Average)
        scores = apply(Binary::Divide, scores, static_cast<double>(roots.size()));
    const auto transform = static_cast<Transform>(intOr(node, "post_transform", 0));
    call.setOutput(0, cast(transformed(scores, transform), call.input(0).dtype()));
}

} // namespace switchyard::onnx_ops
