// Views, copies, and the ops that join, cut and pad tensors.

#include "core/dialects/pytorch/ops/vocabulary.h"
#include "core/ops/sizes/size_rules.h"
#include "core/support/ranges.h"

namespace switchyard::pytorch {
namespace {

using enum Sharing;

constexpr Traits view(Sharing sharing)
{
    return {.sharing = sharing, .hazards = noHazards};
}

/// An integer argument as a Size; nothing for None.
std::optional<Size> sizeArgument(const SizeCall &call, std::string_view name)
{
    if (call.node.attributes.find(name))
        return Size(call.node.attribute<int64_t>(name));
    const std::vector<int> inputs = inputsNamed(call.node, name);
    if (inputs.empty())
        return std::nullopt;
    return call.elements(inputs[0]).size() == 1 ? call.elements(inputs[0])[0] : Size();
}

int axisArgument(const SizeCall &call)
{
    return math::normalizeAxis(call.node.attributeOr<int64_t>("dim", 0), static_cast<int>(call.dims(0).size()));
}

/// The shape is one constant vector, or a scalar for each axis.
void inferViewSizes(SizeCall &call)
{
    if (call.inputs.size() < 2)
        return;
    Sizes wanted;
    for (size_t index = 1; index < call.inputs.size(); ++index)
        std::ranges::copy(call.inputs[index].elements, std::back_inserter(wanted));
    call.inputs[1].elements = std::move(wanted);
    inferReshapeSizes(call, false);
}

void inferSliceSizes(SizeCall &call)
{
    Sizes dims = call.dims(0);
    Size &dim = dims[axisArgument(call)];
    dim = sliceLength(dim, sizeArgument(call, "start"), sizeArgument(call, "end"),
                      sizeArgument(call, "step").value_or(1));
    call.setDims(std::move(dims));
}

void inferFlattenSizes(SizeCall &call)
{
    Sizes dims = call.dims(0);
    const auto placeOf = [&](std::string_view name, int64_t fallback) {
        return dims.begin() + math::normalizeAxis(call.node.attributeOr(name, fallback), static_cast<int>(dims.size()));
    };
    if (dims.empty() || placeOf("start_dim", 0) > placeOf("end_dim", -1))
        return;
    const auto first = placeOf("start_dim", 0);
    const auto end = placeOf("end_dim", -1) + 1;
    *first = productOf(Sizes(first, end));
    dims.erase(first + 1, end);
    call.setDims(std::move(dims));
}

/// With sizes that are constant or are those of tensors, a view suits any run that its input comes from.
std::optional<Hazards> hazardsOfView(const Node &)
{
    return Hazards{{Hazard::Kind::Dimensions}};
}

std::optional<Hazards> hazardsOfSelect(const Node &node)
{
    const auto axis = node.attributeOr<int64_t>("dim", 0);
    return Hazards{{.kind = Hazard::Kind::Index, .input = 1, .axis = axis, .wraps = true}};
}

/// The inside of the brackets for a select or a slice.
std::string subscriptOf(const Node &node, const std::function<std::string(Value)> &spell)
{
    const auto spelled = [&](std::string_view name, int64_t usual) {
        if (const std::vector<int> inputs = inputsNamed(node, name); !inputs.empty() && node.inputs[inputs[0]])
            return spell(node.inputs[inputs[0]]);
        const Attribute *given = node.attributes.find(name);
        return !given || *given == Attribute(usual) ? std::string() : toString(*given);
    };
    const auto *dim = std::get_if<int64_t>(node.attributes.find("dim"));
    const int rank = node.inputs[0].type().shape.rank();
    const int64_t axis = !dim ? 0 : *dim < 0 ? *dim + rank : *dim;
    if (axis < 0 || axis >= rank)
        return {};
    std::string text = axis > 1 && axis == rank - 1 ? "..., " : "";
    for (int64_t skipped = 0; !text.starts_with('.') && skipped < axis; ++skipped)
        text += ":, ";
    if (node.op.name().starts_with("select"))
        return text + spelled("index", 0);
    const std::string step = spelled("step", 1);
    return text + spelled("start", 0) + ":" + spelled("end", INT64_MAX) + (step.empty() ? "" : ":" + step);
}

Term expanded(Term x, Terms sizes)
{
    // A -1 keeps an axis as it is, and so does a 1 in ONNX.
    for (Term &size : sizes)
        size = size.isSameAs(x.integer(-1)) ? x.integer(1) : size;
    return expand(x, {joinedSizes(x, sizes)});
}

Term squeezed(A a)
{
    const Term x = a["self"];
    // An open size stays, as it did on export, even in a run where it is 1.
    const Shape &declared = a.shapeOfFirstInput();
    Dims axes;
    for (const int64_t axis : a.isGiven("dim") ? a.axes("dim", x.rank()) : math::axisRange(0, x.rank())) {
        if (x.rank() > 0 && declared.dim(static_cast<int>(axis)) == 1)
            axes.push_back(axis);
    }
    return squeeze(x, axes);
}

Term movedAxes(A a)
{
    const Term x = a["self"];
    const Dims sources = a.axes("source", x.rank());
    const Dims destinations = a.axes("destination", x.rank());
    if (x.rank() == 0)
        return x;
    Dims order(x.rank(), -1);
    for (size_t i = 0; i < std::min(sources.size(), destinations.size()); ++i)
        order[destinations[i]] = sources[i];
    int64_t next = 0;
    for (int64_t &source : order) {
        while (source < 0 && std::ranges::count(sources, next) > 0)
            ++next;
        source = source < 0 ? next++ : source;
    }
    return transpose(x, order);
}

Term diagonalOf(A a, Term x)
{
    const int first = a.axis("dim1", x.rank());
    const int second = a.axis("dim2", x.rank());
    Dims order = math::axisRange(0, x.rank());
    order.erase(
        std::remove_if(order.begin(), order.end(), [&](int64_t axis) { return axis == first || axis == second; }),
        order.end());
    const Term columns = dimOf(x, second);
    const Term matrices = transpose(x, math::joinDims(order, {first, second}));
    const Term flat = reshape(matrices, {dimsOf(matrices, 0, -2), dimOf(x, first) * columns});
    const Term top = maximum(-a["offset"], 0);
    const Term left = maximum(a["offset"], 0);
    const Term steps = iota(maximum(minimum(dimOf(x, first) - top, columns - left), 0));
    return gather(flat, (steps + top) * columns + steps + left, -1);
}

/// Pieces of this length, of which the last may be shorter.
Terms piecesOf(A a, Term length)
{
    Terms pieces;
    for (int index = 0; index < a.outputCount(); ++index)
        pieces.push_back(slice(a["self"], a.integer("dim"), length * index, length * (index + 1)));
    return pieces;
}

Term concatenated(A a)
{
    Terms parts;
    for (const Term &part : a.tensors("tensors")) {
        // An empty vector may stand beside tensors of any shape.
        if (part.shape() != Shape(Dims{0}) || a.shape().rank() == 1)
            parts.push_back(cast(part, a.dtype()));
    }
    if (parts.empty())
        math::fail("There is nothing to join.");
    return concat(parts, a.integer("dim"));
}

Term repeated(Term x, Terms counts)
{
    x = unsqueeze(x, math::axisRange(0, std::max<int64_t>(std::ssize(counts) - x.rank(), 0)));
    counts.insert(counts.begin(), x.rank() - counts.size(), x.integer(1));
    return x.rank() == 0 ? x : op("Tile", {x, joinedSizes(x, counts)});
}

Term rolled(A a)
{
    const Terms shifts = a.sizes("shifts");
    const Dims axes = a.has("dims") ? a.ints("dims") : Dims{0};
    Term x = a.has("dims") ? a["self"] : flattened(a["self"]);
    if (shifts.size() != axes.size())
        math::fail("There must be a shift for each axis.");
    for (size_t i = 0; i < axes.size(); ++i) {
        const Term cut = floorMod(-shifts[i], maximum(dimOf(x, axes[i]), 1));
        x = concat({slice(x, axes[i], cut), slice(x, axes[i], 0, cut)}, axes[i]);
    }
    return a.has("dims") ? x : reshape(x, {shapeOf(a["self"])});
}

Term triangle(A a)
{
    const Term x = a["self"];
    const Term distances = iota(dimOf(x, -1)) - along(iota(dimOf(x, -2)), 0, 2);
    const Term isKept = a.op() == "tril" ? distances <= a["diagonal"] : distances >= a["diagonal"];
    return where(isKept, x, 0);
}

Term shuffledPixels(A a)
{
    const Term x = a["self"];
    const bool grows = a.op() == "pixel_shuffle";
    const Term factor = a[grows ? "upscale_factor" : "downscale_factor"];
    const Term batch = dimsOf(x, 0, -3);
    const Term channels = dimOf(x, -3);
    const Term height = dimOf(x, -2);
    const Term width = dimOf(x, -1);
    const Term area = factor * factor;
    const Term planes = productOf(dimsOf(x, 0, -2));
    if (grows)
        return reshape(transpose(reshape(x, {planes / area, factor, factor, height, width}), {0, 3, 1, 4, 2}),
                       {batch, channels / area, height * factor, width * factor});
    return reshape(transpose(reshape(x, {planes, height / factor, factor, width / factor, factor}), {0, 2, 4, 1, 3}),
                   {batch, channels * area, height / factor, width / factor});
}

void defineCopies(const Family &ops)
{
    const auto same = [](A a) { return a["self"]; };
    ops.add("alias detach detach_ lift_fresh resolve_conj resolve_neg", "self", view(Same), same);
    ops.add("clone lift_fresh_copy", "self", view(None), same);
    ops.add("contiguous", "self", view(SameOrCopy), same);
    ops.add("to.dtype to.device to.dtype_layout",
            "self dtype= copy=", {.sharing = SameOrCopy, .meaning = Meaning::Cast, .hazards = noHazards}, same);
    ops.add("_to_copy torch:sym_float torch:sym_int", "self dtype=", {.meaning = Meaning::Cast, .hazards = noHazards},
            same);
    ops.add("type_as to.other", "self other copy=", view(SameOrCopy), same);
    ops.add("copy", "self src", {.hasInPlaceForm = true, .hazards = noHazards},
            [](A a) { return spread(a.as("src", a.dtype()), a["self"]); });
    const auto passElementOn = [](SizeCall &call) { call.setElements(call.elements(0)); };
    ops.add("item _local_scalar_dense", "self", {.inferSizes = passElementOn, .hazards = noHazards},
            [](A a) { return asScalar(a["self"]); });
    const auto readSize = [](SizeCall &call) { call.setElements({call.dims(0)[axisArgument(call)]}); };
    ops.add("sym_size.int", "self dim=", {.meaning = Meaning::ShapeOf, .inferSizes = readSize, .hazards = noHazards},
            [](A a) { return dimOf(a["self"], a.axis("dim", a["self"].rank())); });
    ops.add("sym_numel", "self", {.meaning = Meaning::ShapeOf, .hazards = noHazards},
            [](A a) { return productOf(shapeOf(a["self"])); });
}

void defineViews(const Family &ops)
{
    const auto sized = [](Sharing sharing, void (*inferSizes)(SizeCall &) = nullptr) {
        return Traits{.sharing = sharing, .inferSizes = inferSizes, .hazards = hazardsOfView};
    };
    ops.add("view _unsafe_view", "self size", sized(Reshaped, inferViewSizes),
            [](A a) { return reshape(a["self"], {joinedSizes(a["self"], a.sizes("size"))}); });
    ops.add("reshape", "self shape", sized(ReshapedOrCopy, inferViewSizes),
            [](A a) { return reshape(a["self"], {joinedSizes(a["self"], a.sizes("shape"))}); });
    const auto reshapeAs = [](A a) { return reshape(a["self"], {shapeOf(a["other"])}); };
    const auto takeOthersSizes = [](SizeCall &call) { call.setDims(call.dims(1)); };
    ops.add("view_as", "self other", sized(Reshaped, takeOthersSizes), reshapeAs);
    ops.add("reshape_as", "self other", sized(ReshapedOrCopy, takeOthersSizes), reshapeAs);
    ops.add("flatten.using_ints", "self start_dim=0 end_dim=-1",
            {.sharing = ReshapedOrCopy, .inferSizes = inferFlattenSizes, .hazards = noHazards}, [](A a) {
                const Term x = withAnAxis(a["self"]);
                const int first = a.axis("start_dim", x.rank());
                const int end = a.axis("end_dim", x.rank()) + 1;
                Term count = x.integer(1);
                for (int axis = first; axis < end; ++axis)
                    count = axis == first ? dimOf(x, axis) : count * dimOf(x, axis);
                return reshape(x, {dimsOf(x, 0, first), count, dimsOf(x, end)});
            });
    ops.add("ravel", "self", view(ReshapedOrCopy), [](A a) { return flattened(a["self"]); });
    ops.add("unflatten.int", "self dim= sizes=", sized(Reshaped), [](A a) {
        const Term x = a["self"];
        const int axis = a.axis("dim", x.rank());
        Terms sizes = a.sizes("sizes");
        Term product = x.integer(-1);
        for (const Term &size : sizes)
            product = product * size;
        for (Term &size : sizes)
            size = size.isSameAs(x.integer(-1)) ? dimOf(x, axis) / product : size;
        return reshape(x, {dimsOf(x, 0, axis), joinedSizes(x, sizes), dimsOf(x, axis + 1)});
    });
    ops.add("unsqueeze unsqueeze_", "self dim=", view(Reshaped),
            [](A a) { return unsqueeze(a["self"], {a.integer("dim")}); });
    ops.add("squeeze squeeze.dim squeeze.dims squeeze_ squeeze_.dim squeeze_.dims", "self dim=", view(Reshaped),
            squeezed);
    ops.add("expand broadcast_to", "self size implicit=", sized(Picked),
            [](A a) { return expanded(a["self"], a.sizes("size")); });
    ops.add("expand_as", "self other", sized(Picked), [](A a) { return spread(a["self"], a["other"]); });
    ops.add("permute", "self dims=", view(Picked), [](A a) {
        return a["self"].rank() == 0 ? a["self"] : transpose(a["self"], a.axes("dims", a["self"].rank()));
    });
    ops.add("transpose.int transpose_ swapdims", "self dim0= dim1=", view(Swapped), [](A a) {
        return swapAxes(a["self"], a.axis("dim0", a["self"].rank()), a.axis("dim1", a["self"].rank()));
    });
    ops.add("swapaxes", "self axis0= axis1=", view(Swapped), [](A a) {
        return swapAxes(a["self"], a.axis("axis0", a["self"].rank()), a.axis("axis1", a["self"].rank()));
    });
    ops.add("t t_ mT", "self", view(Swapped),
            [](A a) { return a["self"].rank() < 2 ? a["self"] : swapAxes(a["self"], -2, -1); });
    ops.add("numpy_T", "self", view(Swapped), [](A a) {
        Dims order = math::axisRange(0, a["self"].rank());
        std::ranges::reverse(order);
        return order.size() < 2 ? a["self"] : transpose(a["self"], order);
    });
    ops.add("movedim.int movedim.intlist moveaxis.int moveaxis.intlist", "self source= destination=", view(Picked),
            movedAxes);
    ops.add("diagonal", "self offset=0 dim1=0 dim2=1", view(Picked), [](A a) { return diagonalOf(a, a["self"]); });
    ops.add("diagonal_scatter", "self src offset=0 dim1=0 dim2=1", view(None), [](A a) {
        const Term x = a["self"];
        const Term places = flattened(diagonalOf(a, placesIn(x)));
        return reshape(scatterRows(flattened(x), places, flattened(a.as("src", x.dtype())), "none"), {shapeOf(x)});
    });
    ops.add("unfold", "self dimension= size= step=", sized(Picked), [](A a) {
        const Term x = a["self"];
        const int axis = a.axis("dimension", x.rank());
        const Term starts = iota((dimOf(x, axis) - a["size"]) / a["step"] + 1) * a["step"];
        return moveAxis(gather(x, along(starts, 0, 2) + iota(a["size"]), axis), axis + 1, x.rank());
    });
    ops.add("broadcast_tensors", "tensors*", view(Doubtful), [](A a) {
        Term all = a["tensors"];
        for (const Term &part : a.tensors("tensors"))
            all = spread(all, part);
        return transformed(a.tensors("tensors"), [all](Term part) { return spread(part, all); });
    });
    ops.add("meshgrid meshgrid.indexing", "tensors* indexing=ij", view(Doubtful), [](A a) {
        Terms vectors = transformed(a.tensors("tensors"), flattened);
        const int swapped = a.text("indexing") == "xy" && vectors.size() > 1 ? 1 : 0;
        std::swap(vectors.at(0), vectors[swapped]);
        const Term shape = joinedSizes(vectors[0], transformed(vectors, [](Term x) { return dimOf(x, 0); }));
        for (int axis = 0; Term & vector : vectors)
            vector = expand(along(vector, axis++, static_cast<int>(vectors.size())), {shape});
        std::swap(vectors[0], vectors[swapped]);
        return vectors;
    });
}

void defineCuts(const Family &ops)
{
    ops.add("select.int",
            "self index dim=", {.sharing = Selected, .hazards = hazardsOfSelect, .subscript = subscriptOf},
            [](A a) { return gather(a["self"], a["index"], a.integer("dim")); });
    const auto hazardsOfSlice = [](const Node &node) {
        return node.inputs.size() == 1 ? noHazards(node) : std::nullopt;
    };
    ops.add("slice.Tensor", "self dim=0 start= end= step=1",
            {.sharing = Sliced, .inferSizes = inferSliceSizes, .hazards = hazardsOfSlice, .subscript = subscriptOf},
            [](A a) { return sliced(a["self"], a.integer("dim"), a.optional("start"), a.optional("end"), a["step"]); });
    ops.add("narrow", "self dim= start= length=", {.sharing = Picked}, [](A a) {
        const Term start = where(a["start"] < 0, a["start"] + dimOf(a["self"], a.integer("dim")), a["start"]);
        return slice(a["self"], a.integer("dim"), start, start + a["length"]);
    });
    constexpr Traits cut = {.sharing = Picked, .hazards = hazardsOfView};
    ops.add("split.Tensor", "self split_size= dim=0", cut, [](A a) { return piecesOf(a, a["split_size"]); });
    ops.add("chunk", "self chunks= dim=0", cut,
            [](A a) { return piecesOf(a, (dimOf(a["self"], a.integer("dim")) + a["chunks"] - 1) / a["chunks"]); });
    ops.add("split_with_sizes", "self split_sizes= dim=0", cut, [](A a) {
        Term end = a["self"].integer(0);
        return transformed(a.sizes("split_sizes"), [&](Term size) {
            const Term begin = std::exchange(end, end + size);
            return slice(a["self"], a.integer("dim"), begin, end);
        });
    });
    ops.add("tensor_split.sections", "self sections= dim=0", cut, [](A a) {
        const Term length = dimOf(a["self"], a.integer("dim"));
        const auto startOf = [&](int64_t index) {
            return length / a["sections"] * length.integer(index)
                   + minimum(length.integer(index), floorMod(length, a["sections"]));
        };
        return transformed(math::axisRange(0, a.outputCount()), [&](int64_t index) {
            return slice(a["self"], a.integer("dim"), startOf(index), startOf(index + 1));
        });
    });
    ops.add("tensor_split.indices", "self indices= dim=0", cut, [](A a) {
        Terms ends = a.sizes("indices");
        ends.push_back(a["self"].integer(INT64_MAX));
        Term begin = a["self"].integer(0);
        return transformed(
            ends, [&](Term end) { return slice(a["self"], a.integer("dim"), std::exchange(begin, end), end); });
    });
    ops.add("unbind.int", "self dim=0", cut, [](A a) {
        return transformed(math::axisRange(0, a.outputCount()), [&a](int64_t index) {
            return gather(a["self"], a["self"].integer(index), a.integer("dim"));
        });
    });
}

void defineJoins(const Family &ops)
{
    constexpr Traits harmless = view(None);
    ops.add("cat cat.out concat concatenate", "tensors* dim=0", {.meaning = Meaning::Concat, .hazards = noHazards},
            concatenated);
    ops.add("stack", "tensors* dim=0", harmless, [](A a) {
        return stack(transformed(a.tensors("tensors"), [&a](Term x) { return cast(x, a.dtype()); }), a.integer("dim"));
    });
    ops.add("repeat", "self repeats=", [](A a) { return repeated(a["self"], a.sizes("repeats")); });
    ops.add("tile", "self dims=", [](A a) { return repeated(a["self"], a.sizes("dims")); });
    ops.add("repeat_interleave.self_int", "self repeats= dim= output_size=", [](A a) {
        const Term x = a.has("dim") ? a["self"] : flattened(a["self"]);
        const int64_t axis = a.has("dim") ? a.integer("dim") : 0;
        return gather(x, iota(dimOf(x, axis) * a["repeats"]) / maximum(a["repeats"], 1), axis);
    });
    ops.add("flip", "self dims=", harmless, [](A a) {
        Term x = a["self"];
        for (const int64_t axis : x.rank() == 0 ? Dims() : a.axes("dims", x.rank()))
            x = reversed(x, axis);
        return x;
    });
    ops.add("roll", "self shifts= dims=", harmless, rolled);
    ops.add("tril triu", "self diagonal=0", {.hasInPlaceForm = true, .hazards = noHazards}, triangle);
    ops.add("channel_shuffle", "self groups=", [](A a) {
        const Term channels = dimOf(a["self"], 1);
        const Term places = reshape(iota(channels), {a["groups"], channels / a["groups"]});
        return gather(a["self"], flattened(swapAxes(places, 0, 1)), 1);
    });
    ops.add("pixel_shuffle", "self upscale_factor=", shuffledPixels);
    ops.add("pixel_unshuffle", "self downscale_factor=", shuffledPixels);
    constexpr Traits padding = {.inferSizes = probeSteppedSizes};
    ops.add("pad constant_pad_nd", "self pad= mode=constant value=0", padding, [](A a) {
        if (!isAmong(a.text("mode"), "constant reflect replicate circular"))
            refuse("pad in this mode");
        return padded(a["self"], a.sizes("pad"), a.text("mode"), a.as("value", a.dtype()));
    });
    ops.add("reflection_pad1d reflection_pad2d reflection_pad3d", "self padding=", padding,
            [](A a) { return padded(a["self"], a.sizes("padding"), "reflect"); });
    ops.add("replication_pad1d replication_pad2d replication_pad3d", "self padding=", padding,
            [](A a) { return padded(a["self"], a.sizes("padding"), "replicate"); });
}

} // namespace

void defineShapeOps(const Family &ops)
{
    defineCopies(ops);
    defineViews(ops);
    defineCuts(ops.of(Category::Index));
    defineJoins(ops);
}

} // namespace switchyard::pytorch
