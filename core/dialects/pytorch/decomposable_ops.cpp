#include "core/dialects/pytorch/decomposable_ops.h"

#include "core/dialects/pytorch/ops/definitions.h"

namespace switchyard::pytorch {
namespace {

/// A test holds these to what tests/generators/pytorch_op_sets.py recorded.
constexpr std::string_view decomposableOps =
    "addmm_ addr adjoint arccos arcsin arctan atan2_ atleast_2d atleast_3d bitwise_not_ block_diag cartesian_prod "
    "column_stack cosine_embedding_loss cross cumprod_ cumulative_trapezoid.dx deg2rad diag diagflat dstack "
    "eq_.Scalar feature_alpha_dropout fft_hfft fft_ihfft fix fliplr flipud float_power.Tensor_Tensor gt_.Scalar "
    "heaviside hinge_embedding_loss hsplit.int inner isin.Tensor_Scalar isneginf isposinf kron linalg_diagonal "
    "linalg_matmul linalg_matrix_norm.str_ord linalg_matrix_power linalg_multi_dot linalg_vecdot logical_xor_ "
    "logspace lt_.Scalar mH margin_ranking_loss matrix_power msort multi_margin_loss poisson_nll_loss positive "
    "rad2deg renorm rot90 row_stack sinc soft_margin_loss special_entr special_erf special_expit special_ndtr "
    "special_xlog1py sum_to_size trace trapezoid.dx triplet_margin_loss vdot vsplit.int";

} // namespace

bool goesByDecomposing(OpId op)
{
    // The others are what a vmap leaves behind.
    return op.domain() == atenDomain ? isAmong(op.name(), decomposableOps)
                                     : op.domain() == "torch" && op.name().starts_with("_functorch.predispatch.");
}

} // namespace switchyard::pytorch
