use tensorpen::{ErrorKind, Tensor};
use tensorpen_abi::REGION_BLOCK;

use crate::sdk;
use crate::support::{Finish, Loaded, builder, scalar, vector};

/// The `u32`s in a block.
const BLOCK: usize = REGION_BLOCK / 4;

fn counting(len: usize, step: u32) -> Tensor {
    vector(&(0..len as u32).map(|index| index * step).collect::<Vec<_>>())
}

#[test]
fn changing_an_argument_leaves_the_callers_tensor_alone() {
    for copies in [false, true] {
        let sdk = Loaded::new(builder().copy_tensors(copies), "guest-sdk");
        for len in [0, 5, BLOCK - 1, BLOCK, BLOCK + 1, 3 * BLOCK - 7] {
            let kept = sdk.context.tensor(counting(len, 1)).unwrap();
            let add = || sdk.call("add_in_place");
            // A large tensor is copied, then mapped, then found mapped.
            for _ in 0..3 {
                assert_eq!(add().arg(&kept).arg(&kept).one(), counting(len, 2));
                assert_eq!(add().arg(counting(len, 2)).arg(&kept).one(), counting(len, 3));
                assert_eq!(sdk.call("same").arg(&kept).one(), counting(len, 1));
                let [mut reversed, whole] =
                    sdk.call("load_twice").arg(&kept).all().try_into().unwrap();
                reversed = vector(
                    &reversed.as_slice::<u32>().unwrap().iter().rev().copied().collect::<Vec<_>>(),
                );
                assert_eq!([reversed, whole], [counting(len, 1), counting(len, 1)]);
            }
            let is_mapped = len >= BLOCK && !copies && cfg!(target_os = "linux");
            assert_eq!(sdk.call("is_shared").arg(&kept).one(), scalar(is_mapped));
        }
    }
}

#[test]
fn a_vec_keeps_its_elements_across_the_region_size() {
    let (sdk, mut rng) = (sdk(), fastrand::Rng::with_seed(2));
    let sizes = [0, 9, 5000, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK, 2 * BLOCK + 1, 3 * BLOCK];
    let mut size = || sizes[rng.usize(..sizes.len())];
    for _ in 0..30 {
        let (x, lens) = (counting(size(), 1), [size(), size(), size()]);
        let call = sdk.call("resize").arg(x).attr("lens", lens.map(|len| len as i64).to_vec());
        assert_eq!(call.one(), counting(lens[2], 1));
    }
    for len in sizes {
        assert_eq!(sdk.call("fresh_zeros").attr("len", len as i64).one(), counting(len, 0));
    }
}

#[test]
fn blocks_of_all_sizes_never_overlap() {
    let (sdk, mut rng) = (sdk(), fastrand::Rng::with_seed(3));
    for most_bits in [6, 12, 14, 17, 23] {
        let mut len = || {
            let bits = rng.u32(..=most_bits);
            rng.usize(..1 << bits)
        };
        let lens: Vec<usize> = (0..300).map(|_| len()).collect();
        let (mut blocks, mut sums): ([Vec<u8>; 5], Vec<u64>) = Default::default();
        for (step, &len) in lens.iter().enumerate() {
            let block = &mut blocks[len % 5];
            sums.push(block.iter().map(|&byte| u64::from(byte)).sum());
            let (kept, filler) = if step % 3 == 0 { (0, 0) } else { (len, step as u8) };
            block.truncate(kept);
            block.resize(len, filler);
        }
        let lens: Vec<i64> = lens.iter().map(|&len| len as i64).collect();
        assert_eq!(sdk.call("churn").attr("lens", lens).one(), vector(&sums));
    }
}

#[test]
fn repeated_calls_leak_no_memory() {
    let sdk = sdk();
    for (len, rounds) in [(3000, 3000), (BLOCK + 1, 40)] {
        let x = sdk.context.tensor(counting(len, 1)).unwrap();
        for _ in 0..rounds {
            let add = sdk.call("add_in_place").arg(&x).arg(counting(len, 1));
            assert!(add.memory(32 << 20).run().unwrap().record().usage.peak_memory < 48 << 20);
        }
    }
}

#[test]
fn a_block_that_shrinks_gives_back_the_rest() {
    let sdk = sdk();
    let hoard = sdk.call("hoard").attr("len", 32 << 20).attr("kept", 3 << 20).attr("blocks", 8);
    assert_eq!(hoard.memory(128 << 20).one(), scalar(8u64));
}

#[test]
fn a_host_tensor_can_be_larger_than_the_guests_memory() {
    let sdk = sdk();
    let (len, values) = ((1i64 << 30) + 100, vector(&[7u32, 8]));
    let sparse = |start| sdk.call("sparse").arg(&values).attr("start", start).attr("len", len);
    let huge = sparse(len - 3).memory(8 << 20).run().unwrap().into_one().unwrap();
    let read = |start| sdk.call("read_range").arg(&huge).attr("start", start).attr("len", 4);
    assert_eq!(read(len - 4).one(), vector(&[0u32, 7, 8, 0]));
    assert_eq!(read(96).one(), vector(&[0u32; 4]));
    read(len - 3).fails(ErrorKind::Rejected, "outside a tensor of 1073741924");
}

#[test]
fn a_host_tensor_that_outlives_its_call_is_explained() {
    let sdk = sdk();
    let keep = |read| sdk.call("keep").arg(scalar(1u32)).attr("read", read);
    keep(false).all();
    keep(false).all();
    keep(true).fails(ErrorKind::Panic, "kept beyond the call that got it");
}
