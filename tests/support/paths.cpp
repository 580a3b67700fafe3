#include "tests/support/paths.h"

namespace switchyard::test {

std::filesystem::path sourcePath(const std::filesystem::path &relative)
{
    return SWITCHYARD_SOURCE_DIR / relative;
}

std::filesystem::path casePath(const std::filesystem::path &name)
{
    return sourcePath("tests/cases") / name;
}

std::filesystem::path programPath(const std::filesystem::path &name)
{
    return SWITCHYARD_BIN_DIR / name;
}

} // namespace switchyard::test
