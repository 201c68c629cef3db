//! `tensorpen cache`.

use super::*;

fn write(home: &Path, name: &str, guest: &Guest) {
    fs::write(home.join(name), guest.text()).unwrap();
}

#[test]
fn warming_saves_a_tenants_first_compile_and_runs_nothing() {
    let node = Node::with_tenants(KEY, &["a", "b"], &[]);
    write(node.home.path(), "m.wat", &module(1));
    write(node.home.path(), "spins.wat", &module(2).field("(func $s (loop (br 0))) (start $s)"));
    let warm = ["warm", "m.wat", "spins.wat", "--tenant=a", "--cache-key-file=key"];
    let [first, again] = [(); 2].map(|()| cache_command(&node.cache(), &warm));
    assert_eq!((first.len(), &first[0]["manifest"]), (2, &again[0]["manifest"]));
    let compiled = ["a", "b"].map(|tenant| compiles(&node.context_of(tenant), &module(1), 1));
    assert_eq!(compiled, [false, true]);
}

#[test]
fn entries_are_listed_by_last_use_and_cleared_by_tenant_or_module() {
    let home = scratch();
    let cache = home.path().join("cache");
    assert!(cache_command(&cache, &["list"]).is_empty() && !cache.exists());
    write(home.path(), "one.wat", &module(1));
    write(home.path(), "two.wat", &module(2));
    let warmed = cache_command(&cache, &["warm", "one.wat", "two.wat", "--tenant=a,b"]);
    cache_command(&cache, &["warm", "one.wat", "--tenant=a"]);
    let names = |entries: &[serde_json::Value]| -> Vec<_> {
        entries.iter().map(|e| e["name"].clone()).collect()
    };
    let of =
        |order: &[usize]| -> Vec<_> { order.iter().map(|&i| warmed[i]["name"].clone()).collect() };
    assert_eq!(names(&cache_command(&cache, &["list"])), of(&[0, 3, 2, 1]));
    let file = cache.join(format!("{}.entry", warmed[0]["name"].as_str().unwrap()));
    assert_eq!(warmed[0]["size"], file.metadata().unwrap().len());

    let two = &warmed[2]["manifest"]["module"].as_str().unwrap()[..8];
    assert_eq!(names(&cache_command(&cache, &["clear", "--tenant=b", "--module", two])), of(&[3]));
    assert_eq!(names(&cache_command(&cache, &["clear", "--tenant=a"])), of(&[0, 2]));
    fs::write(cache.join("notes"), "").unwrap();
    assert_eq!(names(&cache_command(&cache, &["clear"])), of(&[1]));
    assert!(entry_files(&cache).is_empty() && cache.join("notes").exists());
}

#[test]
fn foreign_and_unreadable_entries_are_marked_and_stay_text() {
    let home = scratch();
    let cache = home.path().join("cache");
    write(home.path(), "m.wat", &module(1));
    fs::write(home.path().join("key"), KEY).unwrap();
    cache_command(&cache, &["warm", "m.wat", "--tenant=\x1b[2J\nx", "--cache-key-file=key"]);
    fs::write(cache.join(format!("{}.entry", "0".repeat(64))), "junk").unwrap();
    let table = tensorpen().args(["cache", "list", "--cache-dir"]).arg(&cache).succeeds().stdout;
    assert_eq!(table.lines().count(), 4, "{table}");
    let words = ["foreign", "unreadable", "f, same", "2 entries"];
    assert!(words.iter().all(|word| table.contains(word)) && !table.contains('\x1b'), "{table}");
}

#[test]
fn warming_fails_if_nothing_can_be_kept() {
    let home = scratch();
    write(home.path(), "m.wat", &module(1));
    for (flag, word) in
        [("--cache-dir=m.wat/cache", "m.wat/cache"), ("--limit=cache_disk=0", "cache_disk")]
    {
        let mut command = tensorpen();
        command.env("TENSORPEN_CACHE_DIR", "cache").current_dir(&home);
        let stderr = command.args(["cache", "warm", "m.wat", flag]).exits_with(1).stderr;
        assert!(stderr.contains(word), "{stderr}");
    }
}
