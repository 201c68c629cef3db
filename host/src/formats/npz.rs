//! NumPy's file for several arrays: a zip archive of `.npy` files.

use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};

use zip::{CompressionMethod, ZipArchive, ZipWriter, result::ZipError, write::SimpleFileOptions};

use super::{bad_file, elements::Load, in_member, npy, read_failure, repeated, sniff};
use crate::{Error, Result, Tensor, tensor::Budget, text::size};

const MAX_MEMBERS: usize = 1_000_000;
/// Deflate spends at least 2 bits on a run of 258 bytes.
const MAX_INFLATION: u64 = 1032;
/// From this size on, a member is written with 64-bit lengths.
const LARGE_MEMBER: usize = 1 << 31;

pub fn read<T: Load>(mut reader: impl Read + Seek) -> Result<Vec<(String, T)>> {
    let file_len = reader.seek(SeekFrom::End(0)).map_err(read_failure)?;
    let mut archive = ZipArchive::new(reader).map_err(zip_failure)?;
    let members = list(&archive, file_len)?;
    T::check_total(members.iter().fold(0, |total, member| member.len.saturating_add(total)))?;

    let mut read_member = |member: &Member| {
        let mut content = archive.by_index(member.index).map_err(zip_failure)?;
        let array = npy::read(&mut content, Some(member.len))?;
        if T::READS_ELEMENTS {
            // The checksum is compared at the member's end.
            io::copy(&mut content, &mut io::sink()).map_err(read_failure)?;
        }
        Ok((member.name.clone(), array))
    };
    members.iter().map(|member| read_member(member).map_err(in_member(&member.name))).collect()
}

/// An archive's directory is at its end, so one from a pipe is held in memory.
pub fn read_pipe<T: Load>(mut pipe: impl Read) -> Result<Vec<(String, T)>> {
    const STEP: u64 = 1 << 20;
    let (mut bytes, mut charge) = (Vec::new(), Budget::process().empty_charge());
    loop {
        charge.grow(STEP, "more of the archive")?;
        if (&mut pipe).take(STEP).read_to_end(&mut bytes).map_err(read_failure)? < STEP as usize {
            return read(Cursor::new(bytes));
        }
    }
}

struct Member {
    index: usize,
    name: String,
    len: u64,
}

fn list(archive: &ZipArchive<impl Read + Seek>, file_len: u64) -> Result<Vec<Member>> {
    check_count(archive.len()).map_err(bad_file)?;
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).map_err(zip_failure)?;
        let path = entry.name().map_err(zip_failure)?;
        if let Some(kind) = other_archive(&path) {
            return Err(sniff::refusal(kind));
        }
        if entry.is_dir() || path.starts_with("__MACOSX/") || path.ends_with(".DS_Store") {
            continue;
        }
        let name = path.strip_suffix(".npy").unwrap_or(&path).to_owned();
        let inflation = match entry.compression() {
            CompressionMethod::Stored => 1,
            CompressionMethod::Deflated => MAX_INFLATION,
            _ => {
                let facts = "it is not compressed with deflate; use `numpy.savez_compressed`";
                return Err(in_member(&name)(bad_file(facts)));
            }
        };
        let packed = entry.compressed_size().min(file_len);
        if entry.size() > packed.saturating_mul(inflation) {
            let facts = format!("it claims {}, but takes {}", size(entry.size()), size(packed));
            return Err(in_member(&name)(bad_file(facts)));
        }
        members.push(Member { index, name, len: entry.size() });
    }
    match repeated(members.iter().map(|member| member.name.as_str())) {
        Some(name) => Err(bad_file(format!("two members are named `{name}`"))),
        None if archive.has_duplicate_names() => Err(bad_file("two members have the same name")),
        None => Ok(members),
    }
}

pub fn check_count(count: usize) -> Result<(), String> {
    if count <= MAX_MEMBERS {
        return Ok(());
    }
    Err(format!("the archive has {count} members, and may have {MAX_MEMBERS}; stack or split them"))
}

fn other_archive(member: &str) -> Option<sniff::Kind> {
    match member {
        "[Content_Types].xml" | "mimetype" => Some(sniff::OFFICE),
        _ => member.ends_with("/data.pkl").then_some(sniff::PYTORCH),
    }
}

fn zip_failure(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => read_failure(error),
        ZipError::InvalidArchive(reason) => {
            bad_file(format!("the archive is cut short or damaged: {reason}"))
        }
        error => bad_file(format!("{error}; write the archive with `numpy.savez`")),
    }
}

/// Members are stored as they are, as by `numpy.savez`.
pub fn write(writer: impl Write + Seek, tensors: &[(String, Tensor)]) -> io::Result<()> {
    let mut archive = ZipWriter::new(writer);
    for (name, tensor) in tensors {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(tensor.as_bytes().len() >= LARGE_MEMBER);
        archive.start_file(format!("{name}.npy"), options)?;
        npy::write(&mut archive, tensor)?;
    }
    archive.finish()?;
    Ok(())
}
