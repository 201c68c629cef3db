//! Large tensors move or are shared, and behave as if they were copied.

use tensorpen::ErrorKind::Trap;
use tensorpen_tests::{Place, Site, at_places};

use crate::{guest::Guest, support::*};

at_places!([Local, Worker]:
    a_guest_that_writes_over_its_input_harms_only_itself,
    a_result_is_cut_off_from_the_guest,
    a_zeroed_region_is_zero_whatever_was_there,
    freed_regions_are_used_again,
);

const BLOCK: usize = 2 * MIB;
/// Loads the first argument at `$p`, with its length in `$i` and the flag `shared` at 256.
pub const LOAD: &str = "(local.set $i (call $len (call $x #0)))
                    (local.set $p (call $tensor_load (call $x #0) #0 #256))";

fn sizes() -> Vec<usize> {
    let mut random = fastrand::Rng::with_seed(6);
    let edges =
        [0, 1, BLOCK - 1, BLOCK, BLOCK + 1, BLOCK + 4096, 2 * BLOCK - 1, 2 * BLOCK, 9 * BLOCK + 5];
    edges.into_iter().chain((0..4).map(|_| random.usize(BLOCK..4 * BLOCK))).collect()
}

#[test]
fn moving_and_sharing_give_what_copying_gives() {
    let copying = Place::Local.setup().client(|builder| builder.copy_tensors(true)).start();
    give_what_copying_gives(&copying, false);
    for place in [Place::Local, Place::Worker] {
        give_what_copying_gives(
            &place.site(),
            cfg!(all(target_os = "linux", not(tensorpen_portable))),
        );
    }
}

pub fn give_what_copying_gives(site: &Site, shares: bool) {
    // The region is given up in both cases, and is changed first unless it is shared.
    let guest = Guest::of(&format!(
        "{LOAD} (call $give_i32 (i32.load #256))
         (call $give (local.get $p) (local.get $i) #0)
         (if (i32.eqz (i32.load #256)) (then (memory.fill (local.get $p) #7 (i32.shr_u (local.get $i) #1))))
         (call $give (local.get $p) (local.get $i) #1)"
    ));
    for (seed, len) in sizes().into_iter().enumerate() {
        let data = noise(seed as u64, len);
        let changed = [&vec![7; len / 2][..], &data[len / 2..]].concat();
        let check = |call: tensorpen::Call| {
            let results = call.tensors();
            let is_shared = int(&results[0]) == 1;
            let expected = if is_shared { &data } else { &changed };
            assert!(
                results[1].as_bytes() == data && results[2].as_bytes() == *expected,
                "{len} bytes"
            );
            is_shared
        };
        assert!(!check(site.call_f(&guest).arg(site.tensor(bytes(&data)))));
        let kept = site.tensor(bytes(&data));
        let shared = [(); 3].map(|()| check(site.call_f(&guest).arg(&kept)));
        assert_eq!(shared[2], shares && len >= BLOCK, "{len} bytes");
        check(site.call_f(&guest).arg(kept.clone()).fresh());
        assert!(kept.fetch().unwrap().as_bytes() == data);
        check(site.call_f(&guest).arg(kept));
    }
}

fn a_guest_that_writes_over_its_input_harms_only_itself(place: Place) {
    let site = place.site();
    let reader = Guest::of(&format!("{LOAD} (call $give (local.get $p) (local.get $i) #0)"));
    for len in [100, 2 * BLOCK + 100] {
        let data = noise(7, len);
        let x = site.tensor(bytes(&data));
        // Only a built-in operator may borrow the pages of an input whose id it spends.
        site.code(&format!("{LOAD} (memory.fill (local.get $p) #0xff (local.get $i))"))
            .arg(&x)
            .succeeds();
        assert!(x.fetch().unwrap().as_bytes() == data);
        for scribble in [
            "(i64.store (local.get $p) ##-1)",
            "(memory.fill (local.get $p) #0xff (local.get $i))",
            "(memory.copy (local.get $p) (i32.add (local.get $p) #1) (local.get $i))",
            "(memory.fill #0 #0xff (i32.shl (memory.size) #16))",
            "(call $tensor_read (call $x #0) ##1 (local.get $p) (i32.sub (local.get $i) #1))",
            "(drop (call $random_get (local.get $p) #100))",
        ] {
            let writer = Guest::of(&format!(
                "(local.set $i (call $len (call $x #0)))
                 (local.set $p (call $tensor_load (call $x #0) #1 #256))
                 {scribble} (call $result (call $x #0))"
            ));
            for _ in 0..2 {
                assert!(site.call_f(&writer).arg(&x).tensors()[0].as_bytes() == data, "{scribble}");
            }
            assert!(site.call_f(&writer).arg(&x).fresh().tensors()[0].as_bytes() == data);
            assert!(site.call_f(&reader).arg(&x).tensors()[0].as_bytes() == data, "{scribble}");
        }
        let past_the_end = format!("{LOAD} (memory.fill (local.get $p) #1 #0x1000_0000)");
        site.code(&past_the_end).arg(&x).fails(Trap, &["out of bounds"]);
        assert!(x.fetch().unwrap().as_bytes() == data);
    }
}

fn a_result_is_cut_off_from_the_guest(place: Place) {
    let site = place.site();
    let maker = Guest::of(
        "(local.set $i (i32.wrap_i64 (call $n)))
         (local.set $p (call $region_alloc #0x80_0000 #0))
         (memory.fill (local.get $p) #0xaa #0x80_0000)
         (memory.fill (local.get $p) #1 (local.get $i))
         (call $give (local.get $p) (local.get $i) #1)
         (memory.fill (local.get $p) #0xaa #0x80_0000)",
    );
    let looker = Guest::of(&format!(
        "{LOAD} (call $give (local.get $p) (i32.sub (i32.shl (memory.size) #16) (local.get $p)) #0)"
    ));
    for len in [BLOCK - 1, BLOCK, BLOCK + 1, 3 * MIB, 3 * MIB + 1, 3 * BLOCK - 100] {
        let make = || {
            site.call_f(&maker).attr("n", len as i64).run().unwrap().into_vec().unwrap().remove(0)
        };
        let kept = make();
        // By copy, by a shared view, and by move.
        for result in [kept.clone(), kept.clone(), make()] {
            let seen = site.call_f(&looker).arg(result).fresh().tensors().remove(0);
            let (inside, beyond) = seen.as_bytes().split_at(len);
            assert!(inside.iter().all(|&byte| byte == 1) && beyond.iter().all(|&byte| byte == 0));
        }
    }
}

fn a_zeroed_region_is_zero_whatever_was_there(place: Place) {
    let site = place.site();
    let guest = Guest::of(&format!(
        "{LOAD} (call $region_free (local.get $p))
         (local.set $p (call $region_alloc #0x60_0000 #1))
         (call $give (local.get $p) #0x60_0000 #0)
         (memory.fill (local.get $p) #0xaa #0x60_0000)
         (call $give (local.get $p) #0x20_0001 #1)"
    ));
    for _ in 0..2 {
        let x = site.tensor(bytes(vec![0xbb; BLOCK + 5]));
        for x in [x.clone(), x.clone(), x, site.tensor(bytes(vec![0xcc; 2 * BLOCK]))] {
            assert!(
                site.call_f(&guest).arg(x).tensors()[0].as_bytes().iter().all(|&byte| byte == 0)
            );
        }
    }
}

fn freed_regions_are_used_again(place: Place) {
    let site = place.setup().limit("memory", "16MiB").start();
    let guest = Guest::of(&format!(
        "{LOAD} (call $give_i32 (i32.load8_u offset=0x40_0000 (local.get $p))) (call $region_free (local.get $p))"
    ));
    // Together their views would take far more than the guest may have.
    let tensors: Vec<_> = (0..6).map(|value| site.tensor(bytes(vec![value; 5 * MIB]))).collect();
    for round in 0..30 {
        assert_eq!(site.call_f(&guest).arg(&tensors[round % 6]).ints(), [round as i64 % 6]);
    }
}
