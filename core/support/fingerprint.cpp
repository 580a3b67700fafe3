#include "core/support/fingerprint.h"

#include <bit>
#include <cstring>
#include <utility>

namespace switchyard {
namespace {

constexpr uint64_t primes[] = {0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F};
constexpr size_t hashBlockSize = 64;

template <class Word = uint64_t>
uint64_t wordAt(const char *bytes)
{
    Word word;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

uint64_t spreadHighBits(uint64_t word)
{
    return word ^ word >> 47;
}

uint64_t hashOfPair(uint64_t first, uint64_t second, uint64_t factor)
{
    return spreadHighBits((second ^ spreadHighBits((first ^ second) * factor)) * factor) * factor;
}

uint64_t hashOfOneBlock(std::string_view bytes)
{
    const uint64_t size = bytes.size();
    const uint64_t factor = primes[2] + 2 * size;
    const char *const begin = bytes.data();
    const char *const end = begin + size;
    if (size == 0)
        return primes[2];
    if (size < 4) {
        const uint64_t front = wordAt<uint8_t>(begin) + (wordAt<uint8_t>(begin + size / 2) << 8);
        return spreadHighBits(front * primes[2] ^ (size + 4 * wordAt<uint8_t>(end - 1)) * primes[0]) * primes[2];
    }
    if (size < 8)
        return hashOfPair(size + 8 * wordAt<uint32_t>(begin), wordAt<uint32_t>(end - 4), factor);
    if (size <= 16) {
        const uint64_t front = wordAt(begin) + primes[2];
        const uint64_t back = wordAt(end - 8);
        return hashOfPair(std::rotr(back, 37) * factor + front, (std::rotr(front, 25) + back) * factor, factor);
    }

    // Four words give their sum and their hash.
    const auto mix = [factor](uint64_t first, uint64_t second, uint64_t third, uint64_t fourth, uint64_t seed) {
        const uint64_t sum = std::rotr(first + second, 43) + std::rotr(third, 30) + fourth;
        return std::pair(sum, hashOfPair(sum, first + std::rotr(second + seed, 18) + third, factor));
    };
    const uint64_t front = wordAt(begin) * primes[size <= 32 ? 1 : 2];
    const auto [sum, hash] =
        mix(front, wordAt(begin + 8), wordAt(end - 8) * factor, wordAt(end - 16) * primes[2], primes[2]);
    if (size <= 32)
        return hash;
    return mix(wordAt(begin + 16) * factor, wordAt(begin + 24), (sum + wordAt(end - 32)) * factor,
               (hash + wordAt(end - 24)) * factor, front)
        .second;
}

/// What each half of a block leaves behind.
struct HalfBlockSums {
    uint64_t low = 0;
    uint64_t high = 0;

    static HalfBlockSums of(const char *half, uint64_t lowSeed, uint64_t highSeed)
    {
        const uint64_t opening = lowSeed + wordAt(half);
        const uint64_t sum = opening + wordAt(half + 8) + wordAt(half + 16);
        const uint64_t last = wordAt(half + 24);
        return {sum + last, std::rotr(highSeed + opening + last, 21) + std::rotr(sum, 44) + opening};
    }
};

uint64_t hashOfManyBlocks(std::string_view bytes)
{
    constexpr uint64_t seed = 81;
    uint64_t x = seed * primes[2] + wordAt(bytes.data());
    uint64_t y = seed * primes[1] + 113;
    uint64_t z = spreadHighBits(y * primes[2] + 113) * primes[2];
    HalfBlockSums front;
    HalfBlockSums back;
    const auto absorb = [&](const char *block, uint64_t factor, uint64_t weight) {
        const uint64_t nextZ = std::rotr(x + y + front.low + wordAt(block + 8), 37) * factor ^ back.high * weight;
        y = std::rotr(y + front.high + wordAt(block + 48), 42) * factor + front.low * weight + wordAt(block + 40);
        x = std::rotr(z + back.low, 33) * factor;
        z = nextZ;
        front = HalfBlockSums::of(block, front.high * factor, z + back.low);
        back = HalfBlockSums::of(block + 32, x + back.high, y + wordAt(block + 16));
    };
    for (size_t done = 0; done + hashBlockSize < bytes.size(); done += hashBlockSize)
        absorb(bytes.data() + done, primes[1], 1);

    // The last block is always whole, so it may overlap the one before.
    const uint64_t factor = primes[1] + 2 * (z & 0xFF);
    back.low += (bytes.size() - 1) % hashBlockSize;
    front.low += back.low;
    back.low += front.low;
    absorb(bytes.data() + bytes.size() - hashBlockSize, factor, 9);
    return hashOfPair(hashOfPair(front.low, back.low, factor) + spreadHighBits(y) * primes[0] + z,
                      hashOfPair(front.high, back.high, factor) + x, factor);
}

} // namespace

uint64_t fingerprint64(std::string_view bytes)
{
    return bytes.size() <= hashBlockSize ? hashOfOneBlock(bytes) : hashOfManyBlocks(bytes);
}

} // namespace switchyard
