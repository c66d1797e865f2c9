//! What a model's file says about itself, beyond what it computes.

/// The metadata of a model, and its ports as it declares them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Description {
    /// The program that wrote it.
    pub producer: String,
    /// The namespace that it is filed under.
    pub domain: String,
    /// Its own version number.
    pub version: i64,
    /// Its documentation.
    pub doc: String,
    /// The name of its graph.
    pub graph_name: String,
    /// The documentation of its graph.
    pub graph_doc: String,
    /// Any other keys and values, such as the classes that it tells apart.
    pub metadata: Vec<(String, String)>,
    /// The inputs that must be given.
    pub inputs: Vec<DeclaredPort>,
    /// The inputs that have a default.
    pub optional_inputs: Vec<DeclaredPort>,
    /// The outputs.
    pub outputs: Vec<DeclaredPort>,
}

/// An input or output as the file has it. The module's may have another shape, and other symbols.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeclaredPort {
    /// Its name.
    pub name: String,
    /// The element type, if it is a tensor of one that rt has.
    pub dtype: Option<rt_runtime::DType>,
    /// The extent of each axis, or `None` if even the rank is not stated.
    pub shape: Option<Vec<rt_runtime::Extent>>,
    /// For a list of maps, which is imported as a matrix, the key of each column.
    pub keys: Vec<MapKey>,
}

/// What a column of such a matrix stands for.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the variants name themselves")]
pub enum MapKey {
    Number(i64),
    Text(String),
}
