//! Tensor files: NumPy's `.npy` and `.npz`, and `.safetensors`.

mod elements;
mod npy;
mod npy_header;
mod npz;
mod output;
mod safetensors;
mod sniff;

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufReader, Read},
    path::Path,
};

use elements::{Description, Load};
use output::Output;

use crate::{DType, Error, ErrorKind, Result, Tensor, limits::sizes};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Npy,
    Npz,
    Safetensors,
}

/// The named tensors of an `.npy`, `.npz` or `.safetensors` file, in the file's order. The one
/// tensor of an `.npy` file has the empty name.
///
/// The content tells the format, and the file may be a pipe.
pub fn read_tensors(path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
    load(path.as_ref())
}

/// The names, dtypes and shapes that [`read_tensors`] would give, without reading the elements.
pub fn describe_tensors(path: impl AsRef<Path>) -> Result<Vec<(String, DType, Vec<usize>)>> {
    let members = load::<Description>(path.as_ref())?.into_iter();
    Ok(members.map(|(name, Description { dtype, shape })| (name, dtype, shape)).collect())
}

/// Saves tensors in the format that the path's extension names: `.npy` (one tensor, whose name is
/// not kept), `.npz` or `.safetensors`. The file appears whole or not at all.
pub fn write_tensors(path: impl AsRef<Path>, tensors: &[(String, Tensor)]) -> Result<()> {
    let path = path.as_ref();
    let dtypes: Vec<DType> = tensors.iter().map(|(_, tensor)| tensor.dtype()).collect();
    let format = Format::for_output(path, &dtypes)?;
    format.check_names(tensors).map_err(|error| error.about(path.display()))?;
    write_whole(path, |file| match format {
        Format::Npy => npy::write(file, &tensors[0].1),
        Format::Npz => npz::write(file, tensors),
        Format::Safetensors => safetensors::write(file, tensors),
    })
}

/// Makes a file that appears whole or not at all.
pub(crate) fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut io::BufWriter<File>) -> io::Result<()>,
) -> Result<()> {
    let written = Output::create(path).and_then(|mut output| {
        write(output.writer())?;
        output.commit()
    });
    written.map_err(|error| cannot_write(path, error))
}

/// Tells, before the work of making them, whether [`write_tensors`] can save tensors of these
/// dtypes at this path. It changes no file.
pub fn check_writable(path: impl AsRef<Path>, dtypes: &[DType]) -> Result<()> {
    let path = path.as_ref();
    Format::for_output(path, dtypes)?;
    Output::create(path).map(drop).map_err(|error| cannot_write(path, error))
}

fn load<T: Load>(path: &Path) -> Result<Vec<(String, T)>> {
    let cannot_read = |error| Error::io(format_args!("read {}", path.display()), error);
    let file = File::open(path).map_err(cannot_read)?;
    let metadata = file.metadata().map_err(cannot_read)?;
    if metadata.is_dir() {
        let message = "this is a folder; name an .npy, .npz or .safetensors file in it";
        return Err(bad_file(message).about(path.display()));
    }
    let mut head = Vec::new();
    (&file).take(sniff::HEAD_LEN).read_to_end(&mut head).map_err(cannot_read)?;

    let len = metadata.is_file().then_some(metadata.len());
    let stream = head.as_slice().chain(BufReader::new(&file));
    let members = sniff::format_of(&head, path).and_then(|format| match format {
        Format::Npy => npy::read(stream, len).map(|tensor| vec![(String::new(), tensor)]),
        Format::Npz if len.is_some() => npz::read(BufReader::new(&file)),
        Format::Npz => npz::read_pipe(stream),
        Format::Safetensors => safetensors::read(stream, len),
    });
    members.map_err(|error| error.about(path.display()))
}

impl Format {
    fn for_output(path: &Path, dtypes: &[DType]) -> Result<Self> {
        let refuse = |message: &str| Err(Error::invalid(message).about(path.display()));
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("safetensors") => Ok(Self::Safetensors),
            Some("npy" | "npz") if dtypes.contains(&DType::BF16) => {
                refuse("NumPy has no bf16; write a .safetensors file, or cast to f32")
            }
            Some("npz") => Ok(Self::Npz),
            Some("npy") if dtypes.len() == 1 => Ok(Self::Npy),
            Some("npy") => refuse(&format!(
                "an .npy file holds one tensor, not {}; write an .npz or .safetensors file",
                dtypes.len()
            )),
            _ => refuse("the name must end in .npy, .npz or .safetensors, which picks the format"),
        }
    }

    fn check_names(self, tensors: &[(String, Tensor)]) -> Result<()> {
        if self == Self::Npz {
            npz::check_count(tensors.len()).map_err(Error::invalid)?;
        }
        let names = || tensors.iter().map(|(name, _)| name.as_str());
        let unfit = |name: &&str| match self {
            Self::Npy => false,
            Self::Npz => name.contains('\0'),
            Self::Safetensors => *name == "__metadata__",
        };
        match (names().find(unfit), repeated(names())) {
            (Some(name), _) => Err(Error::invalid(format!("no tensor can be named `{name}` here"))),
            (_, Some(name)) => Err(Error::invalid(format!("two tensors are named `{name}`"))),
            _ => Ok(()),
        }
    }
}

fn repeated<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut seen = HashSet::new();
    names.find(|name| !seen.insert(*name))
}

fn bad_file(message: impl AsRef<str>) -> Error {
    Error::new(ErrorKind::InvalidFile, message)
}

/// Puts the name of an archive's member before an error about it.
fn in_member(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.about(format_args!("member `{}`", name.escape_debug()))
}

fn read_failure(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => bad_file("the file is cut short"),
        // An archive's wild offset fails a seek, and its bad checksum is no error of the system.
        kind if kind == io::ErrorKind::InvalidInput || error.raw_os_error().is_none() => {
            bad_file(format!("the file is damaged: {error}"))
        }
        _ => Error::io("read it", error),
    }
}

fn cannot_write(path: &Path, error: io::Error) -> Error {
    Error::io(format_args!("write {}", path.display()), error)
}

/// Reads a header of `len` bytes, taking memory only as they arrive.
fn read_header(reader: impl Read, len: u64, limit: u64) -> Result<Vec<u8>> {
    if len > limit {
        let [len, limit] = sizes(len, limit);
        return Err(bad_file(format!(
            "the header claims {len}, and may have at most {limit}; save it again, or split it"
        )));
    }
    let mut header = Vec::new();
    reader.take(len).read_to_end(&mut header).map_err(read_failure)?;
    if (header.len() as u64) < len {
        return Err(bad_file("the file is cut short in its header"));
    }
    Ok(header)
}

fn read_array<const N: usize>(mut reader: impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).map(|()| bytes).map_err(read_failure)
}
