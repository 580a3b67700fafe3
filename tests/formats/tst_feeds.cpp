#include "core/io/npy.h"
#include "core/io/wire_format.h"
#include "core/pipeline/feed_files.h"
#include "core/pipeline/input_guard.h"
#include "core/support/atomic_file.h"
#include "core/tensor/tensor_text.h"
#include "core/workspace/workspace_file.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

using namespace switchyard;
using namespace switchyard::test;
using namespace std::string_literals;

namespace {

/// A TensorProto of float32[N], by the field numbers of onnx.proto.
std::string tensorProto(const std::string &name, const std::vector<float> &values)
{
    const Tensor tensor = Tensor::of<float>({std::ssize(values)}, values);
    std::string bytes = "\x08";
    appendVarint(bytes, values.size());
    bytes += "\x10\x01";
    if (!name.empty())
        bytes += "\x42"s + static_cast<char>(name.size()) + name;
    return bytes + '\x4a' + static_cast<char>(tensor.byteSize()) + std::string(tensor.bytes());
}

/// "a=[1, 2] b=3", or the message.
template <class Read>
std::string textOf(Read read)
{
    std::string text;
    const std::string error = errorOf([&] {
        for (const auto &[name, value] : read())
            text += (text.empty() ? "" : " ") + name + "=" + summarize(value);
    });
    return text + error;
}

} // namespace

class TestFeeds : public QObject {
    Q_OBJECT

    std::string file(const std::string &name, std::string_view content) const
    {
        const std::string path = m_folder->path().toStdString() + "/" + name;
        writeFileAtomically(path, content);
        return path;
    }

    std::string fed(const std::vector<std::string> &arguments) const
    {
        return textOf([&] { return feedsFromArguments(arguments, m_conversion->before()); });
    }

    std::string recorded(const std::filesystem::path &path) const
    {
        return textOf([&] { return readRecordedValues(path, m_conversion->before()); });
    }

    Workspace workspaceWith(const std::string &keys) const
    {
        return loadWorkspace(file("w.switchyard.json", R"({"version": 1, "model": "m.pbtxt", )" + keys + "}"));
    }

    std::string fedBy(const Workspace &workspace) const
    {
        return textOf([&] { return feedsOf(workspace, m_conversion->before()); });
    }

    Workspace savedAndLoaded(const Workspace &workspace) const
    {
        const std::string path = file("saved.switchyard.json", "");
        saveWorkspace(workspace, path);
        return loadWorkspace(path);
    }

    std::optional<QTemporaryDir> m_folder;
    std::shared_ptr<const Conversion> m_conversion;

private slots:
    void init()
    {
        m_folder.emplace();
        m_conversion =
            convert(modelFromShorthand("a: float[?]; one: float[1]; s = Placeholder dtype=DT_STRING shape=[];"
                                       "m = Neg a; y = Neg m; z = Neg one; t = Identity s"),
                    {.outputs = {"y:0", "z:0", "t:0"}});
    }

    void aScalarFitsAShapeOfOnes()
    {
        QCOMPARE(fed({"one=2"}), "one=[2]");
        QCOMPARE(fed({"one=" + file("two.npy", npyBytes(Tensor::scalar(2.0)))}), "one=[2]");
        QCOMPARE(fed({file("feed.json", R"({"one": 2})")}), "one=[2]");
        QCOMPARE(fedBy(workspaceWith(R"("feed": {"one": 2})")), "one=[2]");
        const auto pinned = convert(m_conversion->model, {.outputs = {"z"}, .pins = {{"one", Literal{"2"}}}});
        QCOMPARE(outcomeOf(pinned->after(), {}), "[-2]");
        VERIFY_CONTAINS(fed({"a=2"}), "wants float32[?], but was given a scalar");
    }

    void nullIsNoText()
    {
        QCOMPARE(fed({file("feed.json", R"({"s": null, "one": [1]})")}), "one=[1]");
        QCOMPARE(fedBy(workspaceWith(R"("feed": {"s": null, "a": null, "one": 1})")), "one=[1]");
        QCOMPARE(fedBy(workspaceWith(R"("feed": {"s": "null"}, "feed_overrides": {"s": null})")), "s=\"null\"");
        QVERIFY(workspaceWith(R"("set": {"s": null}, "shape": {"a": null})").options == ModelOptions());
        const Workspace shaped = workspaceWith(R"("shape": {"a": [1, null], "b": "2,?", "s": []})");
        QVERIFY(shaped.options.shapes
                == (std::map<std::string, NamedShape>{{"a", Dims{1, -1}}, {"b", Dims{2, -1}}, {"s", Dims{}}}));
        VERIFY_CONTAINS(workspaceText(shaped, "w.switchyard.json"), R"("shape": {"a":"1,?","b":"2,?","s":""})");
        VERIFY_CONTAINS(errorOf([&] { workspaceWith(R"("shape": {"a": "2x3"})"); }), "'2x3' is not a shape");
        VERIFY_CONTAINS(fed({"s=null"}), R"(null is no value. For the word, write "null")");
        QCOMPARE(fed({R"(s="null")"}), "s=\"null\"");
        VERIFY_CONTAINS(fed({file("list.json", R"({"a": [1, null]})")}), "but was given null");
    }

