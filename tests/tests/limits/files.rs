//! The limits of files, and of the command line.

use std::fs::{self, File};

use tensorpen::{Cluster, read_tensors, write_tensors};
use tensorpen_tests::{Run, scratch, tensorpen};

use crate::{guest::Guest, support::bytes, table::Row};

fn padded(text: &str, len: usize) -> Vec<u8> {
    [text.as_bytes(), &vec![b' '; len - text.len()]].concat()
}

#[test]
fn headers() {
    let folder = scratch();
    let read = |parts: &[&[u8]]| {
        let path = folder.path().join("tensors");
        fs::write(&path, parts.concat()).unwrap();
        read_tensors(path).map(|tensors| assert_eq!(tensors[0].1, bytes([7])))
    };
    Row::named(".npy header").is_edge_of(&["1048577 bytes", "save it again"], |len| {
        let header = padded("{'descr': '|u1', 'fortran_order': False, 'shape': (1,)}", len);
        read(&[b"\x93NUMPY\x02\0", &(len as u32).to_le_bytes(), &header, &[7]])
    });
    Row::named(".safetensors header").is_edge_of(&["100000001 bytes", "save it again"], |len| {
        let header = padded(r#"{"x": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}"#, len);
        read(&[&(len as u64).to_le_bytes(), &header, &[7]])
    });
}

#[test]
fn an_archive_that_could_not_be_read_is_not_written() {
    let (row, folder, x) = (Row::named(".npz members"), scratch(), bytes([7]));
    let tensors: Vec<_> = (0..=row.most()).map(|n| (n.to_string(), x.clone())).collect();
    let facts = format!("{} members, and may have {}; stack", tensors.len(), row.most());
    row.refuses(write_tensors(folder.path().join("many.npz"), &tensors), &[&facts]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_file_of_settings_is_read_whole_or_not_at_all() {
    let folder = scratch();
    Row::named("File of settings").is_edge_of(&["cluster.toml", "check its name"], |len| {
        let path = folder.path().join("cluster.toml");
        fs::write(&path, padded("cluster.worker = ['127.0.0.1:7070']", len)).unwrap();
        Cluster::read(path)
    });
}

#[test]
fn counts_on_the_command_line() {
    for row in [Row::named("--workers"), Row::named("--calls")] {
        let (flag, most) = (&row.name, row.most());
        let args = ["bench", "ops:Abs", "1", &format!("{flag}={}", most + 1)];
        let refusal = tensorpen().args(args).exits_with(2).stderr;
        assert!(refusal.contains(flag) && refusal.contains(&format!("1..={most}")), "{refusal}");
    }
}

#[test]
fn a_file_given_as_bytes() {
    let (row, folder) = (Row::named("@FILE"), scratch());
    let signature = serde_json::json!({"name": "f", "params": [{"name": "x", "kind": "bytes"}]});
    fs::write(folder.path().join("f.wat"), Guest::new().declare(signature, "").text()).unwrap();
    File::create(folder.path().join("large")).unwrap().set_len(row.most() as u64).unwrap();
    let mut command = tensorpen();
    command.current_dir(&folder).args(["run", "f.wat:f", "x=@large"]);
    let refusal = command.exits_with(1).stderr;
    let words = [row.kind().unwrap().name(), "4.0 GiB", "split it"];
    assert!(words.iter().all(|word| refusal.contains(word)), "{refusal}");
}
