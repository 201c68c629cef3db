//! Reads the elements that a header describes into a tensor, in any order and byte order.

use std::io::{self, Read};

use super::{bad_file, read_failure};
use crate::{
    DType, Result, Tensor,
    tensor::{Budget, Draft, byte_len},
};

/// The bytes that are put in order at a time. A multiple of every element's size.
const CHUNK: usize = 1 << 20;

pub struct Description {
    pub dtype: DType,
    pub shape: Vec<usize>,
}

/// How a file lays out its elements. The default is the layout of a tensor.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub big_endian: bool,
    pub column_major: bool,
}

/// What a reader makes of each array in a file.
pub trait Load: Sized {
    const READS_ELEMENTS: bool;

    fn load(description: Description, layout: Layout, data: impl Read) -> Result<Self>;

    /// Refuses a file whose arrays cannot all be held, before any is read.
    fn check_total(bytes: u64) -> Result<()> {
        if Self::READS_ELEMENTS {
            Budget::process().charge(bytes, "its content")?;
        }
        Ok(())
    }
}

impl Description {
    pub fn byte_len(&self) -> Result<u64> {
        let len = byte_len(self.dtype, &self.shape);
        len.map(|len| len as u64).map_err(|error| bad_file(error.message()))
    }
}

impl Load for Description {
    const READS_ELEMENTS: bool = false;

    fn load(description: Description, _: Layout, _: impl Read) -> Result<Self> {
        Ok(description)
    }
}

impl Load for Tensor {
    const READS_ELEMENTS: bool = true;

    fn load(description: Description, layout: Layout, data: impl Read) -> Result<Self> {
        let Description { dtype, shape } = description;
        let mut draft = Draft::zeroed(dtype, &shape)?;
        let fill = match dtype.size() {
            1 => fill::<1>,
            2 => fill::<2>,
            4 => fill::<4>,
            _ => fill::<8>,
        };
        fill(draft.bytes_mut(), &shape, layout, data).map_err(read_failure)?;
        Ok(draft.finish())
    }
}

fn fill<const SIZE: usize>(
    bytes: &mut [u8],
    shape: &[usize],
    layout: Layout,
    mut data: impl Read,
) -> io::Result<()> {
    let elements = bytes.as_chunks_mut::<SIZE>().0;
    let mut read = |chunk: &mut [[u8; SIZE]]| {
        data.read_exact(chunk.as_flattened_mut())?;
        if layout.big_endian {
            chunk.iter_mut().for_each(|element| element.reverse());
        }
        Ok(())
    };
    let mut position = ColumnMajor::new(shape);
    if !layout.column_major || position.axes.len() < 2 || elements.is_empty() {
        return elements.chunks_mut(CHUNK / SIZE).try_for_each(read);
    }
    // The file holds one slab for each index of the last axis. Where several fit in a chunk, they
    // are placed together, so that neighbours in the tensor are written one after the other.
    let slabs = position.axes.pop().map_or(1, |last| last.size);
    let slab_len = elements.len() / slabs;
    let (piece_len, together) = (slab_len.min(CHUNK / SIZE), (CHUNK / SIZE / slab_len).max(1));
    let mut buffer = vec![[0; SIZE]; piece_len * together.min(slabs)];
    for first in (0..slabs).step_by(together) {
        let width = together.min(slabs - first);
        for done in (0..slab_len).step_by(piece_len) {
            let len = piece_len.min(slab_len - done);
            read(&mut buffer[..len * width])?;
            for index in 0..len {
                let run = &mut elements[position.offset + first..][..width];
                run.iter_mut().zip(buffer[index..].iter().step_by(len)).for_each(|(a, b)| *a = *b);
                position.advance();
            }
        }
    }
    Ok(())
}

/// Walks a row-major array with the first index changing fastest, and starts over at the end.
struct ColumnMajor {
    axes: Vec<Axis>,
    offset: usize,
}

struct Axis {
    size: usize,
    stride: usize,
    index: usize,
}

impl ColumnMajor {
    fn new(shape: &[usize]) -> Self {
        let axis = |(number, &size): (usize, &usize)| {
            (size > 1).then(|| Axis {
                size,
                stride: shape[number + 1..].iter().product(),
                index: 0,
            })
        };
        Self { axes: shape.iter().enumerate().filter_map(axis).collect(), offset: 0 }
    }

    fn advance(&mut self) {
        for axis in &mut self.axes {
            axis.index += 1;
            self.offset += axis.stride;
            if axis.index < axis.size {
                return;
            }
            axis.index = 0;
            self.offset -= axis.size * axis.stride;
        }
    }
}
