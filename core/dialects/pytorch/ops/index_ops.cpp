// The ops that pick and place elements by indices or by masks.

#include "core/dialects/pytorch/ops/vocabulary.h"
#include "core/ops/sizes/size_rules.h"
#include "core/support/ranges.h"
#include "core/tensor/cast.h"

namespace switchyard::pytorch {
namespace {

/// ONNX counts a negative index from the end, where these ops of PyTorch's fail.
Term forwardIndices(A a, std::string_view name)
{
    const Tensor known = a.known(name);
    for (const int64_t index : known ? known.toInts() : Dims()) {
        if (index < 0)
            math::fail("The index {} is negative.", index);
    }
    return asInt64(a[name]);
}

/// x[:, i, :, j], as NumPy has it.
struct Subscript {
    Subscript(Term x, const Terms &given)
    {
        int64_t axis = 0;
        for (const Term &index : given) {
            const bool isMask = index && (index.dtype() == DType::Bool || index.dtype() == DType::UInt8);
            for (int own = 0; isMask && own < index.rank(); ++own) {
                math::sameDim(index.shape().dim(own), x.shape().dim(static_cast<int>(axis)));
                indices.push_back(gather(op("NonZero", {truthsOf(index)}), x.integer(own)));
                order.push_back(axis++);
            }
            if (isMask && index.rank() == 0)
                refuse("index with a single boolean");
            if (index && !isMask) {
                indices.push_back(asInt64(index));
                order.push_back(axis);
            }
            axis += isMask ? 0 : 1;
        }
        if (indices.empty() || axis > x.rank())
            math::fail("The indices do not suit a tensor of {} axes.", x.rank());
        place = order.back() - order[0] + 1 == std::ssize(order) ? static_cast<int>(order[0]) : 0;
        for (axis = 0; axis < x.rank(); ++axis) {
            if (std::ranges::count(order, axis) == 0)
                order.push_back(axis);
        }
    }

    /// The indices, broadcast against each other and stacked along a last axis.
    Term coordinates() const
    {
        Term all = indices[0];
        for (size_t i = 1; i < indices.size(); ++i)
            all = spread(all, indices[i]);
        return stack(transformed(indices, [all](Term index) { return index.isSameAs(all) ? all : spread(index, all); }),
                     -1);
    }

    /// What takes a tensor whose first `count` axes come from the indices to the order of the result.
    Dims orderOfResult(int count, int rank) const
    {
        return math::joinDims(math::joinDims(math::axisRange(count, count + place), math::axisRange(0, count)),
                              math::axisRange(count + place, rank));
    }

