// switchyard._native: the installed headers, name for name. The Python files beside it make the interface.

#include "casters.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <switchyard/switchyard.h>

namespace {

namespace nb = nanobind;
using namespace switchyard::api;

/// For a call that may be slow, and so takes a stop token.
constexpr nb::call_guard<nb::gil_scoped_release> slow;

using BorrowedBytes = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using LentBytes = nb::ndarray<nb::numpy, const uint8_t, nb::ndim<1>>;

nb::bytes toBytes(const std::string &bytes)
{
    return nb::bytes(bytes.data(), bytes.size());
}

void raiseAsPython(const std::exception_ptr &thrown, void * /*payload*/)
{
    try {
        std::rethrow_exception(thrown);
    } catch (const Error &error) {
        const nb::object raised = nb::module_::import_("switchyard._errors").attr("error_from")(error.diagnostic());
        PyErr_SetObject(raised.type().ptr(), raised.ptr());
    }
}

void bindErrors(nb::module_ &module)
{
    nb::class_<Diagnostic>(module, "Diagnostic")
        .def_ro("message", &Diagnostic::message)
        .def_ro("file", &Diagnostic::file)
        .def_ro("line", &Diagnostic::line)
        .def_ro("column", &Diagnostic::column)
        .def_ro("node", &Diagnostic::node)
        .def_ro("cause", &Diagnostic::cause)
        .def_ro("remedy", &Diagnostic::remedy);
    nb::register_exception_translator(raiseAsPython);
    nb::class_<std::stop_token>(module, "StopToken").def(nb::init<>());
    nb::class_<std::stop_source>(module, "StopSource")
        .def(nb::init<>())
        .def("token", [](const std::stop_source &source) { return source.get_token(); })
        .def("stop", [](std::stop_source &source) { source.request_stop(); });
}

void bindTensors(nb::module_ &module)
{
    module.def("is_dtype", [](const std::string &name) { return dtypeFromName(name).has_value(); });
    nb::class_<Shape>(module, "Dimensions")
        .def(nb::init<Dims>())
        .def_ro("dims", &Shape::dims)
        .def_ro("has_rank", &Shape::hasRank);
    nb::class_<Tensor>(module, "Tensor")
        .def_static("of_strings",
                    [](const Dims &dims, const std::vector<std::string> &strings) { return Tensor(dims, strings); })
        .def_static("from_text", Tensor::fromText)
        .def_static("from_items", Tensor::fromItems)
        .def_static("borrowing",
                    [](DType dtype, const Dims &dims, const BorrowedBytes &bytes) {
                        return Tensor::borrowing(dtype, dims, std::as_bytes(std::span(bytes.data(), bytes.size())),
                                                 std::make_shared<BorrowedBytes>(bytes));
                    })
        .def_prop_ro("exists", [](const Tensor &tensor) { return tensor.dtype() != DType::Unknown; })
        .def_prop_ro("dtype", &Tensor::dtype)
        .def_prop_ro("dims", &Tensor::dims)
        .def("strings",
             [](const Tensor &tensor) {
                 const std::span strings = tensor.values<std::string>();
                 return std::vector(strings.begin(), strings.end());
             })
        .def("data",
             [](nb::handle_t<Tensor> self) {
                 const std::span bytes = nb::cast<const Tensor &>(self).bytes();
                 return LentBytes(reinterpret_cast<const uint8_t *>(bytes.data()), {bytes.size()}, self);
             })
        .def("items", &Tensor::items)
        .def("text", &Tensor::text);
    nb::class_<TensorInfo>(module, "TensorInfo")
        .def_ro("name", &TensorInfo::name)
        .def_ro("dtype", &TensorInfo::dtype)
        .def_ro("shape", &TensorInfo::shape)
        .def_ro("dim_names", &TensorInfo::dimNames);
}

void bindModels(nb::module_ &module)
{
    module.def("set_limits", [](int64_t tensorBytes, int nesting) { setLimits({tensorBytes, nesting}); });
    nb::class_<LoadOptions>(module, "LoadOptions")
        .def(nb::init<>())
        .def_rw("signature", &LoadOptions::signature)
        .def_rw("op_definitions", &LoadOptions::opDefinitions)
        .def_rw("max_nodes", &LoadOptions::maxNodes)
        .def_rw("allow_faults", &LoadOptions::allowFaults)
        .def_rw("map_files", &LoadOptions::mapFiles);
    nb::class_<Model>(module, "Model").def("signatures", &Model::signatures);
    module.def("load_model", loadModel, slow);
    module.def("load_model_from_bytes",
               [](const nb::bytes &content, const LoadOptions &options, const std::stop_token &stop) {
                   const std::string_view bytes(content.c_str(), content.size());
                   const nb::gil_scoped_release released;
                   return loadModelFromBytes(std::string(bytes), options, stop);
               });
}

void bindOptions(nb::module_ &module)
{
    nb::enum_<Stage>(module, "StageKind")
        .value("before", Stage::Before)
        .value("loops", Stage::Loops)
        .value("conds", Stage::Conds)
        .value("after", Stage::After)
        .value("fitted", Stage::Fitted)
        .value("onnx", Stage::Onnx);
    nb::enum_<Format>(module, "Format")
        .value("pb", Format::GraphDef)
        .value("pbtxt", Format::GraphDefText)
        .value("json", Format::GraphDefJson)
        .value("onnx", Format::Onnx);
    nb::enum_<Theme>(module, "Theme").value("light", Theme::Light).value("dark", Theme::Dark);
    nb::class_<DimRange>(module, "DimRange").def(nb::init<int64_t, int64_t>());
    nb::class_<ConvertOptions>(module, "ConvertOptions")
        .def(nb::init<>())
        .def_rw("outputs", &ConvertOptions::outputs)
        .def_rw("inputs", &ConvertOptions::inputs)
        .def_rw("pins", &ConvertOptions::pins)
        .def_rw("shapes", &ConvertOptions::shapes)
        .def_rw("fold", &ConvertOptions::fold)
        .def_rw("keep_inputs", &ConvertOptions::keepInputs)
        .def_rw("dims", &ConvertOptions::dims)
        .def_rw("dim_names", &ConvertOptions::dimNames)
        .def_rw("target", &ConvertOptions::target)
        .def_rw("max_trips", &ConvertOptions::maxTrips)
        .def_rw("takes", &ConvertOptions::takes)
        .def_rw("state_as_io", &ConvertOptions::stateAsIo)
        .def_rw("fuse", &ConvertOptions::fuse)
        .def_rw("opset", &ConvertOptions::opset);
    nb::class_<SaveOptions>(module, "SaveOptions")
        .def(nb::init<>())
        .def_rw("format", &SaveOptions::format)
        .def_rw("partial", &SaveOptions::partial)
        .def_rw("verify", &SaveOptions::verify)
        .def_rw("tolerance", &SaveOptions::tolerance)
        .def_rw("feed_sets", &SaveOptions::feedSets);
    nb::class_<SplitOptions>(module, "SplitOptions").def(nb::init<std::string, NamedTensors>());
    nb::class_<SvgOptions>(module, "SvgOptions")
        .def(nb::init<>())
        .def_rw("stages", &SvgOptions::stages)
        .def_rw("region", &SvgOptions::region)
        .def_rw("expand", &SvgOptions::expand, nb::for_setter(nb::arg("value").none()))
        .def_rw("changes", &SvgOptions::changes)
        .def_rw("theme", &SvgOptions::theme)
        .def_rw("boxes", &SvgOptions::boxes);
    nb::class_<CodeOptions>(module, "CodeOptions").def(nb::init<Stage, std::string, bool>());
    nb::class_<RunOptions>(module, "RunOptions")
        .def(nb::init<>())
        .def_rw("stage", &RunOptions::stage)
        .def_rw("seed", &RunOptions::seed)
        .def_rw("max_steps", &RunOptions::maxSteps)
        .def_rw("max_elements", &RunOptions::maxElements)
        .def_rw("print", &RunOptions::print)
        .def_rw("random_inputs", &RunOptions::randomInputs)
        .def_rw("warn", &RunOptions::warn);
    nb::class_<TraceChange>(module, "TraceChange").def(nb::init<std::string, Tensor, std::vector<int64_t>>());
    nb::class_<TraceOptions>(module, "TraceOptions")
        .def(nb::init<>())
        .def_rw("run", &TraceOptions::run)
        .def_rw("watches", &TraceOptions::watches)
        .def_rw("stop_on_nan", &TraceOptions::stopOnNan)
        .def_rw("stop_on_inf", &TraceOptions::stopOnInf)
        .def_rw("changes", &TraceOptions::changes);
}

void bindConversions(nb::module_ &module)
{
    nb::enum_<TraceEvent::Kind>(module, "EventKind")
        .value("branch", TraceEvent::Kind::Branch)
        .value("iteration", TraceEvent::Kind::Iteration)
        .value("loop_end", TraceEvent::Kind::LoopEnd)
        .value("element", TraceEvent::Kind::Element)
        .value("stream_end", TraceEvent::Kind::StreamEnd)
        .value("nan", TraceEvent::Kind::NaN)
        .value("inf", TraceEvent::Kind::Infinity)
        .value("watch", TraceEvent::Kind::Watch);
    nb::class_<TraceEvent>(module, "TraceEvent")
        .def_ro("kind", &TraceEvent::kind)
        .def_ro("node", &TraceEvent::node)
        .def_ro("within", &TraceEvent::within)
        .def_ro("index", &TraceEvent::index)
        .def_ro("outcome", &TraceEvent::outcome)
        .def_ro("values", &TraceEvent::values, nb::rv_policy::copy)
        .def_ro("names", &TraceEvent::names)
        .def_ro("kept", &TraceEvent::kept);
    nb::class_<SavedBytes>(module, "SavedBytes")
        .def_prop_ro("data", [](const SavedBytes &saved) { return toBytes(saved.bytes); })
        .def_ro("warnings", &SavedBytes::warnings);
    nb::class_<Conversion>(module, "Conversion")
        .def("inputs_of", &Conversion::inputsOf, slow)
        .def("outputs_of", &Conversion::outputsOf, slow)
        .def("final_stage", &Conversion::finalStage)
        .def("warnings", &Conversion::warnings)
        .def("problems", &Conversion::problems, slow)
        .def("summary", &Conversion::summary, slow)
        .def("op_counts", &Conversion::opCounts, slow)
        .def("report_json", &Conversion::reportJson, slow)
        .def("save", &Conversion::save, slow)
        .def("save_to_bytes", &Conversion::saveToBytes, slow)
        .def("save_workspace", &Conversion::saveWorkspace, slow)
        .def("split", &Conversion::split, slow)
        .def("svg", &Conversion::svg, slow)
        .def("code", &Conversion::code, slow)
        .def("read_feeds", &Conversion::readFeeds, slow)
        .def("run", &Conversion::run, slow)
        .def("trace", &Conversion::trace, slow);
    module.def("convert", convert, slow);
}

void bindComparing(nb::module_ &module)
{
    nb::class_<VerifyOptions>(module, "VerifyOptions")
        .def(nb::init<>())
        .def_rw("stage", &VerifyOptions::stage)
        .def_rw("feed_sets", &VerifyOptions::feedSets)
        .def_rw("tolerance", &VerifyOptions::tolerance, nb::for_setter(nb::arg("value").none()))
        .def_rw("layers", &VerifyOptions::layers)
        .def_rw("trials", &VerifyOptions::trials)
        .def_rw("seed", &VerifyOptions::seed)
        .def_rw("max_steps", &VerifyOptions::maxSteps)
        .def_rw("max_elements", &VerifyOptions::maxElements);
    nb::class_<Difference>(module, "Difference")
        .def_ro("node", &Difference::node)
        .def_ro("within", &Difference::within)
        .def_ro("feeds", &Difference::feeds, nb::rv_policy::copy)
        .def_ro("suspect", &Difference::suspect);
    nb::class_<LayerError>(module, "LayerError")
        .def_ro("tensor", &LayerError::tensor)
        .def_ro("node", &LayerError::node)
        .def_ro("within", &LayerError::within)
        .def_ro("max_abs", &LayerError::maxAbs)
        .def_ro("cosine", &LayerError::cosine)
        .def_ro("snr_db", &LayerError::snrDb)
        .def_ro("is_mismatch", &LayerError::isMismatch);
    nb::class_<Verdict>(module, "Verdict")
        .def_ro("agree", &Verdict::agree)
        .def_ro("text", &Verdict::text)
        .def_ro("problem", &Verdict::problem)
        .def_ro("difference", &Verdict::difference)
        .def_ro("trials_run", &Verdict::trialsRun)
        .def_ro("trials_skipped", &Verdict::trialsSkipped)
        .def_ro("unreached", &Verdict::unreached)
        .def_ro("uncompared", &Verdict::uncompared)
        .def_ro("layers", &Verdict::layers);
    using Stop = const std::stop_token &;
    module.def("verify", nb::overload_cast<const Conversion &, const VerifyOptions &, Stop>(verify), slow);
    module.def("verify_both",
               nb::overload_cast<const Conversion &, const Conversion &, const VerifyOptions &, Stop>(verify), slow);
    module.def("verify_against", verifyAgainst, slow);
    nb::enum_<ModelChange::Kind>(module, "ChangeKind")
        .value("added", ModelChange::Kind::Added)
        .value("removed", ModelChange::Kind::Removed)
        .value("changed", ModelChange::Kind::Changed);
    nb::class_<ModelChange>(module, "ModelChange")
        .def_ro("kind", &ModelChange::kind)
        .def_ro("node", &ModelChange::node)
        .def_ro("what", &ModelChange::what);
    module.def("diff", diff, slow);
}

void bindGraphs(nb::module_ &module)
{
    nb::class_<OpaqueAttribute>(module, "OpaqueAttribute").def_prop_ro("data", [](const OpaqueAttribute &attribute) {
        return toBytes(attribute.bytes);
    });
    nb::class_<ValueView>(module, "ValueView")
        .def("node", &ValueView::node)
        .def("index", &ValueView::index)
        .def("info", &ValueView::info)
        .def("constant", &ValueView::constant);
    nb::class_<NodeView>(module, "NodeView")
        .def("id", &NodeView::id)
        .def("name", &NodeView::name)
        .def("op", &NodeView::op)
        .def("domain", &NodeView::domain)
        .def("inputs", &NodeView::inputs)
        .def("control_inputs", &NodeView::controlInputs)
        .def("outputs", &NodeView::outputs)
        .def("attributes", &NodeView::attributes)
        .def("regions", &NodeView::regions)
        .def("parent", &NodeView::parent)
        .def("is_same", &NodeView::operator==);
    nb::class_<RegionView>(module, "RegionView")
        .def("label", &RegionView::label)
        .def("path", &RegionView::path)
        .def("owner", &RegionView::owner)
        .def("parameters", &RegionView::parameters)
        .def("nodes", &RegionView::nodes)
        .def("all_nodes", &RegionView::allNodes)
        .def("results", &RegionView::results)
        .def("is_same", &RegionView::operator==);
    module.def("graph_of", graphOf, slow);
}

void bindDebugger(nb::module_ &module)
{
    nb::enum_<Breakpoint::Kind>(module, "BreakpointKind")
        .value("node", Breakpoint::Kind::Node)
        .value("iteration", Breakpoint::Kind::Iteration)
        .value("condition", Breakpoint::Kind::Condition)
        .value("nan", Breakpoint::Kind::NaN)
        .value("inf", Breakpoint::Kind::Infinity);
    nb::class_<Breakpoint>(module, "Breakpoint")
        .def(nb::init<Breakpoint::Kind, std::string, std::optional<int64_t>, std::string>(), nb::arg("kind"),
             nb::arg("node"), nb::arg("iteration").none(), nb::arg("condition"));
    nb::enum_<Position::Reason>(module, "Reason")
        .value("start", Position::Reason::Start)
        .value("step", Position::Reason::Step)
        .value("breakpoint", Position::Reason::Breakpoint)
        .value("failure", Position::Reason::Failure)
        .value("finished", Position::Reason::Finished);
    nb::class_<Position>(module, "Position")
        .def_ro("reason", &Position::reason)
        .def_ro("step", &Position::step)
        .def_ro("node", &Position::node)
        .def_ro("within", &Position::within)
        .def_ro("stack", &Position::stack)
        .def_ro("breakpoint", &Position::breakpoint)
        .def_ro("problem", &Position::problem);
    nb::enum_<Debugger::Move>(module, "Move")
        .value("into", Debugger::Move::Into)
        .value("over", Debugger::Move::Over)
        .value("out", Debugger::Move::Out)
        .value("iteration", Debugger::Move::Iteration)
        .value("breakpoint", Debugger::Move::Continue);
    nb::class_<Debugger>(module, "Debugger")
        .def(nb::init<const Conversion &, const NamedTensors &, const RunOptions &, const std::stop_token &>(), slow)
        .def("position", &Debugger::position)
        .def("set_breakpoints", &Debugger::setBreakpoints)
        .def("step", &Debugger::step, slow)
        .def("back", &Debugger::back, slow)
        .def("go_to", &Debugger::goTo, slow)
        .def("value", &Debugger::value, slow)
        .def("variables", &Debugger::variables)
        .def("outputs", &Debugger::outputs)
        .def("change", &Debugger::change, slow);
}

} // namespace

NB_MODULE(_native, module)
{
    // What a notebook or a traceback still holds at exit is no leak.
    nb::set_leak_warnings(false);
    module.def("version", [] { return PACKAGE_VERSION; });
    spellOptionsFor(Language::Python);
    for (const auto bind :
         {bindErrors, bindTensors, bindModels, bindOptions, bindConversions, bindComparing, bindGraphs, bindDebugger})
        bind(module);
}
