// Fourier transforms, and the windows that go with them. Complex tensors are pairs, so axes here count from the front.

#include "core/dialects/pytorch/ops/complex_numbers.h"
#include "core/ops/arithmetic_rules.h"

#include <numbers>

namespace switchyard::pytorch {
namespace {

/// What a transform of n points is divided by, in PyTorch's numbering.
enum class Scaling { None, ByRoot, ByLength };

Term asPairs(A a, std::string_view name)
{
    return a.isComplex(name) ? a.real(name) : Complex::of(a, name).pairs();
}

Term fourier(Term pairs, int axis, bool isInverse, Scaling scaling)
{
    const int last = pairs.rank() - 2;
    const Term lines = axis == last ? pairs : moveAxis(pairs, axis, last);
    const Term flat = reshape(lines, {productOf(dimsOf(lines, 0, -2)), dimOf(lines, -2), 2});
    // ONNX Runtime's float32 transform loses digits on lengths that are no power of two.
    Term done = op("DFT", {cast(flat, DType::Float64)}, {{"inverse", int64_t{isInverse}}});
    // ONNX divides the inverse by the length, and the other by nothing.
    const Term length = cast(dimOf(pairs, axis), DType::Float64);
    if (scaling != (isInverse ? Scaling::ByLength : Scaling::None)) {
        const Term factor = scaling == Scaling::ByRoot ? op("Sqrt", {length}) : length;
        done = isInverse ? done * factor : done / factor;
    }
    const Term result = reshape(cast(done, pairs.dtype()), {shapeOf(lines)});
    pairs.builder().refine(result, lines.shape());
    return axis == last ? result : moveAxis(result, last, axis);
}

/// Cut short, or filled up with zeros.
Term withLength(Term x, int axis, Term length)
{
    Pieces after(x.rank(), 0);
    after[axis] = maximum(length - dimOf(x, axis), 0);
    return slice(pad(x, Pieces(x.rank(), 0), after), axis, 0, length);
}

Term firstHalf(Term spectrum, int axis)
{
    return slice(spectrum, axis, 0, dimOf(spectrum, axis) / 2 + 1);
}

/// The real signal of this length whose spectrum begins with `half`.
Term signalOf(Term half, int axis, Term length, Scaling scaling)
{
    const Term places = iota(length);
    const Complex x =
        Complex::ofPairs(gather(withLength(half, axis, length / 2 + 1), minimum(places, length - places), axis));
    const Term isMirrored = along(places * 2 > length, axis, x.real.rank());
    const Term whole = Complex{x.real, where(isMirrored, -x.imaginary, x.imaginary)}.pairs();
    return Complex::ofPairs(fourier(whole, axis, true, scaling)).real;
}

struct Transform {
    Dims axes;
    bool isInverse = false;
    /// The spectrum is that of a real signal, and has only the first half of the last axis.
    bool isHalved = false;
    Scaling scaling = Scaling::None;
    /// Empty, or for each axis the signal's length, which is null to leave it as it is.
    Terms lengths;
};

Term applied(Transform transform, Term x)
{
    if (transform.axes.empty() || x.rank() < 2 || transform.lengths.size() > transform.axes.size())
        math::fail("The axes to transform do not suit the tensor.");
    transform.lengths.resize(transform.axes.size());
    for (size_t i = 0; i < transform.axes.size(); ++i) {
        const auto axis = static_cast<int>(transform.axes[i]);
        const Term length = transform.lengths[i];
        const bool isHalved = transform.isHalved && i + 1 == transform.axes.size();
        if (isHalved && transform.isInverse)
            return signalOf(x, axis, length ? length : (dimOf(x, axis) - 1) * 2, transform.scaling);
        x = fourier(length ? withLength(x, axis, length) : x, axis, transform.isInverse, transform.scaling);
        x = isHalved ? firstHalf(x, axis) : x;
    }
    return x;
}

/// _fft_r2c, _fft_c2c and _fft_c2r, to which the others decompose.
Term basicTransform(A a)
{
    const Term x = asPairs(a, "self");
    Transform transform = {.axes = a.axes("dim", x.rank() - 1),
                           .isInverse = !a.flag("forward") || a.has("last_dim_size"),
                           .isHalved = a.flag("onesided") || a.has("last_dim_size"),
                           .scaling = static_cast<Scaling>(std::clamp<int64_t>(a.integer("normalization"), 0, 2))};
    transform.lengths.resize(std::max<size_t>(transform.axes.size(), 1));
    transform.lengths.back() = a.optional("last_dim_size");
    return applied(transform, x);
}

/// For ops named like fft_fft, fft_rfft2 and fft_irfftn.
Term namedTransform(A a)
{
    const Term x = asPairs(a, "self");
    const int rank = x.rank() - 1;
    Transform transform = {.isInverse = a.op().starts_with("fft_i"),
                           .isHalved = a.op().find('r') != std::string_view::npos};
    for (const Term &length : a.has("s") ? a.sizes("s") : a.has("n") ? Terms{a["n"]} : Terms())
        transform.lengths.push_back(length.isSameAs(x.integer(-1)) ? Term() : length);
    const int64_t count = a.op().ends_with('t')       ? 1
                          : a.op().ends_with('2')     ? 2
                          : transform.lengths.empty() ? rank
                                                      : std::ssize(transform.lengths);
    transform.axes = a.has("dim") ? a.axes("dim", rank) : math::axisRange(std::max<int64_t>(rank - count, 0), rank);
    const std::string norm = a.text("norm");
    transform.scaling = norm == "ortho"                              ? Scaling::ByRoot
                        : (norm == "forward") == transform.isInverse ? Scaling::None
                                                                     : Scaling::ByLength;
    return applied(transform, x);
}

/// What stft and istft have in common.
struct Framing {
    explicit Framing(A a) : size(a["n_fft"]), hop(a.has("hop_length") ? a["hop_length"] : size / 4), margin(size / 2)
    {
        if (a.isComplex("window") || a.flag("align_to_window"))
            refuse("take a window that is complex, or is aligned to the frames' starts");
        const Term length = a.has("win_length") ? a["win_length"] : size;
        const Term given = a.has("window") ? a.real("window") : expand(a.real("self").like(1), {length});
        const Term before = (size - length) / 2;
        window = pad(given, {before}, {size - length - before});
    }

