//! One module for each command.

mod bench;
mod build;
mod cache;
mod inspect;
mod new;
mod run;
mod status;
mod worker;

use std::{fs, path::Path};

pub use bench::bench;
pub use build::build;
pub use cache::{CacheArgs, cache};
pub use inspect::inspect;
pub use new::new;
pub use run::run;
pub use status::{StatusArgs, status};
pub use worker::{WorkerArgs, worker};

use crate::failure::{Failure, Result};

/// Refuses, before the work of making a file, a path at which there can be none.
fn check_folder_of(path: &Path) -> Result<()> {
    let cannot = format!("write {}", path.display());
    if path.is_dir() {
        return Err(Failure::invalid(format!("cannot {cannot}: it is a folder")));
    }
    let folder = path.with_file_name(".");
    fs::metadata(folder).map(drop).map_err(|error| Failure::io(cannot, error))
}
