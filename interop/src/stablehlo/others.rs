//! The ops that are only read, so that a conversion can name them along with all else that it lacks.

use rt_ir::{Value, define_op};

use super::syntax::{Keyword, keyword_syntax};

macro_rules! read_only_ops {
    ($($name:ident = $text:literal $(: $keyword:expr)?;)*) => {$(
        define_op! {
            /// Can be read and printed, but not compiled.
            pub struct $name = $text [GENERIC_FORM] {
                operands {
                    /// As in the specification.
                    operands: Vec<Value>,
                }
                region_list {
                    /// As in the specification.
                    regions,
                }
            }
        }
        keyword_syntax! { $name $(: $keyword)?; }
    )*};
}

read_only_ops! {
    AfterAll = "stablehlo.after_all";
    AllGather = "stablehlo.all_gather";
    AllReduce = "stablehlo.all_reduce";
    AllToAll = "stablehlo.all_to_all";
    BatchNormGrad = "stablehlo.batch_norm_grad";
    BatchNormTraining = "stablehlo.batch_norm_training";
    Cholesky = "stablehlo.cholesky": Keyword::any("lower", "lower");
    CollectiveBroadcast = "stablehlo.collective_broadcast";
    CollectivePermute = "stablehlo.collective_permute";
    DynamicConv = "stablehlo.dynamic_conv";
    DynamicPad = "stablehlo.dynamic_pad";
    Infeed = "stablehlo.infeed";
    Outfeed = "stablehlo.outfeed";
    PartitionId = "stablehlo.partition_id";
    Recv = "stablehlo.recv";
    ReduceScatter = "stablehlo.reduce_scatter";
    ReplicaId = "stablehlo.replica_id";
    Rng = "stablehlo.rng": Keyword::choice("distribution", "rng_distribution", "rng_distribution");
    RngBitGenerator = "stablehlo.rng_bit_generator": Keyword::choice("algorithm", "rng_algorithm", "rng_algorithm");
    Send = "stablehlo.send";
    TriangularSolve = "stablehlo.triangular_solve";
    UniformDequantize = "stablehlo.uniform_dequantize";
    UniformQuantize = "stablehlo.uniform_quantize";
}
