// The linear models and support vector machines of ai.onnx.ml.

#include "core/dialects/onnx/ops/ml_scores.h"
#include "core/support/text.h"
#include "core/tensor/limits.h"
#include "core/tensor/matrix.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

#include <cmath>
#include <numeric>

namespace switchyard::onnx_ops {
namespace {

/// [batch, count]
Tensor linearScores(const KernelCall &call, int64_t count)
{
    const Tensor x = featuresOf(call);
    const Tensor products = matMul(x, floatsOf(call.node(), "coefficients", {count, x.dim(1)}), false, true);
    return listOf(call.node(), "intercepts") ? products + floatsOf(call.node(), "intercepts", {count}) : products;
}

int64_t targetCount(const Node &node)
{
    return intOr(node, "targets", 1);
}

void evaluateLinearRegressor(KernelCall &call)
{
    const Transform transform = transformOf(call.node());
    const Tensor scores = linearScores(call, targetCount(call.node()));
    call.setOutput(0, scores.dim(1) == 1 ? scores : transformed(scores, transform));
}

int64_t labelCount(const Node &node)
{
    return labelsOf(node).size();
}

void evaluateLinearClassifier(KernelCall &call)
{
    const Transform transform = transformOf(call.node());
    const int64_t count = std::ssize(call.attribute<std::vector<float>>("intercepts"));
    const Tensor scores = linearScores(call, count);
    // One score for two classes is that of the second.
    if (count == 1 && labelCount(call.node()) == 2)
        return setClassified(call, apply(Binary::Greater, scores, 0), concat(Tensors{1 - scores, scores}, 1));
    if (count < 2 || count != labelCount(call.node()))
        failUnable("Switchyard cannot run a classifier with {} for {}.", counted(count, "intercept"),
                   counted(labelCount(call.node()), "label"));
    setClassified(call, argReduce(Reduction::Max, scores, 1), transformed(scores, transform));
}

/// The kernel function of each row of the input with each of `count` support vectors.
Tensor similarities(const KernelCall &call, int64_t count)
{
    const Node &node = call.node();
    const Tensor x = featuresOf(call);
    const Tensor vectors = floatsOf(node, "support_vectors", {count, x.dim(1)});
    const std::string kind = textOr(node, "kernel_type", "LINEAR");
    if (kind == "LINEAR")
        return matMul(x, vectors, false, true);
    const Tensor settings = floatsOf(node, "kernel_params", {3});
    const double gamma = settings.toDouble(0);
    if (kind == "RBF") {
        const Tensor squares = apply(Binary::SquaredDifference, x.reshaped({x.dim(0), 1, x.dim(1)}), vectors);
        return apply(Unary::Exp, reduce(Reduction::Sum, squares, Dims{2}, false) * -gamma);
    }
    if (kind != "POLY" && kind != "SIGMOID")
        fail("The kernel_type must be LINEAR, POLY, RBF or SIGMOID.");
    const Tensor products = matMul(x, vectors, false, true) * gamma + settings.toDouble(1);
    return kind == "POLY" ? apply(Binary::Power, products, settings.toDouble(2)) : apply(Unary::Tanh, products);
}

void evaluateSvmRegressor(KernelCall &call)
{
    const int64_t count = intOr(call.node(), "n_supports", 0);
    const Tensor x = count > 0 ? similarities(call, count) : featuresOf(call);
    const Tensor y =
        matMul(x, floatsOf(call.node(), "coefficients", {x.dim(1), 1})) + floatsOf(call.node(), "rho", {1});
    const bool givesSide = intOr(call.node(), "one_class", 0) != 0;
    call.setOutput(0,
                   givesSide ? choose(apply(Binary::Greater, y, 0), Tensor::scalar(1.0F), Tensor::scalar(-1.0F)) : y);
}

/// The probability of each class, where `wins[i][j]` is that of i beating j. It is the second method of Wu, Lin and
/// Weng (2004), and stops as early as LIBSVM does, which shows in the third digit.
std::vector<double> coupledProbabilities(const std::vector<std::vector<double>> &wins)
{
    constexpr int maxRounds = 100;
    const size_t count = wins.size();
    std::vector<double> p(count, 1 / static_cast<double>(count));
    std::vector q(count, std::vector<double>(count));
    for (size_t i = 0; i < count; ++i) {
        for (size_t j = 0; j < count; ++j) {
            q[i][i] += wins[j][i] * wins[j][i];
            q[i][j] -= wins[j][i] * wins[i][j];
        }
    }
    // It minimises p'Qp. At the minimum, each element of Qp equals that.
    const auto slope = [&](size_t i) { return std::inner_product(p.begin(), p.end(), q[i].begin(), 0.0); };
    const auto cost = [&] {
        double sum = 0;
        for (size_t i = 0; i < count; ++i)
            sum += p[i] * slope(i);
        return sum;
    };
    for (int round = 0; round < maxRounds; ++round) {
        double worst = 0;
        for (size_t i = 0; i < count; ++i)
            worst = std::max(worst, std::abs(slope(i) - cost()));
        if (worst < 0.005 / static_cast<double>(count))
            break;
        for (size_t i = 0; i < count; ++i) {
            const double step = (cost() - slope(i)) / q[i][i];
            p[i] += step;
            for (double &share : p)
                share /= 1 + step;
        }
    }
    return p;
}

/// From the margin of each pair of classes, [batch, pairs], to [batch, classes].
Tensor probabilitiesOf(const Node &node, const Tensor &margins, int64_t classes)
{
    const Dims dims = {margins.dim(1)};
    const Tensor odds = margins * floatsOf(node, "prob_a", dims) + floatsOf(node, "prob_b", dims);
    const Tensor chances = 1 - apply(Unary::Sigmoid, odds);
    checkWork(static_cast<double>(margins.dim(0)) * std::pow(classes, 3));
    std::vector<double> all;
    for (int64_t next = 0; next < chances.size();) {
        std::vector wins(classes, std::vector<double>(classes));
        for (int64_t i = 0; i < classes; ++i) {
            for (int64_t j = i + 1; j < classes; ++j) {
                wins[i][j] = std::clamp(chances.toDouble(next++), 1e-7, 1 - 1e-7);
                wins[j][i] = 1 - wins[i][j];
            }
        }
        std::ranges::copy(coupledProbabilities(wins), std::back_inserter(all));
    }
    return Tensor::of({margins.dim(0), classes}, all);
}

int64_t svmScoreCount(const Node &node)
{
    const int64_t classes = labelCount(node);
    const bool isByClass = classes <= 2 || listOf(node, "prob_a") || !listOf(node, "vectors_per_class");
    return isByClass ? classes : classes * (classes - 1) / 2;
}

/// Each pair of classes has a margin, and a vote for one of the two.
void evaluateSvmClassifier(KernelCall &call)
{
    const Node &node = call.node();
    const Dims counts = intsOr(node, "vectors_per_class", {});
    const int64_t classes = labelCount(node);
    if (classes < 2 || std::ssize(counts) != classes || transformOf(node) != Transform::None)
        failUnable("Switchyard can run SVMClassifier only with support vectors for each class, and no post_transform.");
    const Tensor kernels = similarities(call, std::accumulate(counts.begin(), counts.end(), int64_t{0}, addDims));
    const Tensors ofClass = split(kernels, 1, counts);
    const Tensors weights = split(floatsOf(node, "coefficients", {classes - 1, kernels.dim(1)}), 1, counts);
    const Tensor offsets = floatsOf(node, "rho", {classes * (classes - 1) / 2});
    const auto share = [&](int64_t own, int64_t row) {
        return matMul(ofClass[own], sliceAxis(weights[own], 0, row, 1), false, true);
    };
    Tensors margins;
    Tensors votes(classes, Tensor::zeros(DType::Int64, {kernels.dim(0), 1}));
    for (int64_t i = 0; i < classes; ++i) {
        for (int64_t j = i + 1; j < classes; ++j) {
            margins.push_back(share(i, j - 1) + share(j, i) + offsets.toDouble(std::ssize(margins)));
            const Tensor wins = cast(apply(Binary::Greater, margins.back(), 0), DType::Int64);
            votes[i] = votes[i] + wins;
            votes[j] = votes[j] + (1 - wins);
        }
    }
    Tensor scores = concat(margins, 1);
    if (listOf(node, "prob_a"))
        scores = probabilitiesOf(node, scores, classes);
    else if (classes == 2)
        scores = concat(Tensors{0 - scores, scores}, 1);
    setClassified(call, argReduce(Reduction::Max, concat(votes, 1), 1), scores);
}

} // namespace

void addLinearModels(OpRegistry &ops)
{
    ops.add(regressorOp("LinearRegressor", targetCount, evaluateLinearRegressor));
    ops.add(classifierOp("LinearClassifier", labelCount, evaluateLinearClassifier));
    ops.add(regressorOp("SVMRegressor", [](const Node &) { return int64_t{1}; }, evaluateSvmRegressor));
    ops.add(classifierOp("SVMClassifier", svmScoreCount, evaluateSvmClassifier));
}

} // namespace switchyard::onnx_ops
