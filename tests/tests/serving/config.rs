use std::fs;

use tensorpen::ErrorKind;
use tensorpen_tests::Run;

use crate::{
    expect::{Fails, int},
    support::*,
};

#[test]
fn a_wrong_file_names_the_line_and_the_cause() {
    let folder = Folder::new();
    for (text, cause) in [
        ("\nlisen = '127.0.0.1:0'", "line 2: `lisen` is an unknown key; the file takes: listen, "),
        ("[tls]\n\ncrt = 'x'", "line 3: `crt` is an unknown key; this table takes: cert, "),
        ("[tenants.a]\ntoken = 'hunter2'", "line 2: `token` is an unknown key"),
        ("[tenants]\na = 'hunter2'", "line 2: `a` must be a table"),
        ("[tenants.a]\ntoken_env = 'hunter2'", "line 2: `token_env` names a variable that is"),
        ("[tenants.a]\ntoken_file = hunter2", "line 2"),
        ("[[tenants]]\nname = 'a'", "line 1: `tenants` must be a table"),
        ("[tenants.a.quotas]\ncpus = 1", "line 2: no quota is named `cpus`; there are: memory"),
        ("[quotas]\nmemory = 'lots'", "line 2: `memory` takes a size such as"),
        ("[quotas]\ncalls = -1", "line 2: `calls` is negative"),
        ("[limits]\nspeed = 1", "line 2: no limit is named `speed`"),
        ("[tenants.a]\nlimits.stack = 1", "line 2: the limit `stack` must be from"),
        ("peers = [\n'a:1',\n'b']", "line 3: \"b\" is not a worker's address"),
        ("insecure = 'no'", "line 1: `insecure` takes true or false"),
        ("auth_timeout = 0", "line 1: `auth_timeout` must be more than 0"),
        ("threads = 1\nthreads = 2", "line 2: duplicate key"),
        ("[tenants.\"a\\u001b[2J\"]", "a name is 1 to 64 letters"),
        ("[tenants.a]\ndirs = ['missing']", "the tenant \"a\": cannot grant the folder"),
        ("[tenants.a.limits]\ncache_disk = 1", "line 2: `cache_disk` is the whole worker's"),
        (
            "cache_dir = 'gates/new'\ntenants = { a.dirs = 'gates', b = {} }",
            "code of other tenants",
        ),
        ("cache_from = ['127.0.0.1:0']", "need one key"),
        ("writable_dirs = ['.']", "guests could change"),
    ] {
        folder.write("wrong.toml", text);
        let shown = folder.fails("worker --listen 127.0.0.1:0 --config wrong.toml", &[cause]);
        assert!(!shown.contains("hunter2") && !shown.contains('\u{1b}'), "{shown}");
    }
    folder.fails("worker --config missing.toml", &["cannot read missing.toml"]);
    let shown = folder.command("worker --quota cpus=1").exits_with(2).stderr;
    assert!(shown.contains("no quota is named `cpus`"), "{shown}");
}

#[test]
fn a_tenants_settings_beat_the_flags_which_beat_the_file() {
    let folder = Folder::new();
    let text = "devices = 3\nthreads = 1\nlisten = '127.0.0.4:0'\n\
                [quotas]\ncontexts = 0x10\nmodules = 1_000\nmemory = '1 GiB'\n\
                [limits]\ntimeout = 90.5\nmemory = '64MiB'\n\
                [tenants.bob]\ntoken_env = 'BOBS'\n\
                [tenants.ann]\ntoken_file = '../ann.token'\nquotas.modules = 7\n\
                limits = { memory = '64KiB' }\n";
    fs::create_dir(folder.path("etc")).unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into(), windows.into_bytes(), utf16] {
        folder.write("etc/worker.toml", bytes);
        let flags = "worker --config etc/worker.toml --metrics 0 --devices 2 --quota modules=9";
        let worker = Running::start(folder.command(flags).env("BOBS", BOB));
        assert!(worker.address.starts_with("127.0.0.4:"));
        assert_eq!(client(ANN).worker_status(&worker.address).unwrap().devices, 2);
        for (token, modules) in [(ANN, 7), (BOB, 9)] {
            let quotas = worker.tenant(token).quotas;
            let found = ["contexts", "modules", "memory"].map(|name| quotas[name]);
            assert_eq!(found, [16, modules, 1 << 30]);
        }
        let [ann, bob] = [ANN, BOB].map(|token| worker.connect(token).unwrap());
        let same = |context| probe(context, "same").call().device(FIRST).arg(int(1));
        same(&ann).fails(ErrorKind::LimitExceeded, &["64.0 KiB"]);
        same(&bob).run().unwrap();
    }
}

#[test]
fn a_reload_that_fails_changes_nothing() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.contexts = 5"));
    folder.write("worker.toml", format!("{TENANTS}quotas.contexts = 6\ndirs = 'missing'"));
    folder.write("bob.token", "");
    worker.hang_up("cannot reload");
    assert!(worker.logged("cannot reload")[0]["error"].as_str().unwrap().contains("missing"));
    assert_eq!(worker.tenant(ANN).quotas["contexts"], 5);
    worker.connect(BOB).unwrap();
    fs::create_dir(folder.path("missing")).unwrap();
    worker.hang_up("reloaded");
    assert_eq!(worker.tenant(ANN).quotas["contexts"], 6);
    worker.connect(BOB).map(drop).fails(ErrorKind::Unauthenticated, &[]);
}

#[test]
fn guests_cannot_be_given_the_means_to_redirect_a_grant_or_change_the_cluster() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("data/models")).unwrap();
    std::fs::create_dir(folder.path("apart")).unwrap();
    std::os::unix::fs::symlink("../apart", folder.path("data/link")).unwrap();
    folder.write("data/cluster.toml", "[cluster]\nworker = ['127.0.0.1:1']");
    let worker = "worker --listen 127.0.0.1:0 --writable-dir data";
    for inner in ["data/models", "data/link"] {
        folder.fails(&format!("{worker} --dir {inner}"), &[inner, "link"]);
    }
    folder.fails(&format!("{worker} --cluster data/cluster.toml"), &["change", "cluster.toml"]);
    let tenants = "[tenants.a]\nwritable_dirs = ['data']\n[tenants.b]\ndirs = ['data/models']";
    folder.write("worker.toml", tenants);
    folder.fails("worker --listen 127.0.0.1:0 --config worker.toml", &["data/models", "link"]);
}

#[test]
fn a_reload_gives_or_denies_new_contexts_the_native_product() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("native_matmul = true\n{TENANTS}"));
    let is_on = || {
        let context = worker.connect(ANN).unwrap();
        let module = context.register(include_str!("../../guests/wat/native.wat")).unwrap();
        let outputs = module.only_function().unwrap().call().device(FIRST).run().unwrap();
        outputs.into_one().unwrap().fetch().unwrap().as_slice::<bool>().unwrap()[0]
    };
    assert!(is_on());
    folder.write("worker.toml", TENANTS);
    worker.hang_up("reloaded");
    assert!(!is_on());
}
