//! A Linux that refuses memory calls: from the start, as an old kernel or a container does, or
//! later, as one does that has run short. Each test filters the calls of a process of its own.
#![allow(unsafe_code)]

use std::io;

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, EINVAL, ENOMEM, ENOSYS,
    SYS_madvise, SYS_memfd_create, SYS_mincore, SYS_mprotect, SYS_mremap, c_long, c_ulong,
};
use tensorpen::{ErrorKind::*, Tensor};
use tensorpen_tests::{Place, passes_alone};

use crate::{
    guest::Guest,
    large::{LOAD, give_what_copying_gives},
    reuse::the_next_context_finds_only_zeros,
    support::*,
};

/// The place of an argument, and the least value of it that is refused.
type From = (u32, u32);
const ALWAYS: From = (0, 0);
const KEEPING_THE_SOURCE: From = (3, libc::MREMAP_DONTUNMAP as u32);

/// Makes a system call fail from now on, in all threads of this process.
fn refuse(call: c_long, (argument, least): From, error: i32) {
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0);
    let mut steps = [
        load(0),
        step(BPF_JMP | BPF_JEQ | BPF_K, call as u32, 3),
        load(16 + 8 * argument),
        step(BPF_JMP | BPF_JGE | BPF_K, least, 1),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | error as u32, 0),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let (mode, all_threads) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_TSYNC);
    let (yes, unused): (c_ulong, c_ulong) = (1, 0);
    // SAFETY: the filter and its steps are live, and the kernel copies them.
    let is_set = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, yes, unused, unused, unused) == 0
            && libc::syscall(libc::SYS_seccomp, mode, all_threads, &raw const filter) == 0
    };
    assert!(is_set, "cannot filter system calls: {}", io::Error::last_os_error());
}

#[test]
fn without_moves_tensors_are_copied() {
    passes_alone(|| {
        refuse(SYS_mremap, KEEPING_THE_SOURCE, EINVAL);
        give_what_copying_gives(&Place::Local.site(), false);
    });
}

#[test]
fn without_memory_files_kept_tensors_are_copied() {
    passes_alone(|| {
        refuse(SYS_memfd_create, ALWAYS, ENOSYS);
        give_what_copying_gives(&Place::Local.site(), false);
    });
}

#[test]
fn a_tensor_beyond_the_limit_on_files_is_copied() {
    passes_alone(|| {
        let limit = libc::rlimit { rlim_cur: MIB as u64, rlim_max: MIB as u64 };
        // SAFETY: the pointer is to a live `rlimit`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
        give_what_copying_gives(&Place::Local.site(), false);
    });
}

#[test]
fn a_memory_that_cannot_be_zeroed_in_place_is_replaced() {
    passes_alone(|| {
        for call in [SYS_madvise, SYS_mincore] {
            refuse(call, ALWAYS, ENOSYS);
            the_next_context_finds_only_zeros(Place::Local);
        }
    });
}

#[test]
fn a_move_that_fails_ends_only_its_call() {
    passes_alone(|| {
        let (site, data) = (Place::Local.site(), noise(3, 4 * MIB));
        let echo = |flags| {
            Guest::of(&format!("{LOAD} (call $give (local.get $p) (local.get $i) #{flags})"))
        };
        let (moving, copying) = (echo(1), echo(0));
        let make = Guest::of("(call $give (call $region_alloc #0x40_0000 #1) #0x40_0000 #1)");
        let (negate, lent) =
            (site.context.op("Not").unwrap(), Tensor::from_fn(&[4 * MIB], |_| true));
        let lent = site.tensor(lent.unwrap());
        site.call(&negate).arg(&lent).succeeds();
        // Its pages wait to be used again.
        site.call_f(&make).succeeds();

        refuse(SYS_mremap, KEEPING_THE_SOURCE, ENOMEM);
        let kept = site.tensor(bytes(&data));
        for call in [
            site.call_f(&make),
            site.call_f(&make),
            site.call_f(&moving).arg(&kept),
            site.call_f(&copying).arg(site.tensor(bytes(&data))),
            site.call(&negate).arg(&lent),
        ] {
            call.fails(Io, &["memory map"]);
            site.still_works();
        }
        refused(lent.fetch(), Io, &["lost"]);
        assert!(site.call_f(&copying).arg(&kept).tensors()[0].as_bytes() == data);
    });
}

#[test]
fn a_memory_that_cannot_grow_gives_back_what_it_borrowed() {
    passes_alone(|| {
        let (site, data) = (Place::Local.site(), noise(4, 4 * MIB));
        let (cast, x) = (site.context.op("Cast").unwrap(), site.tensor(bytes(&data)));
        site.call(&cast).prepare().unwrap();
        // There is room for the input, but not for it as `f32`.
        refuse(SYS_mprotect, (1, 12 << 20), ENOMEM);
        site.call(&cast).arg(&x).attr("to", 1).fails(Io, &["grow the guest's memory"]);
        assert!(x.fetch().unwrap().as_bytes() == data);
        site.still_works();
    });
}
