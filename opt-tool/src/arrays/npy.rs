//! NumPy's `.npy` files.

use std::io::{self, Write};

use npyz::{Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};
use rt_runtime::{Blob, DType, Tensor};

/// NumPy's code for `dtype`. It has none for `bf16`, which `ml_dtypes` saves as two plain bytes.
fn code(dtype: DType) -> String {
    let kind = match dtype {
        DType::Bool => 'b',
        DType::BF16 => 'V',
        _ if dtype.is_float() => 'f',
        _ if dtype.is_signed() => 'i',
        _ => 'u',
    };
    format!("{kind}{}", dtype.size())
}

/// The array in a `file` of either byte order and either axis order.
pub fn read(mut file: &[u8]) -> Result<Tensor, String> {
    check_header(file)?;
    let header = NpyHeader::from_reader(&mut file)
        .map_err(|error| format!("it is not an .npy file ({error})"))?;
    let unknown = || format!("its elements are {}, not plain numbers", header.dtype().descr());
    let npyz::DType::Plain(written) = header.dtype() else { return Err(unknown()) };
    let dtype = DType::ALL
        .iter()
        .copied()
        .find(|&dtype| code(dtype) == written.to_string()[1..])
        .ok_or_else(unknown)?;
    let shape: Vec<_> = header.shape().iter().map(|&extent| extent as usize).collect();
    let size = dtype.size();
    if shape.iter().try_fold(size, |bytes, &extent| bytes.checked_mul(extent)) != Some(file.len()) {
        return Err(format!("its {} bytes of data are not a {dtype}{shape:?}", file.len()));
    }

    let data = Blob::filled(file.len(), |data| {
        match header.order() {
            Order::C => data.copy_from_slice(file),
            Order::Fortran => reverse_axes(data, file, &shape, size),
        }
        if written.endianness() == Endianness::Big {
            data.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        if dtype == DType::Bool {
            data.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
    });
    Ok(Tensor::new(dtype, shape, data).expect("the size was checked"))
}

/// npyz allocates whatever length a header claims, and takes exponential time on nested brackets.
fn check_header(file: &[u8]) -> Result<(), &'static str> {
    let (length, rest) = match file.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, a, b, ref rest @ ..]) => (u16::from_le_bytes([a, b]).into(), rest),
        Some(&[2 | 3, _, a, b, c, d, ref rest @ ..]) => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return Ok(()),
    };
    let header = rest.get(..length as usize).ok_or("it ends within its header")?;
    match header.iter().filter(|byte| b"[({".contains(byte)).count() {
        0..=8 => Ok(()),
        _ => Err("its elements are records, not plain numbers"),
    }
}

fn reverse_axes(row_major: &mut [u8], column_major: &[u8], shape: &[usize], size: usize) {
    for (position, element) in row_major.chunks_exact_mut(size).enumerate() {
        let step = |(rest, source): (usize, usize), &extent| {
            (rest / extent, source * extent + rest % extent)
        };
        let (_, source) = shape.iter().rev().fold((position, 0), step);
        element.copy_from_slice(&column_major[source * size..][..size]);
    }
}

pub fn write(out: &mut dyn Write, tensor: &Tensor) -> io::Result<()> {
    let dtype = tensor.dtype();
    let order = if dtype.size() == 1 || dtype == DType::BF16 { '|' } else { '<' };
    let written = format!("{order}{}", code(dtype)).parse().map_err(io::Error::other)?;
    let shape: Vec<_> = tensor.shape().iter().map(|&extent| extent as u64).collect();
    let options = WriteOptions::new_header_only().dtype(npyz::DType::Plain(written)).shape(&shape);
    options.writer(out).write_header_only()?.write_all(tensor.data())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(header: &str, data: &[u8]) -> Vec<u8> {
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
            .concat()
    }

    #[test]
    fn every_type_and_rank_reads_back() {
        for &dtype in DType::ALL {
            for shape in [vec![], vec![0, 3], vec![5], vec![2, 1, 3]] {
                let len = shape.iter().product::<usize>() * dtype.size();
                let data = Blob::new(
                    (0..len).map(|position| u8::from(position % 3 == 0)).collect::<Vec<_>>(),
                );
                let tensor = Tensor::new(dtype, shape, data).unwrap();
                let mut bytes = Vec::new();
                write(&mut bytes, &tensor).unwrap();
                assert_eq!(read(&bytes), Ok(tensor));
            }
        }
    }

    #[test]
    fn big_endian_fortran_order_is_converted() {
        let header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n";
        let tensor = read(&file(header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0]));
        assert_eq!(tensor, Ok(Tensor::from_elements(&[2, 3], &[1i16, 2, 3, 4, 5, 256])));
    }

    #[test]
    fn a_bad_file_is_explained() {
        let problem = |descr: &str| {
            let header =
                format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': (2,), }}\n");
            read(&file(&header, &[0; 7])).unwrap_err()
        };
        assert_eq!(problem("<f4"), "its 7 bytes of data are not a f32[2]");
        assert_eq!(problem("<c8"), "its elements are '<c8', not plain numbers");
        assert!(read(b"").unwrap_err().starts_with("it is not an .npy file"));
    }
}
