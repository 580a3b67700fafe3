// Convolutions and pools. ONNX has only the layout with the channels first.

#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/tensor/axes.h"
#include "core/tensor/cast.h"

namespace switchyard::lowering {
namespace {

/// The window of one node, over the spatial axes.
class Sliding {
public:
    explicit Sliding(C c) : rank(c.opName().find("3D") == std::string::npos ? 4 : 5), m_call(c) {}

    Term asOutput(Term image) const
    {
        m_call.builder().refine(image, Shape::ofRank(rank));
        return m_call.inOwnFormat(image);
    }

    /// The spatial part of a list that has an entry for every axis. The others must be `neutral`.
    Ints spatial(std::span<const int64_t> all, int64_t neutral = 1) const
    {
        const int first = m_call.hasChannelsFirst() ? 2 : 1;
        if (std::ssize(all) != rank || all[0] != neutral || all[first == 2 ? 1 : rank - 1] != neutral)
            throw Error("its window moves over the batch or the channels");
        const Ints part(all.begin() + first, all.begin() + first + rank - 2);
        if (std::ranges::min(part) < neutral)
            throw Error("its window is malformed");
        return part;
    }

    void setWindow(Ints spatialSizes, std::span<const int64_t> allStrides)
    {
        if (std::ranges::count(spatialSizes, unknownDim) > 0)
            throw Error("the size of its filter is not known", giveShapes);
        sizes = std::move(spatialSizes);
        strides = spatial(allStrides);
        dilations = spatial(m_call.node().attributeOr("dilations", m_call.node().attributeOr("rates", Ints(rank, 1))));
    }

    /// For each spatial axis the padding before, and then for each that after. `dims` are the image's.
    Term padding(const Terms &dims) const
    {
        Pieces before;
        Pieces after;
        const auto &kind = m_call.attribute<std::string>("padding");
        for (size_t i = 0; i < sizes.size(); ++i) {
            const Term stride = dims[i].integer(strides[i]);
            Term total = stride.integer(kind == "SAME" ? extent(i) - 1 : 0);
            if (kind == "SAME" && strides[i] > 1 && extent(i) > 1)
                total = maximum(total - floorMod(dims[i] - 1, stride), 0);
            before.push_back(kind == "EXPLICIT" ? Piece(explicitPadding(0)[i]) : total / 2);
            after.push_back(kind == "EXPLICIT" ? Piece(explicitPadding(1)[i]) : total - total / 2);
        }
        before.insert(before.end(), after.begin(), after.end());
        return joined(dims[0], before);
    }

    Term padding(Term image) const
    {
        Terms dims;
        for (int axis = 2; axis < rank; ++axis)
            dims.push_back(dimOf(image, axis));
        return padding(dims);
    }

    /// Adds the padding to `attributes`. False if ONNX Runtime would not work it out as TensorFlow does.
    bool describePadding(Term image, Attributes &attributes) const
    {
        const Tensor *known = padding(image).constant();
        if (!known)
            return describeSamePadding(attributes);
        const Dims amounts = known->toInts();
        attributes.set("pads", Ints(amounts.begin(), amounts.end()));
        return true;
    }

    /// The same for a pool, which is left VALID if this fails. ONNX Runtime merges a Pad of zeros into any pool that
    /// has no "auto_pad", although those zeros count and the pool's own padding does not.
    bool describePoolPadding(Term image, Attributes &attributes) const
    {
        attributes.set("auto_pad", std::string("VALID"));
        const Tensor *known = padding(image).constant();
        return (known && std::ranges::max(known->toInts()) == 0) || describeSamePadding(attributes);
    }

    Term padded(Term image, Term filler = {}) const
    {
        const Term amounts = padding(image);
        return pad(image, {0, 0, slice(amounts, 0, 0, rank - 2)}, {0, 0, slice(amounts, 0, rank - 2)}, filler);
    }

    Attributes poolAttributes() const { return {{"kernel_shape", sizes}, {"strides", strides}}; }

    int64_t extent(size_t axis) const { return (sizes[axis] - 1) * dilations[axis] + 1; }

    const int rank;
    Ints sizes;
    Ints strides;
    Ints dilations;

private:
    bool describeSamePadding(Attributes &attributes) const
    {
        for (size_t i = 0; i < sizes.size(); ++i) {
            if (dilations[i] > 1 || sizes[i] < strides[i])
                return false;
        }
        if (m_call.attribute<std::string>("padding") != "SAME")
            return false;
        attributes.set("auto_pad", std::string("SAME_UPPER"));
        return true;
    }