    void readsOnnxTestData()
    {
        QCOMPARE(fed({"a=" + file("any.pb", tensorProto("other", {1, 2}))}), "a=[1, 2]");
        QCOMPARE(fed({file("input_0.pb", tensorProto("one", {3}))}), "one=[3]");
        QCOMPARE(fed({file("input_1.pb", tensorProto("", {4}))}), "one=[4]");
        VERIFY_CONTAINS(fed({file("any.pb", tensorProto("", {4}))}), "Give it as NAME=FILE.pb.");
        VERIFY_CONTAINS(fed({file("any.pb", tensorProto("ons", {4}))}), "no input 'ons'");
        VERIFY_CONTAINS(fed({file("model.pb", graphDefText("x: float"))}), "This is a model, not a value.");

        const std::filesystem::path first = file("set/input_0.pb", tensorProto("", {1, 2}));
        const std::string folder = first.parent_path();
        file("set/input_1.pb", tensorProto("stale_name", {3}));
        file("set/output_0.pb", tensorProto("", {9}));
        QCOMPARE(fed({folder}), "a=[1, 2] one=[3]");
        const Workspace workspace = workspaceWith(R"("feed": "set", "feed_overrides": {"a": "input_1.pb"})");
        QCOMPARE(fedBy(savedAndLoaded(workspace)), "a=[4] one=[3]");
        QCOMPARE(std::ranges::count(sideFilesOf(workspace), first), 1);
        file("set/input_1.pb", tensorProto("a", {3}));
        VERIFY_CONTAINS(fed({folder}), "input_1.pb: Another file of its folder is for 'a' too.");
        file("set/input_0.pb", tensorProto("one", {5}));
        QCOMPARE(fed({folder}), "a=[3] one=[5]");
        VERIFY_CONTAINS(fed({std::filesystem::path(file("empty/notes", "")).parent_path()}), "holds no input_0.pb");
    }

    void readsAnOptionalAsItsTensorOrAsNoFeed()
    {
        const std::string tensor = tensorProto("", {3});
        const std::string empty = "\x0a\x03one\x10\x01";
        QCOMPARE(fed({file("input_0.pb", empty + '\x1a' + static_cast<char>(tensor.size()) + tensor)}), "one=[3]");
        QCOMPARE(fed({file("input_0.pb", empty)}), "");
    }

    void theNameOfAFileIsNoText()
    {
        const std::string image = file("cat.png", "\x89PNG\r\n\x1a\n");
        VERIFY_CONTAINS(fed({"s=" + image}), "This is a PNG image");
        VERIFY_CONTAINS(fed({"s=" + file("rows.csv", "a,b\n")}), "This is a CSV table");
        VERIFY_CONTAINS(fed({file("rows.txt", "1,2\n3,4\n")}), "This is a CSV table");
        VERIFY_CONTAINS(fed({"a=" + file("all.npz", npzBytes({}))}), "give it with no NAME=");
        VERIFY_CONTAINS(fed({"a=missing.csv"}), "There is no such file.");
        QCOMPARE(fed({"s=missing.csv"}), "s=\"missing.csv\"");

        Workspace workspace = workspaceWith(R"("feed": {"s": "cat.png"})");
        VERIFY_CONTAINS(fedBy(workspace), "This is a PNG image");
        workspace.feed["s"] = "\"cat.png\"";
        QCOMPARE(fedBy(savedAndLoaded(workspace)), "s=\"cat.png\"");
    }

    void readsRecordedValues()
    {
        const std::string json = file("r.json", R"({"y": [1, 2], "z:0": 3, "m": [4], "t": null, "other": 5})");
        QCOMPARE(recorded(json), "m=[4] other=5 y:0=[1, 2] z:0=[3]");
        const Feeds values = readRecordedValues(json, m_conversion->before());
        QVERIFY(values.at("y:0").dtype() == DType::Float32 && values.at("m").dtype() == DType::Float32);
        QCOMPARE(recorded(file("r.json", R"({"z": [1, 2]})")), "z:0=[1, 2]");
        QCOMPARE(recorded(file("r.npz", npzBytes({{"y", Tensor::scalar(true)}}))), "y:0=true");

        file("set/input_0.pb", tensorProto("a", {9}));
        file("set/output_0.pb", tensorProto("", {1}));
        const std::filesystem::path second = file("set/output_1.pb", tensorProto("stale_name", {2}));
        QCOMPARE(recorded(second.parent_path()), "y:0=[1] z:0=[2]");
        QCOMPARE(recorded(file("output_0.pb", tensorProto("z", {2}))), "z:0=[2]");
        VERIFY_CONTAINS(recorded(file("output_7.pb", tensorProto("", {2}))), "the model has 3 outputs");
    }

    void aWorkspaceKeepsInputs()
    {
        const Workspace keeping = workspaceWith(R"("keep_inputs": true)");
        QVERIFY(savedAndLoaded(keeping).options.keepInputs && overlaid({}, keeping.options).keepInputs);
        QVERIFY(workspaceText(workspaceWith(R"("keep_inputs": false)"), "w").find("keep") == std::string::npos);
    }
};

QTEST_APPLESS_MAIN(TestFeeds)
#include "tst_feeds.moc"
