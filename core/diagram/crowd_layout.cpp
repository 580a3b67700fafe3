#include "core/diagram/crowd_layout.h"

#include "core/support/ranges.h"

#include <algorithm>
#include <climits>
#include <ranges>

namespace switchyard::diagram {
namespace {

/// Sorts a row by where its vertices wish to be, and moves them as little as it takes to part them. Neighbours that
/// would overlap form a block, which lies at the mean of their wishes.
void partRow(std::vector<int> &row, const std::vector<double> &widths, std::vector<double> &xs)
{
    struct Block {
        double sum;
        int count;

        double shift() const { return sum / count; }
    };

    std::ranges::stable_sort(row, {}, [&xs](int vertex) { return xs[vertex]; });
    std::vector<Block> blocks;
    for (double end = 0; const int vertex : row) {
        const double packed = end + widths[vertex] / 2;
        end += widths[vertex];
        Block block = {xs[vertex] - packed, 1};
        xs[vertex] = packed;
        while (!blocks.empty() && blocks.back().shift() > block.shift()) {
            const Block left = takeLast(blocks);
            block = {left.sum + block.sum, left.count + block.count};
        }
        blocks.push_back(block);
    }
    for (auto vertex = row.begin(); const Block &block : blocks) {
        for (int i = 0; i < block.count; ++i)
            xs[*vertex++] += block.shift();
    }
}

} // namespace

std::vector<int> crowdRanks(const std::vector<RankEdge> &edges, int vertexCount)
{
    std::vector<std::vector<const RankEdge *>> leaving(vertexCount);
    std::vector<int> unranked(vertexCount);
    std::vector<int> downwardPull(vertexCount);
    for (const RankEdge &edge : edges) {
        leaving[edge.from].push_back(&edge);
        ++unranked[edge.to];
        downwardPull[edge.from] += edge.weight;
        downwardPull[edge.to] -= edge.weight;
    }
    std::vector<int> order;
    for (int vertex = 0; vertex < vertexCount; ++vertex) {
        if (unranked[vertex] == 0)
            order.push_back(vertex);
    }
    // Each goes as high as it can, and then down as far as it can if that shortens its edges.
    std::vector<int> ranks(vertexCount);
    for (size_t next = 0; next < order.size(); ++next) {
        for (const RankEdge *edge : leaving[order[next]]) {
            ranks[edge->to] = std::max(ranks[edge->to], ranks[edge->from] + edge->length);
            if (--unranked[edge->to] == 0)
                order.push_back(edge->to);
        }
    }
    for (const int vertex : order | std::views::reverse) {
        int lowest = INT_MAX;
        for (const RankEdge *edge : leaving[vertex])
            lowest = std::min(lowest, ranks[edge->to] - edge->length);
        if (downwardPull[vertex] > 0)
            ranks[vertex] = lowest;
    }
    return ranks;
}

std::vector<double> crowdPositions(std::vector<std::vector<int>> rows, const std::vector<double> &widths,
                                   const std::vector<RowEdge> &edges)
{
    constexpr int sweepCount = 6;
    using Neighbours = std::vector<std::vector<std::pair<int, double>>>;
    Neighbours above(widths.size());
    Neighbours below(widths.size());
    for (const RowEdge &edge : edges) {
        above[edge.to].emplace_back(edge.from, edge.offset);
        below[edge.from].emplace_back(edge.to, -edge.offset);
    }
    // Down and up in turns, each vertex goes to where its edges from the last row point on average.
    std::vector<double> xs(widths.size());
    for (int sweep = 0; sweep < sweepCount; ++sweep) {
        for (std::vector<int> &row : rows) {
            for (const int vertex : row) {
                const auto &neighbours = (sweep % 2 == 0 ? above : below)[vertex];
                double sum = 0;
                for (const auto &[neighbour, offset] : neighbours)
                    sum += xs[neighbour] + offset;
                if (!neighbours.empty())
                    xs[vertex] = sum / static_cast<double>(neighbours.size());
            }
            partRow(row, widths, xs);
        }
        std::ranges::reverse(rows);
    }
    return xs;
}

} // namespace switchyard::diagram