    Ints explicitPadding(int side) const
    {
        const Ints &pairs = m_call.attribute<Ints>("explicit_paddings");
        Ints counts;
        for (size_t i = side; i < pairs.size(); i += 2)
            counts.push_back(pairs[i]);
        return spatial(counts, 0);
    }

    C m_call;
};

/// Input 1, as [outputs, inputs of a group, spatial...].
struct Filter {
    /// `channels` are those of the image that the forward convolution reads.
    Filter(C c, Sliding &sliding, int64_t channels)
    {
        const int rank = sliding.rank;
        weights = c.atRank(1, rank);
        const Dims dims = weights.shape().dims();
        sliding.setWindow(Ints(dims.begin(), dims.end() - 2), c.attribute<Ints>("strides"));
        const int64_t inputs = dims[rank - 2];
        int64_t groups = 1;
        if (c.opName().starts_with("Depthwise")) {
            groups = std::max(inputs, channels);
            weights = reshape(weights, {dims[0], dims[1], 1, -1});
        } else if (inputs > 0 && channels > 0) {
            groups = channels / inputs;
        } else if (inputs > 0 && !c.opName().ends_with("Input") && !c.opName().ends_with("InputV2")) {
            c.builder().warn("The number of channels that a convolution reads is not known, so it is taken to be its "
                             "filter's. If the convolution is a grouped one, runs will fail.",
                             giveShapes);
        }
        if (groups < 1)
            throw Error("the number of its channels is not known", giveShapes);
        weights = transpose(weights, math::joinDims({rank - 1, rank - 2}, math::axisRange(0, rank - 2)));
        attributes = {{"kernel_shape", sliding.sizes},
                      {"strides", sliding.strides},
                      {"dilations", sliding.dilations},
                      {"group", groups}};
    }

