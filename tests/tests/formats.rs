//! Tensor files, against those that NumPy and safetensors write and read.

use std::{
    fs,
    io::Write,
    os::{
        fd::AsRawFd,
        unix::fs::{PermissionsExt, symlink},
    },
    path::Path,
    sync::LazyLock,
    thread,
};

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tensorpen::{
    DType, ErrorKind, Tensor, describe_tensors, internal::check_writable, read_tensors,
    write_tensors,
};
use tensorpen_tests::{Run, reference, scratch};

type Named = Vec<(String, Tensor)>;

struct Sample {
    name: String,
    bytes: Vec<u8>,
    expected: Value,
}

static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let folder = scratch();
    let printed = reference("formats.py").arg("good").arg(folder.path()).succeeds().stdout;
    let files: Map<String, Value> = serde_json::from_str(&printed).unwrap();
    assert!(files.len() > 100);
    let sample = |(path, expected): (String, Value)| Sample {
        name: path.rsplit('/').next().unwrap().to_owned(),
        bytes: fs::read(&path).unwrap(),
        expected,
    };
    files.into_iter().map(sample).collect()
});

fn sample(name: &str) -> &'static [u8] {
    &SAMPLES.iter().find(|sample| sample.name == name).unwrap().bytes
}

/// In the form that `formats.py` prints.
fn summary(tensors: &Named) -> Value {
    let entry = |(name, tensor): &(String, Tensor)| {
        let hash: String =
            Sha256::digest(tensor.as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect();
        let (dtype, shape) = (tensor.dtype().name(), tensor.shape());
        (name.clone(), json!({"dtype": dtype, "shape": shape, "sha256": hash}))
    };
    Value::Object(tensors.iter().map(entry).collect())
}

fn read_from_pipe(bytes: &[u8]) -> tensorpen::Result<Named> {
    let (reader, mut writer) = std::io::pipe().unwrap();
    thread::scope(|scope| {
        scope.spawn(move || writer.write_all(bytes).ok());
        let tensors = read_tensors(format!("/dev/fd/{}", reader.as_raw_fd()));
        drop(reader);
        tensors
    })
}

fn one(name: &str, dtype: DType) -> Named {
    vec![(name.to_owned(), Tensor::zeros(dtype, &[2]).unwrap())]
}

fn file_names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn every_form_reads_as_in_python_whatever_its_name() {
    let folder = scratch();
    let path = folder.path().join("misleading.csv");
    for Sample { name, bytes, expected } in SAMPLES.iter() {
        fs::write(&path, bytes).unwrap();
        let tensors = read_tensors(&path).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(&summary(&tensors), expected, "{name}");
        assert_eq!(read_from_pipe(bytes).unwrap(), tensors, "{name}");
        let shapes = tensors.iter().map(|(name, t)| (name.clone(), t.dtype(), t.shape().to_vec()));
        assert_eq!(describe_tensors(&path).unwrap(), shapes.collect::<Vec<_>>(), "{name}");
    }
}

#[test]
fn python_reads_what_is_written() {
    let (folder, mut rng) = (scratch(), fastrand::Rng::with_seed(7));
    let shapes: [&[usize]; 6] = [&[], &[0], &[5], &[2, 0, 3], &[3, 1, 4], &[1; 64]];
    let mut all = Named::new();
    for &dtype in DType::ALL {
        for (number, shape) in shapes.iter().enumerate() {
            let len = shape.iter().product::<usize>() * dtype.size();
            let bytes: Vec<u8> = (0..len).map(|_| rng.u8(..)).collect();
            let tensor = Tensor::from_bytes(dtype, shape, &bytes).unwrap();
            all.push((format!("größe/{dtype} \"{number}\".npy"), tensor));
        }
    }
    let in_numpy: Named = all.iter().filter(|(_, t)| t.dtype() != DType::BF16).cloned().collect();
    let bare = |(number, (_, tensor)): (usize, &(String, Tensor))| {
        (format!("{number}.npy"), vec![(String::new(), tensor.clone())])
    };
    let mut files: Vec<(String, Named)> = in_numpy.iter().enumerate().map(bare).collect();
    files.extend([("all.npz".into(), in_numpy), ("all.safetensors".into(), all)]);
    files.extend([("none.npz".into(), vec![]), ("none.safetensors".into(), vec![])]);

    let mut python = reference("formats.py");
    python.current_dir(&folder).arg("read");
    for (name, tensors) in &files {
        write_tensors(folder.path().join(name), tensors).unwrap();
        python.arg(name);
    }
    let read: Value = serde_json::from_str(&python.succeeds().stdout).unwrap();
    for (name, tensors) in &files {
        assert_eq!(read[name], summary(tensors), "{name}");
    }
}

#[test]
fn other_files_are_refused_by_name() {
    let cases = [
        ("objects.npy", "Python objects"),
        ("records.npy", "records"),
        ("strings.npy", "strings ('<U2')"),
        ("complex.npy", "complex numbers"),
        ("dates.npy", "dates"),
        ("bf16.npy", "bf16 so, and a .safetensors file"),
        ("mixed.npz", "member `names`: the array holds strings"),
        ("complex.safetensors", "member `z`: it holds complex numbers"),
        ("table.npy", "CSV"),
        ("pickle.npy", "a Python pickle"),
        ("module.npy", "a WebAssembly module"),
        ("model.pt", "a PyTorch checkpoint"),
        ("notes.zip", "member `notes.txt`: this is not a NumPy array"),
        ("twice.npz", "two members are named `x`"),
        ("bzip2.npz", "numpy.savez"),
        ("checksum.npz", "checksum"),
        ("empty.npy", "the file is empty"),
        ("huge.npy", "f32[1048576, 1048576] takes 4398046511104 bytes, and 0 are there"),
        ("huge.npz", "f32[536870912] takes 2147483648 bytes, and 0 are there"),
        ("huge-member.npz", "member `x`: it claims 2.0 GiB"),
        ("huge.safetensors", "cut short: its tensors take 4398046511104 bytes"),
        ("huge-header.npy", "the header claims 4.0 GiB"),
        ("huge-header.safetensors", "the header claims 1.0 EiB"),
        ("overflow.npy", "too large for any machine"),
        ("negative.npy", "expected a size"),
        ("rank-65.npy", "at most 64 dimensions"),
        ("version-4.npy", "not 4.0"),
        ("misfit.safetensors", "header is damaged"),
        (".", "a folder"),
    ];
    let folder = scratch();
    reference("formats.py").arg("bad").arg(folder.path()).succeeds();
    for (name, cause) in cases {
        let path = folder.path().join(name);
        let error = read_tensors(&path).expect_err(name);
        assert_eq!(error.kind(), ErrorKind::InvalidFile, "{error}");
        assert!(error.message().starts_with(path.to_str().unwrap()), "{error}");
        assert!(error.message().contains(cause), "{error}");
    }
    let missing = read_tensors(folder.path().join("missing.npy")).unwrap_err();
    assert_eq!(missing.kind(), ErrorKind::NotFound);

    // A pipe has no length to compare the claim with.
    for name in ["huge.npy", "huge.safetensors"] {
        let error = read_from_pipe(&fs::read(folder.path().join(name)).unwrap()).unwrap_err();
        assert!(error.message().contains("needs 4.0 TiB"), "{error}");
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let folder = scratch();
    let path = folder.path().join("cut");
    for name in ["i16-fortran.npy", "version-3.npy", "positional.npz", "padded-1.safetensors"] {
        let bytes = sample(name);
        for len in 0..bytes.len() {
            fs::write(&path, &bytes[..len]).unwrap();
            for result in [read_tensors(&path), read_from_pipe(&bytes[..len])] {
                let error = result.expect_err(name);
                assert_eq!(error.kind(), ErrorKind::InvalidFile, "{name} at {len}: {error}");
                assert!(len < 9 || error.message().contains("cut short"), "{len}: {error}");
            }
        }
    }
}

#[test]
fn damage_never_panics_and_never_changes_an_archives_numbers() {
    let (folder, mut rng) = (scratch(), fastrand::Rng::with_seed(13));
    let path = folder.path().join("damaged");
    for name in ["f32-fortran.npy", "streamed-deflated.npz", "zip64.npz", "all.safetensors"] {
        let whole = read_from_pipe(sample(name)).unwrap();
        for _ in 0..1500 {
            let mut bytes = sample(name).to_vec();
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.choice([0, 0xff, b'9', bytes[at] ^ 1, bytes[at] ^ 0x80]).unwrap();
            fs::write(&path, bytes).unwrap();
            match read_tensors(&path) {
                Ok(tensors) if name.ends_with(".npz") => {
                    let known = |(_, tensor): &_| whole.iter().any(|(_, old)| old == tensor);
                    assert!(tensors.iter().all(known), "{name}, byte {at}");
                }
                Ok(_) => {}
                Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidFile, "{at}: {error}"),
            }
        }
    }
}

#[test]
fn what_cannot_be_written_is_refused_and_leaves_nothing() {
    let folder = scratch();
    let pair = [one("a", DType::F32), one("b", DType::F32)].concat();
    for (name, tensors, cause) in [
        ("x.csv", &pair, "must end in .npy, .npz or .safetensors"),
        ("x.npy", &pair, "holds one tensor, not 2"),
        ("x.npy", &one("a", DType::BF16), "no bf16; write a .safetensors file"),
        ("x.npz", &one("a", DType::BF16), "no bf16; write a .safetensors file"),
        ("missing/x.npz", &pair, "No such file or directory"),
    ] {
        let path = folder.path().join(name);
        let dtypes: Vec<DType> = tensors.iter().map(|(_, tensor)| tensor.dtype()).collect();
        for result in [check_writable(&path, &dtypes), write_tensors(&path, tensors)] {
            let error = result.unwrap_err();
            assert!(error.message().contains(cause), "{error}");
        }
    }
    let path = |name| folder.path().join(name);
    assert!(write_tensors(path("x.npz"), &[pair[0].clone(), pair[0].clone()]).is_err());
    assert!(write_tensors(path("x.safetensors"), &one("__metadata__", DType::U8)).is_err());
    check_writable(path("x.npz"), &[DType::F32]).unwrap();
    assert_eq!(file_names(folder.path()), [""; 0]);
}

#[test]
fn a_write_that_fails_midway_keeps_the_old_file() {
    let folder = scratch();
    let path = folder.path().join("x.npz");
    write_tensors(&path, &one("old", DType::U8)).unwrap();
    let name_too_long = [one("new", DType::U8), one(&"n".repeat(1 << 16), DType::U8)].concat();
    write_tensors(&path, &name_too_long).unwrap_err();
    assert_eq!(read_tensors(&path).unwrap(), one("old", DType::U8));
    assert_eq!(file_names(folder.path()), ["x.npz"]);
}

#[test]
fn output_has_ordinary_permissions_and_goes_through_links() {
    let folder = scratch();
    let path = |name| folder.path().join(name);
    let mode = |name| fs::metadata(path(name)).unwrap().permissions().mode() & 0o777;
    fs::write(path("ordinary"), "").unwrap();
    symlink("x.npy", path("link.npy")).unwrap();
    write_tensors(path("link.npy"), &one("", DType::U8)).unwrap();
    assert_eq!(mode("x.npy"), mode("ordinary"));
    assert!(path("link.npy").is_symlink());

    fs::set_permissions(path("x.npy"), PermissionsExt::from_mode(0o600)).unwrap();
    write_tensors(path("x.npy"), &one("", DType::I8)).unwrap();
    assert_eq!(mode("x.npy"), 0o600);
    assert_eq!(read_tensors(path("link.npy")).unwrap(), one("", DType::I8));
}
