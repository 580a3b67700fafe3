#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/tensor/axes.h"

namespace switchyard::lowering {
namespace {

/// ONNX Runtime moves a Transpose along to a MatMul and fuses them, and then has no kernel for float64. A Gather keeps
/// them apart.
Term multiplied(Term a, Term b)
{
    const auto guarded = [](Term x) {
        if (x.dtype() != DType::Float64 || x.constant() || roleOf(*x.value().node) == Role::Input)
            return x;
        return gather(x, iota(dimOf(x, 0)));
    };
    return op("MatMul", {guarded(a), guarded(b)});
}

Term matMul(C c)
{
    const bool isBatched = c.opName().starts_with("Batch");
    const auto factor = [&](int input, const char *flag) {
        const Term x = cast(c[input], c.outputDType());
        return !c.attribute<bool>(flag) ? x : isBatched ? moveAxis(x, -1, -2) : transpose(x, {1, 0});
    };
    return multiplied(factor(0, isBatched ? "adj_x" : "transpose_a"), factor(1, isBatched ? "adj_y" : "transpose_b"));
}

/// The labels of each input and then of the output, with a label of its own for each axis of an ellipsis.
std::vector<std::string> labelsOf(C c)
{
    std::vector<std::string> parts(1);
    for (const char letter : c.attribute<std::string>("equation")) {
        if (letter == ',' || letter == '>')
            parts.emplace_back();
        else if (letter != ' ' && letter != '-')
            parts.back() += letter;
    }
    if (std::ssize(parts) != c.inputCount() + 1 || c.inputCount() > 2)
        throw Error("its equation does not suit its inputs");
    int widest = 0;
    for (int index = 0; index < std::ssize(parts); ++index) {
        std::string &part = parts[index];
        if (const size_t dots = part.find("..."); dots != std::string::npos) {
            const int width = index == c.inputCount() ? widest : c[index].rank() - static_cast<int>(part.size() - 3);
            widest = std::max(widest, width);
            part.erase(dots, 3);
            for (int fromEnd = 1; fromEnd <= width; ++fromEnd)
                part.insert(dots, 1, static_cast<char>(fromEnd));
        }
    }
    return parts;
}

/// Those of `labels` that are, or are not, among `others`.
std::string among(std::string labels, const std::string &others, bool wanted = true)
{
    std::erase_if(labels, [&](char label) { return (others.find(label) != std::string::npos) != wanted; });
    return labels;
}

/// A tensor with a label for each axis.
struct Labelled {
    Term inOrder(const std::string &order) const
    {
        if (!std::ranges::is_permutation(order, labels))
            throw Error("its equation repeats an axis of the output, or has one that no input has");
        Dims permutation;
        for (const char label : order)
            permutation.push_back(static_cast<int64_t>(labels.find(label)));
        return transpose(tensor, permutation);
    }

    Term dims(const std::string &wanted) const
    {
        Pieces pieces;
        for (const char label : wanted)
            pieces.emplace_back(dimOf(tensor, static_cast<int64_t>(labels.find(label))));
        return joined(tensor, pieces);
    }

    Term asMatrices(const std::string &batch, const std::string &rows, const std::string &columns) const
    {
        const Term x = inOrder(batch + rows + columns);
        if (rows.size() == 1 && columns.size() == 1)
            return x;
        return reshape(x, {dims(batch), productOf(dims(rows)), productOf(dims(columns))});
    }

    /// Takes the diagonal where a label repeats, and sums over the labels that are not `needed`.
    void simplify(const std::string &needed)
    {
        for (size_t axis = labels.size(); axis-- > 0;) {
            const size_t first = labels.find(labels[axis]);
            const auto here = static_cast<int64_t>(axis);
            if (first == axis && needed.find(labels[axis]) != std::string::npos)
                continue;
            const auto placesAlong = [&](size_t along) {
                return unsqueeze(iota(dimOf(tensor, here)),
                                 math::axisRange(1, static_cast<int64_t>(labels.size() - along)));
            };
            if (first < axis)
                tensor = where(equal(placesAlong(first), placesAlong(axis)), tensor, 0);
            tensor = reduce("ReduceSum", tensor, {here});
            labels.erase(axis, 1);
        }
    }

    Term tensor;
    std::string labels;
};

/// As a MatMul, since few runtimes have Einsum, and ONNX Runtime's crashes on empty inputs.
Term einsum(C c)
{
    const std::vector<std::string> labels = labelsOf(c);
    const std::string &output = labels.back();
    Labelled a = {c.atRank(0, static_cast<int>(labels[0].size())), labels[0]};
    a.simplify(labels[1] + output);
    if (c.inputCount() == 1)
        return a.inOrder(output);
    Labelled b = {c.atRank(1, static_cast<int>(labels[1].size())), labels[1]};
    b.simplify(a.labels + output);
    const std::string batch = among(among(output, a.labels), b.labels);
    const std::string summed = among(a.labels, output, false);
    const std::string left = among(a.labels, b.labels, false);
    const std::string right = among(b.labels, a.labels, false);
    Term product = multiplied(a.asMatrices(batch, left, summed), b.asMatrices(batch, summed, right));
    if (left.size() != 1 || right.size() != 1)
        product = reshape(product, {dimsOf(product, 0, -2), a.dims(left), b.dims(right)});
    return Labelled{product, batch + left + right}.inOrder(output);
}

} // namespace

void addProductRules(Rules &rules)
{
    rules.add({"MatMul", "SparseMatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, matMul);
    rules.add({"Cross"}, [](C c) {
        const auto turned = [&](int input, const Dims &order) { return gather(c[input], c[input].ints(order), -1); };
        return turned(0, {1, 2, 0}) * turned(1, {2, 0, 1}) - turned(0, {2, 0, 1}) * turned(1, {1, 2, 0});
    });
    rules.add({"Einsum"}, einsum);
    rules.add({"BiasAdd", "BiasAddV1"}, [](C c) {
        return c[0] + (c.hasChannelsFirst() ? unsqueeze(c[1], math::axisRange(1, c[0].rank() - 1)) : c[1]);
    });
    rules.add({"BiasAddGrad"}, [](C c) {
        return reduce("ReduceSum", c[0],
                      math::withoutAxis(math::axisRange(0, c[0].rank()), c.hasChannelsFirst() ? 1 : -1));
    });
}

} // namespace switchyard::lowering