    Term weights;
    /// Those of the convolution, less its padding.
    Attributes attributes;
};

Term convolution(C c)
{
    Sliding sliding(c);
    Term image = c.image(0, sliding.rank);
    const Filter filter(c, sliding, image.shape().dim(1));
    Attributes attributes = filter.attributes;
    if (!sliding.describePadding(image, attributes))
        image = sliding.padded(image);
    return sliding.asOutput(op("Conv", {image, filter.weights}, attributes));
}

/// The sizes are those of the whole image, or for Conv2DBackpropInput perhaps only its height and width.
Term transposedConvolution(C c)
{
    Sliding sliding(c);
    const int count = sliding.rank - 2;
    const Term gradient = c.image(2, sliding.rank);
    const Shape &result = c.node().outputs[0].shape;
    const Filter filter(c, sliding, result.dim(c.hasChannelsFirst() ? 1 : -1));
    const int first = c[0].shape().dim(0) == count ? 0 : c.hasChannelsFirst() ? 2 : 1;
    Terms dims;
    Pieces reached;
    for (int i = 0; i < count; ++i) {
        dims.push_back(elementOf(asInt64(c[0]), first + i));
        reached.emplace_back((dimOf(gradient, i + 2) - 1) * gradient.integer(sliding.strides[i])
                             + gradient.integer(sliding.extent(i)));
    }
    const Term begins = slice(sliding.padding(dims), 0, 0, count);
    const Term ends = begins + joined(begins, Pieces(dims.begin(), dims.end()));
    const Term excess = joined(begins, reached) - ends;
    Attributes attributes = filter.attributes;
    if (const Tensor *crops = joined(begins, {begins, maximum(excess, 0)}).constant()) {
        const Dims pads = crops->toInts();
        attributes.set("pads", Ints(pads.begin(), pads.end()));
        const Term image = op("ConvTranspose", {gradient, filter.weights}, attributes);
        return sliding.asOutput(pad(image, {begins.ints(Dims(count + 2, 0))}, {0, 0, maximum(-excess, 0)}));
    }
    const Term whole = pad(op("ConvTranspose", {gradient, filter.weights}, attributes),
                           {begins.ints(Dims(count + 2, 0))}, {0, 0, maximum(-excess, 0)});
    return sliding.asOutput(op("Slice", {whole, begins, ends, begins.ints(math::axisRange(2, count + 2))}));
}

Sliding poolOf(C c)
{
    Sliding sliding(c);
    if (c.opName().ends_with("V2")) {
        // Either input may be refused, and compilers differ in which argument they evaluate first.
        const Dims strides = c.ints(2);
        sliding.setWindow(sliding.spatial(c.ints(1)), strides);
    } else {
        sliding.setWindow(sliding.spatial(c.attribute<Ints>(c.node().findAttribute("ksizes") ? "ksizes" : "ksize")),
                          c.attribute<Ints>("strides"));
    }
    return sliding;
}

/// Both count through the flat image, each in its own layout.
Terms maxPoolWithPlaces(C c, Term image, const Attributes &attributes)
{
    const Terms pooled = opWithOutputs(2, "MaxPool", {image}, attributes);
    const Term pixels = productOf(dimsOf(image, 2));
    const Term channels = dimOf(image, 1);
    const Term plane = pooled[1] / pixels;
    Term places = floorMod(pooled[1], pixels) * channels + floorMod(plane, channels);
    if (c.attribute<bool>("include_batch_in_index"))
        places = places + plane / channels * (pixels * channels);
    return {channelsLast(pooled[0]), narrowed(channelsLast(places), c.outputDType(1))};
}

Terms maxPool(C c)
{
    const Sliding sliding = poolOf(c);
    Term image = c.image(0, sliding.rank);
    Attributes attributes = sliding.poolAttributes();
    // No Pad is merged into a pool that gives its places.
    if (c.outputCount() == 2 && sliding.describePadding(image, attributes))
        return maxPoolWithPlaces(c, image, attributes);
    if (!sliding.describePoolPadding(image, attributes))
        image = sliding.padded(image, c.builder().constant(math::lowestOf(image.dtype(), true)));
    return {sliding.asOutput(op("MaxPool", {image}, attributes))};
}

/// Padding does not count towards an average.
Term averagePool(C c)
{
    const Sliding sliding = poolOf(c);
    const Term image = c.image(0, sliding.rank);
    Attributes attributes = sliding.poolAttributes();
    if (sliding.describePoolPadding(image, attributes))
        return sliding.asOutput(op("AveragePool", {image}, attributes));
    const auto pooled = [&](Term x) { return op("AveragePool", {sliding.padded(x)}, attributes); };
    return sliding.asOutput(pooled(image) / pooled(expand(image.like(1), {1, 1, dimsOf(image, 2)})));
}

Term patches(C c)
{
    const Sliding sliding = poolOf(c);
    Term x = channelsLast(sliding.padded(c.image(0, sliding.rank)));
    for (const int i : {1, 0}) {
        const Term stride = x.integer(sliding.strides[i]);
        const Term count = (dimOf(x, i + 1) - x.integer(sliding.extent(i)) + stride) / stride;
        const Term taps = iota(x.integer(sliding.sizes[i])) * x.integer(sliding.dilations[i]);
        x = gather(x, unsqueeze(iota(count) * stride, {1}) + taps, i + 1);
    }
    x = transpose(x, {0, 1, 3, 2, 4, 5});
    return reshape(x, {dimsOf(x, 0, 3), productOf(dimsOf(x, 3))});
}

/// ONNX divides alpha by the size of the window.
Term localResponse(C c)
{
    const Sliding sliding(c);
    const int64_t size = 2 * c.attribute<int64_t>("depth_radius") + 1;
    return sliding.asOutput(op("LRN", {c.image(0, sliding.rank)},
                               {{"size", size},
                                {"alpha", c.attribute<float>("alpha") * static_cast<float>(size)},
                                {"beta", c.attribute<float>("beta")},
                                {"bias", c.attribute<float>("bias")}}));
}

} // namespace

void addWindowRules(Rules &rules)
{
    rules.add({"Conv2D", "Conv3D", "DepthwiseConv2dNative"}, convolution);
    rules.add({"Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"},
              transposedConvolution);
    rules.add({"MaxPool", "MaxPoolV2", "MaxPool3D", "MaxPoolWithArgmax"}, maxPool);
    rules.add({"AvgPool", "AvgPool3D"}, averagePool);
    rules.add({"ExtractImagePatches"}, patches);
    rules.add({"LRN"}, localResponse);
}

} // namespace switchyard::lowering
