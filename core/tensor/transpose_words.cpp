#include "core/tensor/transpose_words.h"

#include <algorithm>
#include <cstring>

namespace switchyard::math {
namespace {

using FourWords [[gnu::vector_size(16)]] = uint32_t;

/// Here the strides are in bytes.
void transposeFourByFour(char *to, int64_t toStride, const char *from, int64_t fromStride)
{
    FourWords rows[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
        std::memcpy(&rows[i], from + i * fromStride, sizeof(FourWords));
    const FourWords upperLeft = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
    const FourWords upperRight = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
    const FourWords lowerLeft = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
    const FourWords lowerRight = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
    const FourWords columns[] = {__builtin_shufflevector(upperLeft, lowerLeft, 0, 1, 4, 5),
                                 __builtin_shufflevector(upperLeft, lowerLeft, 2, 3, 6, 7),
                                 __builtin_shufflevector(upperRight, lowerRight, 0, 1, 4, 5),
                                 __builtin_shufflevector(upperRight, lowerRight, 2, 3, 6, 7)};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
        std::memcpy(to + i * toStride, &columns[i], sizeof(FourWords));
}

} // namespace

void transposeWords(void *to, int64_t toStride, const void *from, int64_t fromStride, int64_t rows, int64_t columns)
{
    constexpr int64_t width = sizeof(uint32_t);
    // A band of so many rows fills a cache line in each row that is written.
    constexpr int64_t band = 16;
    const auto target = [=](int64_t row, int64_t column) {
        return static_cast<char *>(to) + (column * toStride + row) * width;
    };
    const auto source = [=](int64_t row, int64_t column) {
        return static_cast<const char *>(from) + (row * fromStride + column) * width;
    };
    const int64_t evenRows = rows - rows % 4;
    const int64_t evenColumns = columns - columns % 4;
    for (int64_t first = 0; first < evenRows; first += band) {
        const int64_t end = std::min(first + band, evenRows);
        for (int64_t column = 0; column < evenColumns; column += 4) {
            for (int64_t row = first; row < end; row += 4)
                transposeFourByFour(target(row, column), toStride * width, source(row, column), fromStride * width);
        }
    }
    for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = row < evenRows ? evenColumns : 0; column < columns; ++column)
            std::memcpy(target(row, column), source(row, column), width);
    }
}

} // namespace switchyard::math
