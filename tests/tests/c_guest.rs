//! Guests written in C, with `tensorpen.h` and wasi-libc.

#[path = "sdk/support.rs"]
mod support;

use std::{fs, sync::LazyLock};

use support::{Finish, Loaded, builder, scalar, tensor, text, vector};
use tensorpen::{AttrValue, ContextBuilder, ErrorKind};
use tensorpen_tests::{Run, repo_root, scratch, zig};

static MODULE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = scratch();
    let module = folder.path().join("c.wasm");
    let flags = "cc -target wasm32-wasi -mexec-model=reactor -O2 -msimd128 -Wall -Wextra -Werror \
                 -I guest-sdk/include -Wl,--export=__stack_pointer \
                 tests/guests/c/scale.c tests/guests/c/libc.c -o";
    zig().current_dir(repo_root()).args(flags.split(' ')).arg(&module).succeeds();
    fs::read(module).unwrap()
});

fn c_guest(builder: ContextBuilder) -> Loaded {
    let context = builder.build().unwrap();
    Loaded { module: context.register(&*MODULE).unwrap(), context }
}

#[test]
fn the_macros_declare_signatures() {
    let guest = c_guest(builder());
    let signatures: Vec<String> = guest.module.signatures().map(ToString::to_string).collect();
    let expected = [
        "count_values(many: list of T, blob?: bytes, note?: text, total?: accumulate variable bool[], \
         axes: ints = [1, -2], mode?: string) -> count: i64[] on /device:CPU:0 where T: bool | i8",
        "import_everything()",
        "scale(x: f32[...], by: float = 2.0) -> y: f32[...]",
        "sorted_numbers(path: string, verbose: bool = true) -> numbers: f64[n]",
        "squares(count: int) -> squares: u32[n]",
    ];
    assert_eq!(signatures, expected);
    let doc = &guest.module.signatures().nth(3).unwrap().doc;
    assert_eq!(doc, "Reads the \"numbers\" in a file — and sorts them.\nIt prints too.");
}

#[test]
fn the_header_declares_every_host_call_of_the_abi() {
    let guest = c_guest(builder());
    guest.call("import_everything").all();
    let abi = fs::read_to_string(repo_root().join("docs/abi.md")).unwrap();
    let calls =
        abi.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()?.split_once('('));
    let mut documented: Vec<&str> = calls.map(|(name, _)| name).collect();
    let imports = guest.module.imports().iter().filter(|(module, _)| module == "tensorpen_v1");
    let mut imported: Vec<&str> = imports.map(|(_, name)| name.as_str()).collect();
    documented.sort_unstable();
    imported.sort_unstable();
    assert_eq!(imported, documented);
}

#[test]
fn tensors_attributes_and_state_reach_c() {
    let guest = c_guest(builder());
    let scale = || guest.call("scale");
    assert_eq!(scale().arg(tensor(&[2, 1], &[1f32, -2.0])).one(), tensor(&[2, 1], &[2f32, -4.0]));
    assert_eq!(scale().arg(scalar(3f32)).attr("by", 0.5).one(), scalar(1.5f32));
    assert_eq!(scale().arg(vector::<f32>(&[])).one(), vector::<f32>(&[]));
    let count = guest.module.function("count_values").unwrap().bind("offset", AttrValue::Int(10));
    let call = count.unwrap().call().arg(scalar(true)).arg(scalar(false)).named("note", text("a"));
    assert_eq!(call.one(), scalar(13i64));
}

#[test]
fn libc_reads_files_and_prints() {
    let folder = scratch();
    let path = format!("{}/numbers.txt", folder.path().display());
    fs::write(&path, "2.5 -1e3\n0.125\n").unwrap();
    let guest = c_guest(builder().dir(folder.path()));
    let sorted = |guest: &Loaded| guest.call("sorted_numbers").attr("path", &*path);
    assert_eq!(sorted(&guest).one(), vector(&[-1e3f64, 0.125, 2.5]));
    assert_eq!(sorted(&guest).log(), "read 3 numbers");
    assert_eq!(sorted(&guest).attr("verbose", false).log(), "");
    sorted(&c_guest(builder())).fails(ErrorKind::Rejected, "cannot open");
}

#[test]
fn regions_threads_and_malloc_work_together() {
    let guest = c_guest(builder());
    for count in [1_000_003u32, 5, 3_000_000] {
        let squares: Vec<u32> = (0..count).map(|index| index.wrapping_mul(index)).collect();
        assert_eq!(guest.call("squares").attr("count", i64::from(count)).one(), vector(&squares));
    }
}