    /// As [frame, place in the frame], the places in the signal.
    Term places(Term frameCount) const { return along(iota(frameCount) * hop, 0, 2) + iota(size); }

    Term size;
    Term hop;
    /// What `center` adds at each end of the signal.
    Term margin;
    Term window;
};

Term shortTimeTransform(A a)
{
    const Framing framing(a);
    const Term signal = a.real("self");
    if (a.isComplex("self"))
        refuse("take the stft of a complex signal");
    const int axis = signal.rank() - 1;
    const Term x = a.flag("center")
                       ? padded(signal, {framing.margin, framing.margin}, a.text("pad_mode"), signal.like(0))
                       : signal;
    const Term frames =
        gather(x, framing.places((dimOf(x, axis) - framing.size) / framing.hop + 1), axis) * framing.window;
    const Term spectra = fourier(Complex{frames, spread(x.like(0), frames)}.pairs(), axis + 1, false,
                                 a.flag("normalized") ? Scaling::ByRoot : Scaling::None);
    return swapAxes(a.flag("onesided") ? firstHalf(spectra, axis + 1) : spectra, axis, axis + 1);
}

Term inverseShortTimeTransform(A a)
{
    const Framing framing(a);
    if (a.flag("return_complex"))
        refuse("give a complex signal from an istft");
    const Term spectra = swapAxes(a.real("self"), -3, -2);
    const int axis = spectra.rank() - 3;
    const Term frames =
        signalOf(spectra, axis + 1, framing.size, a.flag("normalized") ? Scaling::ByRoot : Scaling::ByLength);
    const Term places = framing.places(dimOf(frames, axis));
    const Term total = framing.size + framing.hop * (dimOf(frames, axis) - 1);
    const auto overlapped = [&](Term parts) {
        const Term flat = reshape(parts, {dimsOf(parts, 0, -2), sizeOf(places)});
        return op("ScatterElements",
                  {expand(flat.like(0), {dimsOf(flat, 0, -1), total}), spread(flattened(places), flat), flat},
                  {{"axis", -1}, {"reduction", std::string("add")}});
    };
    const Term signal =
        overlapped(frames * framing.window) / overlapped(spread(framing.window * framing.window, places));
    const Term margin = a.flag("center") ? framing.margin : total.integer(0);
    return withLength(slice(signal, axis, margin), axis, a.has("length") ? a["length"] : total - margin * 2);
}

Term shiftedSpectrum(A a)
{
    Term x = a["self"];
    for (const int64_t axis : a.has("dim") ? a.ints("dim") : math::axisRange(0, x.rank())) {
        const Term cut = (dimOf(x, axis) + (a.op() == "fft_fftshift" ? 1 : 0)) / 2;
        x = concat({slice(x, axis, cut), slice(x, axis, 0, cut)}, axis);
    }
    return x;
}

Term cosineWindow(A a)
{
    const Term length = a["window_length"];
    const Term period = cast(maximum(a.flag("periodic") ? length : length - 1, 1), DType::Float64);
    const Term cosine = op("Cos", {cast(iota(length), DType::Float64) * (2 * std::numbers::pi) / period});
    const Term window = a.op() == "hann_window"      ? 0.5 - cosine * 0.5
                        : a.op() == "hamming_window" ? a.number("alpha") - cosine * a.number("beta")
                                                     : 0.34 - cosine * 0.5 + cosine * cosine * 0.16;
    return where(equal(length, 1), 1, window);
}

} // namespace

void defineFourierOps(const Family &ops)
{
    constexpr Traits transform = {.arithmetic = arithmetic::unknown, .hazards = unknownHazards, .takesComplex = true};
    ops.add("_fft_r2c _fft_c2c _fft_c2r", "self dim= normalization= onesided=0 forward=1 last_dim_size=", transform,
            basicTransform);
    ops.add("fft_fft fft_ifft fft_rfft fft_irfft fft_fft2 fft_ifft2 fft_rfft2 fft_irfft2 fft_fftn fft_ifftn fft_rfftn "
            "fft_irfftn",
            "self n= s= dim= norm=", transform, namedTransform);
    // Pairs are the same whatever `return_complex` says.
    ops.add("stft",
            "self window n_fft= hop_length= win_length= center=0 normalized=0 onesided=1 return_complex= "
            "align_to_window=0",
            transform, shortTimeTransform);
    ops.add("stft.center",
            "self window n_fft= hop_length= win_length= center=1 pad_mode=reflect normalized=0 onesided=1 "
            "return_complex= align_to_window=0",
            transform, shortTimeTransform);
    // A real signal needs only the first half of a spectrum, so `onesided` changes nothing.
    ops.add("istft",
            "self window n_fft= hop_length= win_length= center=1 normalized=0 onesided= length= return_complex=0 "
            "align_to_window=0",
            transform, inverseShortTimeTransform);
    const Family moving = ops.of(Category::Shape);
    moving.add("fft_fftshift fft_ifftshift", "self dim=", {.hazards = noHazards}, shiftedSpectrum);
    moving.add("hann_window hann_window.periodic hamming_window hamming_window.periodic hamming_window.periodic_alpha "
               "hamming_window.periodic_alpha_beta blackman_window blackman_window.periodic",
               "window_length periodic=1 alpha=0.54 beta=0.46 dtype=", {.isSizedByValues = true}, cosineWindow);
}

} // namespace switchyard::pytorch
