//! The block of weights: every constant that a run reads, written once.

use tensorpen_guest::{DType, Result, Tensor, reject};
use tensorpen_kernels::{Matrix, Serial, Value, fused};

use crate::constant::{Constant, Known, Table};
use crate::graph::Id;
use crate::values;

/// Constants start on a cache line.
const ALIGNMENT: usize = 64;

/// A constant's place in the block.
pub struct Stored {
    pub id: Id,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub offset: usize,
}

impl Stored {
    pub fn value<'a>(&'a self, block: &'a [u64]) -> Result<Value<'a>> {
        let len = values::byte_len(self.dtype, &self.shape)?;
        let rest = bytemuck::cast_slice::<u64, u8>(block).get(self.offset..);
        match rest.and_then(|rest| rest.get(..len)) {
            Some(bytes) => Ok(Value::from_bytes(self.dtype, &self.shape, bytes)?),
            None => reject!("the weights do not belong to this plan: load the model again"),
        }
    }
}

pub fn store(ids: &[Id], table: &Table<'_>) -> Result<(Vec<Stored>, Vec<u64>)> {
    let (mut places, mut end) = (Vec::new(), 0usize);
    for &id in ids {
        let Constant { dtype, shape, .. } = source(table, id);
        let shape = match table.0[id] {
            Known::Packed { transposed, .. } => {
                let (k, n) = if transposed { (shape[1], shape[0]) } else { (shape[0], shape[1]) };
                vec![fused::packed_matrix_len(k, n)?]
            }
            _ => shape.clone(),
        };
        let offset = end;
        end = match end.checked_add(values::byte_len(*dtype, &shape)?.next_multiple_of(ALIGNMENT)) {
            Some(end) if end <= isize::MAX as usize => end,
            _ => reject!(
                "the model has more than 2 GiB of weights, which a sandbox cannot hold; quantise or split it"
            ),
        };
        places.push(Stored { id, dtype: *dtype, shape, offset });
    }
    let mut block = Tensor::<u64>::zeros([end / size_of::<u64>()])?.into_vec();
    let mut scratch = Vec::new();
    for Stored { id, dtype, shape, offset } in &places {
        let bytes = &mut bytemuck::cast_slice_mut(&mut block)[*offset..];
        let bytes = &mut bytes[..values::byte_len(*dtype, shape)?];
        write(&table.0[*id], source(table, *id), bytes, &mut scratch)?;
    }
    Ok((places, block))
}

fn source<'t, 'm>(table: &'t Table<'m>, id: Id) -> &'t Constant<'m> {
    let id = match table.0[id] {
        Known::Packed { source, .. } | Known::Scaled { source, .. } => source,
        _ => id,
    };
    table.constant(id).expect("what the outermost graph does not make is a constant")
}

fn write(
    known: &Known<'_>,
    source: &Constant<'_>,
    out: &mut [u8],
    scratch: &mut Vec<f32>,
) -> Result<()> {
    match known {
        Known::Packed { transposed, .. } => {
            // A file's tensors lie at any address.
            let elements = bytemuck::try_cast_slice(&source.bytes).unwrap_or_else(|_| {
                scratch.resize(scratch.len().max(source.len()), 0.0);
                let aligned = &mut scratch[..source.len()];
                bytemuck::cast_slice_mut(aligned).copy_from_slice(&source.bytes);
                aligned
            });
            let matrix = Matrix::new(elements, source.shape[0], source.shape[1])?;
            let matrix = if *transposed { matrix.transposed() } else { matrix };
            fused::pack_matrix(&Serial, matrix, bytemuck::cast_slice_mut(out))?;
        }
        Known::Scaled { factors, .. } => {
            out.copy_from_slice(&source.bytes);
            let rows =
                bytemuck::cast_slice_mut::<u8, f32>(out).chunks_mut(source.len() / factors.len());
            for (row, factor) in rows.zip(factors) {
                row.iter_mut().for_each(|element| *element *= factor);
            }
        }
        _ => out.copy_from_slice(&source.bytes),
    }
    Ok(())
}
