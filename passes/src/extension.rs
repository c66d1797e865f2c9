//! The places in the default pipeline at which other passes can run.

rt_ir::define_enum! {
    /// A place in the default pipeline. They are listed in the order in which they are reached.
    #[derive(PartialOrd, Ord)]
    #[non_exhaustive]
    pub enum ExtensionPoint {
        /// The graph as it was imported, with its types inferred.
        GraphStart = "graph-start",
        /// The graph once it is folded and simplified, as `--lower-to=graph` prints it.
        GraphEnd = "graph-end",
        /// Just before the graph is lowered. What a pass lowers here, the built-in rules never see.
        GraphLowering = "graph-lowering",
        /// The plainest nests, before fusion.
        TloopStart = "tloop-start",
        /// Fused nests in their final layout. A schedule that is set here is kept.
        TloopFused = "tloop-fused",
        /// Scheduled nests, as `--lower-to=tloop` prints them.
        TloopEnd = "tloop-end",
        /// Just before the nests are lowered, after Winograd and packing.
        TloopLowering = "tloop-lowering",
        /// Buffers, loops and vectors, as `--lower-to=vector` prints them.
        VectorEnd = "vector-end",
    }
}

impl ExtensionPoint {
    /// The passes that follow those which are placed here, so that they need not tidy up.
    pub fn clean_up(self) -> &'static str {
        if self <= ExtensionPoint::GraphLowering { "dce,infer-types" } else { "dce" }
    }
}
