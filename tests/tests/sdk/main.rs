//! The guest SDK, through the real sandbox. The functions are in `tests/guests/rust`.

mod building;
mod errors;
mod memory;
mod nested;
mod signatures;
mod support;
mod system;
mod threads;

use support::{Loaded, builder};

fn sdk() -> Loaded {
    Loaded::new(builder(), "guest-sdk")
}
