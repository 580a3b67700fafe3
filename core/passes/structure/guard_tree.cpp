#include "core/passes/structure/guard_tree.h"

#include "core/graph/walk.h"

namespace switchyard {

std::optional<int> GuardTree::findTest(const Test &test) const
{
    const auto found = m_testIndex.find({keyOf(test.predicate), test.sides, test.isCase});
    return found == m_testIndex.end() ? std::nullopt : std::optional(found->second);
}

int GuardTree::testOf(const Test &test)
{
    if (const std::optional<int> known = findTest(test))
        return *known;
    const int index = makeOpaqueTest();
    m_tests[index] = test;
    return m_testIndex[{keyOf(test.predicate), test.sides, test.isCase}] = index;
}

int GuardTree::makeOpaqueTest()
{
    m_tests.emplace_back();
    m_forksOfTest.emplace_back();
    return static_cast<int>(m_tests.size()) - 1;
}

int GuardTree::forkUnder(Guard guard, int test)
{
    const auto [found, isNew] = m_forkIndex.try_emplace(uint64_t(guard) << 32 | uint32_t(test), forkCount());
    if (isNew) {
        m_forks.push_back({guard, test, static_cast<Guard>(m_guards.size())});
        m_forksOfTest[test].push_back(found->second);
        const Entry parent = m_guards[guard];
        const Entry far = m_guards[parent.jump];
        const bool doubles = parent.depth - far.depth == far.depth - m_guards[far.jump].depth;
        m_guards.insert(m_guards.end(), m_tests[test].sides,
                        {found->second, parent.depth + 1, doubles ? far.jump : guard});
    }
    return found->second;
}

GuardTree::Choice GuardTree::lastChoice(Guard guard) const
{
    const Fork &last = m_forks[forkOf(guard)];
    return {last.test, guard - last.firstSide};
}

Guard GuardTree::ancestorAt(Guard guard, int depth) const
{
    while (m_guards[guard].depth > depth) {
        const Guard jump = m_guards[guard].jump;
        guard = m_guards[jump].depth >= depth ? jump : parentOf(guard);
    }
    return guard;
}

bool GuardTree::encloses(Guard outer, Guard inner) const
{
    return outer == always || ancestorAt(inner, m_guards[outer].depth) == outer;
}

Guard GuardTree::commonAncestor(Guard a, Guard b) const
{
    a = ancestorAt(a, m_guards[b].depth);
    b = ancestorAt(b, m_guards[a].depth);
    for (; a != b; b = parentOf(b))
        a = parentOf(a);
    return a;
}

std::vector<GuardTree::Choice> GuardTree::choicesBelow(Guard outer, Guard guard) const
{
    std::vector<Choice> choices;
    for (; guard != outer; guard = parentOf(guard))
        choices.push_back(lastChoice(guard));
    std::ranges::reverse(choices);
    return choices;
}

std::optional<int> GuardTree::sideTaken(Guard guard, int test) const
{
    // This searches the guard's path or the forks that make the test, whichever list is shorter.
    if (m_guards[guard].depth < std::ssize(m_forksOfTest[test])) {
        for (; guard != always; guard = parentOf(guard)) {
            if (lastChoice(guard).test == test)
                return lastChoice(guard).side;
        }
        return std::nullopt;
    }
    for (const int index : m_forksOfTest[test]) {
        const Guard side = ancestorAt(guard, m_guards[m_forks[index].firstSide].depth);
        if (forkOf(side) == index)
            return lastChoice(side).side;
    }
    return std::nullopt;
}

Guard GuardTree::with(Guard guard, Choice choice)
{
    if (guard == never)
        return never;
    if (const std::optional<int> taken = sideTaken(guard, choice.test))
        return *taken == choice.side ? guard : never;
    return m_forks[forkUnder(guard, choice.test)].firstSide + choice.side;
}

Guard GuardTree::both(Guard a, Guard b)
{
    if (a == never || b == never)
        return never;
    // Ties go by the order of the tests, so that the two sides of a fork come out alike.
    const auto rank = [this](Guard guard) {
        return std::pair(m_guards[guard].depth, guard == always ? 0 : -lastChoice(guard).test);
    };
    if (rank(a) < rank(b))
        std::swap(a, b);
    if (encloses(b, a))
        return a;
    for (const Choice choice : choicesBelow(commonAncestor(a, b), b))
        a = with(a, choice);
    return a;
}

} // namespace switchyard