    Terms indices;
    /// The indexed axes, and then the others.
    Dims order;
    /// Where the indices' axes go in the result: in place of the indexed ones if those are neighbours, and else first.
    int place = 0;
};

Term permuted(Term x, const Dims &order)
{
    return std::ranges::is_sorted(order) ? x : transpose(x, order);
}

Dims inverseOf(const Dims &order)
{
    Dims inverse(order.size());
    for (int64_t axis = 0; axis < std::ssize(order); ++axis)
        inverse[order[axis]] = axis;
    return inverse;
}

Term picked(Term x, const Subscript &subscript)
{
    if (subscript.indices.size() == 1)
        return gather(x, subscript.indices[0], subscript.order[0]);
    const Term coordinates = subscript.coordinates();
    const Term rows = op("GatherND", {permuted(x, subscript.order), coordinates});
    return permuted(rows, subscript.orderOfResult(coordinates.rank() - 1, rows.rank()));
}

/// Drops leading axes of size 1, and broadcasts.
Term fitted(Term values, Term like)
{
    return spread(squeeze(values, math::axisRange(0, std::max(values.rank() - like.rank(), 0))), like);
}

Term withElements(Term x, Term places, Term values, std::string_view how)
{
    return reshape(scatterRows(flattened(numeric(x)), flattened(places), flattened(numeric(values)), how),
                   {shapeOf(x)});
}

Term indexPut(A a)
{
    const Term x = a["self"];
    const Term values = a.as("values", x.dtype());
    const Terms given = a.optionalTensors("indices");
    if (given.size() == 1 && given[0] && given[0].dtype() == DType::Bool && values.rank() == 0 && !a.flag("accumulate"))
        return where(unsqueeze(given[0], math::axisRange(given[0].rank(), x.rank())), values, x);
    const Subscript subscript(x, given);
    const Term updates = fitted(values, picked(x, subscript));
    if (a.flag("accumulate"))
        return withElements(x, picked(placesIn(x), subscript), updates, "add");
    const Term coordinates = subscript.coordinates();
    const Term rows = permuted(updates, inverseOf(subscript.orderOfResult(coordinates.rank() - 1, updates.rank())));
    return permuted(op("ScatterND", {permuted(x, subscript.order), coordinates, rows}), inverseOf(subscript.order));
}

/// A copy of `x` in which `parts` are combined with the slices along `axis` that a vector names.
Term withSlices(Term x, int axis, Term places, Term parts, std::string_view how = "none")
{
    const auto first = [axis](Term y) { return axis == 0 ? y : moveAxis(y, axis, 0); };
    const Term rows = scatterRows(first(x), places, first(cast(parts, x.dtype())), how);
    return axis == 0 ? rows : moveAxis(rows, 0, axis);
}

/// `how` is as for scatterRows().
Term scattered(A a, Term target, Term source, std::string_view how)
{
    const Term x = withAnAxis(target);
    const Term index = withAnAxis(forwardIndices(a, "index"));
    const int64_t axis = a.axis("dim", x.rank());
    Term values = cast(source, x.dtype());
    // A source may be larger than the index.
    values = values.rank() == 0 ? spread(values, index)
                                : op("Slice", {values, x.ints(Dims(index.rank(), 0)), shapeOf(index)});
    if (how == "min" || how == "max")
        return withElements(target, op("GatherElements", {placesIn(x), index}, {{"axis", axis}}), values, how);
    return withRankOf(
        op("ScatterElements", {numeric(x), index, numeric(values)}, {{"axis", axis}, {"reduction", std::string(how)}}),
        target);
}

Term scatterReduce(A a)
{
    const std::string name = a.text("reduce");
    if (!isAmong(name, "sum mean prod amax amin"))
        refuse("scatter with this reduction");
    const std::string_view how = name == "prod" ? "mul" : name == "amax" ? "max" : name == "amin" ? "min" : "add";
    Term x = a.real("self");
    if (!a.flag("include_self")) {
        const Tensor extreme = how == "max" ? math::lowestOf(x.dtype()) : math::highestOf(x.dtype());
        x = scattered(a, x,
                      how == "add"   ? x.like(0)
                      : how == "mul" ? x.like(1)
                                     : x.builder().constant(extreme),
                      "none");
    }
    const Term result = scattered(a, x, a["src"], how);
    if (name != "mean")
        return result;
    const Term counts = maximum(scattered(a, spread(x.like(a.flag("include_self") ? 1 : 0), x), x.like(1), "add"), 1);
    return isFloat(x.dtype()) ? result / counts : floorDivided(result, counts);
}

Term embeddingBags(A a)
{
    const Term indices = forwardIndices(a, "indices");
    const Term offsets = asInt64(a["offsets"]);
    const Term starts = a.flag("include_last_offset") ? slice(offsets, 0, 0, -1) : offsets;
    const Term positions = along(iota(dimOf(indices, 0)), 0, 2);
    const Term allBags = reduce("ReduceSum", asInt64(positions >= starts), {1}) - 1;
    const Term kept = placesOf(~equal(indices, a["padding_idx"]));
    const Term bags = gather(allBags, kept);
    Term rows = widened(gather(a["weight"], gather(indices, kept)));
    if (a.has("per_sample_weights"))
        rows = rows * along(gather(a.real("per_sample_weights"), kept), 0, 2);
    const auto combined = [&](double first, Term values, std::string_view how) {
        return scatterRows(expand(rows.like(first), {dimOf(starts, 0), dimOf(rows, 1)}), bags, values, how);
    };
    const Term counts = combined(0, spread(rows.like(1), rows), "add");
    const int64_t mode = a.integer("mode");
    return mode == 0   ? combined(0, rows, "add")
           : mode == 1 ? combined(0, rows, "add") / maximum(counts, 1)
                       : where(counts > 0, combined(-infinity, rows, "max"), 0);
}

template <int data, int input>
std::optional<Hazards> hazardsOfIndex(const Node &node)
{
    return Hazards{
        {.kind = Hazard::Kind::Index, .input = input, .axis = node.attributeOr<int64_t>("dim", 0), .data = data}};
}

template <int input>
std::optional<Hazards> hazardsOfWrite(const Node &node)
{
    std::optional<Hazards> hazards = hazardsOfIndex<0, input>(node);
    hazards->front().writes = true;
    return hazards;
}

/// Each index that is no mask picks along one axis.
template <bool writes>
std::optional<Hazards> hazardsOfSubscript(const Node &node)
{
    Hazards hazards;
    for (int64_t axis = 0; const int input : inputsNamed(node, "indices")) {
        const Value index = node.inputs[input];
        if (index && !isInteger(index.type().dtype))
            return writes ? std::nullopt : std::optional(hazards);
        hazards.push_back(
            {.kind = Hazard::Kind::Index, .input = input, .axis = axis++, .writes = writes, .wraps = true});
    }
    return hazards;
}

void inferIndexSizes(SizeCall &call)
{
    inferGatherSizes(call, call.node.attributeOr<int64_t>("dim", 0));
}

void definePicks(const Family &ops)
{
    constexpr Traits byIndex = {.inferSizes = inferIndexSizes, .hazards = hazardsOfIndex<0, 1>};
    // The other arguments concern only gradients.
    ops.add("embedding", "weight indices padding_idx= scale_grad_by_freq= sparse=", byIndex,
            [](A a) { return gather(a["weight"], forwardIndices(a, "indices")); });
    ops.add("index_select", "self index dim=", byIndex, [](A a) {
        const Term x = a["self"];
        return withRankOf(gather(withAnAxis(x), asVector(forwardIndices(a, "index")), a.integer("dim")), x);
    });
    ops.add("gather", "self index dim= sparse_grad=", byIndex, [](A a) {
        const Term index = forwardIndices(a, "index");
        return withRankOf(
            op("GatherElements", {withAnAxis(a["self"]), withAnAxis(index)}, {{"axis", a.integer("dim")}}), index);
    });
    ops.add("take", "self index", [](A a) { return gather(flattened(a["self"]), a["index"]); });
    ops.add("index.Tensor _unsafe_index.Tensor", "self indices*", {.hazards = hazardsOfSubscript<false>},
            [](A a) { return picked(a["self"], Subscript(a["self"], a.optionalTensors("indices"))); });
    constexpr Traits byMask = {.hazards = noHazards, .isSizedByValues = true};
    ops.add("nonzero argwhere", "self", byMask, [](A a) {
        const Term places = transpose(op("NonZero", {truthsOf(withAnAxis(a["self"]))}), {1, 0});
        return a["self"].rank() == 0 ? slice(places, 1, 0, 0) : places;
    });
    ops.add("masked_select", "self mask", byMask, [](A a) {
        const Term x = spread(a["self"], a["mask"]);
        return gather(flattened(x), placesOf(flattened(spread(a["mask"], x))));
    });
    ops.add("one_hot", "self num_classes=-1", [](A a) {
        const Term x = forwardIndices(a, "self");
        const Term given = a["num_classes"];
        return equal(unsqueeze(x, {-1}), iota(given.isSameAs(x.integer(-1)) ? reduceAll("ReduceMax", x) + 1 : given));
    });
    ops.add("embedding_bag embedding_bag.padding_idx _embedding_bag _embedding_bag_forward_only",
            "weight indices offsets per_sample_weights scale_grad_by_freq= mode=0 sparse= include_last_offset=0 "
            "padding_idx=-1",
            {.givenOutputs = 1}, embeddingBags);
}

void definePlacements(const Family &ops)
{
    constexpr Traits byIndex = {.hasInPlaceForm = true, .hazards = hazardsOfWrite<1>};
    ops.add("index_put", "self indices* values accumulate=0",
            {.hasInPlaceForm = true, .hazards = hazardsOfSubscript<true>}, indexPut);
    ops.add("put", "self index source accumulate=0", [](A a) {
        return withElements(a["self"], a["index"], a["source"], a.flag("accumulate") ? "add" : "none");
    });
    ops.add("select_scatter", "self src index dim=", {.hazards = hazardsOfWrite<2>}, [](A a) {
        const int axis = a.axis("dim", a["self"].rank());
        return withSlices(a["self"], axis, asVector(a["index"]), unsqueeze(a["src"], {axis}));
    });
    const auto hazardsOfSlice = [](const Node &node) {
        return node.inputs.size() == 2 ? noHazards(node) : std::nullopt;
    };
    ops.add("slice_scatter", "self src dim=0 start= end= step=1", {.hazards = hazardsOfSlice}, [](A a) {
        const int axis = a.axis("dim", a["self"].rank());
        const Term places = sliced(iota(dimOf(a["self"], axis)), 0, a.optional("start"), a.optional("end"), a["step"]);
        return withSlices(a["self"], axis, places, a["src"]);
    });
    ops.add("index_copy", "self index source dim=", byIndex, [](A a) {
        return withSlices(a["self"], a.axis("dim", a["self"].rank()), asVector(forwardIndices(a, "index")),
                          a["source"]);
    });
    ops.add("index_add", "self index source dim= alpha=1", byIndex, [](A a) {
        return withSlices(a.real("self"), a.axis("dim", a["self"].rank()), asVector(forwardIndices(a, "index")),
                          a.real("source") * a.real("alpha"), "add");
    });
    ops.add("index_fill.int_Scalar index_fill.int_Tensor", "self index value dim=", alsoInPlace, [](A a) {
        const Term places = asVector(a["index"]);
        const int axis = a.axis("dim", a["self"].rank());
        return withSlices(a["self"], axis, places, spread(a["value"], gather(a["self"], places, axis)));
    });
    ops.add("scatter.src", "self index src dim=", byIndex,
            [](A a) { return scattered(a, a["self"], a["src"], "none"); });
    ops.add("scatter.value", "self index value dim=", byIndex,
            [](A a) { return scattered(a, a["self"], a["value"], "none"); });
    ops.add("scatter_add", "self index src dim=", byIndex,
            [](A a) { return scattered(a, a.real("self"), a["src"], "add"); });
    ops.add("scatter_reduce.two", "self index src dim= reduce= include_self=1", byIndex, scatterReduce);
    ops.add("max_unpool2d", "self indices output_size=", [](A a) {
        return unpooled(a["self"], forwardIndices(a, "indices"), joinedSizes(a["self"], a.sizes("output_size")),
                        "none");
    });
    ops.add("bincount", "self weights minlength=0", {.isSizedByValues = true}, [](A a) {
        const Term x = forwardIndices(a, "self");
        const Term count = reduceAll("ReduceMax", concat({x + 1, asVector(a["minlength"])}, 0));
        const Term weights = a.has("weights") ? a.real("weights") : spread(x.like(1), x);
        return scatterRows(expand(weights.like(0), {count}), x, weights, "add");
    });
    ops.add("masked_scatter", "self mask source", alsoInPlace, [](A a) {
        const Term x = spread(a["self"], a["mask"]);
        const Term places = placesOf(flattened(spread(a["mask"], x)));
        return withElements(x, places, slice(flattened(a["source"]), 0, 0, dimOf(places, 0)), "none");
    });
}

} // namespace

void defineIndexOps(const Family &ops)
{
    definePicks(ops);
    definePlacements(ops);
}

} // namespace switchyard::pytorch
