#pragma once

#include <switchyard/export.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

namespace switchyard::api {

struct LoadOptions {
    /// --signature
    std::string signature = {};
    /// --op-defs
    std::vector<std::filesystem::path> opDefinitions = {};
    /// --max-nodes; 0 leaves the default.
    int64_t maxNodes = 0;
    /// Read an invalid model too. It can be drawn, listed, walked and diffed as it is, but not run or saved.
    bool allowFaults = false;
    /// False reads even a large file into memory, so that it may be rewritten while the model is in use.
    bool mapFiles = true;
};

/// 0 stands for the default.
struct Limits {
    /// --max-tensor-bytes
    int64_t maxTensorBytes = 0;
    /// --max-nesting
    int maxNesting = 0;
};

/// For the whole process, from now on.
SWITCHYARD_API void setLimits(const Limits &limits);

enum class Language { Cpp, Python };

/// Has messages name each option as that language's interface does. For the whole process, from now on.
SWITCHYARD_API void spellOptionsFor(Language language);

/// A graph that was read or built, which can be converted under any number of options.
/// It is immutable, so copies and threads share it.
class SWITCHYARD_API Model {
public:
    Model(const Model &) = default;
    Model &operator=(const Model &) = default;

    /// The keys of a SavedModel's signatures.
    std::vector<std::string> signatures() const;

private:
    friend Bridge;
    struct Impl;

    Model() = default;

    std::shared_ptr<const Impl> m_impl;
};

/// Reads whatever the command line takes as MODEL. A workspace file brings its options and its feed, under any that
/// later calls give. Weights stay in the file, which must not be changed in place while they are in use.
SWITCHYARD_API Model loadModel(const std::filesystem::path &path, const LoadOptions &options = {},
                               const std::stop_token &stop = {});

/// Reads the content of a model's file, which must need no other file. Messages call it "<bytes>".
SWITCHYARD_API Model loadModelFromBytes(std::string bytes, const LoadOptions &options = {},
                                        const std::stop_token &stop = {});

} // namespace switchyard::api
