#pragma once

#include <filesystem>
#include <string_view>

namespace switchyard::fuzz {

/// Hands any bytes to a part of the library. A refusal is a right answer; a crash, a hang or an exception is a finding.
class Targets {
public:
    /// Makes a scratch folder, with files from the checkout for the inputs to name.
    explicit Targets(const std::filesystem::path &checkout);
    Targets(const Targets &) = delete;
    Targets &operator=(const Targets &) = delete;
    ~Targets();

    /// `target` is "model", "data", "workspace", "convert", "run", "tflite" or "pytorch".
    void feed(std::string_view target, std::string_view bytes) const;

private:
    std::filesystem::path put(const char *name, std::string_view bytes) const;

    /// Every reader of a model or of op definitions, then the writer of the same family.
    void model(std::string_view bytes) const;
    /// Checkpoints, arrays, feeds, ONNX values and beam files.
    void data(std::string_view bytes) const;
    /// A workspace file on a sample: its options, feeds, breakpoints and watches.
    void workspace(std::string_view bytes) const;
    /// Converting, reporting, drawing, and writing in both families.
    void convert(std::string_view bytes) const;
    /// Running each stage on made-up inputs.
    void run(std::string_view bytes) const;
    void convertAndRun(std::string_view bytes) const;
    /// Those two, on the JSON of an exported program, which a mutation can change without breaking its archive.
    void pyTorch(std::string_view bytes) const;

    std::filesystem::path m_folder;
};

} // namespace switchyard::fuzz
