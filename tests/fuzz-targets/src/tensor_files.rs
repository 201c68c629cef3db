//! A tensor file: read, described, read from a pipe, and written again.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Cursor, Write},
    os::fd::AsRawFd,
    thread,
};

use tensorpen::{DType, ErrorKind::*, Tensor, describe_tensors, read_tensors, write_tensors};
use tensorpen_tests::scratch;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use crate::rig::{accepted, assert_well_formed};

pub fn seeds() -> Vec<Vec<u8>> {
    let arrays = [
        npy(1, "'<f4', 'fortran_order': False, 'shape': (2, 3)", 24),
        npy(2, "'>i2', 'fortran_order': True, 'shape': (2, 1, 3, 4)", 48),
        npy(3, "u'|b1', 'fortran_order': True, 'shape': (5L, 2L)", 12),
        npy(1, "'=u8', 'fortran_order': True, 'shape': (0, 4294967296, 9)", 0),
        npy(1, "'<f8', 'fortran_order': False, 'shape': ()", 8),
    ];
    let archives = [(CompressionMethod::Stored, false), (CompressionMethod::Deflated, true)];
    let archives = archives.map(|(method, is_large)| {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::default().compression_method(method).large_file(is_large);
        for (name, array) in ["a.npy", "b/c.npy", "__MACOSX/a"].iter().zip(&arrays) {
            archive.start_file(name, options).unwrap();
            archive.write_all(array).unwrap();
        }
        archive.finish().unwrap().into_inner()
    });
    let header = r#"{"__metadata__":{"a":"b"},"x":{"dtype":"BF16","shape":[2,2],"data_offsets":[0,8]},
        "y":{"dtype":"BOOL","shape":[3],"data_offsets":[8,11]},
        "z":{"dtype":"I64","shape":[0,1000000000],"data_offsets":[11,11]}}"#;
    let safetensors = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[7; 11]].concat();
    arrays.into_iter().chain(archives).chain([safetensors]).collect()
}

fn npy(version: u8, fields: &str, len: u8) -> Vec<u8> {
    let header = format!("{{'descr': {fields}, }}{:16}\n", "");
    let header_len = &(header.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
    let elements: Vec<u8> = (0..len).collect();
    [b"\x93NUMPY", &[version, 0][..], header_len, header.as_bytes(), &elements].concat()
}

pub fn check(input: &[u8]) -> bool {
    let folder = scratch();
    let path = folder.path().join("input");
    fs::write(&path, input).unwrap();
    let described = accepted(describe_tensors(&path), &[InvalidFile]);
    let read = accepted(read_tensors(&path), &[InvalidFile]);
    let piped = accepted(through_pipe(input), &[InvalidFile, LimitExceeded]);
    let Some(tensors) = read else { return false };

    tensors.iter().for_each(|(_, tensor)| assert_well_formed(tensor));
    let describe = |(name, it): &(String, Tensor)| (name.clone(), it.dtype(), it.shape().to_vec());
    assert_eq!(described, Some(tensors.iter().map(describe).collect()));
    assert_eq!(piped.as_ref(), Some(&tensors));

    let fits_numpy =
        |(name, it): &(String, Tensor)| it.dtype() != DType::BF16 && !name.contains('\0');
    let fits_safetensors = |(name, _): &(String, Tensor)| name != "__metadata__";
    for (file, fits) in [
        ("again.npz", tensors.iter().all(fits_numpy)),
        ("again.safetensors", tensors.iter().all(fits_safetensors)),
    ] {
        let path = folder.path().join(file);
        let written = accepted(write_tensors(&path, &tensors), &[InvalidArgument]);
        assert!(written.is_some() || !fits, "{file} was refused");
        if written.is_some() {
            let again = read_tensors(&path).unwrap();
            assert_eq!(BTreeMap::from_iter(again), BTreeMap::from_iter(tensors.clone()), "{file}");
        }
    }
    true
}

fn through_pipe(input: &[u8]) -> tensorpen::Result<Vec<(String, Tensor)>> {
    let (reader, mut writer) = io::pipe().unwrap();
    thread::scope(|scope| {
        // A reader that has seen enough may leave the rest.
        scope.spawn(move || drop(writer.write_all(input)));
        let read = read_tensors(format!("/dev/fd/{}", reader.as_raw_fd()));
        drop(reader);
        read
    })
}
