//! The parts of a TFLite file: subgraphs of tensors and operators.
//!
//! The numbers passed to [`Table`] are the positions of fields in TFLite's `schema.fbs`.

use std::cell::RefCell;
use std::collections::HashMap;

use rt_dialects::graph::Encoding;
use rt_ir::Value;
use rt_runtime::{Blob, DType};

use super::builtins;
use super::flatbuffer::{File, Table};
use crate::refusal::{Reason, Refusal, Result, invalid, unsupported};
use crate::signature::Signature;

const SCHEMA_VERSION: u32 = 3;
const COMPLEX64: u8 = 8;

/// The kind of quantisation details that gives each block of a row a scale.
const BLOCKWISE: u8 = 2;

pub struct Model<'a> {
    pub file: &'a File<'a>,
    operator_names: Vec<String>,
    subgraphs: Vec<Table<'a>>,
    buffers: Vec<Table<'a>>,
    signatures: Vec<Table<'a>>,
    /// The handle of each resource variable that has been assigned.
    pub variables: RefCell<HashMap<String, Value>>,
}

/// Its tensor numbers are all in range.
pub struct Subgraph<'a> {
    pub tensors: Vec<Declaration<'a>>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    /// In the order in which they run.
    pub operations: Vec<Operation<'a>>,
}

pub struct Operation<'a> {
    pub operator: &'a str,
    /// `None` for an optional input that is left out.
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<usize>,
    pub options: Option<Table<'a>>,
    pub custom_options: Blob,
}

/// What the file says of a tensor.
#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub name: &'a str,
    table: Table<'a>,
}

/// `real = (code - zero_point) * scale`, with one of each or one for each position of `axis`.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantization {
    pub scales: Vec<f32>,
    pub zero_points: Vec<i64>,
    pub axis: i64,
}

/// The parts of a row that share a scale, and the tensors that hold their parameters.
pub struct Blocks {
    pub size: usize,
    pub scales: usize,
    pub zero_points: Option<usize>,
}

impl<'a> Model<'a> {
    pub fn new(file: &'a File<'a>) -> Result<Self> {
        let root = file.root()?;
        let version: u32 = root.scalar_or_zero(0)?;
        if version != SCHEMA_VERSION {
            let message = format!(
                "{} has TFLite schema version {version}, but only {SCHEMA_VERSION} is supported",
                file.path.display()
            );
            return Err(Refusal::new(Reason::UnsupportedOpset, message));
        }
        let operator_names = root.tables(1)?.iter().map(operator_name).collect::<Result<_>>()?;
        Ok(Self {
            file,
            operator_names,
            subgraphs: root.tables(2)?,
            buffers: root.tables(4)?,
            signatures: root.tables(7)?,
            variables: RefCell::default(),
        })
    }

