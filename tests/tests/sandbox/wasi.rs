//! WASI grants nothing but the log, clocks, random numbers and the operator's folders.

use std::{
    fs,
    os::unix::fs::symlink,
    path::Path,
    process::Command,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use tensorpen::{Call, ErrorKind::*};
use tensorpen_tests::{Place, Run, Site, at_places, scratch};

use crate::{
    guest::{Guest, repeat},
    support::*,
};

at_places!([Local, Worker]:
    nothing_is_granted_by_default,
    clocks_and_random_numbers_work,
    wild_pointers_are_misuse,
    a_folder_is_read_only_unless_asked,
    no_path_leads_out_of_a_folder,
    open_files_are_limited,
    a_file_that_blocks_does_not_outlast_the_deadline,
);

/// The error number of a descriptor that is not open.
const BADF: i64 = 8;

fn nothing_is_granted_by_default(place: Place) {
    let site = place.site();
    for sizes in ["environ_sizes_get", "args_sizes_get"] {
        let body = format!(
            "(i64.store #256 ##-1) (call $give_i32 (call ${sizes} #256 #260)) (call $give_i64 (i64.load #256))"
        );
        assert_eq!(site.code(&body).ints(), [0, 0]);
    }
    let stdin =
        "(i32.store #256 #-1) (call $give_i32 (call $fd_read #0 (call $buffer #512 #9) #1 #256))
                 (call $give_i32 (i32.load #256))";
    assert_eq!(site.code(stdin).ints(), [0, 0]);
    let descriptors =
        repeat(30, "(call $give_i32 (call $fd_fdstat_get (i32.add (local.get $i) #3) #256))");
    assert_eq!(site.code(&descriptors).ints(), [BADF; 30]);
}

fn clocks_and_random_numbers_work(place: Place) {
    let site = place.site();
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos() as i64;
    let read = |call| format!("(drop (call {call})) (call $give_i64 (i64.load #256))");
    let (wall, steady) = (read("$clock_time_get #0 ##1 #256"), read("$clock_time_get #1 ##1 #256"));
    let body =
        format!("{wall} {steady} (call $sleep ##20) {steady} {}", read("$random_get #256 #8"));
    let [first, second] = [(); 2].map(|()| site.code(&body).fresh().ints());
    assert!((first[0] - now()).abs() < 600_000_000_000);
    assert!(first[2] - first[1] >= 20_000_000);
    assert_ne!(first[3], second[3]);
}

fn wild_pointers_are_misuse(place: Place) {
    let site = place.site();
    for call in [
        "$fd_write #1 #-8 #1 #0",
        "$fd_write #1 (call $buffer #65535 #2) #1 #0",
        "$fd_write #1 (call $buffer #0 #-1) #1 #0",
        "$fd_write #1 #0 #-1 #0",
        "$random_get #0 #-1",
        "$random_get #65535 #2",
        "$clock_time_get #0 ##0 #-8",
        "$poll_oneoff #0 #0 #-1 #0",
        "$environ_sizes_get #-4 #-4",
    ] {
        // WASI lets a call either trap or return an error number.
        let outcome = site.code(&format!("(return (i32.ne (call {call}) #0))")).run();
        assert!(
            matches!(&outcome, Err(error) if matches!(error.kind(), Misuse | Rejected)),
            "{call}: {outcome:?}"
        );
    }
    site.still_works();
}

/// The path is at 512, and `PATH` in the code stands for its address and length.
fn with_path(site: &Site, code: &str, path: &str) -> Call {
    let code = code.replace("PATH", "#512 (call $len (call $x #0))");
    let body = format!("(call $tensor_read (call $x #0) ##0 #512 (call $len (call $x #0))) {code}");
    site.call_f(&Guest::of(&body).data(256, "new")).arg(bytes(path))
}

fn read(site: &Site, path: &str) -> Option<Vec<u8>> {
    let code = "(if (i32.lt_s (local.tee $i (call $open PATH #0 ##2)) #0) (then (return #0)))
        (drop (call $fd_read (local.get $i) (call $buffer #2048 #100) #1 #260))
        (drop (call $fd_close (local.get $i)))
        (call $give #2048 (i32.load #260) #0)";
    with_path(site, code, path).tensors().pop().map(|text| text.as_bytes().to_vec())
}

/// Ways to change the file at a path, or to make another beside it.
const CHANGES: [&str; 9] = [
    "(call $print (call $open PATH #0 ##66) #256 #3)",
    "(drop (call $open PATH #8 ##66))",
    "(drop (call $fd_filestat_set_size (call $open PATH #0 ##0x40_0042) ##1))",
    "(drop (call $path_unlink_file #3 PATH))",
    "(drop (call $path_rename #3 PATH #3 #256 #3))",
    "(drop (call $path_link #3 #0 PATH #3 #256 #3))",
    "(drop (call $open #256 #3 #1 ##64))",
    "(drop (call $path_create_directory #3 #256 #3))",
    "(drop (call $path_symlink PATH #3 #256 #3))",
];

fn is_untouched(folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().count() == 1
        && fs::read(folder.join("file")).is_ok_and(|text| text == b"old")
}

fn folder_with_file() -> tempfile::TempDir {
    let folder = scratch();
    fs::write(folder.path().join("file"), "old").unwrap();
    folder
}

fn a_folder_is_read_only_unless_asked(place: Place) {
    for writable in [false, true] {
        let folder = folder_with_file();
        let site = place.setup().dir(folder.path(), writable).start();
        for change in CHANGES {
            fs::write(folder.path().join("file"), "old").unwrap();
            let new = folder.path().join("new");
            let _absent = fs::remove_file(&new).or_else(|_| fs::remove_dir(&new));
            assert_eq!(read(&site, "file").unwrap(), b"old");
            with_path(&site, change, "file").succeeds();
            assert_eq!(is_untouched(folder.path()), !writable, "{change}");
        }
    }
}

fn no_path_leads_out_of_a_folder(place: Place) {
    let (granted, other) = (folder_with_file(), folder_with_file());
    let absolute = other.path().join("file").display().to_string();
    let relative = format!("../{}/file", other.path().file_name().unwrap().display());
    let site = place.setup().dir(granted.path(), true).start();
    fs::create_dir(granted.path().join("sub")).unwrap();
    symlink("../file", granted.path().join("sub/inside")).unwrap();
    assert_eq!(read(&site, "sub/../sub/inside").unwrap(), b"old");

    let through_sub = format!("sub/../{relative}");
    for path in [&absolute, &relative, &through_sub, "absolute", "relative", "folder/file"] {
        for change in CHANGES {
            for (link, target) in [
                ("absolute", Path::new(&absolute)),
                ("relative", Path::new(&relative)),
                ("folder", other.path()),
            ] {
                let _present = symlink(target, granted.path().join(link));
            }
            assert_eq!(read(&site, path), None, "{path}");
            with_path(&site, change, path).succeeds();
            assert!(is_untouched(other.path()), "{path}: {change}");
            // Nor does a link that the guest has made itself.
            assert_ne!(read(&site, "new").as_deref(), Some(&b"old"[..]), "{path}: {change}");
            let new = granted.path().join("new");
            let _absent = fs::remove_file(&new).or_else(|_| fs::remove_dir(&new));
        }
    }
}

fn open_files_are_limited(place: Place) {
    let folder = folder_with_file();
    let site = place.setup().dir(folder.path(), false).limit("open_files", "5").start();
    let open = "(if (i32.lt_s (local.tee $p (call $open PATH #0 ##2)) #0) (then (unreachable)))";
    let use_it =
        "(drop (call $fd_read (local.get $p) (call $buffer #2048 #9) #1 #260)) (call $sleep ##0)";
    let hold =
        |count| with_path(&site, &repeat(count, &format!("{open} {use_it}")), "file").fresh();
    hold(5).succeeds();
    hold(6).fails(LimitExceeded, &["`open_files`"]);
    with_path(&site, &repeat(8, open), "file").fresh().fails(LimitExceeded, &["`open_files`"]);
    let closing = format!("{open} (drop (call $fd_close (local.get $p)))");
    with_path(&site, &repeat(100, &closing), "file").succeeds();
}

fn a_file_that_blocks_does_not_outlast_the_deadline(place: Place) {
    let folder = scratch();
    Command::new("mkfifo").arg(folder.path().join("pipe")).exits_with(0);
    let site = place.setup().dir(folder.path(), false).start();
    let open = || with_path(&site, "(drop (call $open PATH #0 ##2))", "pipe");
    open().prepare().unwrap();
    open().timeout(Duration::from_millis(100)).fails(DeadlineExceeded, &[]);
    site.still_works();
    // A writer releases the thread that is still opening it.
    fs::File::options().read(true).write(true).open(folder.path().join("pipe")).unwrap();
}
