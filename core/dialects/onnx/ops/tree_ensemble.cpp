// The decision trees of ai.onnx.ml: TreeEnsemble, and the regressor and the classifier that came before it.

#include "core/dialects/onnx/ops/ml_scores.h"
#include "core/support/text.h"
#include "core/tensor/limits.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

#include <cmath>
#include <map>

namespace switchyard::onnx_ops {
namespace {

// These are numbered as in the attributes.
enum class Test : int64_t { LessEqual, Less, GreaterEqual, Greater, Equal, NotEqual, Member };
enum class Aggregate : int64_t { Average, Sum, Min, Max };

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

struct Vote {
    int64_t target;
    double weight;
};

struct Forest {
    std::vector<Decision> decisions;
    std::vector<Child> roots;
    std::vector<std::vector<Vote>> leaves;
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

Forest forestOf(const Node &node)
{
    Forest forest = {.decisions = decisionsOf(node)};
    for (const int64_t root : node.attribute<Ints>("tree_roots"))
        forest.roots.push_back({root, false});
    const auto &weights = node.attribute<Tensor>("leaf_weights");
    for (int64_t leaf = 0; leaf < weights.size(); ++leaf)
        forest.leaves.push_back(
            {{entryOf(node.attribute<Ints>("leaf_targetids"), leaf, "the leaves"), weights.toDouble(leaf)}});
    return forest;
}

/// The place of a word among those that an attribute allows.
int64_t numberOf(const std::string &word, std::initializer_list<std::string_view> words)
{
    const auto found = std::ranges::find(words, word);
    if (found == words.end())
        fail("The trees have the mode or the function '{}', which ONNX does not define.", nameTail(word, 60));
    return found - words.begin();
}

/// An older op lists floats, or holds doubles in a tensor.
std::vector<double> numbersNamed(const Node &node, const std::string &name)
{
    const Tensor given = node.attributeOr(name + "_as_tensor", listOf(node, name));
    std::vector<double> numbers;
    for (int64_t index = 0; given && index < given.size(); ++index)
        numbers.push_back(given.toDouble(index));
    return numbers;
}

/// The older ops name a node by its tree and a number, and list the votes apart. The names of the votes' attributes
/// start with `prefix`.
Forest olderForestOf(const Node &node, const std::string &prefix)
{
    const auto &modes = node.attribute<std::vector<std::string>>("nodes_modes");
    const std::vector<double> splits = numbersNamed(node, "nodes_values");
    const std::vector<double> weights = numbersNamed(node, prefix + "_weights");
    const bool tracksNan = !intsOr(node, "nodes_missing_value_tracks_true", {}).empty();
    const auto entry = [&node](std::string_view name, int64_t index) {
        return entryOf(node.attribute<Ints>(name), index, name);
    };
    Forest forest;
    std::map<std::pair<int64_t, int64_t>, Child> places;
    for (int64_t index = 0, decisionCount = 0; index < std::ssize(modes); ++index) {
        const bool isLeaf = modes[index] == "LEAF";
        const Child place = {isLeaf ? std::ssize(forest.leaves) : decisionCount++, isLeaf};
        places[{entry("nodes_treeids", index), entry("nodes_nodeids", index)}] = place;
        if (isLeaf)
            forest.leaves.emplace_back();
        if (index == 0 || entry("nodes_treeids", index) != entry("nodes_treeids", index - 1))
            forest.roots.push_back(place);
    }
    const auto placeOf = [&places](int64_t tree, int64_t number) {
        const auto found = places.find({tree, number});
        if (found == places.end())
            fail("The trees refer to node {} of tree {}, which is not there.", number, tree);
        return found->second;
    };
    for (int64_t index = 0; index < std::ssize(modes); ++index) {
        if (modes[index] == "LEAF")
            continue;
        const int64_t tree = entry("nodes_treeids", index);
        forest.decisions.push_back({entry("nodes_featureids", index),
                                    static_cast<Test>(numberOf(modes[index], {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                                              "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"})),
                                    entryOf(splits, index, "nodes_values"),
                                    tracksNan && entry("nodes_missing_value_tracks_true", index) != 0,
                                    placeOf(tree, entry("nodes_truenodeids", index)),
                                    placeOf(tree, entry("nodes_falsenodeids", index)),
                                    {}});
    }
    for (int64_t index = 0; index < std::ssize(weights); ++index) {
        if (const Child place = placeOf(entry(prefix + "_treeids", index), entry(prefix + "_nodeids", index));
            place.isLeaf)
            forest.leaves[place.index].push_back({entry(prefix + "_ids", index), weights[index]});
    }
    return forest;
}

const std::vector<Vote> &leafReached(const Forest &forest, Child root, std::span<const double> features)
{
    Child place = root;
    for (size_t depth = 0; !place.isLeaf; ++depth) {
        if (depth > forest.decisions.size())
            fail("The tree from node {} has a cycle.", root.index);
        const Decision &decision = entryOf(forest.decisions, place.index, "the nodes");
        const double value = entryOf(features, decision.feature, "a row of the input");
        place = decision.passes(value) ? decision.ifTrue : decision.ifFalse;
    }
    return entryOf(forest.leaves, place.index, "the leaves");
}

/// Both are [batch, targets].
struct Tally {
    Tensor scores;
    Tensor hasVote;
};

/// Unless the input is float64, this rounds each sum to float32 as ONNX Runtime does. That decides a tied vote.
Tally tally(const KernelCall &call, const Forest &forest, int64_t targets, Aggregate aggregate)
{
    const DType dtype = call.input(0).dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
    const Tensor x = cast(featuresOf(call, dtype), DType::Float64);
    Tensor scores = Tensor::zeros(DType::Float64, {x.dim(0), targets});
    Tensor hasVote = Tensor::zeros(DType::Bool, scores.dims());
    checkWork(static_cast<double>(x.dim(0)) * static_cast<double>(forest.decisions.size()));
    for (int64_t row = 0; row * targets < scores.size(); ++row) {
        const std::span<double> own = scores.mutableValues<double>().subspan(row * targets, targets);
        const std::span<bool> isReached = hasVote.mutableValues<bool>().subspan(row * targets, targets);
        for (const Child root : forest.roots) {
            for (const auto [target, weight] :
                 leafReached(forest, root, x.values<double>().subspan(row * x.dim(1), x.dim(1)))) {
                const double score = entryOf(own, target, "the targets");
                own[target] = !isReached[target]            ? weight
                              : aggregate == Aggregate::Min ? std::min(score, weight)
                              : aggregate == Aggregate::Max ? std::max(score, weight)
                              : dtype == DType::Float64     ? score + weight
                                                            : static_cast<float>(score + weight);
                isReached[target] = true;
            }
        }
    }
    if (aggregate == Aggregate::Average)
        scores = apply(Binary::Divide, scores, static_cast<double>(forest.roots.size()));
    return {cast(scores, dtype), hasVote};
}

void inferTreeEnsemble(InferCall &call)
{
    call.output(0).dtype = call.dtype(0);
    call.setShape(0, Dims{dimsAtRank(call, 0, 2)[0], call.attribute<int64_t>("n_targets")});
}

void evaluateTreeEnsemble(KernelCall &call)
{
    const Node &node = call.node();
    requireRank(call.input(0).dims(), 2, "The input");
    const auto aggregate = static_cast<Aggregate>(intOr(node, "aggregate_function", 1));
    if (aggregate < Aggregate::Average || aggregate > Aggregate::Max)
        fail("The aggregate_function must be from 0 to 3.");
    const Tensor scores = tally(call, forestOf(node), node.attribute<int64_t>("n_targets"), aggregate).scores;
    const auto transform = static_cast<Transform>(intOr(node, "post_transform", 0));
    call.setOutput(0, cast(transformed(scores, transform), call.input(0).dtype()));
}

/// ONNX Runtime takes the number of softmax for that of the logistic function, and its probit is rough.
bool transformsScores(const Node &node, const Tensors &inputs)
{
    return !inputs.empty() && intOr(node, "post_transform", 0) != 0;
}

Tensor plusBaseValues(const Node &node, const Tensor &scores)
{
    const std::vector<double> base = numbersNamed(node, "base_values");
    if (!base.empty() && std::ssize(base) != scores.dim(1))
        failUnable("Switchyard cannot run trees that give {} with {}.", counted(scores.dim(1), "score"),
                   counted(std::ssize(base), "base value"));
    return base.empty() ? scores : scores + cast(Tensor::of({std::ssize(base)}, base), scores.dtype());
}

int64_t treeTargetCount(const Node &node)
{
    return node.attribute<int64_t>("n_targets");
}

void evaluateRegressor(KernelCall &call)
{
    const Node &node = call.node();
    const Transform transform = transformOf(node);
    const auto aggregate =
        static_cast<Aggregate>(numberOf(textOr(node, "aggregate_function", "SUM"), {"AVERAGE", "SUM", "MIN", "MAX"}));
    const auto [sums, hasVote] = tally(call, olderForestOf(node, "target"), treeTargetCount(node), aggregate);
    Tensor scores = plusBaseValues(node, sums);
    // Of several targets, one without a vote does not get its base value either.
    if (scores.dim(1) > 1)
        scores = transformed(choose(hasVote, scores, sums), transform);
    call.setOutput(0, cast(scores, DType::Float32));
}

/// Two classes have one score, which is that of the second although the votes are for class 0. It is a probability if
/// no weight is negative, and else a margin.
void classifyInTwo(KernelCall &call, const Forest &forest)
{
    const Node &node = call.node();
    const Transform transform = transformOf(node);
    if (std::ranges::any_of(node.attribute<Ints>("class_ids"), [](int64_t id) { return id != 0; }))
        failUnable("Switchyard can run trees for two classes only if all their votes are for class 0.");
    const Tensor score = plusBaseValues(node, tally(call, forest, 1, Aggregate::Sum).scores);
    if (std::ranges::all_of(numbersNamed(node, "class_weights"), [](double weight) { return weight >= 0; }))
        return setClassified(call, apply(Binary::Greater, score, 0.5), concat(Tensors{1 - score, score}, 1));
    const Tensor both = concat(Tensors{0 - score, score}, 1);
    setClassified(call, apply(Binary::Greater, score, 0),
                  transform == Transform::Logistic ? transformed(both, transform) : both);
}

void evaluateClassifier(KernelCall &call)
{
    const Node &node = call.node();
    const Forest forest = olderForestOf(node, "class");
    const int64_t classes = labelsOf(node).size();
    if (classes < 2)
        failUnable("Switchyard cannot run a classifier with one label.");
    if (classes == 2)
        return classifyInTwo(call, forest);
    const auto [sums, hasVote] = tally(call, forest, classes, Aggregate::Sum);
    const Tensor scores = plusBaseValues(node, sums);
    // A class with neither a vote nor a base value cannot win.
    const Tensor rivals =
        numbersNamed(node, "base_values").empty() ? choose(hasVote, scores, lowestOf(scores.dtype())) : scores;
    setClassified(call, argReduce(Reduction::Max, rivals, 1), transformed(scores, transformOf(node)));
}

} // namespace

void addTreeEnsembles(OpRegistry &ops)
{
    ops.add({.id = {mlDomain, "TreeEnsemble", 5},
             .category = Category::Network,
             .infer = inferTreeEnsemble,
             .evaluate = evaluateTreeEnsemble,
             .isLeftToRuntime = transformsScores});
    ops.add(regressorOp("TreeEnsembleRegressor", treeTargetCount, evaluateRegressor));
    ops.add(classifierOp(
        "TreeEnsembleClassifier", [](const Node &node) { return labelsOf(node).size(); }, evaluateClassifier));
}

} // namespace switchyard::onnx_ops
