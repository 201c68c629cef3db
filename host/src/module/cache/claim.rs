//! Lets the processes that share a folder leave a compile to one of them. It only saves time, so
//! whatever goes wrong, the answer is to compile.

use std::{
    fs::{File, TryLockError},
    time::{Duration, SystemTime},
};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

/// A holder that has not renewed its claim for this long is stopped or stuck.
const STALE: Duration = Duration::from_secs(5);

/// A locked file, which the system unlocks however its process ends.
pub struct Claim {
    dir: Dir,
    name: String,
    file: File,
}

pub enum Claimed {
    Ours(Claim),
    Theirs,
    Unknown,
}

impl Claim {
    pub const RENEW_EVERY: Duration = Duration::from_secs(1);

    pub(super) fn try_take(dir: &Dir, name: String) -> Claimed {
        let mut options = OpenOptions::new();
        options.write(true).create(true).mode(0o600).custom_flags(libc::O_NONBLOCK);
        let (Ok(file), Ok(dir)) = (dir.open_with(&name, &options), dir.try_clone()) else {
            return Claimed::Unknown;
        };
        let file = file.into_std();
        let age = || file.metadata().ok()?.modified().ok().map(distance_from_now);
        match file.try_lock() {
            Ok(()) => {
                let claim = Self { dir, name, file };
                claim.renew();
                Claimed::Ours(claim)
            }
            Err(TryLockError::WouldBlock) if age().is_some_and(|age| age < STALE) => {
                Claimed::Theirs
            }
            Err(_) => Claimed::Unknown,
        }
    }

    pub fn renew(&self) {
        let _ = self.file.set_modified(SystemTime::now());
    }
}

fn distance_from_now(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_else(|ahead| ahead.duration())
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = self.dir.remove_file(&self.name);
    }
}