    /// The signatures, with that of the first subgraph first. A port is a subgraph and a tensor in it.
    pub fn signatures(&self) -> Result<Vec<Signature<'a, (i64, usize)>>> {
        let mut signatures = Vec::new();
        for table in &self.signatures {
            let subgraph = table.scalar_or_zero::<u32>(4)?.into();
            let port = |port: Table<'a>| {
                Ok((port.text(0)?, (subgraph, port.scalar_or_zero::<u32>(1)? as usize)))
            };
            let ports =
                |field| table.tables(field)?.into_iter().map(port).collect::<Result<Vec<_>>>();
            signatures.push((
                subgraph,
                Signature { name: table.text(2)?, inputs: ports(0)?, outputs: ports(1)? },
            ));
        }
        signatures.sort_by_key(|&(subgraph, _)| subgraph);
        Ok(signatures.into_iter().map(|(_, signature)| signature).collect())
    }

    pub fn subgraph(&self, number: i64) -> Result<Subgraph<'_>> {
        let missing = |what, number| self.file.damaged(&format!("it has no {what} {number}"));
        let table = at(&self.subgraphs, number).ok_or_else(|| missing("subgraph", number))?;
        let declare = |table: Table<'a>| Ok(Declaration { name: table.text(3)?, table });
        let tensors = table.tables(0)?.into_iter().map(declare).collect::<Result<Vec<_>>>()?;
        let tensor = |number: i32| match at(&tensors, number.into()) {
            Some(_) => Ok(number as usize),
            None => Err(missing("tensor", number.into())),
        };
        let all = |table: &Table, field| -> Result<Vec<usize>> {
            table.scalars(field)?.into_iter().map(tensor).collect()
        };
        let operation = |table: Table<'a>| {
            let code = table.scalar_or_zero::<u32>(0)?.into();
            let input = |number| if number == -1 { Ok(None) } else { tensor(number).map(Some) };
            Ok(Operation {
                operator: at(&self.operator_names, code).ok_or_else(|| missing("opcode", code))?,
                inputs: table.scalars(1)?.into_iter().map(input).collect::<Result<_>>()?,
                outputs: all(&table, 2)?,
                // The schema's first union of options filled up, and a second was added.
                options: table.table(4)?.or(table.table(12)?),
                custom_options: match table.scalar_or_zero::<u64>(9)? {
                    // As with a buffer, these may lie after the FlatBuffer.
                    0 | 1 => table.blob(5)?,
                    offset => self
                        .file
                        .part(offset as usize, table.scalar_or_zero::<u64>(10)? as usize)?,
                },
            })
        };
        let operations = table.tables(3)?.into_iter().map(operation).collect::<Result<_>>()?;
        Ok(Subgraph { inputs: all(table, 1)?, outputs: all(table, 2)?, operations, tensors })
    }

    /// The stored bytes of `tensor`, which are none unless it is a constant.
    pub fn data(&self, tensor: &Declaration) -> Result<Blob> {
        if tensor.table.scalar_or_zero::<u32>(10)? != 0 {
            return Err(unsupported("its data is in another file"));
        }
        let number: u32 = tensor.table.scalar_or_zero(2)?;
        let Some(buffer) = at(&self.buffers, number.into()) else {
            return Err(invalid(format!("it is in buffer {number}, which does not exist")));
        };
        // A model of over 2 GB keeps its data after the FlatBuffer. Offset 1 is a placeholder.
        match buffer.scalar_or_zero::<u64>(1)? {
            0 | 1 => buffer.blob(0),
            offset => self.file.part(offset as usize, buffer.scalar_or_zero::<u64>(2)? as usize),
        }
    }
}

fn at<T>(items: &[T], number: i64) -> Option<&T> {
    items.get(usize::try_from(number).ok()?)
}

fn operator_name(code: &Table) -> Result<String> {
    // The first field is a byte, which the codes outgrew.
    let number = i32::from(code.scalar_or_zero::<i8>(0)?).max(code.scalar_or_zero(3)?);
    Ok(match builtins::names().nth(number as usize) {
        Some("CUSTOM") => code.text(1)?.to_owned(),
        Some(name) => name.to_owned(),
        None => format!("builtin operator {number}"),
    })
}

