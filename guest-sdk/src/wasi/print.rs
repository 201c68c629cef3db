//! Printing to the call's log.

use std::fmt::Arguments;

/// Writes to standard output.
pub fn print(text: Arguments<'_>) {
    #[cfg(target_arch = "wasm32")]
    write(1, text);
    #[cfg(not(target_arch = "wasm32"))]
    std::print!("{text}");
}

/// Writes to standard error.
pub fn eprint(text: Arguments<'_>) {
    #[cfg(target_arch = "wasm32")]
    write(2, text);
    #[cfg(not(target_arch = "wasm32"))]
    std::eprint!("{text}");
}

#[cfg(target_arch = "wasm32")]
fn write(fd: u32, text: Arguments<'_>) {
    super::sys::check_outside_task();
    let text = std::fmt::format(text);
    let mut rest = text.as_bytes();
    // A log that takes no more is no reason to fail the call.
    while let (false, Ok(written @ 1..)) = (rest.is_empty(), super::sys::write(fd, rest)) {
        rest = &rest[written..];
    }
}

/// As `std`'s, but it reaches the call's log.
#[macro_export]
macro_rules! print {
    ($($text:tt)*) => { $crate::__private::print(::std::format_args!($($text)*)) };
}

/// As `std`'s, but it reaches the call's log.
#[macro_export]
macro_rules! eprint {
    ($($text:tt)*) => { $crate::__private::eprint(::std::format_args!($($text)*)) };
}

/// As `std`'s, but it reaches the call's log.
#[macro_export]
macro_rules! println {
    () => { $crate::print!("\n") };
    ($($text:tt)*) => { $crate::print!("{}\n", ::std::format_args!($($text)*)) };
}

/// As `std`'s, but it reaches the call's log.
#[macro_export]
macro_rules! eprintln {
    () => { $crate::eprint!("\n") };
    ($($text:tt)*) => { $crate::eprint!("{}\n", ::std::format_args!($($text)*)) };
}

/// As `std`'s, but it reaches the call's log.
#[macro_export]
macro_rules! dbg {
    () => { $crate::eprintln!("[{}:{}]", ::std::file!(), ::std::line!()) };
    ($value:expr $(,)?) => {
        match $value {
            value => {
                let (file, line) = (::std::file!(), ::std::line!());
                $crate::eprintln!("[{file}:{line}] {} = {value:#?}", ::std::stringify!($value));
                value
            }
        }
    };
    ($($value:expr),+ $(,)?) => { ($($crate::dbg!($value)),+,) };
}
