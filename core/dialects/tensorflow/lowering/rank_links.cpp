#include "core/dialects/tensorflow/lowering/input_ranks.h"

#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/control_flow.h"
#include "core/ops/pure_op.h"

#include <bit>
#include <ranges>

namespace switchyard::lowering {
namespace {

/// For each input of these ops: its rank, a letter for the least rank ('a' is 1), or '.' for any.
constexpr std::pair<std::string_view, std::string_view> inputRanks[] = {
    {"MatMul SparseMatMul LowerBound UpperBound", "22"},
    {"Conv2D DepthwiseConv2dNative", "44"},
    {"Conv3D", "55"},
    {"Conv2DBackpropInput DepthwiseConv2dNativeBackpropInput", "144"},
    {"Conv3DBackpropInputV2", "155"},
    {"MaxPool MaxPoolV2 MaxPoolWithArgmax AvgPool LRN ExtractImagePatches SpaceToDepth DepthToSpace", "4"},
    {"SpaceToBatch BatchToSpace", "42"},
    {"MaxPool3D AvgPool3D", "5"},
    {"ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea", "41"},
    {"AdjustContrastv2 AdjustHue AdjustSaturation", "c0"},
    {"CropAndResize", "4211"},
    {"BatchNormWithGlobalNormalization", "41111"},
    {"NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5", "210000"},
    {"CombinedNonMaxSuppression", "430000"},
    {"SparseSoftmaxCrossEntropyWithLogits InTopK InTopKV2", "210"},
    {"SoftmaxCrossEntropyWithLogits", "2"},
    {"CTCGreedyDecoder", "31"},
    {"Multinomial", "20"},
    {"LSTMBlockCell", "22221111"},
    {"GRUBlockCell", "222211"},
    {"BlockLSTM BlockLSTMV2", "032221111"},
    {"Unique UniqueWithCounts InvertPermutation RandomUniform RandomStandardNormal TruncatedNormal", "1"},
    {"ListDiff", "11"},
    {"Range LinSpace", "000"},
    {"Fill", "10"},
    {"OneHot", ".000"},
    {"Tile Transpose BroadcastTo Reshape", ".1"},
    {"Pad PadV2 MirrorPad", ".20"},
    {"Slice", ".11"},
    {"TopK TopKV2", "a0"},
    {"ReverseSequence", "b1"},
    {"SegmentSum SegmentProd SegmentMin SegmentMax SegmentMean", "a1"},
    {"BiasAdd BiasAddV1", "b1"},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3 MatrixSolve DenseToDenseSetOperation", "bb"},
    {"MatrixDeterminant LogMatrixDeterminant MatrixInverse", "b"},
    {"RGBToHSV HSVToRGB", "a"},
    {"Softmax LogSoftmax Gather GatherV2 Unpack ArgMax ArgMin Cumsum Cumprod SplitV TensorListFromTensor", "a"},
    {"GatherNd ConcatV2", "aa"},
    {"Split", "0a"},
    {"TensorArrayScatterV3", ".1a"},
};

bool isOneOf(const Node &node, std::string_view names)
{
    const auto isOwn = [&node](auto name) { return std::string_view(name.begin(), name.end()) == node.op.name(); };
    return std::ranges::any_of(std::views::split(names, ' '), isOwn);
}

bool hasTypeRule(const Node &node, void (*rule)(InferCall &))
{
    const auto *own = opOf(node).infer.target<void (*)(InferCall &)>();
    return own && *own == rule;
}

bool isReduction(const Node &node)
{
    return isOneOf(node, "Sum Prod Min Max Mean All Any EuclideanNorm");
}

/// The size of a constant input, or -1.
int constantSize(const Node &node, int input)
{
    const Tensor *constant = constantOf(*node.inputs[input].node);
    return constant ? static_cast<int>(constant->size()) : -1;
}

/// The length of a vector input, or the rows of a matrix; -1 if it is not known.
int leadingDim(const Node &node, int input)
{
    const Shape &shape = node.inputs[input].type().shape;
    return shape.rank() > 0 ? static_cast<int>(shape.dim(0)) : -1;
}

int bitsSetIn(const Node &node, std::string_view mask)
{
    return std::popcount(static_cast<uint64_t>(node.attribute<int64_t>(mask)));
}

/// The inputs that must all have one rank.
std::span<const Value> inputsOfOneRank(const Node &node)
{
    const std::span<const Value> inputs = node.inputs;
    if (isOneOf(node, "ConcatV2"))
        return inputs.first(inputs.size() - 1);
    if (isOneOf(node, "Concat Select"))
        return inputs.subspan(1);
    return isOneOf(node, "AddN Pack") ? inputs : std::span<const Value>();
}

/// What a node demands of input 0 by way of its other inputs or its attributes; a rank of -1 for nothing.
RankDemand demandOnData(const Node &node)
{
    const Value data = node.inputs[0];
    if (isOneOf(node, "Transpose Tile Pad PadV2 MirrorPad"))
        return {data, leadingDim(node, 1)};
    if (isOneOf(node, "Slice"))
        return {data, std::max(leadingDim(node, 1), leadingDim(node, 2))};
    if (isOneOf(node, "EnsureShape"))
        return {data, node.attribute<Shape>("shape").rank()};
    if (isOneOf(node, "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3"))
        return {data, static_cast<int>(node.attribute<std::string>("data_format").size())};
    if (isOneOf(node, "StridedSlice"))
        return {data, leadingDim(node, 1) - bitsSetIn(node, "new_axis_mask") - bitsSetIn(node, "ellipsis_mask"), true};
    if (isReduction(node))
        return {data, std::min(constantSize(node, 1), 1), true};
    if (isOneOf(node, "Reshape")) {
        const auto isLong = [](int64_t dim) { return dim > 1; };
        return {data, std::ranges::any_of(node.outputs[0].shape.dims(), isLong) ? 1 : -1, true};
    }
    return {data, -1};
}

void addEinsumDemands(const Node &node, std::vector<RankDemand> &demands)
{
    const std::string &equation = node.attribute<std::string>("equation");
    const std::string operands = equation.substr(0, equation.find('-'));
    for (size_t index = 0; const auto labels : std::views::split(operands, ',')) {
        const auto count = std::ranges::count_if(labels, [](char label) { return label != '.' && label != ' '; });
        if (index < node.inputs.size())
            demands.push_back({node.inputs[index++], static_cast<int>(count), std::ranges::count(labels, '.') > 0});
    }
}

/// The tensor whose shape a value is; null if there is none.
Value shapedLike(Value shape)
{
    return isTensorFlowOp(*shape.node, "Shape") ? shape.node->inputs[0] : Value();
}

/// The tensor whose rows a list was made from; null if there is none.
Value rowsOfList(Value list)
{
    const ListOp *listOp = listOpOf(*list.node);
    return listOp && listOp->writes == ListOp::Rows ? list.node->inputs[listOp->data] : Value();
}

/// The link of an op whose result has the rank of one input, give or take some axes. Its source is null for any other.
RankLink soleLink(const Node &node)
{
    const Value first = node.inputs[0];
    const bool keepsRank =
        roleOf(node) == Role::Input || hasTypeRule(node, inferSameShape)
        || isOneOf(node, "BiasAdd BiasAddV1 StopGradient PreventGradient Snapshot ZerosLike Print SplitV TopK TopKV2 "
                         "Slice Tile Pad PadV2 MirrorPad SpaceToBatchND BatchToSpaceND");
    if (keepsRank || (isReduction(node) && node.attribute<bool>("keep_dims")))
        return {first};
    if (isReduction(node) && constantSize(node, 1) >= 0)
        return {first, constantSize(node, 1)};
    if (isOneOf(node, "Split"))
        return {node.inputs[1]};
    if (isOneOf(node, "ExpandDims OneHot"))
        return {first, -1};
    if (isOneOf(node, "Unpack ArgMax ArgMin"))
        return {first, 1};
    if (isOneOf(node, "Squeeze") && !node.attribute<Ints>("squeeze_dims").empty())
        return {first, static_cast<int>(node.attribute<Ints>("squeeze_dims").size())};
    if (isOneOf(node, "StridedSlice"))
        return {first, bitsSetIn(node, "shrink_axis_mask") - bitsSetIn(node, "new_axis_mask")};
    if (isOneOf(node, "Gather GatherV2") && node.attributeOr<int64_t>("batch_dims", 0) == 0) {
        for (const int known : {0, 1}) {
            if (const Shape &shape = node.inputs[known].type().shape; shape.hasRank())
                return {node.inputs[1 - known], 1 - shape.rank()};
        }
    }
    if (isOneOf(node, "Fill RandomUniform RandomStandardNormal TruncatedNormal"))
        return {shapedLike(first)};
    if (isOneOf(node, "Reshape BroadcastTo"))
        return {shapedLike(node.inputs[1])};
    if (isOneOf(node, "TensorListGetItem TensorArrayReadV3"))
        return {rowsOfList(node.inputs[listOpOf(node)->list]), 1};
    return {};
}

/// A loop variable is taken to keep its rank.
RankLinks linksOfVariable(const Node &loop, int index)
{
    const LoopForm form = loopForm(loop);
    return index < form.carriedCount ? RankLinks{{{form.first(index)}, {form.next(index)}}} : RankLinks();
}

} // namespace

std::vector<RankDemand> demandsOf(const Node &node)
{
    const auto lacksRank = [](Value input) { return !input.type().shape.hasRank(); };
    if (!node.signature || std::ranges::none_of(node.inputs, lacksRank))
        return {};
    std::vector<RankDemand> demands = {demandOnData(node)};
    for (const auto &[ops, ranks] : inputRanks) {
        for (size_t i = 0; i < std::min(ranks.size(), node.inputs.size()) && isOneOf(node, ops); ++i) {
            if (const bool isLeast = ranks[i] >= 'a'; ranks[i] != '.')
                demands.push_back({node.inputs[i], isLeast ? ranks[i] - 'a' + 1 : ranks[i] - '0', isLeast});
        }
    }
    int commonRank = -1;
    for (const Value &input : inputsOfOneRank(node))
        commonRank = std::max(commonRank, input.type().shape.rank());
    for (const Value &input : inputsOfOneRank(node))
        demands.push_back({input, commonRank});
    if (const ListOp *listOp = listOpOf(node); listOp && listOp->size != ListOp::none)
        demands.push_back({node.inputs[listOp->size], 0});
    if (roleOf(node) == Role::Input)
        demands.push_back({node.inputs[0], node.outputs[0].shape.rank()});
    if (isOneOf(node, "Einsum"))
        addEinsumDemands(node, demands);
    return demands;
}

bool RankLinks::isMetByKnownOperand(int rank) const
{
    const auto meets = [rank](const RankLink &link) { return link.source.type().shape.rank() >= rank; };
    return broadcasts && rank > 0 && std::ranges::any_of(all, meets);
}

RankLinks linksOf(Value value)
{
    const Node &node = *value.node;
    if (node.isParameter()) {
        const Node &owner = *node.parent->owner;
        return roleOf(owner) == Role::Loop ? linksOfVariable(owner, parameterIndex(node)) : RankLinks();
    }
    if (roleOf(node) == Role::Loop)
        return linksOfVariable(node, value.index);
    RankLinks links;
    if (isConditional(roleOf(node)) && !choosesByRank(node)) {
        for (const Region *branch : node.regions)
            links.all.push_back({branch->results[value.index]});
    }
    if (!node.regions.empty() || !node.signature || node.inputs.empty())
        return links;
    if (roleOf(node) == Role::Identity)
        return {{{node.inputs[value.index]}}};
    links.broadcasts = hasTypeRule(node, inferBroadcast) || isOneOf(node, "Equal NotEqual BatchMatMulV2 BatchMatMulV3");
    for (const Value &input : links.broadcasts ? std::span<const Value>(node.inputs) : inputsOfOneRank(node))
        links.all.push_back({input, isOneOf(node, "Pack") ? -1 : 0});
    if (const RankLink link = soleLink(node); link.source && !isHandle(link.source.type().dtype))
        links.all.push_back(link);
    return links;
}

bool choosesByRank(const Node &node)
{
    // Such a test is a few ops on scalars, and the limit keeps a long chain of conds from costing its square.
    constexpr size_t maxVisited = 32;
    if (!isConditional(roleOf(node)))
        return false;
    Values visited = {node.inputs[0]};
    for (size_t next = 0; next < std::min(visited.size(), maxVisited); ++next) {
        const Node &source = *visited[next].node;
        if (isOneOf(source, "Rank") || (isOneOf(source, "Size Shape") && shapedLike(source.inputs[0])))
            return true;
        // A reduction over all axes has a Rank behind its second input, which decides nothing.
        if (!isReduction(source))
            std::ranges::copy_if(source.inputs, std::back_inserter(visited), [](Value input) { return bool(input); });
    }
    return false;
}

bool takesRanklessElement(const Node &node)
{
    // The links of a loop form a cycle.
    constexpr size_t maxVisited = 64;
    Values visited(node.inputs.begin(), node.inputs.end());
    for (size_t next = 0; next < std::min(visited.size(), maxVisited); ++next) {
        const Value value = visited[next];
        if (!value || value.type().shape.hasRank())
            continue;
        if (const ListOp *listOp = listOpOf(*value.node); listOp && listOp->output != value.index)
            return true;
        for (const RankLink &link : linksOf(value).all)
            visited.push_back(link.source);
    }
    return false;
}

} // namespace switchyard::lowering
