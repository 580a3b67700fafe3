#include "core/passes/structure/branch_grouping.h"

#include "core/support/context.h"
#include "core/support/ranges.h"

#include <set>
#include <utility>

namespace switchyard {
namespace {

class Grouping {
public:
    Grouping(std::vector<BranchItem> &items, const GuardTree &tree)
        : m_items(items), m_tree(tree), m_users(items.size()), m_waiting(items.size()), m_forks(tree.forkCount())
    {
        for (int item = 0; item < std::ssize(items); ++item) {
            m_outermost.push_back(item);
            m_waiting[item] = items[item].dependencies.size();
            for (const int dependency : items[item].dependencies)
                m_users[dependency].push_back(item);
            if (items[item].fork >= 0)
                ++m_forks[items[item].fork].unready;
            if (m_waiting[item] == 0)
                m_runnable.push_back(item);
        }
    }

    void run()
    {
        for (runPlainItems(); !m_queue.empty(); runPlainItems()) {
            throwIfStopped();
            const int fork = std::get<2>(*m_queue.begin());
            m_queue.erase(m_queue.begin());
            group(fork);
        }
    }

private:
    struct ForkState {
        std::vector<int> ready;
        size_t unready = 0;
        size_t firstPosition = SIZE_MAX;
    };

    /// The lowest is grouped first. A fork whose joins are all ready leads, since waiting cannot enlarge its If.
    std::tuple<bool, size_t, int> priority(int fork) const
    {
        return {m_forks[fork].unready > 0, m_forks[fork].firstPosition, fork};
    }

    void release(int item)
    {
        for (const int user : m_users[item]) {
            if (--m_waiting[user] == 0)
                m_runnable.push_back(user);
        }
    }

    void runPlainItems()
    {
        while (!m_runnable.empty()) {
            const int item = takeLast(m_runnable);
            const int fork = m_items[item].fork;
            if (fork < 0) {
                release(item);
                continue;
            }
            m_queue.erase(priority(fork));
            ForkState &state = m_forks[fork];
            state.ready.push_back(item);
            --state.unready;
            state.firstPosition = std::min(state.firstPosition, m_items[item].position);
            m_queue.insert(priority(fork));
        }
    }

    int outermost(int item)
    {
        while (m_outermost[item] != item)
            item = m_outermost[item] = m_outermost[m_outermost[item]];
        return item;
    }

    void group(int fork)
    {
        const int self = static_cast<int>(m_items.size());
        m_outermost.push_back(self);
        m_lastUser.resize(self + 1, -1);
        BranchItem conditional = {.guard = m_tree.fork(fork).parent,
                                  .fork = fork,
                                  .position = std::exchange(m_forks[fork].firstPosition, SIZE_MAX),
                                  .joins = std::exchange(m_forks[fork].ready, {})};
        for (const int join : conditional.joins)
            m_outermost[join] = m_items[join].container = self;
        for (std::vector<int> pending = conditional.joins; !pending.empty();) {
            for (const int dependency : m_items[takeLast(pending)].dependencies) {
                const int source = outermost(dependency);
                if (source == self || std::exchange(m_lastUser[source], self) == self)
                    continue;
                if (m_tree.forkOf(m_items[source].guard) != fork) {
                    conditional.dependencies.push_back(source);
                    continue;
                }
                m_outermost[source] = m_items[source].container = self;
                conditional.members.push_back(pending.emplace_back(source));
            }
        }
        const auto place = [this](int item) { return std::pair(m_items[item].position, item); };
        std::ranges::sort(conditional.joins, {}, place);
        std::ranges::sort(conditional.members, {}, place);
        for (const int join : conditional.joins)
            release(join);
        m_items.push_back(std::move(conditional));
    }

    std::vector<BranchItem> &m_items;
    const GuardTree &m_tree;
    std::vector<SmallVector<int, 4>> m_users;
    std::vector<size_t> m_waiting;
    std::vector<ForkState> m_forks;
    std::vector<int> m_runnable;
    std::set<std::tuple<bool, size_t, int>> m_queue;
    std::vector<int> m_outermost;
    /// The last conditional that met each item, so that it lists none twice.
    std::vector<int> m_lastUser;
};

} // namespace

void groupBranches(std::vector<BranchItem> &items, const GuardTree &tree)
{
    Grouping(items, tree).run();
}

} // namespace switchyard