impl<'a> Declaration<'a> {
    /// The converter joins the names of the nodes that it fused. The first is the last to run.
    pub fn short_name(&self) -> &'a str {
        self.name.split(';').next().unwrap_or_default()
    }

    /// The element type. Integers of under 8 bits are widened, and a complex number is the bits of
    /// its two parts.
    pub fn dtype(&self) -> Result<DType> {
        Ok(match self.table.scalar_or_zero::<u8>(1)? {
            0 => DType::F32,
            1 => DType::F16,
            2 => DType::I32,
            3 => DType::U8,
            4 => DType::I64,
            5 => return Err(unsupported("it holds strings")),
            6 => DType::Bool,
            7 => DType::I16,
            COMPLEX64 => DType::U64,
            9 | 17 | 19 | 20 => DType::I8,
            10 => DType::F64,
            12 => DType::U64,
            13 | 14 => return Err(unsupported("it holds a resource or a tensor list")),
            15 => DType::U32,
            16 => DType::U16,
            18 => DType::BF16,
            other => return Err(unsupported(format!("it has element type {other}"))),
        })
    }

    pub fn is_complex(&self) -> Result<bool> {
        Ok(self.table.scalar_or_zero::<u8>(1)? == COMPLEX64)
    }

    /// Whether the file says that its rank is known. Older files never do.
    pub fn has_rank(&self) -> Result<bool> {
        Ok(self.table.scalar_or_zero::<u8>(8)? != 0)
    }

    /// How its integers are stored, if they have 8 bits or fewer.
    pub fn encoding(&self) -> Result<Option<Encoding>> {
        Ok(match self.table.scalar_or_zero::<u8>(1)? {
            3 => Some(Encoding::U8),
            9 => Some(Encoding::I8),
            17 => Some(Encoding::I4),
            19 => Some(Encoding::I2),
            20 => Some(Encoding::U4),
            _ => None,
        })
    }

    /// Its blocks, if each has a scale of its own.
    pub fn blocks(&self) -> Result<Option<Blocks>> {
        let Some(table) = self.table.table(4)? else { return Ok(None) };
        let Some(details) =
            table.table(5)?.filter(|_| table.scalar_or_zero(4).ok() == Some(BLOCKWISE))
        else {
            return Ok(None);
        };
        let size = usize::try_from(details.scalar_or_zero::<i32>(2)?).unwrap_or(0);
        if size == 0 || !details.scalars::<i32>(3)?.is_empty() {
            return Err(unsupported("its blocks are not parts of its rows"));
        }
        let tensor =
            |field| Ok::<_, Refusal>(usize::try_from(details.scalar_or_zero::<i32>(field)?).ok());
        Ok(Some(Blocks {
            size,
            scales: tensor(0)?.ok_or_else(|| invalid("its blocks have no scales"))?,
            zero_points: tensor(1)?,
        }))
    }

    /// The width of an element, if several share a byte.
    pub fn packed_bits(&self) -> Result<Option<usize>> {
        Ok(match self.table.scalar_or_zero::<u8>(1)? {
            17 | 20 => Some(4),
            19 => Some(2),
            _ => None,
        })
    }

    pub fn shape(&self) -> Result<Vec<usize>> {
        let extent = |extent: i32| {
            usize::try_from(extent).map_err(|_| invalid(format!("it has the extent {extent}")))
        };
        self.table.scalars(0)?.into_iter().map(extent).collect()
    }

    /// The shape, with a negative number for each extent that the caller may choose.
    pub fn signature(&self) -> Result<Vec<i32>> {
        let signature = self.table.scalars(7)?;
        if signature.is_empty() { self.table.scalars(0) } else { Ok(signature) }
    }

    /// Whether it is the state of a recurrent operator.
    pub fn is_variable(&self) -> Result<bool> {
        Ok(self.table.scalar_or_zero::<u8>(5)? != 0)
    }

    pub fn sparsity(&self) -> Result<Option<Table<'a>>> {
        self.table.table(6)
    }

    pub fn quantization(&self) -> Result<Option<Quantization>> {
        let Some(table) = self.table.table(4)? else { return Ok(None) };
        match table.scalar_or_zero::<u8>(4)? {
            0 => {}
            // It is read as the reals that it stands for.
            BLOCKWISE => return Ok(None),
            _ => return Err(unsupported("it has custom quantisation")),
        }
        let (scales, mut zero_points) = (table.scalars::<f32>(2)?, table.scalars::<i64>(3)?);
        // Converters leave parameters on floats, and a zero scale on plain integers.
        if self.dtype()?.is_float() || scales.iter().all(|&scale| scale == 0.0) {
            return Ok(None);
        }
        if let Some(scale) = scales.iter().find(|scale| !scale.is_finite() || **scale < 0.0) {
            return Err(invalid(format!("it has the scale {scale}")));
        }
        if let Some(point) = zero_points.iter().find(|&&point| i32::try_from(point).is_err()) {
            return Err(invalid(format!("it has the zero point {point}")));
        }
        if ![1, scales.len()].contains(&zero_points.len()) {
            let (scales, points) = (scales.len(), zero_points.len());
            return Err(invalid(format!("it has {scales} scales and {points} zero points")));
        }
        if zero_points.iter().all(|&point| point == zero_points[0]) {
            zero_points.truncate(1);
        }
        // Old converters give a bias the axis of its filter.
        let axis = if self.shape()?.len() == 1 { 0 } else { table.scalar_or_zero::<i32>(6)? };
        Ok(Some(Quantization { scales, zero_points, axis: axis.into() }))
    }
}
