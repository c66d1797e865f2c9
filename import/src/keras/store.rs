//! The arrays and the attributes of an HDF5 file, by path.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use hdf5_reader::group::Group;
use hdf5_reader::{Dataset, Datatype, Hdf5File, OpenOptions};
use rt_runtime::{Blob, DType, Tensor};

use crate::archive::{cut_short, damaged};
use crate::file::Shared;
use crate::refusal::{Result, invalid, unsupported};

/// How much larger than its file an array may be. Only a damaged shape exceeds what zlib can do.
const MAX_EXPANSION: usize = 1100;

/// Links to other files are not followed.
pub struct Store {
    name: String,
    size: usize,
    groups: HashMap<String, Group>,
    arrays: HashMap<String, Dataset>,
    /// What has been read, for a layer that is called again.
    tensors: RefCell<HashMap<String, Tensor>>,
}

impl Store {
    pub fn open(name: &str, file: Blob) -> Result<Self> {
        let size = file.len();
        let fail = |error| damaged(name, error);
        let file = Hdf5File::from_owner(Shared(file), OpenOptions::default()).map_err(fail)?;
        let promised = file.superblock().eof_address;
        if promised > size as u64 {
            let evidence = format!("it has {size} bytes, but its contents need {promised}");
            return Err(cut_short(name, &evidence));
        }

        let (mut groups, mut arrays, mut seen) = (HashMap::new(), HashMap::new(), HashSet::new());
        let mut pending = vec![(String::new(), file.root_group().map_err(fail)?)];
        while let Some((path, group)) = pending.pop() {
            if !seen.insert(group.address()) {
                continue;
            }
            let (children, datasets) = group.members().map_err(fail)?;
            pending.extend(children.into_iter().map(|child| (join(&path, child.name()), child)));
            arrays.extend(datasets.into_iter().map(|array| (join(&path, array.name()), array)));
            groups.insert(path, group);
        }
        Ok(Self { name: name.into(), size, groups, arrays, tensors: RefCell::default() })
    }

    pub fn has_array(&self, path: &str) -> bool {
        self.arrays.contains_key(path)
    }

    /// The attribute `name` of `group`. A long list is stored in parts: `name0`, `name1` and so on.
    pub fn strings(&self, group: &str, name: &str) -> Result<Vec<String>> {
        let fail = |error| damaged(&self.name, error);
        let Some(group) = self.groups.get(group) else { return Ok(Vec::new()) };
        let attributes = group.attributes().map_err(fail)?;
        let find = |name: &str| attributes.iter().find(|attribute| attribute.name == name);
        let parts = (0..).map_while(|index| find(&format!("{name}{index}")));
        let mut strings = Vec::new();
        // An empty list is stored as one of floats.
        for part in find(name).into_iter().chain(parts).filter(|part| !part.shape.contains(&0)) {
            strings.extend(part.read_strings().map_err(fail)?);
        }
        Ok(strings)
    }

    pub fn tensor(&self, path: &str) -> Result<Tensor> {
        if let Some(tensor) = self.tensors.borrow().get(path) {
            return Ok(tensor.clone());
        }
        let fail = |error| damaged(&self.name, error);
        let absent = || invalid(format!("its weight `{path}` is not in the file"));
        let array = self.arrays.get(path).ok_or_else(absent)?;
        let dtype = match array.dtype() {
            Datatype::FloatingPoint { size: 2, .. } => DType::F16,
            Datatype::FloatingPoint { size: 4, .. } => DType::F32,
            Datatype::FloatingPoint { size: 8, .. } => DType::F64,
            // HDF5 has no bf16, so Keras stores it as two opaque bytes.
            Datatype::Opaque { size: 2, .. } => DType::BF16,
            _ => return Err(unsupported(format!("its weight `{path}` does not hold floats"))),
        };
        let impossible = || damaged(&self.name, format!("`{path}` has an impossible shape"));
        let shape = Vec::from_iter(array.shape().iter().map(|&extent| extent as usize));
        let size = shape.iter().try_fold(dtype.size(), |all, &n| all.checked_mul(n.max(1)));
        if size.is_none_or(|size| size / MAX_EXPANSION > self.size) {
            return Err(impossible());
        }
        let read =
            if dtype == DType::BF16 { Dataset::read_raw_bytes } else { Dataset::read_native_bytes };
        let data = Blob::new(read(array).map_err(fail)?);
        let tensor = Tensor::new(dtype, shape, data).ok_or_else(impossible)?;
        self.tensors.borrow_mut().insert(path.into(), tensor.clone());
        Ok(tensor)
    }
}

/// `parent/child`, without what differs between versions of Keras and between systems.
pub fn join(parent: &str, child: &str) -> String {
    let parts = parent.split('/').chain(child.split(['/', '\\'])).filter(|part| !part.is_empty());
    let parts = parts.map(|part| match part {
        "_layer_checkpoint_dependencies" => "layers",
        "_query_dense" | "_key_dense" | "_value_dense" | "_output_dense" => &part[1..],
        _ => part,
    });
    Vec::from_iter(parts).join("/")
}
