// The symbolic sizes of those TensorFlow ops whose type rules do not give them away.

#include "core/ops/sizes/size_rules.h"

#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/dialects/tensorflow/ops/strided_slice.h"

namespace switchyard::tensorflow_ops {
namespace {

void inferStridedSliceSizes(SizeCall &call)
{
    const size_t count = call.elements(1).size();
    if (!call.hasRank(0) || count == 0 || call.elements(2).size() != count || call.elements(3).size() != count)
        return;
    const StridedSliceForm form =
        stridedSliceForm(call.node, static_cast<int>(call.dims(0).size()), static_cast<int>(count));
    Sizes dims;
    for (const int index : form.resultAxes) {
        Size &dim = dims.emplace_back(index < 0 ? 1 : call.dims(0)[index]);
        if (index < 0 || form.axes[index].entry < 0)
            continue;
        const StridedSliceForm::Axis &axis = form.axes[index];
        const auto bound = [&](int input, bool isLeftOut) {
            return isLeftOut ? std::nullopt : std::optional(call.elements(input)[axis.entry]);
        };
        dim = sliceLength(dim, bound(1, axis.fromStart), bound(2, axis.toEnd), call.elements(3)[axis.entry]);
    }
    call.setDims(std::move(dims));
}

/// A size of -1 takes the rest of its axis.
void inferSliceSizes(SizeCall &call)
{
    Sizes dims = call.elements(2);
    if (dims.size() != call.dims(0).size() || dims.size() != call.elements(1).size())
        return;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        const Size rest = call.dims(0)[axis] - call.elements(1)[axis];
        dims[axis] = dims[axis] == -1 ? rest : isAtMost(0, dims[axis]) ? dims[axis] : Size();
        call.demandAtMost(dims[axis], rest);
    }
    call.setDims(std::move(dims));
}

void inferSparseToDenseSizes(SizeCall &call)
{
    probeSizes(call);
    const Sizes &indices = call.dims(0);
    if (indices.size() == 2)
        call.demandEqual(indices[1], std::ssize(call.elements(1)));
    if (!indices.empty() && call.dims(2).size() == 1)
        call.demandEqual(call.dims(2)[0], indices[0]);
    if (!indices.empty() && !call.elements(1).empty()) {
        call.demandAtMost(indices[0], productOf(call.elements(1)));
        call.demandIndices(0, call.elements(1), true);
    }
}

void inferReverseSequenceSizes(SizeCall &call)
{
    probeSizes(call);
    const auto dimAlong = [&call](std::string_view name) {
        const auto axis = call.node.attribute<int64_t>(name);
        return axis >= 0 && axis < std::ssize(call.dims(0)) ? call.dims(0)[axis] : Size();
    };
    call.demandIndices(1, {dimAlong("seq_dim") + 1});
    if (call.dims(1).size() == 1)
        call.demandEqual(call.dims(1)[0], dimAlong("batch_dim"));
}

} // namespace

void addSizeRules(OpRegistry &ops)
{
    const auto add = [&ops](OpNames names, void (*rule)(SizeCall &)) { ops.describe(names, &Op::inferSizes, rule); };
    add({"Reshape"}, [](SizeCall &call) { inferReshapeSizes(call, false); });
    add({"StridedSlice"}, inferStridedSliceSizes);
    add({"Slice"}, inferSliceSizes);
    add({"Range"}, inferRangeSizes);
    add({"Prod"}, inferProductSizes);
    add({"Gather", "ResourceGather"},
        [](SizeCall &call) { inferGatherSizes(call, call.node.attributeOr<int64_t>("batch_dims", 0)); });
    add({"GatherV2"}, [](SizeCall &call) {
        inferGatherSizes(call, call.elements(2).size() == 1 ? call.elements(2)[0].number() : std::nullopt);
    });
    add({"GatherNd", "TensorScatterUpdate", "TensorScatterAdd"}, [](SizeCall &call) { inferCoordinateSizes(call, 0); });
    add({"SparseToDense"}, inferSparseToDenseSizes);
    add({"ReverseSequence"}, inferReverseSequenceSizes);
    add({"Conv2D", "Conv3D", "DepthwiseConv2dNative", "MaxPool", "MaxPool3D", "AvgPool", "AvgPool3D", "Split",
         "SpaceToDepth", "DepthToSpace", "SpaceToBatchND", "BatchToSpaceND"},
        probeSteppedSizes);
}

} // namespace switchyard::tensorflow_ops
