use std::cell::RefCell;

use tensorpen_guest::prelude::*;

#[function(shapes = "[...], [...] -> [...]")]
fn add_in_place(mut a: Tensor<u32>, b: Tensor<u32>) -> Tensor<u32> {
    a.as_mut_slice().iter_mut().zip(b.as_slice()).for_each(|(a, b)| *a = a.wrapping_add(*b));
    a
}

#[function]
fn is_shared(x: Tensor<u32>) -> Tensor<bool> {
    Tensor::scalar(x.is_shared())
}

/// Counts on from the end of `x` to each of these lengths in turn, or cuts back to it.
#[function]
fn resize(x: Tensor<u32>, #[attr] lens: Vec<usize>) -> Tensor<u32> {
    let mut values = x.into_vec();
    for len in lens {
        values.reserve_exact(len.saturating_sub(values.len()));
        values.extend(values.len() as u32..len as u32);
        values.truncate(len);
        values.shrink_to_fit();
    }
    values.into()
}

/// Zeros, from memory that was just used for something else.
#[function]
fn fresh_zeros(#[attr] len: usize) -> Result<Tensor<u32>> {
    drop(std::hint::black_box(Tensor::full([len], u32::MAX)?));
    Tensor::zeros([len])
}

#[function(dtypes = "T -> T")]
fn pass_through(x: AnyHostTensor) -> AnyHostTensor {
    x
}

#[function]
fn read_range(x: HostTensor<u32>, #[attr] start: u64, #[attr] len: usize) -> Result<Tensor<u32>> {
    let mut part = Tensor::zeros([len])?;
    x.read(start, part.as_mut_slice())?;
    Ok(part)
}

/// Zeros, except for `values` from `start` on.
#[function]
fn sparse(values: Tensor<u32>, #[attr] start: u64, #[attr] len: u64) -> Result<HostTensor<u32>> {
    let mut draft = Draft::zeros([len])?;
    draft.write(start, values.as_slice())?;
    Ok(draft.finish())
}

#[function]
fn load_twice(x: HostTensor<u32>) -> Result<(Tensor<u32>, Tensor<u32>)> {
    let mut changed = x.load()?;
    changed.as_mut_slice().reverse();
    Ok((changed, x.into_tensor()?))
}

/// Keeps its argument for the next call, which drops or reads it.
#[function]
fn keep(x: HostTensor<u32>, #[attr] read: bool) -> Result<()> {
    thread_local!(static KEPT: RefCell<Option<HostTensor<u32>>> = const { RefCell::new(None) });
    KEPT.replace(Some(x)).filter(|_| read).map_or(Ok(()), |old| old.load().map(drop))
}

/// Makes, grows, shrinks and frees blocks of all sizes, as the numbers say, and sums each at its end.
#[function]
fn churn(#[attr] lens: &[usize]) -> Tensor<u64> {
    let mut blocks: [Vec<u8>; 5] = Default::default();
    let mut sums = Vec::new();
    for (step, &len) in lens.iter().enumerate() {
        let block = &mut blocks[len % 5];
        sums.push(block.iter().map(|&byte| u64::from(byte)).sum());
        if step % 3 == 0 {
            *block = vec![0; len];
        } else {
            block.resize(len, step as u8);
            block.shrink_to_fit();
        }
    }
    sums.into()
}

/// Keeps the first `kept` bytes of each of several blocks of `len`.
#[function]
fn hoard(#[attr] len: usize, #[attr] kept: usize, #[attr] blocks: usize) -> Tensor<u64> {
    let shrunk = |_| {
        let mut block = std::hint::black_box(vec![1u8; len]);
        block.truncate(kept);
        block.into_boxed_slice()
    };
    let all = std::hint::black_box(Vec::from_iter((0..blocks).map(shrunk)));
    Tensor::scalar(all.iter().map(|block| u64::from(block[kept - 1])).sum())
}
