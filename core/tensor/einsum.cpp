#include "core/tensor/einsum.h"

#include "core/support/ranges.h"
#include "core/tensor/fail.h"
#include "core/tensor/matrix.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"
#include "core/tensor/strided.h"

#include <map>

namespace switchyard::math {
namespace {

/// A label for each axis: a letter, or for the axes of an ellipsis -1, -2 and so on from its end.
using Labels = Dims;

struct Equation {
    std::vector<Labels> operands;
    Labels result;
    std::map<int64_t, int64_t> sizes;

    Dims dimsOf(const Labels &labels) const
    {
        Dims dims;
        for (const int64_t label : labels)
            dims.push_back(sizes.at(label));
        return dims;
    }
};

bool has(const Labels &labels, int64_t label)
{
    return std::ranges::find(labels, label) != labels.end();
}

int64_t placeOf(const Labels &labels, int64_t label)
{
    return std::ranges::find(labels, label) - labels.begin();
}

Labels labelsOf(std::string_view term, int64_t ellipsisRank)
{
    Labels labels;
    const size_t dots = term.find("...");
    for (size_t at = 0; at < term.size(); ++at) {
        if (at == dots) {
            labels = joinDims(labels, axisRange(-ellipsisRank, 0));
            at += 2;
        } else if (std::isalpha(static_cast<unsigned char>(term[at]))) {
            labels.push_back(static_cast<unsigned char>(term[at]));
        } else {
            fail("A term of the equation holds something other than letters and one ellipsis.");
        }
    }
    return labels;
}

Labels implicitResult(const Equation &equation, std::string_view text)
{
    Labels labels;
    for (const auto &[label, size] : equation.sizes) {
        if (label < 0 || std::ranges::count(text, label) == 1)
            labels.push_back(label);
    }
    return labels;
}

Equation parse(std::string_view given, std::span<const Dims> operands)
{
    std::string text(given);
    std::erase(text, ' ');
    const size_t arrow = text.find("->");
    const std::string inputs = text.substr(0, arrow) + ',';
    if (std::ranges::count(inputs, ',') != std::ssize(operands))
        fail("The equation does not have {} operands.", operands.size());
    Equation equation;
    int64_t widestEllipsis = 0;
    for (size_t start = 0; const Dims &dims : operands) {
        const std::string_view term = std::string_view(inputs).substr(start, inputs.find(',', start) - start);
        start += term.size() + 1;
        const Labels &labels = equation.operands.emplace_back(labelsOf(term, rankOf(dims) + 3 - std::ssize(term)));
        requireRank(dims, rankOf(labels), "An operand");
        for (int axis = 0; axis < rankOf(dims); ++axis) {
            int64_t &size = equation.sizes.try_emplace(labels[axis], 1).first->second;
            size = broadcastDims({size}, {dims[axis]})[0];
            widestEllipsis = std::max(widestEllipsis, -labels[axis]);
        }
    }
    equation.result =
        arrow == std::string::npos ? implicitResult(equation, text) : labelsOf(text.substr(arrow + 2), widestEllipsis);
    for (const int64_t label : equation.result) {
        if (!equation.sizes.contains(label) || std::ranges::count(equation.result, label) > 1)
            fail("Each letter of the equation's result must come once there, and also in an operand.");
    }
    return equation;
}

struct Operand {
    Tensor tensor;
    Labels labels;
};

/// Takes the diagonal where a label repeats, and broadcasts.
Operand withDistinctLabels(const Equation &equation, const Tensor &x, const Labels &labels)
{
    const Dims given = broadcastStrides(x.dims(), x.rank());
    Labels distinct;
    Dims strides;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (!has(distinct, labels[axis])) {
            distinct.push_back(labels[axis]);
            strides.push_back(0);
        }
        strides[placeOf(distinct, labels[axis])] += given[axis];
    }
    const Dims dims = equation.dimsOf(distinct);
    return {dims == x.dims() ? x : readStrided(x, dims, {strides}), distinct};
}

/// Puts the axes in the order of `wanted`, and sums over those that it leaves out.
Tensor arranged(const Operand &operand, const Labels &wanted)
{
    Dims permutation;
    for (const int64_t label : wanted)
        permutation.push_back(placeOf(operand.labels, label));
    for (const int64_t label : operand.labels) {
        if (!has(wanted, label))
            permutation.push_back(placeOf(operand.labels, label));
    }
    return reduce(Reduction::Sum, transpose(operand.tensor, permutation),
                  axisRange(rankOf(wanted), rankOf(permutation)), false);
}

/// One batched product of matrices, which keeps only the `needed` labels.
Operand contract(const Equation &equation, const Operand &a, const Operand &b, const Labels &needed)
{
    Labels batch;
    Labels rows;
    Labels depth;
    Labels columns;
    for (const int64_t label : a.labels) {
        if (has(b.labels, label))
            (has(needed, label) ? batch : depth).push_back(label);
        else if (has(needed, label))
            rows.push_back(label);
    }
    std::ranges::copy_if(b.labels, std::back_inserter(columns),
                         [&](int64_t label) { return !has(a.labels, label) && has(needed, label); });
    const auto matrices = [&](const Operand &operand, const Labels &first, const Labels &second) {
        return arranged(operand, joinDims(joinDims(batch, first), second))
            .reshaped({productOfDims(equation.dimsOf(batch)), productOfDims(equation.dimsOf(first)),
                       productOfDims(equation.dimsOf(second))});
    };
    const Labels labels = joinDims(joinDims(batch, rows), columns);
    return {matMul(matrices(a, rows, depth), matrices(b, depth, columns)).reshaped(equation.dimsOf(labels)), labels};
}

} // namespace

Dims einsumDims(std::string_view equation, std::span<const Dims> operands)
{
    const Equation parsed = parse(equation, operands);
    return parsed.dimsOf(parsed.result);
}

Tensor einsum(std::string_view equation, std::span<const Tensor> operands)
{
    const Equation parsed = parse(equation, transformed(operands, [](const Tensor &x) { return x.dims(); }));
    Operand result = withDistinctLabels(parsed, operands[0], parsed.operands[0]);
    for (size_t i = 1; i < operands.size(); ++i) {
        Labels needed = parsed.result;
        for (size_t later = i + 1; later < operands.size(); ++later)
            needed = joinDims(needed, parsed.operands[later]);
        result = contract(parsed, result, withDistinctLabels(parsed, operands[i], parsed.operands[i]), needed);
    }
    return arranged(result, parsed.result);
}

} // namespace switchyard::math
