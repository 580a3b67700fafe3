// Ops on the content of strings, and the counting of n-grams.

#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/support/text.h"
#include "core/support/utf8.h"
#include "core/tensor/limits.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <locale>
#include <set>

namespace switchyard::onnx_ops {
namespace {

using Texts = std::vector<std::string>;

void evaluateFullMatch(KernelCall &call)
{
    const RE2 pattern(textOr(call.node(), "pattern", ""), RE2::Quiet);
    if (!pattern.ok())
        fail("The pattern is no regular expression: {}.", printable(pattern.error()));
    Tensor matches = Tensor::uninitialized(DType::Bool, call.input(0).dims());
    std::ranges::transform(call.input(0).values<std::string>(), matches.mutableValues<bool>().begin(),
                           [&pattern](const std::string &text) { return RE2::FullMatch(text, pattern); });
    call.setOutput(0, matches);
}

std::string_view withoutOuterSpace(std::string_view text)
{
    const auto stripped = absl::StripAsciiWhitespace({text.data(), text.size()});
    return {stripped.data(), stripped.size()};
}

/// With no delimiter, runs of white space divide. An empty text has no parts, as in ONNX Runtime.
std::vector<std::string_view> partsOf(std::string_view text, std::string_view delimiter, int64_t maxSplits)
{
    const auto rest = [&](size_t from) {
        return delimiter.empty() ? withoutOuterSpace(text.substr(from)) : text.substr(from);
    };
    std::vector<std::string_view> parts;
    if ((text = rest(0)).empty())
        return parts;
    while (std::ssize(parts) != maxSplits) {
        const size_t end = delimiter.empty() ? text.find_first_of(" \t\n\v\f\r") : text.find(delimiter);
        if (end == std::string_view::npos)
            break;
        parts.push_back(text.substr(0, end));
        text = rest(end + delimiter.size());
    }
    parts.push_back(text);
    return parts;
}

void inferStringSplit(InferCall &call)
{
    call.output(1) = {DType::Int64, call.shape(0)};
    if (haveRanks(call, 1))
        call.setShape(0, joinDims(call.shape(0).dims(), {unknownDim}));
}

void evaluateStringSplit(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const std::string delimiter = textOr(call.node(), "delimiter", "");
    std::vector<std::vector<std::string_view>> rows;
    Dims counts;
    for (const std::string &text : x.values<std::string>()) {
        rows.push_back(partsOf(text, delimiter, intOr(call.node(), "maxsplit", -1)));
        counts.push_back(std::ssize(rows.back()));
    }
    const int64_t width = counts.empty() ? 0 : std::ranges::max(counts);
    Tensor parts = Tensor::zeros(DType::String, joinDims(x.dims(), {width}));
    for (int64_t row = 0; row < x.size(); ++row)
        std::ranges::copy(rows[row], parts.mutableValues<std::string>().begin() + row * width);
    call.setOutput(0, parts);
    call.setOutput(1, Tensor::ofInts(DType::Int64, x.dims(), counts));
}

const std::ctype<wchar_t> &unicodeLetters()
{
    try {
        static const std::locale unicode("C.UTF-8");
        return std::use_facet<std::ctype<wchar_t>>(unicode);
    } catch (const std::runtime_error &) {
        throw Inability("Changing the case of text needs the locale C.UTF-8.", "Install it.");
    }
}

/// One character at a time, as in ONNX Runtime.
std::string inCase(std::string_view text, bool upper)
{
    std::string changed;
    while (!text.empty()) {
        const auto letter = static_cast<wchar_t>(takeCodePoint(text));
        if (letter < 0)
            fail("A string is not valid UTF-8.");
        appendUtf8(changed, upper ? unicodeLetters().toupper(letter) : unicodeLetters().tolower(letter));
    }
    return changed;
}

void inferNormalizer(InferCall &call)
{
    if (const int rank = call.shape(0).rank(); rank == 1 || rank == 2)
        call.setShape(0, rank == 1 ? Dims{unknownDim} : Dims{1, unknownDim});
}

void evaluateNormalizer(KernelCall &call)
{
    const Node &node = call.node();
    const Tensor &x = call.input(0);
    sameDims(x.dims(), x.rank() == 1 ? Dims{unknownDim} : Dims{1, unknownDim});
    const std::string action = textOr(node, "case_change_action", "NONE");
    if (action != "NONE" && action != "LOWER" && action != "UPPER")
        fail("The case_change_action must be NONE, LOWER or UPPER.");
    if (const std::string locale = textOr(node, "locale", ""); locale.starts_with("tr") || locale.starts_with("az"))
        failUnable("The dotted and dotless I of the locale '{}' are not supported.", printable(locale));
    // The locale "C" knows only the letters of ASCII.
    const bool isAscii = textOr(node, "locale", "") == "C";
    const auto changed = [isAscii](const std::string &text, bool upper) {
        return !isAscii ? inCase(text, upper) : upper ? absl::AsciiStrToUpper(text) : absl::AsciiStrToLower(text);
    };
    const bool keepsCase = intOr(node, "is_case_sensitive", 0) != 0;
    const auto keyOf = [&](const std::string &text) { return keepsCase ? text : changed(text, false); };
    std::set<std::string> stopWords;
    for (const std::string &word : node.attributeOr<Texts>("stopwords", {}))
        stopWords.insert(keyOf(word));
    Texts kept;
    for (const std::string &text : x.values<std::string>()) {
        if (stopWords.empty() || !stopWords.contains(keyOf(text)))
            kept.push_back(action == "NONE" ? text : changed(text, action == "UPPER"));
    }
    kept.resize(std::max<size_t>(kept.size(), 1));
    call.setOutput(0, Tensor::of(withDim(x.dims(), -1, std::ssize(kept)), kept));
}

int64_t featureCount(const Node &node)
{
    const Ints &places = node.attribute<Ints>("ngram_indexes");
    if (places.empty() || std::ranges::min(places) < 0)
        fail("The ngram_indexes must hold at least one index, and no negative one.");
    return addDims(std::ranges::max(places), 1);
}

void inferNgrams(InferCall &call)
{
    if (const Shape &shape = call.shape(0); shape.rank() >= 1)
        call.setShape(0, withDim(shape.dims(), -1, featureCount(call.node())));
}

/// The place in the output of each n-gram that is counted.
template <class Token>
std::map<std::vector<Token>, int64_t> ngramPlaces(const Node &node, const std::vector<Token> &pool)
{
    Ints starts = node.attribute<Ints>("ngram_counts");
    starts.push_back(std::ssize(pool));
    if (starts.front() < 0 || !std::ranges::is_sorted(starts))
        fail("The ngram_counts must be rising places in the pool.");
    const Ints &places = node.attribute<Ints>("ngram_indexes");
    std::map<std::vector<Token>, int64_t> found;
    size_t count = 0;
    for (int64_t length = 1; length < std::ssize(starts); ++length) {
        for (int64_t at = starts[length - 1]; at < starts[length]; at += length) {
            if (at + length > starts[length] || count == places.size())
                fail("The pool must hold whole n-grams, and the ngram_indexes an entry for each.");
            found[{pool.begin() + at, pool.begin() + at + length}] = places[count++];
        }
    }
    return found;
}

/// `counts` has a row of zeros for each row of `x`.
template <class Token>
void countNgrams(const Node &node, const Tensor &x, const std::vector<Token> &pool, Tensor &counts)
{
    const auto places = ngramPlaces(node, pool);
    const int64_t width = x.dim(-1);
    const auto shortest = node.attribute<int64_t>("min_gram_length");
    const int64_t longest =
        std::min(node.attribute<int64_t>("max_gram_length"), std::ssize(node.attribute<Ints>("ngram_counts")));
    const int64_t widestStep = std::clamp<int64_t>(node.attribute<int64_t>("max_skip_count"), 0, width) + 1;
    checkWork(100.0 * static_cast<double>(x.size()) * static_cast<double>(widestStep) * static_cast<double>(longest));
    const std::span<const Token> tokens = x.values<Token>();
    for (int64_t start = 0; start < x.size(); ++start) {
        const int64_t row = start / width;
        for (int64_t step = 1; step <= widestStep; ++step) {
            std::vector<Token> ngram;
            for (int64_t at = start; at < (row + 1) * width && std::ssize(ngram) < longest; at += step) {
                ngram.push_back(tokens[at]);
                // A single token is the same for every step.
                const bool isNew = std::ssize(ngram) >= shortest && (ngram.size() > 1 || step == 1);
                if (const auto found = places.find(ngram); isNew && found != places.end())
                    ++counts.mutableValues<float>()[row * counts.dim(-1) + found->second];
            }
        }
    }
}

void evaluateNgrams(KernelCall &call)
{
    const Node &node = call.node();
    const Tensor &x = call.input(0);
    sameDims(x.dims(), Dims(x.rank() == 1 ? 1 : 2, unknownDim));
    const std::string mode = textOr(node, "mode", "");
    if (mode != "TF" && mode != "IDF" && mode != "TFIDF")
        fail("The mode must be TF, IDF or TFIDF.");
    Tensor counts = Tensor::zeros(DType::Float32, withDim(x.dims(), -1, featureCount(node)));
    if (x.dtype() == DType::String)
        countNgrams(node, x, node.attribute<Texts>("pool_strings"), counts);
    else
        countNgrams(node, cast(x, DType::Int64), node.attribute<Ints>("pool_int64s"), counts);
    if (mode == "IDF")
        counts = apply(Binary::Minimum, counts, 1);
    // Runtimes take a weight to belong to a place in the output, where the specification says to one in the pool.
    auto weights = node.attributeOr<std::vector<float>>("weights", {});
    if (mode != "TF" && !weights.empty()) {
        if (std::ssize(weights) < counts.dim(-1))
            fail("There are {} weights for {} counts.", weights.size(), counts.dim(-1));
        weights.resize(counts.dim(-1));
        counts = counts * Tensor::of({counts.dim(-1)}, weights);
    }
    call.setOutput(0, counts);
}

} // namespace

void addTextOps(OpRegistry &ops)
{
    const Family family(ops, Category::Text);
    family.add({"StringConcat"}, 20, likeInput, inferBroadcast, binaryKernel(Binary::Add));
    family.add({"RegexFullMatch"}, 20, DType::Bool, inferSameShape, evaluateFullMatch);
    family.add({"StringSplit"}, 20, DType::String, inferStringSplit, evaluateStringSplit);
    family.add({"StringNormalizer"}, 10, DType::String, inferNormalizer, evaluateNormalizer);
    family.add({"TfIdfVectorizer"}, 9, DType::Float32, inferNgrams, evaluateNgrams);
    ops.describe({"StringSplit", "StringNormalizer"}, &Op::isSizedByValues, true);
}

} // namespace switchyard::onnx_ops
