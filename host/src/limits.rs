use std::{fmt, time::Duration};

use crate::{Error, Result, system::default_memory_budget, text};

pub(crate) trait Setting: Sized {
    const EXAMPLE: &str;
    fn parse(text: &str) -> Option<Self>;
    fn show(&self) -> String;
}

impl Setting for Duration {
    const EXAMPLE: &str = "a time such as 500ms or 2s";

    fn parse(text: &str) -> Option<Self> {
        let seconds = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
        // `5M` would be five months, and is more likely meant as minutes.
        humantime::parse_duration(text).ok().filter(|_| !text.contains('M')).or_else(seconds)
    }

    fn show(&self) -> String {
        humantime::format_duration(*self).to_string()
    }
}

/// Sizes are `u64`.
impl Setting for u64 {
    const EXAMPLE: &str = "a size such as 64MiB or 2GiB";

    fn parse(text: &str) -> Option<Self> {
        text.parse::<bytesize::ByteSize>().ok().map(|size| size.0)
    }

    fn show(&self) -> String {
        text::size(*self).to_string()
    }
}

/// Counts are `usize`.
impl Setting for usize {
    const EXAMPLE: &str = "a whole number";

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident: $ty:ty = $default:expr;)*) => {
        /// What a context and its guests may use. An error names the limit that was reached.
        /// It prints as one `name = value` line for each limit.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Limits { $($(#[$doc])* pub $name: $ty,)* }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Limits {
            /// Sets the limit of this name from text such as `2s`, `64MiB` or `100`.
            pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
                let mut changed = self.clone();
                match name {
                    $(stringify!($name) => changed.$name = parse(name, value)?,)*
                    _ => {
                        let known = text::listed([$(stringify!($name)),*]);
                        let message = format!("no limit is named `{name}`; there are: {known}");
                        return Err(Error::invalid(message));
                    }
                }
                changed.validate().map(|()| *self = changed)
            }
        }

        impl fmt::Display for Limits {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                $(writeln!(f, "{} = {}", stringify!($name), self.$name.show())?;)*
                Ok(())
            }
        }
    };
}

limits! {
    /// The time from a call's submission to its end.
    timeout: Duration = Duration::from_secs(300);
    /// The processor time of a call, over all its threads and nested calls.
    cpu_time: Duration = Duration::from_secs(3600);
    /// The bytes of one guest's memory. WebAssembly allows at most 4 GiB.
    memory: u64 = 4 << 30;
    /// The bytes of all the context's tensors, guests, modules and logs together. The default,
    /// half of the machine's or the cgroup's memory, also bounds all contexts together, unless
    /// one of them is given more.
    memory_budget: u64 = default_memory_budget();
    /// The bytes of one tensor.
    tensor_size: u64 = 16 << 30;
    /// The bytes of a guest's call stack.
    stack: u64 = 2 << 20;
    /// The handles of a context, and the ids that one call holds at once.
    handles: usize = 1 << 20;
    /// The bytes of a call's log that are kept. Earlier ones are dropped and counted.
    log_size: u64 = 1 << 20;
    /// The bytes of one module.
    module_size: u64 = 256 << 20;
    /// The elements of all a guest's tables.
    table_elements: usize = 1_000_000;
    /// The files that one guest holds open.
    open_files: usize = 32;
    /// The calls that hold a sandbox at once, at each depth of nesting.
    concurrent_calls: usize = 64;
    /// The further calls that may wait.
    queued_calls: usize = 1024;
    /// How deep calls may nest.
    call_depth: usize = 32;
    /// The time of one compile in a [child process](crate::ContextBuilder::compiler).
    compile_timeout: Duration = Duration::from_secs(300);
    /// The resident bytes of such a process.
    compile_memory: u64 = (default_memory_budget() / 2).min(8 << 30);
    /// How many of them run at once, for all contexts together. One tenant gets half.
    concurrent_compiles: usize = 4;
    /// The bytes of compiled code that the process keeps for later contexts.
    cache_memory: u64 = 512 << 20;
    /// The bytes of compiled code in the cache's folder.
    cache_disk: u64 = 4 << 30;
    /// How long a worker keeps a context whose client is silent.
    lease: Duration = Duration::from_secs(600);
    /// How long a broken connection to a worker is tried again before its calls fail.
    reconnect: Duration = Duration::from_secs(3);
}

pub(crate) fn parse<T: Setting>(name: &str, value: &str) -> Result<T> {
    let wrong = || Error::invalid(format!("`{name}` takes {}, not {value:?}", T::EXAMPLE));
    T::parse(value.trim()).ok_or_else(wrong)
}

/// A request and its limit as text, in bytes where rounding would make them look equal.
pub(crate) fn sizes(asked: u64, most: u64) -> [String; 2] {
    let rounded = [asked, most].map(|bytes| text::size(bytes).to_string());
    if rounded[0] == rounded[1] {
        [asked, most].map(|bytes| format!("{bytes} bytes"))
    } else {
        rounded
    }
}

impl Limits {
    /// Refuses values under which nothing could run, or which no machine could honour.
    pub(crate) fn validate(&self) -> Result<()> {
        let ranges = [
            ("stack", self.stack, 64 << 10, 1 << 30),
            ("concurrent_calls", self.concurrent_calls as u64, 1, 1 << 24),
            ("queued_calls", self.queued_calls as u64, 0, 1 << 24),
            ("concurrent_compiles", self.concurrent_compiles as u64, 1, 1024),
            ("call_depth", self.call_depth as u64, 0, 1024),
            ("open_files", self.open_files as u64, 0, 1 << 20),
        ];
        let day = Duration::from_secs(24 * 3600);
        if !(Duration::from_millis(100)..=day).contains(&self.lease) || self.reconnect > day {
            return Err(Error::invalid(
                "the limit `lease` must be at least 100ms, and it and `reconnect` at most a day",
            ));
        }
        match ranges.into_iter().find(|(_, value, min, max)| !(min..=max).contains(&value)) {
            Some((name, value, min, max)) => Err(Error::invalid(format!(
                "the limit `{name}` must be from {min} to {max}, not {value}"
            ))),
            None => Ok(()),
        }
    }
}
