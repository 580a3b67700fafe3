#include "core/dialects/onnx/building/products.h"

#include "core/tensor/axes.h"

#include <numeric>

namespace switchyard::lowering {
namespace {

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
        if (order == labels)
            return tensor;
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

/// Sums over all labels but those that are `needed`.
Labelled contract(Labelled a, Labelled b, const std::string &needed)
{
    a.simplify(b.labels + needed);
    b.simplify(a.labels + needed);
    const std::string batch = among(among(a.labels, needed), b.labels);
    const std::string summed = among(a.labels, needed, false);
    const std::string left = among(a.labels, b.labels, false);
    const std::string right = among(b.labels, a.labels, false);
    Term product = multiplied(a.asMatrices(batch, left, summed), b.asMatrices(batch, summed, right));
    if (left.size() != 1 || right.size() != 1)
        product = reshape(product, {dimsOf(product, 0, -2), a.dims(left), b.dims(right)});
    return {product, batch + left + right};
}

/// With no arrow, the result has the ellipsis and then the letters that come once, sorted.
std::string impliedResult(std::string_view equation)
{
    std::string result = "...";
    for (char letter = 'A'; letter <= 'z'; ++letter) {
        if (std::ranges::count(equation, letter) == 1)
            result += letter;
    }
    return result;
}

} // namespace

Term multiplied(Term a, Term b)
{
    // ONNX Runtime moves a Transpose along to a MatMul and fuses them, and then has no kernel for float64. A Gather
    // keeps them apart.
    const auto guarded = [](Term x) {
        if (x.dtype() != DType::Float64 || x.constant() || roleOf(*x.value().node) == Role::Input)
            return x;
        return gather(x, iota(dimOf(x, 0)));
    };
    return op("MatMul", {guarded(a), guarded(b)});
}

std::vector<std::string> einsumLabels(std::string_view equation, const Terms &operands)
{
    std::vector<std::string> parts(1);
    for (const char letter : equation) {
        if (letter == ',' || letter == '>')
            parts.emplace_back();
        else if (letter != ' ' && letter != '-')
            parts.back() += letter;
    }
    if (equation.find('>') == std::string_view::npos)
        parts.push_back(impliedResult(equation));
    if (parts.size() != operands.size() + 1)
        throw Error("its equation does not suit its inputs");
    int widest = 0;
    for (size_t index = 0; index < parts.size(); ++index) {
        std::string &part = parts[index];
        if (const size_t dots = part.find("..."); dots != std::string::npos) {
            const int width =
                index == operands.size() ? widest : operands[index].rank() - static_cast<int>(part.size() - 3);
            widest = std::max(widest, width);
            part.erase(dots, 3);
            for (int fromEnd = 1; fromEnd <= width; ++fromEnd)
                part.insert(dots, 1, static_cast<char>(fromEnd));
        }
    }
    return parts;
}

Term einsumByMatMul(const Terms &operands, const std::vector<std::string> &labels)
{
    Labelled result = {operands[0], labels[0]};
    for (int index = 1; index < std::ssize(operands); ++index)
        result = contract(result, {operands[index], labels[index]},
                          std::accumulate(labels.begin() + index + 1, labels.end(), std::string()));
    result.simplify(labels.back());
    return result.inOrder(labels.back());
}

} // namespace switchyard::lowering
