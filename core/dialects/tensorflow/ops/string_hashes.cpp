#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/support/fingerprint.h"

#include <array>
#include <bit>

namespace switchyard::tensorflow_ops {
namespace {

constexpr size_t wordSize = 8;

/// Takes up to eight bytes off the text, as a little-endian number.
uint64_t takeWord(std::string_view &text)
{
    const size_t size = std::min(text.size(), wordSize);
    uint64_t word = 0;
    for (size_t byte = 0; byte < size; ++byte)
        word |= uint64_t{static_cast<unsigned char>(text[byte])} << 8 * byte;
    text.remove_prefix(size);
    return word;
}

void sipRounds(std::array<uint64_t, 4> &state, int count)
{
    const auto mix = [](uint64_t &sum, uint64_t &other, int turn) {
        sum += other;
        other = std::rotl(other, turn) ^ sum;
    };
    for (auto &[a, b, c, d] = state; count > 0; --count) {
        mix(a, b, 13);
        mix(c, d, 16);
        a = std::rotl(a, 32);
        mix(c, b, 17);
        mix(a, d, 21);
        c = std::rotl(c, 32);
    }
}

/// MurmurHash64A with TensorFlow's seed.
uint64_t murmurHash(std::string_view text)
{
    constexpr uint64_t seed = 0xDECAFCAFFE;
    constexpr uint64_t factor = 0xC6A4A7935BD1E995;
    const auto fold = [](uint64_t value) { return value ^ value >> 47; };
    uint64_t hash = seed ^ text.size() * factor;
    while (text.size() >= wordSize)
        hash = (hash ^ fold(takeWord(text) * factor) * factor) * factor;
    if (!text.empty())
        hash = (hash ^ takeWord(text)) * factor;
    return fold(fold(hash) * factor);
}

/// SipHash-2-4.
uint64_t sipHash(std::string_view text, uint64_t firstKey, uint64_t secondKey)
{
    std::array<uint64_t, 4> state = {firstKey ^ 0x736F6D6570736575, secondKey ^ 0x646F72616E646F6D,
                                     firstKey ^ 0x6C7967656E657261, secondKey ^ 0x7465646279746573};
    const auto absorb = [&state](uint64_t word) {
        state[3] ^= word;
        sipRounds(state, 2);
        state[0] ^= word;
    };
    const uint64_t lengthByte = uint64_t{text.size()} << 56;
    while (text.size() >= wordSize)
        absorb(takeWord(text));
    absorb(takeWord(text) | lengthByte);
    state[2] ^= 0xFF;
    sipRounds(state, 4);
    return state[0] ^ state[1] ^ state[2] ^ state[3];
}

Tensor hashIntoBuckets(const KernelCall &call, const std::function<uint64_t(std::string_view)> &hash)
{
    const auto count = call.attribute<int64_t>("num_buckets");
    if (count < 1)
        fail("The number of buckets must be positive, but is {}.", count);
    Tensor buckets = Tensor::uninitialized(DType::Int64, call.input(0).dims());
    std::ranges::transform(call.input(0).values<std::string>(), buckets.mutableValues<int64_t>().begin(),
                           [&](const std::string &text) { return static_cast<int64_t>(hash(text) % count); });
    return buckets;
}

} // namespace

void addHashOps(OpRegistry &ops)
{
    const Family family(ops, Category::Text);
    family.add({"StringToHashBucket"}, inferSameShape,
               [](KernelCall &call) { return hashIntoBuckets(call, murmurHash); });
    family.add({"StringToHashBucketFast"}, inferSameShape,
               [](KernelCall &call) { return hashIntoBuckets(call, fingerprint64); });
    family.add({"StringToHashBucketStrong"}, inferSameShape, [](KernelCall &call) {
        const auto &key = call.attribute<Ints>("key");
        if (key.size() != 2)
            fail("The key must be two numbers, but is {}.", key.size());
        return hashIntoBuckets(call, [&key](std::string_view text) { return sipHash(text, key[0], key[1]); });
    });
}

} // namespace switchyard::tensorflow_ops
